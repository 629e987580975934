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
    /// Builds that are confined to different cores get different slots.
    pub fn open(count: usize) -> Option<Self> {
        let cores = env::core_numbers();
        let number = |index: usize| cores[index % cores.len()] as u64 + (index / cores.len()) as u64 * NEXT_ON_CORE;
        Some(Self {
            slots: Slots::open(Variable::Pool.path())?,
            numbers: (0..count.min(NEXT_ON_CORE as usize)).map(number).collect(),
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
        if self.held.is_empty() {
            self.report_long_wait();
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

    /// In a busy build the holders keep changing, which is not worth a message.
    fn report_long_wait(&mut self) {
        let is_long = |(_, since): &(_, Instant)| since.elapsed() >= TIME_TO_REPORT;
        if self.has_reported || !self.holders.values().all(is_long) {
            return;
        }
        self.has_reported = true;
        let describe = |holder: Holder| match holder.working_directory() {
            Some(directory) => format!("process {} in {}", holder.0, directory.display()),
            None => format!("process {}", holder.0),
        };
        let holders = BTreeSet::from_iter(self.holders.values().map(|(holder, _)| *holder));
        let holders = holders.into_iter().map(describe).join(" and ");
        output::stderr(format!("hipcc: note: waiting for a job slot; they are all held by {holders}\n"));
    }
}
