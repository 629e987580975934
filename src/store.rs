//! The directory in which hipshim keeps what it can work out again. Any of it may vanish or be damaged at
//! any moment, so a failure to read is a miss, and a failure to write is ignored.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::os::stamp::Stamp;
use crate::os::{fs, write};
use crate::text;

// The store has one directory for each kind of record.
pub const LISTINGS: &str = "listings";
pub const PREAMBLES: &str = "preambles";
pub const PEAKS: &str = "peaks";

/// A record's checksum starts from this, so that what another version wrote reads as damaged.
const FORMAT: &str = concat!("hipshim ", env!("CARGO_PKG_VERSION"), " store 1");
const LARGEST_RECORD: u64 = 64 << 20;
/// The size is checked after one record in about this many, since that lists the whole store.
const WRITES_FOR_ONE_TRIM: u8 = 32;
/// A store with a smaller limit is quick to list, and single records matter to it.
const SMALL_LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug)]
pub struct Store {
    pub root: PathBuf,
    /// The most bytes that it may hold.
    pub limit: u64,
}

impl Store {
    /// The place for a file, whose directory is made if need be. There is none unless that is this user's alone.
    pub fn path(&self, kind: &str, name: &str) -> Option<PathBuf> {
        let directory = self.root.join(kind);
        write::private_directory(&directory).then(|| directory.join(name))
    }

    pub fn read<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Option<T> {
        let directory = self.root.join(kind);
        let file = fs::is_private_directory(&directory).then(|| directory.join(key))?;
        let bytes = fs::read(&file, LARGEST_RECORD).ok()?.bytes;
        let (sum, record) = bytes.split_at_checked(blake3::OUT_LEN)?;
        if checksum(key, record) != sum {
            return None;
        }
        write::touch(&file);
        rmp_serde::from_slice(record).ok()
    }

    pub fn write(&self, kind: &str, key: &str, value: &impl Serialize) {
        let (Some(file), Ok(record)) = (self.path(kind, key), rmp_serde::to_vec(value)) else {
            return;
        };
        let sum = checksum(key, &record);
        let has_failed = write::replace(&file, &[&sum[..], &record].concat()).is_err();
        if has_failed || sum[0].is_multiple_of(WRITES_FOR_ONE_TRIM) || self.limit < SMALL_LIMIT {
            self.trim();
        }
    }

    /// Nothing is made, and nothing outside a directory of the store's own is listed.
    pub fn files(&self) -> Vec<(PathBuf, Stamp)> {
        let directories = [LISTINGS, PREAMBLES, PEAKS].map(|kind| self.root.join(kind));
        directories
            .iter()
            .filter(|directory| fs::is_private_directory(directory))
            .flat_map(|directory| fs::entries(directory))
            .filter(|file| is_ours(file))
            .filter_map(|file| Stamp::of(&file).map(|stamp| (file, stamp)))
            .collect()
    }

    /// Removes the files that were used longest ago, until the rest are within the limit.
    pub fn trim(&self) {
        let mut files = self.files();
        files.sort_by_key(|(_, stamp)| std::cmp::Reverse(stamp.modified));
        let mut size = 0;
        for (file, stamp) in files {
            size += stamp.size;
            if size > self.limit {
                write::remove_regular_file(&file);
            }
        }
    }
}

/// The user may have named a directory that has other files too.
fn is_ours(file: &Path) -> bool {
    let name = fs::name(file);
    let key = name.split('.').next().unwrap_or_default();
    name.starts_with(write::TEMPORARY_NAME)
        || key.len() == text::HASH_LENGTH && key.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn checksum(key: &str, record: &[u8]) -> [u8; blake3::OUT_LEN] {
    let mut hasher = blake3::Hasher::new_derive_key(FORMAT);
    hasher.update(key.as_bytes()).update(record);
    hasher.finalize().into()
}
