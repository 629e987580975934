//! Keeps the driver's jobs for cached compiles in hipshim's cache, since asking the driver takes longer than a hit.
//! They are used again only if nothing that the driver looks at has changed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use super::{DriverJob, DriverJobs, Role};
use crate::cache::{Cache, DRIVER_JOBS};
use base::os::stamp::Stamps;
use base::os::{Job, env, fs, string};
use base::text;
use wrapper::install::version;

/// Shells and build tools change these from one run to the next, and none of them changes what clang does.
const VOLATILE_VARIABLES: &str =
    "_ OLDPWD SHLVL MAKEFLAGS MFLAGS MAKELEVEL MAKE_TERMOUT MAKE_TERMERR TMPDIR HIPSHIM_NOTES HIPSHIM_REMOTE";

/// The driver takes a file with one of these endings in place of a header that `-include` names.
const PRECOMPILED_ENDINGS: [&str; 2] = [".pch", ".gch"];

#[derive(Serialize, Deserialize)]
struct RememberedJobs {
    /// What the driver printed, cut at each name of its temporary directory.
    parts: Vec<OsString>,
    stamps: Stamps,
}

pub struct Remembered<'a> {
    cache: &'a Cache,
    probe: &'a Job,
    key: String,
    since: SystemTime,
}

impl<'a> Remembered<'a> {
    pub fn new(cache: &'a Cache, probe: &'a Job) -> Self {
        Self { cache, probe, key: key_of(probe), since: SystemTime::now() }
    }

    /// The driver's jobs, with their temporary files in `directory`.
    pub fn recall(&self, directory: &Path) -> Option<DriverJobs> {
        let entry: RememberedJobs = self.cache.read(DRIVER_JOBS, &self.key)?;
        let text = entry.parts.join(directory.as_os_str());
        let is_usable = entry.stamps.are_current() && is_printed_as_it_is(directory);
        is_usable.then(|| DriverJobs::parse(text.as_encoded_bytes(), directory))
    }

    /// `real_clang` is the program that the compiler starts, if it is not clang itself. `configs` are clang's
    /// config files and their directories.
    pub fn keep(&self, printed: &[u8], driver_jobs: &DriverJobs, real_clang: Option<&PathBuf>, configs: &[PathBuf]) {
        let programs = chain(real_clang, [&self.probe.program]).collect_vec();
        let clang = driver_jobs.jobs.iter().find(|listed| listed.is_compiler());
        // A script, or a program that is not known to start clang, may go by anything.
        let is_clang_itself = clang.is_some_and(|clang| {
            let is_clang = |program: &&PathBuf| fs::same_file(program, &clang.job.program);
            programs.iter().any(is_clang) && programs.iter().all(|file| binary::is_elf(file))
        });
        let is_usable = driver_jobs.check_jobs(false).is_ok() && is_printed_as_it_is(&driver_jobs.directory);
        if !is_clang_itself || !is_usable {
            return;
        }
        let mut paths = BTreeSet::from_iter(driver_jobs.jobs.iter().flat_map(consulted_for));
        paths.extend(chain(programs, configs).cloned());
        if let Some(stamps) = Stamps::of_settled(Vec::from_iter(paths), self.since) {
            let parts = printed.split_str(text::bytes(&driver_jobs.directory));
            let parts = parts.map(string::owned).collect();
            self.cache.write(DRIVER_JOBS, &self.key, &RememberedJobs { parts, stamps });
        }
    }
}

/// A hash of a command, and of all the surroundings that it runs in.
pub fn key_of(job: &Job) -> String {
    let mut args = job.args().map(OsString::from).collect_vec();
    // `-march=native` depends on the machine, and several may share one cache.
    args.extend(text::os_strings![env::boot_id(), env::working_directory()]);
    for (name, value) in env::all().sorted() {
        if !VOLATILE_VARIABLES.split(' ').any(|known| name == known) {
            args.extend([name, value]);
        }
    }
    text::hash_of_args(args)
}

/// The paths whose change could make the driver list another job.
fn consulted_for(listed: &DriverJob) -> Vec<PathBuf> {
    let mut paths = vec![listed.job.program.clone()];
    paths.extend(listed.job.program.parent().map(PathBuf::from));
    for option in listed.options() {
        let path = Path::new(option.value);
        match option.role {
            // A new GCC or ROCm shows as a change to a directory above the old one's files.
            Role::SearchPath | Role::BitcodeLibrary if option.is_found_by_driver() => {
                let above = path.ancestors().filter(|up| up.ancestors().count() > 2);
                paths.extend(above.map(PathBuf::from));
                paths.extend(version::LOCATIONS.map(|file| path.with_file_name(file)));
            }
            Role::File | Role::BitcodeLibrary | Role::Extension => paths.push(path.into()),
            Role::Header => paths.extend(PRECOMPILED_ENDINGS.map(|ending| text::append(path, ending).into())),
            _ => {}
        }
    }
    paths
}

/// The driver puts a backslash before some characters.
fn is_printed_as_it_is(directory: &Path) -> bool {
    text::bytes(directory).find_byteset("\"\\$").is_none()
}
