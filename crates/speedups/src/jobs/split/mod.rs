//! Makes a graph of the jobs that clang would run one after another. The planned command defines the
//! result, so whatever is not fully understood here is left to the ordinary exec.

mod bundling;
mod cached_passes;
mod dependencies;
mod edges;
mod host_first;
pub mod kernels;
mod tasks;

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::SpeedUps;
use super::graph::{Graph, Reporting, Step};
use crate::Refusal;
use crate::driver::{DriverJob, DriverJobs};
use crate::launcher::Launch;
use cached_passes::CachedPasses;
use wrapper::args::OptionKind;
use wrapper::plan::{Mode, Request, Splitting};

/// Checks whether the command line alone rules splitting out.
pub fn check_request(request: &Request) -> Result<(), Refusal> {
    let has_gpu_jobs = match request.mode {
        Mode::Compile => request.compiles_hip && !request.host_only,
        Mode::Link => request.compiles_hip || request.rdc,
        Mode::Query | Mode::Preprocess | Mode::Check => false,
    };
    if !has_gpu_jobs || request.kinds.has(OptionKind::DryRun) {
        return Err(Refusal::NoGpuCode);
    }
    if request.result_is_on_stdout() || request.sources.iter().any(|source| source.path == "-") {
        return Err(Refusal::UsesStandardStreams);
    }
    Ok(())
}

/// With a launcher, each pass goes through it. Where that cannot be done, the command is better left whole.
pub(super) fn graph(
    speed_ups: &SpeedUps,
    splitting: &Splitting,
    driver_jobs: &DriverJobs,
    launch: Option<&Launch>,
) -> Result<Graph, Refusal> {
    driver_jobs.check_jobs(speed_ups.command.links)?;
    let mut steps = edges::steps_of(driver_jobs, &speed_ups.command)?;
    let merges = dependencies::separate(&mut steps, driver_jobs, &speed_ups.command)?;
    let mut declined = Vec::new();
    let host_passes = host_first::candidates(&steps, driver_jobs, &speed_ups.command, splitting, &mut declined);
    if let Some(launch) = launch {
        steps = CachedPasses::new(driver_jobs, &speed_ups.command, launch)?.replace(steps, host_passes.first())?;
    }
    for host in host_passes {
        steps = host.move_ahead(steps, launch.is_some());
    }
    steps.extend(merges);
    let reporting = if speed_ups.asked.keeps_diagnostics { Reporting::Exact } else { Reporting::EachOnce };
    Ok(finish(steps, driver_jobs, speed_ups, reporting, declined))
}

/// The jobs as the driver would run them, but for their precompiled headers and the code that is reused.
pub(super) fn sequence(speed_ups: &SpeedUps, driver_jobs: &DriverJobs) -> Result<Graph, Refusal> {
    driver_jobs.check_jobs(speed_ups.command.links)?;
    let mut steps = edges::steps_of(driver_jobs, &speed_ups.command)?;
    if speed_ups.command.lists_gpu_headers {
        let merges = dependencies::separate(&mut steps, driver_jobs, &speed_ups.command)?;
        steps.extend(merges);
    }
    let graph = finish(steps, driver_jobs, speed_ups, Reporting::InOrder, Vec::new());
    if graph.steps.iter().any(|step| step.task.is_some()) {
        return Ok(graph);
    }
    let why = graph.declined.into_iter().next();
    Err(why.unwrap_or(Refusal::NoGpuCode))
}

fn finish(
    mut steps: Vec<Step>,
    driver_jobs: &DriverJobs,
    speed_ups: &SpeedUps,
    reporting: Reporting,
    mut declined: Vec<Refusal>,
) -> Graph {
    // The driver makes no later result once a job has failed.
    let results = Vec::from_iter(driver_jobs.results().into_iter().map(Path::to_owned));
    for pair in results.windows(2) {
        if let Some(later) = writer_of(&steps, &pair[1]) {
            steps[later].inputs.push(pair[0].clone());
        }
    }
    let first_source = driver_jobs.jobs.iter().find_map(DriverJob::source);
    let first_source = first_source.filter(|_| !speed_ups.command.links);
    for step in steps.iter_mut().filter(|step| step.subject.file.is_none()) {
        step.subject.file = first_source.map(Into::into).or(results.last().cloned());
    }
    declined.extend(tasks::assign(&mut steps, driver_jobs, speed_ups, reporting));
    let declined = declined.into_iter().unique().collect();
    let log = speed_ups.asked.logs_jobs.then(|| driver_jobs.log());
    Graph {
        steps,
        diagnostics: [driver_jobs.diagnostics.clone(), log.unwrap_or_default()].concat(),
        reporting,
        directory: speed_ups.command.directory.clone(),
        results,
        declined,
    }
}

/// The number of the step that writes a file.
fn writer_of(steps: &[Step], file: &PathBuf) -> Option<usize> {
    steps.iter().position(|step| step.outputs.contains(file))
}
