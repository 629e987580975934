//! Knows a program by its contents and those of its libraries, which hold most of LLVM.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::chain;
use serde::{Deserialize, Serialize};

use crate::listing::{Refusal, safety};
use crate::store::{NOTES, Store};
use base::os::stamp::Stamps;
use base::os::{Job, fs, process};
use base::text;
use wrapper::settings::Variable;

/// The dynamic loader's own list of where libraries are.
const LOADERS_CACHE: &str = "/etc/ld.so.cache";

#[derive(Serialize, Deserialize)]
pub struct Program {
    hash: String,
    /// The CPU time that it takes to start and end.
    pub start_up: Duration,
    stamps: Stamps,
}

impl Program {
    /// The files are read only if one of them has changed since the last time.
    pub fn at(path: &Path, store: &Store) -> Result<Self, Refusal> {
        let loaders = [Variable::LoadersPath, Variable::Preloaded].map(|variable| variable.get().unwrap_or_default());
        let key = text::hash_of_words(chain([fs::absolute(path).into()], loaders));
        if let Some(known) = store.read::<Self>(NOTES, &key).filter(|known| known.stamps.are_current()) {
            return Ok(known);
        }
        if !binary::is_elf(path) {
            return Err(format!("{} is a script, which may run anything", path.display()));
        }
        let program = Self::read(path).ok_or_else(|| format!("{} cannot be read, or is changing", path.display()))?;
        store.write(NOTES, &key, &program);
        Ok(program)
    }

    fn read(path: &Path) -> Option<Self> {
        let since = SystemTime::now();
        let mut files = process::shared_libraries(path);
        files.push(path.into());
        let mut version = Job::new(path, ["--version"]);
        version.variables.push((Variable::Task.name(), None));
        // A small program may only start the real one, which the version then stands for.
        let (printed, start_up) = process::timed_output(&version).ok()?;
        let contents: Option<Vec<_>> = files.iter().map(|file| fs::map(file).ok()).collect();
        let hash = text::hash(chain(contents?.iter().map(|bytes| &**bytes), [&printed.stdout[..]]));
        files.extend(chain(Variable::LoadersPath.paths(), [PathBuf::from(LOADERS_CACHE)]));
        Some(Self { hash, start_up, stamps: Stamps::of_settled(files, since)? })
    }

    /// The key of a job of this program. `parts` must have all else that the job reads.
    pub fn key(&self, parts: Vec<OsString>) -> String {
        text::hash_of_words(chain!([self.hash.clone().into()], safety::variables_of_tools(), parts))
    }
}
