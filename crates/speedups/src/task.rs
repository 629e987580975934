//! Runs one job of a graph with a precompiled header, or takes its output from the cache. This happens in a process of
//! its own, which the scheduler treats like the job itself. Whatever goes wrong, that process becomes the driver's job.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Output;

use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::cache::Cache;
use crate::cache::remote::Location;
use crate::driver::{DriverJob, roles};
use crate::pch::{self, Pch};
use crate::report::JobReport;
use crate::reuse::{self, Attempt, PassReuse};
use base::error::{Error, Result};
use base::os::write::{self, Scratch};
use base::os::{Job, env, fs, output, process, signals, string};
use base::text::{self, os_strings};
use wrapper::args::NEVER_UNUSED;
use wrapper::exec::exec;
use wrapper::flagset::Platform;
use wrapper::flagset::site::Flagset;

/// As the first argument of any of hipshim's programs, this names a task's file.
pub const OPTION: &str = "--hipshim-task=";
/// The driver tells by this name which kind of linker it has.
const LINKER: &str = "ld.lld";
const FILE_NAME: &str = "hipshim-task";

/// The linker wrapper passes the value on to the driver that links GPU code.
const FOR_GPU_DRIVER: &str = "--device-compiler=";
const CHOOSE_LINKER: &str = "--ld-path=";

/// The speed-ups for single jobs that the user has asked for, and the caches that they use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PassSpeedUps {
    pub pch: bool,
    pub reuse: bool,
    /// Whether a ThinLTO link gets lld's cache.
    pub incremental_link: bool,
    pub cache: Cache,
    pub remote: Option<Location>,
}

/// What is to be done for one job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// The speed-ups that are safe for this job.
    pub speed_ups: PassSpeedUps,
    /// The directory of the command's temporary files.
    #[serde(with = "string::any_path")]
    pub directory: PathBuf,
    site_flagset: Option<OsString>,
    program: OsString,
    /// The commands of all passes of the job's source, which agree on what they precompile, and this job's number
    /// there.
    pub passes: Vec<Vec<OsString>>,
    pub pass_number: usize,
    /// Whether the pass makes bitcode that the user gets as it is.
    pub gives_bitcode: bool,
    /// Whether the whole command runs again if this job fails.
    pub has_fallback: bool,
    /// For a link, the compiler that belongs to the linker.
    pub clang: OsString,
    /// For a linker wrapper, the linker that hipshim is to stand in front of.
    pub wrappers_linker: Option<OsString>,
}

impl Task {
    pub fn new(speed_ups: PassSpeedUps, directory: &Path) -> Self {
        Self {
            speed_ups,
            directory: directory.into(),
            site_flagset: roles::site_file().map(Into::into),
            program: OsString::new(),
            passes: Vec::new(),
            pass_number: 0,
            gives_bitcode: false,
            has_fallback: false,
            clang: OsString::new(),
            wrappers_linker: None,
        }
    }

    /// The job that carries this task out. The task's file is written in `place`, which must be private.
    pub fn around(&self, mut job: Job, place: &Path) -> Job {
        let file = place.join(FILE_NAME);
        let program = self.wrappers_linker.clone().unwrap_or_else(|| job.program.clone().into());
        let bytes = rmp_serde::to_vec(&Self { program, ..self.clone() });
        let is_written = bytes.is_ok_and(|bytes| write::file(&file, bytes).is_ok());
        // An upgrade may have replaced this program since it has started.
        let Some(hipshim) = env::executable().filter(|program| is_written && fs::is_file(program)) else {
            return job;
        };
        if self.wrappers_linker.is_none() {
            job.program = hipshim;
            job.arguments.insert(0, text::concat(OPTION, file));
            return job;
        }
        let link = place.join(LINKER);
        if write::symlink(hipshim, &link).is_ok() || fs::exists(&link) {
            // The driver has no use for a linker when its target is SPIR-V, and would warn of that.
            let options = os_strings![NEVER_UNUSED[0], text::concat(CHOOSE_LINKER, link), NEVER_UNUSED[1]];
            job.arguments.splice(..0, options.iter().map(|option| text::concat(FOR_GPU_DRIVER, option)));
        }
        job
    }

    pub fn all_passes(&self) -> Vec<DriverJob> {
        self.passes.iter().map(|command| DriverJob::new(Job::new(&command[0], &command[1..]))).collect()
    }

    /// There is no result if the job is still to run unchanged.
    fn carry_out(&self, job: &DriverJob, report: &mut JobReport) -> Option<Output> {
        if job.unbundles_object() {
            return reuse::unbundle(job, &self.speed_ups);
        }
        if !job.is_compiler() {
            return reuse::link(job, self, report);
        }
        let scratch = Scratch::inside(&self.directory).ok()?;
        let mut pch = None;
        if self.speed_ups.pch {
            pch = pch::choose(&self.all_passes(), self.pass_number, &self.speed_ups.cache, &self.directory, report);
        }
        let mut reuse = None;
        if self.speed_ups.reuse {
            let prepared = PassReuse::prepare(job, self.gives_bitcode, &self.speed_ups, scratch.path());
            reuse = prepared.map_err(|why| report.declined.push(why.of_reuse())).ok();
        }
        let mut pch = pch.as_ref();
        loop {
            let attempt = match (&reuse, pch) {
                (Some(reuse), _) => reuse.run(pch, report),
                (None, Some(pch)) => run_with_pch(job, pch, report),
                (None, None) => return None,
            };
            match attempt {
                Attempt::Done(output) => return Some(output),
                Attempt::FailedWithPch(output) if self.has_fallback => return Some(output),
                Attempt::FailedWithPch(_) => {
                    report.declined.push(Refusal::CompileFailed.of_pch());
                    pch = None;
                }
                Attempt::PchRejected => pch = None,
                Attempt::ReuseGivenUp => reuse = None,
            }
        }
    }
}

fn run_with_pch(pass: &DriverJob, pch: &Pch, report: &mut JobReport) -> Attempt {
    let Ok((output, time)) = process::timed_output(&pch.added_to(&pass.job)) else {
        return Attempt::PchRejected;
    };
    if !output.status.success() {
        Attempt::FailedWithPch(output)
    } else if pch.accept(pass, &pass.job, &output.stderr, time, report) {
        Attempt::Done(output)
    } else {
        Attempt::PchRejected
    }
}

/// The task's file, if `program` is the link through which a linker wrapper starts hipshim.
#[inline]
pub fn file_beside_linker(program: &Path) -> Option<PathBuf> {
    (fs::name(program) == LINKER).then(|| program.with_file_name(FILE_NAME))
}

/// Carries out the task in `file` for a job with these arguments.
pub fn run(file: &Path, arguments: Vec<OsString>) -> Result<i32> {
    let task: Option<Task> = fs::map(file).ok().and_then(|bytes| rmp_serde::from_slice(&bytes).ok());
    let Some(task) = task else {
        let cause = format!("{} is not a task that hipcc has written", file.display());
        return Err(Error::new(cause, format!("leave {OPTION} and the name {LINKER} to hipcc itself")));
    };
    if let Some(flagset) = task.site_flagset.as_ref().and_then(|file| Flagset::load(file).ok()) {
        roles::add_site(&flagset);
    }
    let job = DriverJob::new(Job::new(&task.program, arguments));
    let mut report = JobReport::default();
    let result = task.carry_out(&job, &mut report);
    report.add_to_totals(&task.speed_ups.cache);
    report.send();
    let Some(result) = result else {
        return Err(exec(job.job, Platform::Amd));
    };
    output::stderr(result.stderr);
    output::stdout(result.stdout)?;
    Ok(signals::end_like(result.status))
}
