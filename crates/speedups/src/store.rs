//! The directory in which hipshim keeps what it can work out again. Any of it may vanish or be damaged at
//! any moment, so a failure to read is a miss, and a failure to write is ignored.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use base::os::stamp::Stamp;
use base::os::{fs, write};
use wrapper::settings::Settings;

// The store has one directory for each kind of record.
pub const LISTINGS: &str = "listings";
pub const PREAMBLES: &str = "preambles";
pub const PEAKS: &str = "peaks";
pub const CODE: &str = "code";
pub const NOTES: &str = "notes";
const KINDS: [&str; 5] = [LISTINGS, PREAMBLES, PEAKS, CODE, NOTES];

/// The user may name a directory that has other files too, so the store is a directory of its own in it.
const DIRECTORY: &str = "hipshim-store";
/// hipshim reads, writes and deletes only where it has put this file. Backup programs know it too.
const MARK: &str = "CACHEDIR.TAG";
const MARK_TEXT: &str =
    "Signature: 8a477f597d28d172789f06886806bc55\n# This is hipshim's cache. It can be deleted at any time.\n";

/// A record's checksum starts from this, so that what another version wrote reads as damaged.
const FORMAT: &str = concat!("hipshim ", env!("CARGO_PKG_VERSION"), " store 3");
/// The size is checked after one record in about this many, since that lists the whole store.
const WRITES_FOR_ONE_TRIM: u8 = 32;
/// A record that takes more than this part of the limit is worth that check by itself.
const PARTS_OF_LIMIT: u64 = 256;
/// A store with a smaller limit is quick to list, and single records matter to it.
const SMALL_LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Store {
    /// The directory that the settings name.
    #[serde(with = "base::os::string::any_path")]
    pub root: PathBuf,
    /// The most bytes that it may hold.
    pub limit: u64,
}

impl Store {
    /// There is none for a user without a home.
    pub fn of(settings: &Settings) -> Option<Self> {
        Some(Self { root: settings.cache_directory()?, limit: settings.cache_size })
    }

    /// Makes the store if need be. The error says why it cannot be used.
    pub fn open(&self) -> Result<(), String> {
        let directory = self.root.join(DIRECTORY);
        let shown = directory.display();
        write::private_directory(&directory).map_err(|error| format!("{shown} cannot be made: {error}"))?;
        self.check()?;
        let mark = directory.join(MARK);
        if !fs::exists(&mark) {
            write::file(&mark, MARK_TEXT).map_err(|error| format!("{shown} cannot be written: {error}"))?;
        }
        Ok(())
    }

    /// The same without making anything.
    pub fn check(&self) -> Result<(), String> {
        let directory = self.root.join(DIRECTORY);
        check_safe(&directory)?;
        // Another process marks the store before it writes there, so the mark is looked for once more.
        let is_marked = || fs::exists(&directory.join(MARK));
        if !is_marked() && has_files(&directory) && !is_marked() {
            return Err(format!("{} has files, but lacks hipshim's {MARK}", directory.display()));
        }
        Ok(())
    }

    /// Why some kind of record cannot be kept, if that is so.
    pub fn fault(&self) -> Option<String> {
        let directories = KINDS.map(|kind| self.root.join(DIRECTORY).join(kind));
        self.check().err().or_else(|| directories.iter().find_map(|directory| check_safe(directory).err()))
    }

    /// The place for a file, whose directory is made if need be.
    pub fn path(&self, kind: &str, name: &str) -> Option<PathBuf> {
        self.open().ok()?;
        write::private_directory(&self.root.join(DIRECTORY).join(kind)).ok()?;
        Some(self.directory_of(kind)?.join(name))
    }

    fn directory_of(&self, kind: &str) -> Option<PathBuf> {
        let directory = self.root.join(DIRECTORY).join(kind);
        self.check().and_then(|()| check_safe(&directory)).ok().map(|()| directory)
    }

    pub fn read<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Option<T> {
        rmp_serde::from_slice(&self.read_bytes(kind, key)?).ok()
    }

    pub fn write(&self, kind: &str, key: &str, value: &impl Serialize) {
        if let Ok(record) = rmp_serde::to_vec(value) {
            self.write_bytes(kind, key, &record);
        }
    }

    pub fn read_bytes(&self, kind: &str, key: &str) -> Option<Vec<u8>> {
        let file = Some(self.directory_of(kind)?.join(key)).filter(|file| fs::is_file(file))?;
        let bytes = fs::read(&file, self.limit).ok()?.bytes;
        let (sum, record) = bytes.split_at_checked(blake3::OUT_LEN)?;
        if checksum(key, record) != sum {
            return None;
        }
        write::touch(&file);
        Some(record.to_vec())
    }

    pub fn write_bytes(&self, kind: &str, key: &str, record: &[u8]) {
        let Some(file) = self.path(kind, key) else {
            return;
        };
        let sum = checksum(key, record);
        let has_failed = write::replace(&file, &[&sum[..], record].concat()).is_err();
        let is_large = record.len() as u64 > self.limit / PARTS_OF_LIMIT;
        if has_failed || is_large || sum[0].is_multiple_of(WRITES_FOR_ONE_TRIM) || self.limit < SMALL_LIMIT {
            self.trim();
        }
    }

    pub fn files_of(&self, kind: &str) -> Vec<(PathBuf, Stamp)> {
        let files = self.directory_of(kind).map_or(Vec::new(), |directory| fs::entries(&directory));
        files.into_iter().filter_map(|file| Stamp::of(&file).map(|stamp| (file, stamp))).collect()
    }

    pub fn files(&self) -> Vec<(PathBuf, Stamp)> {
        KINDS.iter().flat_map(|kind| self.files_of(kind)).collect()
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

/// Whoever can write to the store can put code into the user's programs.
fn check_safe(directory: &Path) -> Result<(), String> {
    match fs::who_else_can_change(directory) {
        Some(how) => Err(format!("{} {how}", directory.display())),
        None => Ok(()),
    }
}

fn has_files(directory: &Path) -> bool {
    walkdir::WalkDir::new(directory).into_iter().flatten().any(|entry| !entry.file_type().is_dir())
}

fn checksum(key: &str, record: &[u8]) -> [u8; blake3::OUT_LEN] {
    let mut hasher = blake3::Hasher::new_derive_key(FORMAT);
    hasher.update(key.as_bytes()).update(record);
    hasher.finalize().into()
}
