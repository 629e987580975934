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

use super::Shortcuts;
use super::graph::{Graph, Step};
use crate::cache::Launch;
use crate::listing::{ListedJob, Listing, Refusal};
use cached_passes::CachedPasses;
use wrapper::args::OptionKind;
use wrapper::plan::{Mode, Request, Splitting};

/// Rules a split out on the evidence of the command line alone.
pub fn check_request(request: &Request) -> Result<(), Refusal> {
    let has_gpu_jobs = match request.mode {
        Mode::Compile => request.compiles_hip && !request.host_only,
        Mode::Link => request.compiles_hip || request.rdc,
        Mode::Query | Mode::Preprocess | Mode::Check => false,
    };
    if !has_gpu_jobs || request.kinds.has(OptionKind::DryRun) {
        return Err("it generates no GPU code".into());
    }
    if request.result_is_on_stdout() || request.sources.iter().any(|source| source.path == "-") {
        return Err("it uses standard input or output".into());
    }
    Ok(())
}

/// With a launcher, each pass goes through it. Where that cannot be done, the command is better left whole.
pub(super) fn graph(
    shortcuts: &Shortcuts,
    splitting: &Splitting,
    listing: &Listing,
    launch: Option<&Launch>,
) -> Result<Graph, Refusal> {
    listing.check_jobs(shortcuts.links)?;
    let mut steps = edges::steps_of(listing, shortcuts)?;
    let merges = dependencies::separate(&mut steps, listing, shortcuts)?;
    let mut declined = Vec::new();
    let host_passes = host_first::candidates(&steps, listing, shortcuts, splitting, &mut declined);
    if let Some(launch) = launch {
        steps = CachedPasses::new(listing, shortcuts, launch)?.replace(steps, host_passes.first())?;
    }
    for host in host_passes {
        steps = host.move_ahead(steps, launch.is_some());
    }
    steps.extend(merges);
    let mut graph = finish(steps, listing, shortcuts, declined);
    graph.prints_diagnostics_once = !shortcuts.keeps_diagnostics;
    Ok(graph)
}

/// The jobs as the driver would run them, but for their preambles and the code that is reused.
pub(super) fn sequence(shortcuts: &Shortcuts, listing: &Listing) -> Result<Graph, Refusal> {
    listing.check_jobs(shortcuts.links)?;
    let mut steps = edges::steps_of(listing, shortcuts)?;
    if shortcuts.lists_gpu_headers {
        let merges = dependencies::separate(&mut steps, listing, shortcuts)?;
        steps.extend(merges);
    }
    let graph = finish(steps, listing, shortcuts, Vec::new());
    if graph.steps.iter().any(|step| step.task.is_some()) {
        return Ok(graph);
    }
    let why = graph.declined.into_iter().next();
    Err(why.unwrap_or("it generates no GPU code".into()))
}

fn finish(mut steps: Vec<Step>, listing: &Listing, shortcuts: &Shortcuts, mut declined: Vec<Refusal>) -> Graph {
    // The driver makes no later result once a job has failed.
    let results = Vec::from_iter(listing.results().into_iter().map(Path::to_owned));
    for pair in results.windows(2) {
        if let Some(later) = writer_of(&steps, &pair[1]) {
            steps[later].inputs.push(pair[0].clone());
        }
    }
    let first_source = listing.jobs.iter().find_map(ListedJob::source);
    let first_source = first_source.filter(|_| !shortcuts.links);
    for step in steps.iter_mut().filter(|step| step.subject.file.is_none()) {
        step.subject.file = first_source.map(Into::into).or(results.last().cloned());
    }
    declined.extend(tasks::assign(&mut steps, listing, shortcuts));
    let declined = declined.into_iter().unique().collect();
    let log = shortcuts.logs_jobs.then(|| listing.log());
    Graph {
        steps,
        diagnostics: [listing.diagnostics.clone(), log.unwrap_or_default()].concat(),
        prints_diagnostics_once: false,
        results,
        declined,
    }
}

/// The number of the step that writes a file.
fn writer_of(steps: &[Step], file: &PathBuf) -> Option<usize> {
    steps.iter().position(|step| step.outputs.contains(file))
}
