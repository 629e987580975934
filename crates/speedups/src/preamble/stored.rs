//! Keeps the preambles of one pass in the store.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::make::{Maker, PreambleRecord, Precompiled};
use super::pass::Pass;
use crate::listing::Refusal;
use crate::store::{PREAMBLES, Store};
use base::os::lock::Lock;
use base::os::{fs, string, write};
use base::text;

pub const PRECOMPILED_SUFFIX: &str = "pch";

/// A preamble that a pass can load.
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

pub struct StoredPreambles<'a> {
    pub store: &'a Store,
    pub pass: Pass<'a>,
}

impl StoredPreambles<'_> {
    /// `lines` is the start of a source, which is empty for the base. Any other preamble is good only on its own base.
    pub fn find(&self, lines: &[u8], base: Option<&Ready>) -> State {
        let record = self.store.read::<PreambleRecord>(PREAMBLES, &self.key(lines)).filter(PreambleRecord::is_current);
        let precompiled = match record.map(|record| record.outcome) {
            Some(Ok(precompiled)) => precompiled,
            Some(Err(why)) => return State::Refused(why),
            None => return State::Missing,
        };
        let is_on_base = precompiled.base_hash.as_ref() == base.map(|base| &base.precompiled.hash);
        let is_whole = |file: &PathBuf| fs::map(file).is_ok_and(|bytes| text::hash([&*bytes]) == precompiled.hash);
        match self.file_of(&precompiled).filter(|file| is_on_base && is_whole(file)) {
            Some(file) => {
                write::touch(&file);
                State::Ready(Ready { file, precompiled })
            }
            None => State::Missing,
        }
    }

    /// `directory` is for temporary files. If another compile is making the preamble, this one does not wait.
    pub fn make(&self, lines: &[u8], base: Option<&Ready>, directory: &Path) -> State {
        let key = self.key(lines);
        let Some(_lock) = self.store.path(PREAMBLES, &format!("{key}.lock")).and_then(|lock| Lock::try_take(&lock))
        else {
            return State::Missing;
        };
        let maker =
            Maker { pass: &self.pass, lines, base: base.map(|base| (&*base.file, &base.precompiled)), directory };
        let Some(mut record) = maker.make() else {
            return State::Missing;
        };
        if let Ok(precompiled) = &record.outcome
            && let Ok(bytes) = fs::map(&maker.result())
        {
            if bytes.len() as u64 > self.store.limit / 2 {
                record.outcome = Err("it would take more than half of HIPSHIM_CACHE_SIZE".into());
            } else if self.file_of(precompiled).is_none_or(|file| write::replace(&file, &bytes).is_err()) {
                return State::Missing;
            }
        }
        self.store.write(PREAMBLES, &key, &record);
        self.store.trim();
        self.find(lines, base)
    }

    pub fn key(&self, lines: &[u8]) -> String {
        text::hash([self.pass.setting.as_bytes(), lines])
    }

    /// The name has the hash in it, so a file never changes while a compile reads it.
    fn file_of(&self, precompiled: &Precompiled) -> Option<PathBuf> {
        self.store.path(PREAMBLES, &format!("{}.{PRECOMPILED_SUFFIX}", precompiled.hash))
    }
}
