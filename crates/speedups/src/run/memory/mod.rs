//! Keeps the jobs of all the commands in a pool within the memory that there is.

mod ledger;
mod peaks;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::jobs::Monitoring;
use crate::jobs::subject::{JobKind, Subject};
use base::error::{Error, Result};
use base::os::slots::Slots;
use base::os::{env, memory, output};
use base::text;
use ledger::{Claim, EVERYTHING, Ledger};
use peaks::Peaks;
use wrapper::settings::{Memory, Variable};

/// How often running jobs are measured.
pub const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);
/// How soon a job that does not fit asks again. In a long wait this grows to `SAMPLE_INTERVAL`.
const SHORTEST_RETRY: Duration = Duration::from_millis(10);
const TIME_TO_REPORT: Duration = Duration::from_secs(60);

/// The automatic budget leaves this much to the rest of the machine.
const RESERVE: u64 = 128 << 20;

/// Refuses a `HIPSHIM_POOL` that names what is not a pool, since its start would be overwritten.
pub fn check_named_pool() -> Result<()> {
    let Some(path) = Variable::Pool.path() else {
        return Ok(());
    };
    let problem = match Slots::at(&path).map(|pool| pool.record().read()) {
        Ok(contents) if contents.is_empty() || rmp_serde::from_slice::<Ledger>(&contents).is_ok() => {
            return Ok(());
        }
        Ok(_) => "it holds something else".to_owned(),
        Err(error) => error.to_string(),
    };
    let name = Variable::Pool.name();
    Err(Error::new(
        format!("{name} names {}, which cannot be the pool: {problem}", path.display()),
        format!("set {name} to a new file in a directory that you can write, or unset it"),
    ))
}

/// One command's part in the pool's ledger.
pub struct Governor<'a> {
    limit: Memory,
    /// Without the shared file, the ledger has only this command's jobs.
    file: Option<Rc<Slots>>,
    ledger: Ledger,
    peaks: Option<Peaks<'a>>,
    owner: u64,
    jobs: BTreeMap<usize, Governed>,
    next_try: Instant,
    next_sample: Instant,
    has_reported: bool,
}

struct Governed {
    claim: Claim,
    peak: u64,
    had_company: bool,
}

/// What was measured of a job.
pub struct Release {
    pub peak: u64,
    /// Whether other jobs have run beside it.
    pub had_company: bool,
}

impl<'a> Governor<'a> {
    pub fn new(monitoring: &'a Monitoring) -> Self {
        // The process that started this one has a claim for it.
        let is_nested = Variable::InSlot.is_set();
        let limit = if is_nested { Memory::Off } else { monitoring.memory };
        let is_on = limit != Memory::Off;
        let file = is_on.then(|| Slots::open(Variable::Pool.path()));
        let cache = monitoring.cache.as_ref().filter(|_| is_on);
        Self {
            limit,
            file: file.flatten().map(Rc::new),
            ledger: Ledger::default(),
            peaks: cache.map(|cache| Peaks::new(cache, &monitoring.result)),
            // Containers that share a pool may have processes with the same number.
            owner: RandomState::new().hash_one(()),
            jobs: BTreeMap::new(),
            next_try: Instant::now(),
            next_sample: Instant::now() + SAMPLE_INTERVAL,
            has_reported: false,
        }
    }

    /// Whether it is worth calling `try_start` now.
    pub fn may_try(&self) -> bool {
        Instant::now() >= self.next_try
    }

    /// Puts a job into the queue, and says whether it may start now.
    pub fn try_start(&mut self, step: usize, subject: &Subject, is_alone: bool) -> bool {
        let expected = || match subject.pass {
            _ if is_alone => Some(EVERYTHING),
            JobKind::Bundle => Some(0),
            _ => self.peaks.as_ref()?.expected(subject),
        };
        // A command asks for one job at a time. A claim that it no longer needs would block the queue.
        self.jobs.retain(|&other, job| other == step || job.claim.started.is_some());
        let job = self.jobs.entry(step).or_insert_with(|| Governed {
            claim: Claim {
                owner: self.owner,
                step,
                pass: subject.pass,
                expected: expected(),
                can_yield: subject.pass != JobKind::Whole,
                asked: env::uptime(),
                ..Claim::default()
            },
            peak: 0,
            had_company: false,
        });
        let claim = job.claim.clone();
        let is_admitted = self.with_ledger(|governor| {
            let budget = governor.budget();
            let is_admitted = governor.ledger.admits(&claim, budget);
            if let Some(job) = governor.jobs.get_mut(&step) {
                job.claim.budget = Some(budget);
                job.claim.started = is_admitted.then(env::uptime);
            }
            is_admitted
        });
        if !is_admitted {
            let waited = Duration::from_millis(env::uptime() - claim.asked);
            self.next_try = Instant::now() + (waited / 20).clamp(SHORTEST_RETRY, SAMPLE_INTERVAL);
            self.report_long_wait(waited);
        }
        is_admitted
    }

    /// Measures the running jobs, which are given with their processes. It may return one that must stop.
    pub fn sample(&mut self, processes: impl Iterator<Item = (usize, u32)>) -> Option<usize> {
        if self.limit == Memory::Off || Instant::now() < self.next_sample {
            return None;
        }
        self.next_sample = Instant::now() + SAMPLE_INTERVAL;
        for (step, process) in processes {
            self.jobs.entry(step).and_modify(|job| {
                job.claim.held = memory::held_by(process);
                job.peak = job.peak.max(job.claim.held);
            });
        }
        self.with_ledger(|governor| {
            let claim = governor.ledger.to_yield(governor.budget())?;
            (claim.owner == governor.owner).then_some(claim.step)
        })
    }

    /// With `is_partial`, the job may not have done all its work.
    pub fn release(&mut self, step: usize, subject: &Subject, peak: u64, is_partial: bool) -> Release {
        let job = self.jobs.remove(&step);
        let peak = job.as_ref().map_or(peak, |job| job.peak.max(peak));
        let tells = subject.pass != JobKind::Bundle;
        if let Some(peaks) = self.peaks.as_ref().filter(|_| tells) {
            peaks.remember(subject, peak, is_partial);
        }
        self.with_ledger(|governor| tells.then(|| governor.ledger.learn(subject.pass, peak)));
        self.next_try = Instant::now();
        Release { peak, had_company: job.is_some_and(|job| job.had_company) }
    }

    /// Brings the ledger up to date, both before and after `decide`, while no other command can change it.
    fn with_ledger<T>(&mut self, decide: impl FnOnce(&mut Self) -> T) -> T {
        let file = self.file.clone();
        let record = file.as_deref().map(Slots::record);
        if let Some(record) = &record {
            self.ledger = rmp_serde::from_slice(&record.read()).unwrap_or_default();
        }
        self.enter_claims();
        let decision = decide(self);
        self.enter_claims();
        let is_shared = self.ledger.running().count() > 1;
        for job in self.jobs.values_mut() {
            job.had_company |= is_shared && job.claim.started.is_some();
        }
        if let (Some(record), Ok(bytes)) = (record, rmp_serde::to_vec(&self.ledger)) {
            record.write(&bytes);
        }
        decision
    }

    fn enter_claims(&mut self) {
        let claims = self.jobs.values().map(|job| job.claim.clone()).collect();
        self.ledger.update(self.owner, claims, env::uptime());
    }

    fn budget(&self) -> u64 {
        let unlimited = EVERYTHING - 1;
        match self.limit {
            Memory::AtMost(bytes) => bytes.min(unlimited),
            Memory::Auto => {
                memory::available().map_or(unlimited, |left| (left + self.ledger.held()).saturating_sub(RESERVE))
            }
            Memory::Off => unlimited,
        }
    }

    fn report_long_wait(&mut self, waited: Duration) {
        if waited >= TIME_TO_REPORT && !std::mem::replace(&mut self.has_reported, true) {
            output::stderr(format!(
                "hipcc: note: waiting for memory, of which other jobs hold {}; {}=off lifts the limit\n",
                text::size(self.ledger.held()),
                Variable::Memory.name()
            ));
        }
    }
}

impl Drop for Governor<'_> {
    fn drop(&mut self) {
        if !std::mem::take(&mut self.jobs).is_empty() {
            self.with_ledger(|_| ());
        }
    }
}
