//! hipshim's own cache directory. Any of it may vanish or be damaged at any moment, so a failure to read is a miss,
//! and a failure to write is ignored.

mod cleanup;
pub mod remote;

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Refusal;
use base::os::lock::Lock;
use base::os::stamp::Stamp;
use base::os::{fs, write};
use wrapper::settings::Settings;

// The cache has one directory for each kind of record.
pub const DRIVER_JOBS: &str = "listings";
pub const PCH: &str = "preambles";
pub const PEAKS: &str = "peaks";
pub const CODE: &str = "code";
pub const NOTES: &str = "notes";
/// lld writes the files of this kind.
pub const THIN_LTO: &str = "thinlto";
const KINDS: [&str; 6] = [DRIVER_JOBS, PCH, PEAKS, CODE, NOTES, THIN_LTO];

/// The user may name a directory that has other files too, so the cache is a directory of its own inside it.
const DIRECTORY: &str = "hipshim-store";
/// hipshim reads, writes and deletes only where it has put this file. Backup programs know it too.
const MARK: &str = "CACHEDIR.TAG";
const MARK_TEXT: &str =
    "Signature: 8a477f597d28d172789f06886806bc55\n# This is hipshim's cache. It can be deleted at any time.\n";

/// A record's checksum starts from this, so that what another version wrote reads as damaged.
const FORMAT: &str = concat!("hipshim ", env!("CARGO_PKG_VERSION"), " cache 4");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cache {
    /// The directory that the settings name.
    #[serde(with = "base::os::string::any_path")]
    pub root: PathBuf,
    /// The most bytes that the cache may hold.
    pub limit: u64,
}

impl Cache {
    /// There is no cache for a user without a home.
    pub fn of(settings: &Settings) -> Option<Self> {
        Some(Self { root: settings.cache_directory()?, limit: settings.cache_size })
    }

    /// A cache that can keep nothing.
    pub fn nowhere() -> Self {
        Self { root: fs::EMPTY_FILE.into(), limit: 0 }
    }

    /// Makes the cache directory if need be.
    pub fn open(&self) -> Result<(), Refusal> {
        let directory = self.directory();
        let unusable = |error| Refusal::CacheUnusable(format!("{} cannot be written: {error}", directory.display()));
        write::private_directory(&directory).map_err(unusable)?;
        self.check()?;
        let mark = directory.join(MARK);
        if !fs::exists(&mark) {
            write::file(&mark, MARK_TEXT).map_err(unusable)?;
        }
        Ok(())
    }

    fn check(&self) -> Result<(), Refusal> {
        let directory = self.directory();
        check_safe(&directory)?;
        // Another process marks the cache before it writes there, so the mark is looked for once more.
        let is_marked = || fs::exists(&directory.join(MARK));
        if !is_marked() && !files_under(&directory).is_empty() && !is_marked() {
            let cause = format!("{} has files, but lacks hipshim's {MARK}", directory.display());
            return Err(Refusal::CacheUnusable(cause));
        }
        Ok(())
    }

    /// Checks that every kind of record can be kept, and makes nothing.
    pub fn check_all(&self) -> Result<(), Refusal> {
        self.check()?;
        KINDS.iter().try_for_each(|kind| check_safe(&self.directory().join(kind)))
    }

    /// The place for a file, whose directory is made if need be.
    pub fn path(&self, kind: &str, name: &str) -> Option<PathBuf> {
        self.open().ok()?;
        write::private_directory(&self.directory().join(kind)).ok()?;
        Some(self.directory_of(kind)?.join(name))
    }

    fn directory(&self) -> PathBuf {
        self.root.join(DIRECTORY)
    }

    fn directory_of(&self, kind: &str) -> Option<PathBuf> {
        let directory = self.directory().join(kind);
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

    /// Changes a record that other processes change too.
    pub fn update<T: Default + Serialize + DeserializeOwned, R>(
        &self,
        key: &str,
        change: impl FnOnce(&mut T) -> R,
    ) -> R {
        let _lock = self.lock(key);
        let mut value = self.read(NOTES, key).unwrap_or_default();
        let result = change(&mut value);
        self.write(NOTES, key, &value);
        result
    }

    /// There is no lock if its holder does not let go soon. The caller then goes on without it.
    fn lock(&self, name: &str) -> Option<Lock> {
        Lock::take_briefly(&self.path(NOTES, &format!("{name}.lock"))?)
    }

    pub fn read_bytes(&self, kind: &str, key: &str) -> Option<Vec<u8>> {
        let file = Some(self.directory_of(kind)?.join(key)).filter(|file| fs::is_file(file))?;
        let record = without_checksum(key, fs::read(&file, self.limit).ok()?.bytes)?;
        write::touch(&file);
        Some(record)
    }

    pub fn write_bytes(&self, kind: &str, key: &str, record: &[u8]) {
        self.write_file(kind, key, &with_checksum(key, record));
    }

    /// Writes a file that another program will read, and so has no checksum.
    pub fn write_file(&self, kind: &str, name: &str, contents: &[u8]) -> Option<PathBuf> {
        let file = self.path(kind, name)?;
        let old_size = Stamp::of(&file).map_or(0, |stamp| stamp.size);
        write::replace(&file, contents).ok()?;
        self.count_growth(contents.len() as i64 - old_size as i64);
        Some(file)
    }

    pub fn files_of(&self, kind: &str) -> Vec<(PathBuf, Stamp)> {
        self.directory_of(kind).map_or(Vec::new(), |directory| files_under(&directory))
    }

    pub fn files(&self) -> Vec<(PathBuf, Stamp)> {
        KINDS.iter().flat_map(|kind| self.files_of(kind)).collect()
    }
}

/// Whoever can write to the cache can put code into the user's programs.
fn check_safe(directory: &Path) -> Result<(), Refusal> {
    match fs::who_else_can_change(directory) {
        Some(how) => Err(Refusal::CacheUnusable(format!("{} {how}", directory.display()))),
        None => Ok(()),
    }
}

pub(crate) fn files_under(directory: &Path) -> Vec<(PathBuf, Stamp)> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(directory).into_iter().flatten() {
        if !entry.file_type().is_dir()
            && let Some(stamp) = Stamp::of(entry.path())
        {
            files.push((entry.into_path(), stamp));
        }
    }
    files
}

fn checksum(key: &str, record: &[u8]) -> blake3::Hash {
    blake3::Hasher::new_derive_key(FORMAT).update(key.as_bytes()).update(record).finalize()
}

/// The checksum covers the key too, so a record that is found under another key reads as damaged.
fn with_checksum(key: &str, record: &[u8]) -> Vec<u8> {
    [record, checksum(key, record).as_bytes()].concat()
}

fn without_checksum(key: &str, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let sum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
    (checksum(key, &bytes) == sum[..]).then_some(bytes)
}
