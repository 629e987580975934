//! One job's output in the store.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::diagnostics::StoredDiagnostics;
use crate::savings::Account;
use crate::store::{CODE, Store};
use base::os::{fs, write};
use base::text;

/// This level packs GPU code to a fifth, at a cost that is lost in that of the compile.
const COMPRESSION_LEVEL: i32 = 1;

#[derive(Serialize, Deserialize)]
pub struct StoredOutput {
    /// The CPU time that the plain compile spends on this output.
    pub cost: Duration,
    pub diagnostics: Option<StoredDiagnostics>,
}

pub fn hash_of_file(path: &Path) -> Option<String> {
    fs::map(path).ok().map(|bytes| text::hash([&*bytes]))
}

impl StoredOutput {
    /// The entry, and the output that it has kept.
    pub fn find(store: &Store, key: &str) -> Option<(Self, Vec<u8>)> {
        let record = store.read_bytes(CODE, key)?;
        let mut rest = &record[..];
        let entry = rmp_serde::from_read(&mut rest).ok()?;
        Some((entry, zstd::decode_all(rest).ok()?))
    }

    /// Returns whether the output is in its place.
    pub fn restore(&self, bytes: &[u8], output: &Path, account: &mut Account) -> bool {
        let is_restored = write::replace(output, bytes).is_ok();
        if is_restored {
            account.uses += 1;
            account.saved += self.cost;
        }
        is_restored
    }

    pub fn keep(&self, output: &Path, store: &Store, key: &str, account: &mut Account) {
        let packed = fs::map(output).and_then(|bytes| zstd::bulk::compress(&bytes, COMPRESSION_LEVEL));
        if let (Ok(head), Ok(packed)) = (rmp_serde::to_vec(self), packed) {
            store.write_bytes(CODE, key, &[head, packed].concat());
            account.made += 1;
        }
    }
}
