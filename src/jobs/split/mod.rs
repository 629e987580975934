//! Makes a graph of the jobs that clang would run one after another. The planned command defines the
//! result, so whatever is not fully understood here is left to the ordinary exec.

mod bundling;
mod cached_passes;
mod dependencies;
mod edges;
mod host_first;
pub mod kernels;

use std::path::Path;

use super::Shortcuts;
use super::graph::{Graph, Step};
use crate::args::OptionKind;
use crate::cache::Launch;
use crate::listing::{Listing, Refusal};
use crate::plan::{Mode, Request, Splitting};
use cached_passes::CachedPasses;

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
    let merges = dependencies::separate(&mut steps, listing)?;
    let mut declined = Vec::new();
    let host_passes = host_first::candidates(&steps, listing, shortcuts, splitting, &mut declined);
    if let Some(launch) = launch {
        steps =
            CachedPasses::new(listing, shortcuts, launch)?.replace(steps, host_passes.first())?;
    }
    for host in host_passes {
        steps = host.move_ahead(steps, launch.is_some());
    }
    // The driver makes no later result once a job has failed.
    let results = Vec::from_iter(listing.results().into_iter().map(Path::to_owned));
    for pair in results.windows(2) {
        if let Some(later) = writer_of(&steps, &pair[1]) {
            steps[later].inputs.push(pair[0].clone());
        }
    }
    steps.extend(merges);
    declined.dedup();
    Ok(Graph {
        steps,
        diagnostics: listing.diagnostics.clone(),
        results,
        declined,
    })
}

/// The number of the step that writes a file.
fn writer_of(steps: &[Step], file: &Path) -> Option<usize> {
    steps
        .iter()
        .position(|step| step.outputs.iter().any(|output| output == file))
}
