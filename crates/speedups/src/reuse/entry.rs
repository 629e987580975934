//! One job's output in the local and the remote cache.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::dependencies::StoredDependencies;
use super::warnings::StoredWarnings;
use crate::cache::remote::{LARGEST_ENTRY, Remote};
use crate::cache::{CODE, Cache};
use crate::report::JobReport;
use crate::task::PassSpeedUps;
use base::os::{fs, write};

/// This level packs GPU code to a fifth, at a cost that is lost in that of the compile.
const COMPRESSION_LEVEL: i32 = 1;

/// What is stored beside an output.
#[derive(Default, Serialize, Deserialize)]
pub struct Details {
    /// The CPU time that a hit saves.
    pub cost: Duration,
    pub warnings: Option<StoredWarnings>,
    pub dependencies: Option<StoredDependencies>,
}

pub struct Entry {
    pub details: Details,
    output: Vec<u8>,
    is_remote: bool,
}

/// The place of one key in the caches.
pub struct Slot<'a> {
    key: String,
    local: &'a Cache,
    remote: Option<Remote<'a>>,
}

impl<'a> Slot<'a> {
    pub fn new(key: String, speed_ups: &'a PassSpeedUps) -> Self {
        let local = &speed_ups.cache;
        Self { key, local, remote: speed_ups.remote.as_ref().map(|location| Remote::new(location, local)) }
    }

    pub fn without_remote(self) -> Self {
        Self { remote: None, ..self }
    }

    pub fn find_local(&self) -> Option<Entry> {
        decode(&self.local.read_bytes(CODE, &self.key)?, false)
    }

    pub fn find_remote(&mut self) -> Option<Entry> {
        let record = self.remote.as_mut()?.get(&self.key)?;
        let entry = decode(&record, true)?;
        self.local.write_bytes(CODE, &self.key, &record);
        Some(entry)
    }

    pub fn find(&mut self) -> Option<Entry> {
        self.find_local().or_else(|| self.find_remote())
    }

    /// Returns whether the output is in its place.
    pub fn restore(&self, entry: &Entry, output: &Path, report: &mut JobReport) -> bool {
        if write::replace(output, &entry.output).is_err() {
            return false;
        }
        report.savings.reuse.uses += 1;
        report.savings.reuse.saved += entry.details.cost;
        if let Some(remote) = self.remote.as_ref().filter(|_| entry.is_remote) {
            report.savings.remote_hits += 1;
            remote.add_saving(entry.details.cost);
        }
        true
    }

    pub fn keep(&mut self, details: &Details, output: &Path, report: &mut JobReport) {
        let Some(record) = fs::map(output).ok().and_then(|bytes| encode(details, &bytes)) else {
            return;
        };
        self.local.write_bytes(CODE, &self.key, &record);
        report.savings.reuse.made += 1;
        if self.remote.as_mut().is_some_and(|remote| remote.put(&self.key, &record)) {
            report.savings.uploads += 1;
        }
    }

    /// Stores an entry again, after a change to its details.
    pub fn update(&self, entry: &Entry) {
        if let Some(record) = encode(&entry.details, &entry.output) {
            self.local.write_bytes(CODE, &self.key, &record);
        }
    }
}

fn encode(details: &Details, output: &[u8]) -> Option<Vec<u8>> {
    let size = Some(output.len() as u64).filter(|&size| size <= LARGEST_ENTRY)?;
    let head = rmp_serde::to_vec(&(size, details)).ok()?;
    Some([head, zstd::bulk::compress(output, COMPRESSION_LEVEL).ok()?].concat())
}

fn decode(mut record: &[u8], is_remote: bool) -> Option<Entry> {
    let (size, details): (u64, Details) = rmp_serde::from_read(&mut record).ok()?;
    let output = zstd::bulk::decompress(record, size.min(LARGEST_ENTRY) as usize).ok()?;
    Some(Entry { details, output, is_remote })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_not_unpacked_past_the_size_that_it_states() {
        let honest = encode(&Details::default(), &[7; 1000]).unwrap();
        assert_eq!(decode(&honest, true).unwrap().output, [7; 1000]);
        let head = rmp_serde::to_vec(&(10u64, Details::default())).unwrap();
        assert!(decode(&[head, zstd::bulk::compress(&[7; 1000], 1).unwrap()].concat(), true).is_none());
    }
}
