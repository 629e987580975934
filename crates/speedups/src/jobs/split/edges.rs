//! Makes a step of each listed job, and finds the temporary files that connect them.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::Itertools;

use crate::Refusal;
use crate::driver::{DriverJob, DriverJobs, Role, Tool, safety};
use crate::jobs::CommandFacts;
use crate::jobs::graph::{Action, Step};
use crate::jobs::subject::Subject;
use base::os::{Job, fs, string};
use base::text;

/// The suffix of the assembly file that embeds linked GPU code. `-###` names it but does not write it.
const SCRIPT_SUFFIX: &str = "mcin";
const EMBED_DIRECTIVE: &str = ".incbin";

/// The steps are the listed jobs, in their order, followed by any that writes the assembly file.
pub(super) fn steps_of(driver_jobs: &DriverJobs, command: &CommandFacts) -> Result<Vec<Step>, Refusal> {
    let mut written = HashSet::new();
    let mut steps = Vec::<Step>::new();
    let mut scripts = Vec::new();
    for listed in &driver_jobs.jobs {
        let outputs = Vec::from_iter(listed.outputs().into_iter().map(PathBuf::from));
        if let Some(again) = outputs.iter().find(|&file| !written.insert(file.clone())) {
            return Err(Refusal::WrittenTwice(again.display().to_string()));
        }
        let mut inputs = Vec::new();
        for arg in &listed.job.arguments {
            if let Some(files) = temporaries_in(arg, &driver_jobs.directory, &written) {
                inputs.extend(files);
            } else {
                inputs.push(arg.into());
                inputs.extend(bundle_of_script(arg, listed, driver_jobs, &written)?);
                let title = "write the assembly that embeds the bundle";
                let action = Action::Write(driver_jobs.script.clone());
                scripts.push(Step::new(title, action, Vec::new(), vec![arg.into()]));
            }
        }
        inputs.retain(|file| !outputs.contains(file));
        // The driver keeps some files between jobs where the user is, and removes them itself.
        let is_between_jobs = |arg: &&OsString| {
            let is_named = |file: &PathBuf| !outputs.contains(file) && is_named_by(arg, file);
            !driver_jobs.is_temporary(arg) && written.iter().any(is_named)
        };
        if let Some(arg) = listed.job.arguments.iter().find(is_between_jobs) {
            return Err(Refusal::PassedBetweenJobs(arg.display().to_string()));
        }
        if outputs.is_empty() {
            return Err(Refusal::UnknownOutput(listed.job.program.display().to_string()));
        }
        // A job without a source works on that of the jobs before it, if they have the same.
        let is_before = |step: &&Step| step.outputs.iter().any(|file| inputs.contains(file));
        let mut sources = steps.iter().filter(is_before).map(|step| &step.subject.file);
        let mut subject = Subject::of(listed);
        subject.file = subject.file.or(sources.all_equal_value().ok().cloned().flatten());
        let step = Step::new(&listed.title(), action_of(listed, command)?, inputs, outputs);
        steps.push(Step { subject, ..step });
    }
    if scripts.len() > 1 {
        return Err(Refusal::NotOneEmbeddedBundle);
    }
    steps.extend(scripts);
    Ok(steps)
}

/// The only temporary file that no job writes is the assembly. It names a bundle, which the assembler reads too.
fn bundle_of_script(
    arg: &OsStr,
    reader: &DriverJob,
    driver_jobs: &DriverJobs,
    written: &HashSet<PathBuf>,
) -> Result<Option<PathBuf>, Refusal> {
    let is_script = reader.tool == Tool::Assembler && fs::has_extension(arg.as_ref(), SCRIPT_SUFFIX);
    if !is_script || driver_jobs.script.is_empty() {
        return Err(Refusal::NeverWritten(arg.display().to_string()));
    }
    // If no object refers to GPU code, the assembly embeds nothing.
    if !driver_jobs.script.contains_str(EMBED_DIRECTIVE) {
        return Ok(None);
    }
    let is_named = |file: &&PathBuf| driver_jobs.script.contains_str(text::bytes(file));
    let bundle = written.iter().find(is_named).cloned();
    bundle.map(Some).ok_or(Refusal::NotOneEmbeddedBundle)
}

fn action_of(listed: &DriverJob, command: &CommandFacts) -> Result<Action, Refusal> {
    let job = command.in_directory(without_probe_options(listed, command)?);
    Ok(match listed.wrapped_targets() {
        count @ 2.. => Action::RunWide(job, count),
        _ => Action::Run(job),
    })
}

/// A job that records the driver's command line would record the arguments that asked for the list of jobs too.
fn without_probe_options(listed: &DriverJob, command: &CommandFacts) -> Result<Job, Refusal> {
    let mut job = listed.job.clone();
    let added = format!(" {}", command.probe_options().join(" "));
    for option in listed.options().filter(|option| option.role == Role::CommandRecord) {
        let parts = text::bytes(option.value).split_str(&added).collect_tuple();
        let (before, after) = parts.ok_or_else(|| safety::needs_driver(option))?;
        for arg in job.arguments.iter_mut().filter(|arg| *arg == option.value) {
            *arg = string::owned([before, after].concat());
        }
    }
    Ok(job)
}

/// Whether an argument is a file's name, or has it as a value.
fn is_named_by(arg: &OsStr, file: &Path) -> bool {
    let mut values = arg.as_encoded_bytes().split(|byte| b"=,".contains(byte));
    arg == file || values.any(|value| string::borrowed(value) == file)
}

/// The temporary files that an argument names, each of which ends at a comma or with the argument. It returns
/// `None` if one of them is not among the `written` files.
fn temporaries_in(arg: &OsStr, directory: &Path, written: &HashSet<PathBuf>) -> Option<Vec<PathBuf>> {
    let bytes = arg.as_encoded_bytes();
    let starts = bytes.find_iter(text::bytes(directory));
    let file_at = |start: usize| {
        let rest = &bytes[start..];
        let ends = rest.find_iter(",").chain([rest.len()]);
        ends.map(|end| Path::new(string::borrowed(&rest[..end]))).find_map(|file| written.get(file).cloned())
    };
    starts.map(file_at).collect()
}
