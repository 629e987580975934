//! What precompiled headers and reuse have done for one job, and what they have saved and cost in all.

use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::cache::{Cache, NOTES};
use base::os::{fs, write};
use wrapper::settings::Variable;

const TOTALS: &str = "savings";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Savings {
    pub pch: Account,
    pub reuse: Account,
    /// How many of reuse's hits came from the remote cache.
    pub remote_hits: u64,
    pub uploads: u64,
}

/// All times are CPU times.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Account {
    pub uses: u64,
    /// How many were made and stored.
    pub made: u64,
    pub saved: Duration,
    /// The time for what the plain compile would not have done.
    pub spent: Duration,
}

/// Why reuse has found no code for a job.
#[derive(Clone, Serialize, Deserialize, thiserror::Error, Debug)]
pub enum Miss {
    #[error("first seen")]
    FirstSeen,
    #[error("the code changed")]
    CodeChanged,
    #[error("an option changed: {0}")]
    OptionChanged(String),
    #[error("another compiler")]
    OtherCompiler,
    #[error("another path")]
    OtherPath,
    #[error("debug information")]
    DebugInformation,
    #[error("no longer in the cache")]
    Evicted,
    #[error("new GPU code to link")]
    NewInputs,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct JobReport {
    pub savings: Savings,
    pub declined: Vec<Refusal>,
    /// The CPU time of the front end, where that could be measured.
    pub parse_time: Option<Duration>,
    pub miss: Option<Miss>,
    /// Whether a launcher has had no answer, and has run the compiler.
    pub launcher_missed: bool,
}

impl Savings {
    /// The totals since the cache was last cleared.
    pub fn in_cache(cache: &Cache) -> Self {
        cache.read(NOTES, TOTALS).unwrap_or_default()
    }

    fn add(&mut self, other: &Self) {
        for (own, other) in [(&mut self.pch, &other.pch), (&mut self.reuse, &other.reuse)] {
            own.uses += other.uses;
            own.made += other.made;
            own.saved += other.saved;
            own.spent += other.spent;
        }
        self.remote_hits += other.remote_hits;
        self.uploads += other.uploads;
    }
}

impl Account {
    /// It is below zero if the speed-up has cost time.
    pub fn net_seconds(&self) -> f64 {
        (self.saved.as_micros() as f64 - self.spent.as_micros() as f64) / 1e6
    }
}

impl JobReport {
    pub fn add_to_totals(&self, cache: &Cache) {
        log::debug!("miss: {:?}; declined: {:?}", self.miss, self.declined);
        cache.update(TOTALS, |totals: &mut Savings| totals.add(&self.savings));
    }

    /// Leaves the report for the process that keeps the statistics.
    pub fn send(&self) {
        if let (Some(file), Ok(line)) = (Variable::Notes.path(), serde_json::to_vec(self)) {
            // Only the statistics depend on it.
            let _ = write::append_line(&file, &line);
        }
    }

    /// The sum of the reports that have been sent to a file. A command that is not split sends several.
    pub fn received_in(file: &Path) -> Self {
        let text = fs::read(file, fs::SMALL_FILE_LIMIT).map(|file| file.bytes).unwrap_or_default();
        let mut sum = Self::default();
        for report in text.lines().filter_map(|line| serde_json::from_slice::<Self>(line).ok()) {
            sum.savings.add(&report.savings);
            sum.declined.extend(report.declined);
            sum.parse_time = [sum.parse_time, report.parse_time].into_iter().flatten().reduce(|one, other| one + other);
            sum.miss = sum.miss.or(report.miss);
            sum.launcher_missed |= report.launcher_missed;
        }
        sum
    }
}
