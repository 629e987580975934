//! The jobs that run or wait in all the commands of a pool, and the rule for which may start. It is pure.

use serde::{Deserialize, Serialize};

use crate::jobs::subject::JobKind;

/// A command that has not updated the ledger for this many milliseconds is stopped or dead.
const SILENCE: u64 = 4000;
/// A pause this long lies between two builds.
const PAUSE: u64 = 1000;

/// A job is taken to need this much until the build has shown what its jobs are like.
const FIRST_GUESS: u64 = 1 << 30;
const TIME_TO_SHOW: u64 = 2000;
const RECENT_PEAKS: usize = 64;

/// A job that expects this runs alone.
pub const EVERYTHING: u64 = 1 << 52;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    /// The number of the command that has made it.
    pub owner: u64,
    pub step: usize,
    pub pass: JobKind,
    /// The peak that the job had last time.
    pub expected: Option<u64>,
    pub held: u64,
    /// Whether its owner can stop it and start it again.
    pub can_yield: bool,
    /// Times are in milliseconds since the machine has started.
    pub asked: u64,
    pub started: Option<u64>,
    pub heard: u64,
    /// What its owner lets all jobs use together. The commands of one pool may differ in that.
    #[serde(default)]
    pub budget: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    pub claims: Vec<Claim>,
    recent: Vec<(JobKind, u64)>,
    now: u64,
}

impl Ledger {
    /// Replaces one command's claims, and drops what no longer counts.
    pub fn update(&mut self, owner: u64, own: Vec<Claim>, now: u64) {
        self.claims.retain(|claim| now.abs_diff(claim.heard) < SILENCE);
        if self.claims.is_empty() && now.abs_diff(self.now) > PAUSE {
            self.recent.clear();
        }
        self.claims.retain(|claim| claim.owner != owner);
        for mut claim in own {
            claim.heard = now;
            self.claims.push(claim);
        }
        self.now = now;
    }

    pub fn learn(&mut self, pass: JobKind, peak: u64) {
        self.recent.insert(0, (pass, peak));
        self.recent.truncate(RECENT_PEAKS);
    }

    pub fn running(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.started.is_some())
    }

    pub fn held(&self) -> u64 {
        self.running().map(|claim| claim.held).sum()
    }

    /// A job starts if it fits. It may pass the one that has waited longest, but only as far as leaves that
    /// one enough once the jobs before it have ended.
    pub fn admits(&self, claim: &Claim, budget: u64) -> bool {
        let needs = self.needs();
        let fits = |others: u64| others.saturating_add(needs(claim)) <= budget;
        let waiting = self.claims.iter().filter(|other| other.started.is_none());
        let earlier = waiting.filter(|other| other.place() < claim.place());
        let first = earlier.min_by_key(|other| other.place());
        let leaves_room = first.is_none_or(|first| {
            let have_passed = self.running().filter(|other| other.place() > first.place());
            let total: u64 = have_passed.chain([first, claim]).map(&needs).sum();
            total <= first.budget.map_or(budget, |firsts| firsts.min(budget))
        });
        leaves_room && (self.running().next().is_none() || fits(self.running().map(&needs).sum()))
    }

    /// The job that must make room, if the running ones have outgrown the budget. It has the least to lose.
    pub fn to_yield(&self, budget: u64) -> Option<&Claim> {
        let started = |claim: &&Claim| (claim.started, claim.place());
        let oldest = self.running().min_by_key(started)?;
        let may_yield = |claim: &&Claim| claim.can_yield && !std::ptr::eq(*claim, oldest);
        let youngest = self.running().filter(may_yield).max_by_key(started);
        youngest.filter(|_| self.held() > budget)
    }

    /// What each job is taken to need. A job with no recorded peak counts as the largest of its kind in this build.
    fn needs(&self) -> impl Fn(&Claim) -> u64 {
        let unknown = || self.running().filter(|claim| claim.expected.is_none());
        let mut starts = unknown().filter_map(|claim| claim.started);
        let has_shown = starts.any(|start| start + TIME_TO_SHOW <= self.now);
        let largest = self.recent.iter().map(|&(_, peak)| peak).max();
        let for_any = largest.unwrap_or(if has_shown { 0 } else { FIRST_GUESS });
        let largest_running = unknown().map(|claim| claim.held).max().unwrap_or(0);
        move |claim| {
            let guess = || {
                let alike = self.recent.iter().filter(|(pass, _)| *pass == claim.pass);
                let largest = alike.map(|&(_, peak)| peak).max();
                largest.unwrap_or(for_any).max(largest_running)
            };
            claim.expected.unwrap_or_else(guess).max(claim.held)
        }
    }
}

impl Claim {
    /// Its place in the queue.
    fn place(&self) -> (u64, u64, usize) {
        (self.asked, self.owner, self.step)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn waiting(asked: u64, expected: u64) -> Claim {
        Claim { owner: asked, asked, expected: Some(expected), can_yield: true, ..Claim::default() }
    }

    fn running(asked: u64, expected: u64) -> Claim {
        Claim { started: Some(asked), ..waiting(asked, expected) }
    }

    fn with(claims: impl Into<Vec<Claim>>) -> Ledger {
        Ledger { claims: claims.into(), ..Ledger::default() }
    }

    #[test]
    fn one_job_may_always_run() {
        assert!(with([]).admits(&waiting(1, 500), 100));
        assert!(!with([running(0, 1)]).admits(&waiting(1, 500), 100));
    }

    #[test]
    fn light_jobs_pass_a_heavy_one_without_starving_it() {
        let mut ledger = with([running(0, 50), waiting(1, 80)]);
        assert!(ledger.admits(&waiting(2, 15), 100));
        ledger.claims.push(running(2, 15));
        assert!(!ledger.admits(&waiting(3, 15), 100));
    }

    #[test]
    fn a_command_with_a_small_budget_gets_its_turn() {
        let modest = Claim { budget: Some(60), ..waiting(1, 50) };
        let mut ledger = with([running(0, 50), modest.clone()]);
        assert!(!ledger.admits(&modest, 60));
        assert!(!ledger.admits(&waiting(2, 50), 1000));
        ledger.claims.remove(0);
        assert!(ledger.admits(&modest, 60));
    }

    #[test]
    fn a_job_without_a_past_is_like_the_others_of_its_build() {
        let unknown = Claim { expected: None, ..waiting(9, 0) };
        let mut ledger = with([running(0, 50)]);
        assert!(!ledger.admits(&unknown, 100));
        ledger.learn(unknown.pass, 30);
        assert!(ledger.admits(&unknown, 100));
        ledger.learn(unknown.pass, 60);
        assert!(!ledger.admits(&unknown, 100));
    }

    #[test]
    fn a_silent_command_no_longer_counts() {
        let mut ledger = with([running(0, 100)]);
        ledger.update(1, Vec::new(), SILENCE);
        assert!(ledger.claims.is_empty());
    }

    #[test]
    fn the_youngest_job_makes_room_but_never_the_only_one() {
        let holding = |asked, held| Claim { held, ..running(asked, 1) };
        assert_eq!(with([holding(0, 70), holding(1, 40)]).to_yield(100).map(|claim| claim.owner), Some(1));
        assert!(with([holding(0, 60), holding(1, 40)]).to_yield(100).is_none());
        assert!(with([holding(0, 700)]).to_yield(100).is_none());
    }

    proptest! {
        #![proptest_config(base::seeded())]

        #[test]
        fn every_job_runs_and_no_two_exceed_the_budget(sizes in prop::collection::vec(1..150u64, 1..30), ends: usize) {
            let mut ledger = with(Vec::from_iter((0..).zip(sizes).map(|(asked, size)| waiting(asked, size))));
            while !ledger.claims.is_empty() {
                for index in (0..ledger.claims.len()).rev() {
                    let claim = &ledger.claims[index];
                    if claim.started.is_none() && ledger.admits(claim, 100) {
                        ledger.claims[index].started = Some(0);
                    }
                }
                let running = Vec::from_iter(ledger.running().cloned());
                prop_assert!(running.len() == 1 || running.iter().filter_map(|claim| claim.expected).sum::<u64>() <= 100);
                prop_assert!(!running.is_empty());
                ledger.claims.retain(|claim| claim.owner != running[ends % running.len()].owner);
            }
        }
    }
}
