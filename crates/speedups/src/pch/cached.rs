//! Keeps the precompiled headers of one pass in the cache.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::make::{Maker, PchRecord, Precompiled};
use super::pass::Pass;
use super::source;
use super::vocabulary::Vocabulary;
use crate::Refusal;
use crate::cache::{Cache, PCH};
use crate::driver::{DriverJob, Role};
use base::os::lock::Lock;
use base::os::stamp::Stamp;
use base::os::{fs, string, write};
use base::text;

pub const PRECOMPILED_SUFFIX: &str = "pch";
const TIME_BETWEEN_CHECKS: Duration = Duration::from_secs(60);

/// A precompiled header that a pass can load.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ready {
    #[serde(with = "string::any_path")]
    pub file: PathBuf,
    pub precompiled: Precompiled,
}

pub enum State {
    Ready(Ready),
    Refused(Refusal),
    Missing,
}

pub struct CachedPchs<'a> {
    cache: &'a Cache,
    pub pass: Pass,
    /// A hash of the options that matter to any headers.
    family: String,
}

impl<'a> CachedPchs<'a> {
    pub fn new(pass: &DriverJob, cache: &'a Cache) -> Self {
        Self { cache, pass: Pass::new(pass.clone()), family: Vocabulary::default().narrow(pass).hash }
    }

    /// `lines` is the start of a source, which is empty for the base. Any other header is good only on its own base.
    pub fn find(&self, lines: &[u8], base: Option<&Ready>) -> State {
        let Some(vocabulary) = self.vocabulary(lines) else {
            return State::Missing;
        };
        let (_, key) = self.narrowed(lines, &vocabulary);
        let record = self.cache.read::<PchRecord>(PCH, &key).filter(PchRecord::is_current);
        let precompiled = match record.map(|record| record.outcome) {
            Some(Ok(precompiled)) => precompiled,
            Some(Err(why)) => return State::Refused(why),
            None => return State::Missing,
        };
        let is_on_base = precompiled.base_hash.as_ref() == base.map(|base| &base.precompiled.hash);
        match self
            .cache
            .path(PCH, &file_name(&precompiled))
            .filter(|file| is_on_base && self.is_whole(file, &precompiled.hash))
        {
            Some(file) => State::Ready(Ready { file, precompiled }),
            None => State::Missing,
        }
    }

    /// Hashing takes a twentieth of a small kernel's compile, so a file that has just passed is not read again.
    fn is_whole(&self, file: &Path, hash: &str) -> bool {
        let key = format!("{hash}.checked");
        let Some(stamp) = Stamp::of(file) else {
            return false;
        };
        if self.cache.read(PCH, &key) == Some(stamp) && !stamp.was_settled_at(SystemTime::now() - TIME_BETWEEN_CHECKS) {
            return true;
        }
        // This also keeps the file from being cleaned up.
        write::touch(file);
        let stamp = Stamp::of(file);
        let is_whole = fs::map(file).is_ok_and(|bytes| text::hash([&*bytes]) == hash);
        if let Some(stamp) = stamp.filter(|_| is_whole) {
            self.cache.write(PCH, &key, &stamp);
        }
        is_whole
    }

    /// `directory` is for temporary files. If another compile is making the same header, this one does not wait.
    pub fn make(&self, lines: &[u8], base: Option<&Ready>, directory: &Path) -> State {
        let key_of_vocabulary = self.key_of_vocabulary(lines);
        let lock = self.cache.path(PCH, &format!("{key_of_vocabulary}.lock"));
        let Some(_lock) = lock.and_then(|lock| Lock::try_take(&lock)) else {
            return State::Missing;
        };
        let mut vocabulary = self.vocabulary(lines).unwrap_or_default();
        if vocabulary.learn(&self.pass, lines, directory).is_none() {
            return State::Missing;
        }
        self.cache.write(PCH, &key_of_vocabulary, &vocabulary);
        let (pass, key) = self.narrowed(lines, &vocabulary);
        let base_files = base.map(|base| (&*base.file, &base.precompiled));
        let maker = Maker { pass: &pass, lines, base: base_files, directory };
        let record =
            match pass.job.values_of(Role::Macro).find(|definition| source::depends_on_file(text::bytes(definition))) {
                Some(definition) => {
                    Some(PchRecord::refused(Refusal::MacroDependsOnSource(format!("-D{}", definition.display()))))
                }
                None => maker.make(),
            };
        let Some(mut record) = record else {
            return State::Missing;
        };
        if let Ok(precompiled) = &record.outcome
            && let Ok(bytes) = fs::map(&maker.result())
        {
            if bytes.len() as u64 > self.cache.limit / 2 {
                record.outcome = Err(Refusal::PchTooLarge);
            } else if self.cache.write_file(PCH, &file_name(precompiled), &bytes).is_none() {
                return State::Missing;
            }
        }
        self.cache.write(PCH, &key, &record);
        self.find(lines, base)
    }

    /// What tells this header from others, as far as that is known before it is made.
    pub fn identity(&self, lines: &[u8]) -> String {
        match self.vocabulary(lines) {
            Some(vocabulary) => text::hash([vocabulary.narrow(&self.pass.job).hash.as_bytes(), lines]),
            None => text::hash([self.family.as_bytes(), lines]),
        }
    }

    fn vocabulary(&self, lines: &[u8]) -> Option<Vocabulary> {
        self.cache.read(PCH, &self.key_of_vocabulary(lines))
    }

    fn key_of_vocabulary(&self, lines: &[u8]) -> String {
        format!("{}.names", text::hash([self.family.as_bytes(), lines]))
    }

    /// The pass that makes the header, and the key of its record. A record is good only with the vocabulary that has
    /// decided which options it does without.
    fn narrowed(&self, lines: &[u8], vocabulary: &Vocabulary) -> (Pass, String) {
        let pass = vocabulary.narrow(&self.pass.job);
        let key = text::hash([pass.hash.as_bytes(), vocabulary.hash().as_bytes(), lines]);
        (pass, key)
    }
}

/// The name has the hash in it, so a file never changes while a compile reads it.
fn file_name(precompiled: &Precompiled) -> String {
    format!("{}.{PRECOMPILED_SUFFIX}", precompiled.hash)
}
