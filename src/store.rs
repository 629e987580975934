//! The directory in which hipshim keeps what it can work out again. Any of it may vanish or be damaged at
//! any moment, so a failure to read is a miss, and a failure to write is ignored.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::os::stamp::Stamp;
use crate::os::{fs, write};

/// An entry's checksum starts from this, so that what another version wrote reads as damaged.
const FORMAT: &str = concat!("hipshim ", env!("CARGO_PKG_VERSION"), " store 1");
const LARGEST_RECORD: u64 = 64 << 20;

/// The size is checked after one small entry in about this many, since that lists the whole store.
const WRITES_FOR_ONE_TRIM: u8 = 32;

/// A store with a smaller limit is quick to list, and small entries matter to it.
const SMALL_LIMIT: u64 = 256 << 20;

/// A directory of the store.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shelf {
    Listings,
    Preambles,
    /// How much memory jobs have needed.
    Peaks,
}

impl Shelf {
    pub const ALL: [Self; 3] = [Self::Listings, Self::Preambles, Self::Peaks];

    pub fn name(self) -> &'static str {
        match self {
            Self::Listings => "listings",
            Self::Preambles => "preambles",
            Self::Peaks => "peaks",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Store {
    pub root: PathBuf,
    /// The most bytes that it may hold.
    pub limit: u64,
}

impl Store {
    /// A shelf's directory, which is made if need be. There is none unless it is this user's alone.
    pub fn directory(&self, shelf: Shelf) -> Option<PathBuf> {
        let directory = self.root.join(shelf.name());
        write::private_directory(&directory).ok()?;
        Some(directory)
    }

    pub fn read<T: DeserializeOwned>(&self, shelf: Shelf, key: &str) -> Option<T> {
        let directory = self.root.join(shelf.name());
        let file = fs::is_private_directory(&directory).then(|| directory.join(key))?;
        let bytes = fs::read(&file, LARGEST_RECORD).ok()?.bytes;
        let (sum, record) = bytes.split_at_checked(blake3::OUT_LEN)?;
        if checksum(key, record) != sum {
            return None;
        }
        write::touch(&file);
        rmp_serde::from_slice(record).ok()
    }

    pub fn write(&self, shelf: Shelf, key: &str, value: &impl Serialize) {
        let (Some(directory), Ok(record)) = (self.directory(shelf), rmp_serde::to_vec(value))
        else {
            return;
        };
        let sum = checksum(key, &record);
        let bytes = [&sum[..], &record].concat();
        let written = write::replace(&directory.join(key), |file| file.write_all(&bytes));
        if written.is_err()
            || sum[0].is_multiple_of(WRITES_FOR_ONE_TRIM)
            || self.limit < SMALL_LIMIT
        {
            self.trim();
        }
    }

    /// A shelf's files. Nothing is made, and nothing outside a directory of the store's own is listed.
    pub fn files(&self, shelf: Shelf) -> Vec<(PathBuf, Stamp)> {
        let directory = self.root.join(shelf.name());
        let entries = fs::is_private_directory(&directory).then(|| fs::entries(&directory));
        let entries = entries.into_iter().flatten().filter(|file| is_entry(file));
        let stamped = entries.filter_map(|file| Stamp::of(&file).map(|stamp| (file, stamp)));
        stamped.collect()
    }

    /// Removes the files that were used longest ago, until the rest are within the limit.
    pub fn trim(&self) {
        let mut files = Vec::from_iter(Shelf::ALL.into_iter().flat_map(|shelf| self.files(shelf)));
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
fn is_entry(file: &Path) -> bool {
    let name = fs::name(file);
    let key = name.split('.').next().unwrap_or_default();
    name.starts_with(write::TEMPORARY_NAME)
        || key.len() == crate::text::HASH_LENGTH && key.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn checksum(key: &str, record: &[u8]) -> [u8; blake3::OUT_LEN] {
    let mut hasher = blake3::Hasher::new_derive_key(FORMAT);
    hasher
        .update(key.as_bytes())
        .update(record)
        .finalize()
        .into()
}
