//! Asks the compiler what its own jobs get from a command line, and how two command lines differ in that.

use std::collections::BTreeMap;
use std::ffi::OsString;

use itertools::{Itertools, chain};

use base::error::{Error, Result};
use base::text;
use speedups::driver::{DriverJob, DriverJobs, Tool, ask};
use wrapper::args::{Argument, OFFLOAD_ARCH};
use wrapper::session::{Command, Session};

/// Stands for a name that differs from one run to the next.
const TEMPORARY: &str = "<temporary>";

/// Each job's options with their values, by the job's name.
#[derive(PartialEq)]
pub struct JobOptions(BTreeMap<String, Vec<String>>);

impl JobOptions {
    /// Those of a command with only some of its arguments.
    pub fn of(command: &Command, keep: impl Fn(&Argument) -> bool) -> Result<Self> {
        let kept = command.plan.arguments.iter().filter(|argument| keep(argument));
        let driver_jobs = DriverJobs::of(command.job(kept.flat_map(Argument::args)))?;
        if let Some(error) = driver_jobs.error() {
            let compiler = command.compiler.value.display();
            let cause = format!("{compiler} rejects the command: {error}");
            return Err(Error::new(cause, ask::REMEDY));
        }
        let mut jobs = BTreeMap::<_, Vec<_>>::new();
        for listed in &driver_jobs.jobs {
            if let Some(name) = name_of(listed) {
                let options = options_of(&listed.job.arguments, &driver_jobs);
                jobs.entry(name).or_default().extend(options);
            }
        }
        Ok(Self(jobs))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each option that the two do not share: its job's name, and how each has it or else a dash.
    pub fn differences(&self, other: &Self) -> Vec<[String; 3]> {
        let mut differences = Vec::new();
        let none = || "-".to_owned();
        for job in chain(self.0.keys(), other.0.keys()).unique() {
            let [one, other] = [self, other].map(|all| all.0.get(job).map_or(&[][..], Vec::as_slice));
            let mut others = surplus(other, one);
            for option in surplus(one, other) {
                let partner = others.iter().position(|other| name(other) == name(&option));
                let partner = partner.map_or_else(none, |index| others.remove(index));
                differences.push([job.clone(), option, partner]);
            }
            differences.extend(others.into_iter().map(|other| [job.clone(), none(), other]));
        }
        differences
    }
}

/// If a command names no GPU and none was found, the option that names the one which clang takes.
pub fn default_target(command: &Command) -> Option<OsString> {
    let targets = command.plan.targets.as_ref();
    targets.filter(|targets| targets.names.is_empty())?;
    let driver_jobs = DriverJobs::of_empty_source(&command.compiler.value, None).ok()?;
    let gpu = driver_jobs.jobs.iter().find_map(DriverJob::gpu)?;
    Some(text::concat(OFFLOAD_ARCH, gpu))
}

/// nvcc lists no jobs in this way.
pub fn require_clang(session: &Session, command: &str) -> Result<()> {
    let cause = format!("{command} needs clang, and the platform is nvidia");
    let error = Error::new(cause, "use hipshim explain");
    session.install.is_amd().then_some(()).ok_or(error)
}

/// The steps that only move code between files have no name.
fn name_of(listed: &DriverJob) -> Option<String> {
    let name = match (listed.tool, listed.gpu()) {
        (Tool::HostCompiler, _) => "host",
        (Tool::GpuCompiler, gpu) => {
            return Some(format!("device {}", gpu.unwrap_or_default()));
        }
        (Tool::Linker, Some(_)) => "device link",
        (Tool::LinkerWrapper, _) if listed.links_only_gpu_code() => "device link",
        (Tool::Linker | Tool::LinkerWrapper | Tool::Other, _) => "link",
        (Tool::Assembler | Tool::Bundler | Tool::Packager, _) => return None,
    };
    Some(name.into())
}

fn options_of(args: &[OsString], driver_jobs: &DriverJobs) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    let mut awaits_value = false;
    for arg in args {
        let text = if driver_jobs.is_temporary(arg) { TEMPORARY.into() } else { text::shown([arg]) };
        let looks_like_value_of =
            |option: &str| !text.starts_with('-') && option.starts_with('-') && !option.contains([' ', '=']);
        match options.last_mut() {
            Some(option) if awaits_value || looks_like_value_of(option) => option.extend([" ", &text]),
            _ => options.push(text),
        }
        awaits_value = arg == "-mllvm";
    }
    // clang derives the CUID from the whole command line.
    options.retain(|option| !option.starts_with("-cuid=") && option != TEMPORARY);
    options
}

/// The options that `of` has more often than `over`, each once.
fn surplus(of: &[String], over: &[String]) -> Vec<String> {
    let mut unmatched = over.iter().counts();
    let mut surplus = Vec::new();
    for option in of {
        match unmatched.get_mut(&option) {
            Some(count @ 1..) => *count -= 1,
            _ => surplus.push(option.clone()),
        }
    }
    surplus.into_iter().unique().collect()
}

/// What two values of one option have in common.
fn name(option: &str) -> &str {
    if option.starts_with("-O") { "-O" } else { option.split('=').next().unwrap_or(option) }
}
