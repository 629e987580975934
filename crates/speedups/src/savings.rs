//! What preambles and reused code have saved and cost, in CPU time.

use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::listing::Refusal;
use crate::store::{NOTES, Store};
use base::os::lock::Lock;
use base::os::{fs, write};
use wrapper::settings::Variable;

const TOTALS: &str = "savings";
const LOCK: &str = "savings.lock";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Savings {
    pub preambles: Account,
    pub reuse: Account,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Account {
    pub uses: u64,
    /// How many were made and stored.
    pub made: u64,
    pub saved: Duration,
    /// What was done that the plain compile would not have done.
    pub spent: Duration,
}

/// What one job has to say of itself.
#[derive(Default, Serialize, Deserialize)]
pub struct Note {
    pub savings: Savings,
    pub declined: Vec<Refusal>,
}

impl Savings {
    /// Those since the store was last cleared.
    pub fn in_store(store: &Store) -> Self {
        store.read(NOTES, TOTALS).unwrap_or_default()
    }

    pub fn add(&mut self, other: &Self) {
        for (own, other) in [(&mut self.preambles, &other.preambles), (&mut self.reuse, &other.reuse)] {
            own.uses += other.uses;
            own.made += other.made;
            own.saved += other.saved;
            own.spent += other.spent;
        }
    }

    pub fn net_seconds(&self) -> f64 {
        let saved = self.preambles.saved + self.reuse.saved;
        let spent = self.preambles.spent + self.reuse.spent;
        (saved.as_micros() as f64 - spent.as_micros() as f64) / 1e6
    }
}

impl Note {
    /// Adds it to the store's totals, and leaves it for the process that keeps the statistics.
    pub fn report(&self, store: &Store) {
        log::debug!("saved {} s; declined: {:?}", self.savings.net_seconds(), self.declined);
        if let Some(lock) = store.path(NOTES, LOCK) {
            let _lock = Lock::take_briefly(&lock);
            let mut totals = Savings::in_store(store);
            totals.add(&self.savings);
            store.write(NOTES, TOTALS, &totals);
        }
        if let (Some(file), Ok(line)) = (Variable::Notes.path(), serde_json::to_vec(self)) {
            // Only the statistics depend on it.
            let _ = write::append_line(&file, &line);
        }
    }

    pub fn all_in(file: &Path) -> Vec<Self> {
        let text = fs::read(file, fs::SMALL_FILE_LIMIT).map(|file| file.bytes).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}
