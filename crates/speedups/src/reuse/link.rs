//! Reuses what a GPU linker or a bundler has made from the same files.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{ExitStatus, Output};
use std::time::Duration;

use itertools::chain;

use super::entry::{Details, Slot};
use super::full_lto;
use super::thin_lto::ThinLtoCache;
use crate::driver::{DriverJob, JobChange, Role, Tool};
use crate::program::Program;
use crate::report::{JobReport, Miss};
use crate::task::{PassSpeedUps, Task};
use crate::{Refusal, ir};
use base::os::stamp::Stamp;
use base::os::{fs, process, signals, usage};
use base::text::{self, os_strings};

/// The directories in which the linker would look for a library. No job that names a library is reused.
const LIBRARY_PATH: &str = "-L";
/// Caching the parts of a larger object takes more time than it saves.
const LARGEST_UNBUNDLED: u64 = 16 << 20;

/// Everything that decides a link's output.
#[derive(Default, PartialEq)]
struct Inputs {
    options: Vec<OsString>,
    /// A hash of each input file.
    files: Vec<OsString>,
    /// Whether the linker has to generate code, and not only to join objects.
    has_bitcode: bool,
}

/// There is no result if the job is still to run.
pub fn link(linker: &DriverJob, task: &Task, report: &mut JobReport) -> Option<Output> {
    let speed_ups = &task.speed_ups;
    let examined = only_output(linker).and_then(|output| Ok((output, examine(linker, speed_ups)?)));
    let (output, (program, inputs)) = match examined {
        Ok(examined) => examined,
        Err(why) => {
            report.declined.push(why.of_reuse());
            return run(linker, task, None, report).map(|(result, _)| result);
        }
    };
    let method = os_strings![speed_ups.incremental_link.to_string()];
    let mut slot = Slot::new(program.key(chain!(&method, &inputs.options, &inputs.files).cloned()), speed_ups);
    if !inputs.has_bitcode {
        // Such a job takes less time than a request to a server.
        slot = slot.without_remote();
    }
    if speed_ups.reuse && slot.find().is_some_and(|entry| slot.restore(&entry, output, report)) {
        return Some(quiet_success());
    }

    let thin_lto =
        linker.uses_thin_lto().then(|| ThinLtoCache::open(&speed_ups.cache, &program.key(inputs.options.clone())));
    let (result, cost) = run(linker, task, thin_lto.flatten(), report)?;
    // What a linker prints may name temporary files, so such a link runs again next time.
    if speed_ups.reuse && result == quiet_success() && Inputs::of(linker).is_ok_and(|after| after == inputs) {
        slot.keep(&Details { cost, ..Details::default() }, output, report);
        report.miss = inputs.has_bitcode.then_some(Miss::NewInputs);
    }
    Some(result)
}

/// With the old offload driver, a link takes each object apart twice. In an incremental link that would be most of the
/// time, so the parts are cached. There is no result if the job is still to run.
pub fn unbundle(bundler: &DriverJob, speed_ups: &PassSpeedUps) -> Option<Output> {
    let is_small = |input: &&OsStr| Stamp::of(input.as_ref()).is_some_and(|stamp| stamp.size <= LARGEST_UNBUNDLED);
    if !bundler.bundlers_inputs().iter().all(is_small) {
        return None;
    }
    let (program, inputs) = examine(bundler, speed_ups).ok()?;
    let mut parts = Vec::new();
    for (number, output) in bundler.outputs().into_iter().enumerate() {
        let key = program.key(chain!(inputs.options.clone(), inputs.files.clone(), os_strings![number.to_string()]));
        parts.push((Slot::new(key, speed_ups).without_remote(), Path::new(output)));
    }
    // These parts are no generated code, so they stay out of the statistics.
    let uncounted = &mut JobReport::default();
    if parts.iter().all(|(slot, output)| slot.find_local().is_some_and(|entry| slot.restore(&entry, output, uncounted)))
    {
        return Some(quiet_success());
    }
    let result = process::output(&bundler.job).ok()?;
    if result == quiet_success() && Inputs::of(bundler).is_ok_and(|after| after == inputs) {
        for (slot, output) in &mut parts {
            slot.keep(&Details::default(), output, uncounted);
        }
    }
    Some(result)
}

fn quiet_success() -> Output {
    Output { status: ExitStatus::default(), stdout: Vec::new(), stderr: Vec::new() }
}

fn only_output(linker: &DriverJob) -> Result<&Path, Refusal> {
    match linker.outputs()[..] {
        [output] => Ok(output.as_ref()),
        _ => Err(Refusal::UnknownOutput(linker.title())),
    }
}

/// What decides a job's outputs, if they may be reused.
fn examine(job: &DriverJob, speed_ups: &PassSpeedUps) -> Result<(Program, Inputs), Refusal> {
    JobChange::Reuse.check([job])?;
    Ok((Program::at(&job.job.program, &speed_ups.cache)?, Inputs::of(job)?))
}

/// Returns the link's CPU time too.
fn run(
    linker: &DriverJob,
    task: &Task,
    cache: Option<ThinLtoCache>,
    report: &mut JobReport,
) -> Option<(Output, Duration)> {
    let before = usage::children_time();
    let mut result = match cache {
        Some(cache) => cache.link(&linker.job),
        None => process::output(&linker.job),
    }
    .ok()?;
    if task.speed_ups.incremental_link && !signals::was_killed(result.status) {
        result = full_lto::unless_trusted(result, linker, task, report);
    }
    Some((result, usage::children_time() - before))
}

impl Inputs {
    fn of(linker: &DriverJob) -> Result<Self, Refusal> {
        let outputs = linker.outputs();
        let mut inputs = Self::default();
        for option in linker.options() {
            let path = Path::new(option.value);
            match option.role {
                Role::Plumbing if outputs.contains(&option.value) || option.name() == LIBRARY_PATH => {}
                // The names of inputs are temporary, and are not in the output. Their places among the options count.
                Role::Plumbing if fs::is_file(path) => {
                    let hash = inputs.read_file(path, linker)?;
                    inputs.files.extend(os_strings![inputs.options.len().to_string(), hash]);
                }
                Role::File => inputs.options.extend(os_strings![option.name(), text::hash([&*fs::map(path)?])]),
                _ => inputs.options.extend_from_slice(option.args),
            }
        }
        Ok(inputs)
    }

    fn read_file(&mut self, path: &Path, linker: &DriverJob) -> Result<String, Refusal> {
        let bytes = fs::map(path)?;
        // A thin archive or a linker script names further files.
        if !bytes.is_empty() && !binary::is_built(&bytes) {
            return Err(Refusal::NotAnObject(path.display().to_string()));
        }
        if linker.tool == Tool::Linker && !bytes.is_empty() {
            if ir::may_read_file_in_bitcode(&bytes) {
                return Err(Refusal::AssemblyMayReadFile);
            }
            self.has_bitcode |= !binary::is_elf(path);
        }
        Ok(text::hash([&*bytes]))
    }
}
