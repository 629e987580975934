//! The identity of a compiler or a linker. Within one machine it is the stamps of the program's files. Across machines
//! it is their contents, so a toolchain that is unpacked afresh is still the same.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use itertools::chain;
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::cache::{Cache, NOTES};
use crate::driver::job::{DUMP_DIRECTORY, PAUSE_AT_FILE};
use crate::driver::{INSTALLED_DIRECTORY, safety};
use base::os::stamp::{Stamp, Stamps};
use base::os::{Job, fs, process};
use base::text;
use wrapper::settings::Variable;

/// The dynamic loader's own list of where libraries are.
const LOADERS_CACHE: &str = "/etc/ld.so.cache";
/// With these arguments, clang lists every option of LLVM's.
const LIST_LLVM_OPTIONS: [&str; 3] = ["-cc1", "-mllvm", "-help-list-hidden"];

#[derive(Serialize, Deserialize)]
pub struct Program {
    /// A hash of the program and of its shared libraries, which hold most of LLVM.
    pub hash: String,
    /// The CPU time that the program takes to start and end.
    pub start_up: Duration,
    /// Whether it is a clang that can write its IR to a file and pause, as it can from LLVM 18.
    pub can_dump: bool,
    stamps: Stamps,
}

impl Program {
    /// The files are read only if one of them has changed since the last time.
    pub fn at(path: &Path, cache: &Cache) -> Result<Self, Refusal> {
        let loaders = [Variable::LoadersPath, Variable::Preloaded].map(|variable| variable.get().unwrap_or_default());
        let key = text::hash_of_args(chain([fs::absolute(path).into()], loaders));
        if let Some(known) = cache.read::<Self>(NOTES, &key).filter(|known| known.stamps.are_current()) {
            return Ok(known);
        }
        if !binary::is_elf(path) {
            return Err(Refusal::Script(path.display().to_string()));
        }
        let program = Self::read(path).ok_or_else(|| Refusal::Unreadable(path.display().to_string()))?;
        cache.write(NOTES, &key, &program);
        Ok(program)
    }

    fn read(path: &Path) -> Option<Self> {
        let since = SystemTime::now();
        let mut files = process::shared_libraries(path);
        files.push(path.into());
        // A small program may only start the real one, which the version then stands for.
        let (printed, start_up) = process::timed_output(&Job::new(path, ["--version"])).ok()?;
        let banner = printed.stdout.lines().take_while(|line| !line.starts_with_str(INSTALLED_DIRECTORY));
        let contents: Option<Vec<_>> = files.iter().map(|file| fs::map(file).ok()).collect();
        let hash = text::hash(chain(contents?.iter().map(|bytes| &**bytes), banner));

        let is_clang = printed.stdout.contains_str("clang version");
        let options =
            is_clang.then(|| process::answer(&Job::new(path, LIST_LLVM_OPTIONS))).flatten().unwrap_or_default();
        let can_dump = [DUMP_DIRECTORY, PAUSE_AT_FILE].iter().all(|option| options.contains(option));
        files.extend(chain(Variable::LoadersPath.paths(), [PathBuf::from(LOADERS_CACHE)]));
        Some(Self { hash, start_up, can_dump, stamps: Stamps::of_settled(files, since)? })
    }

    /// The key of a job of this program. `parts` must have everything else that the job reads.
    pub fn key(&self, parts: impl IntoIterator<Item = OsString>) -> String {
        text::hash_of_args(chain!([self.hash.clone().into()], safety::variables_of_tools(), parts))
    }
}

/// A program's size and time. ccache and sccache tell compilers apart by these, and so do the keys that hipshim gives
/// them.
pub fn size_and_time(program: &Path) -> Option<OsString> {
    Stamp::of(program).map(|stamp| format!("{} {:?}", stamp.size, stamp.modified).into())
}
