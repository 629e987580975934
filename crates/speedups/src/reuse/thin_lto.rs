//! Gives a ThinLTO link lld's own cache, in which lld keeps the code of each input file.

use std::io;
use std::path::PathBuf;
use std::process::Output;

use crate::cache::{self, Cache, THIN_LTO};
use base::os::{Job, process, signals, write};
use base::text::{self, os_strings};

const CACHE_DIRECTORY: &str = "--thinlto-cache-dir=";
/// hipshim's cleanup keeps these files within the size limit, so lld is to remove none.
const NEVER_PRUNE: &str = "--thinlto-cache-policy=prune_after=0s:cache_size=0%:cache_size_files=0";

pub struct ThinLtoCache<'a> {
    cache: &'a Cache,
    directory: PathBuf,
}

impl<'a> ThinLtoCache<'a> {
    /// lld's own keys lack LLVM's options and the linker's build, so each `key` of those has a directory of its own.
    pub fn open(cache: &'a Cache, key: &str) -> Option<Self> {
        let directory = cache.path(THIN_LTO, key)?;
        write::private_directory(&directory).ok()?;
        Some(Self { cache, directory })
    }

    pub fn link(&self, job: &Job) -> io::Result<Output> {
        let mut cached = job.clone();
        cached.add_arguments(os_strings![text::concat(CACHE_DIRECTORY, &self.directory), NEVER_PRUNE]);
        let before = self.size();
        let output = process::output(&cached)?;
        self.cache.count_growth(self.size() - before);
        if output.status.success() || signals::was_killed(output.status) {
            return Ok(output);
        }
        // lld fails if its cache is full, damaged or deleted. Any other error is reported by the plain link.
        let plain = process::output(job)?;
        if plain.status.success() {
            // If this fails, the next link falls back in the same way.
            let _ = write::remove_dir_all(&self.directory);
        }
        Ok(plain)
    }

    fn size(&self) -> i64 {
        cache::files_under(&self.directory).iter().map(|(_, stamp)| stamp.size as i64).sum()
    }
}
