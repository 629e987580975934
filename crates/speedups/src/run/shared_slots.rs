//! Shares the cores between all of one user's builds that have no jobserver. No holder can block the
//! others for ever: one that is stopped, or has kept a slot too long, no longer counts.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use itertools::Itertools;

use base::os::slots::{Holder, Slots};
use base::os::{env, output};
use wrapper::settings::Variable;

/// A wait for the same holders is reported after this long.
const TIME_TO_REPORT: Duration = Duration::from_secs(10);
/// A holder is taken to be stuck after this long.
const TIME_TO_GIVE_UP: Duration = Duration::from_secs(300);

/// Slots are numbered by core. These set apart a core's further slots, and the spare slots that stand in
/// for one whose holder does not count.
const NEXT_ON_CORE: u64 = 1 << 16;
const NEXT_SPARE: u64 = 1 << 32;
const MOST_SPARES: u64 = 1024;

pub struct SharedSlots {
    slots: Slots,
    numbers: Vec<u64>,
    held: BTreeSet<u64>,
    /// Who was last seen in each slot, and since when.
    holders: BTreeMap<u64, (Holder, Instant)>,
    has_reported: bool,
}

impl SharedSlots {
    pub fn open(count: usize) -> Option<Self> {
        Some(Self {
            slots: Slots::open(Variable::Pool.path())?,
            numbers: slot_numbers(&env::core_numbers(), count),
            held: BTreeSet::new(),
            holders: BTreeMap::new(),
            has_reported: false,
        })
    }

    pub fn try_take(&mut self) -> Option<u64> {
        let is_held = |number: &u64| self.held.iter().any(|held| held % NEXT_SPARE == *number);
        let mut others = self.numbers.clone();
        others.retain(|number| !is_held(number));
        let taken = others.into_iter().find_map(|number| self.try_take_with_spares(number));
        self.held.extend(taken);
        if self.held.is_empty()
            && !self.has_reported
            && let Some(note) = note_on_long_wait(&self.holders, Instant::now())
        {
            self.has_reported = true;
            output::stderr(note);
        }
        taken
    }

    fn try_take_with_spares(&mut self, first: u64) -> Option<u64> {
        for number in (0..MOST_SPARES).map(|spare| first + spare * NEXT_SPARE) {
            let Err(holder) = self.slots.try_take(number) else {
                self.holders.remove(&number);
                return Some(number);
            };
            let earlier = self.holders.get(&number).filter(|(seen, _)| *seen == holder);
            let since = earlier.map_or_else(Instant::now, |(_, since)| *since);
            self.holders.insert(number, (holder, since));
            if !holder.is_stopped() && since.elapsed() < TIME_TO_GIVE_UP {
                break;
            }
        }
        None
    }

    pub fn release(&mut self, number: u64) {
        self.slots.release(number);
        self.held.remove(&number);
    }
}

/// Builds that are confined to different cores get different slots.
fn slot_numbers(cores: &[usize], count: usize) -> Vec<u64> {
    let number = |index: usize| cores[index % cores.len()] as u64 + (index / cores.len()) as u64 * NEXT_ON_CORE;
    (0..count.min(NEXT_ON_CORE as usize)).map(number).collect()
}

/// In a busy build the holders keep changing, which is not worth a message.
fn note_on_long_wait(holders: &BTreeMap<u64, (Holder, Instant)>, now: Instant) -> Option<String> {
    if holders.values().any(|(_, since)| now - *since < TIME_TO_REPORT) {
        return None;
    }
    let describe = |holder: Holder| match holder.working_directory() {
        Some(directory) => format!("process {} in {}", holder.0, directory.display()),
        None => format!("process {}", holder.0),
    };
    let holders = BTreeSet::from_iter(holders.values().map(|(holder, _)| *holder));
    let holders = holders.into_iter().map(describe).join(" and ");
    Some(format!("hipcc: note: waiting for a job slot; they are all held by {holders}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builds_share_only_the_slots_of_the_cores_that_they_share() {
        let slots = |cores: &[usize], count| BTreeSet::from_iter(slot_numbers(cores, count));
        assert_eq!(slots(&[0, 1], 5).len(), 5);
        assert!(slots(&[0, 1], 5).is_disjoint(&slots(&[2, 3], 5)));
        assert_eq!(slots(&[0, 1], 2).intersection(&slots(&[1, 2], 2)).count(), 1);
    }

    #[test]
    fn only_a_long_wait_for_the_same_holders_says_what_it_waits_for() {
        let start = Instant::now();
        let holder = Holder(std::process::id().try_into().unwrap());
        let holders = BTreeMap::from([(0, (holder, start)), (1, (holder, start + TIME_TO_REPORT))]);
        assert_eq!(note_on_long_wait(&holders, start + TIME_TO_REPORT), None);
        let note = note_on_long_wait(&holders, start + 2 * TIME_TO_REPORT).unwrap();
        assert!(note.ends_with(&format!("by process {} in {}\n", holder.0, env::working_directory().display())));
    }
}
