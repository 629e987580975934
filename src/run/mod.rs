//! Runs the work of one command. It does so by `exec`, unless there is something to do afterwards.

mod dependency_file;
mod diagnostics;
mod pool;
mod scheduler;
mod steps;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::args::response;
use crate::error::{Error, Result};
use crate::flagset::Platform;
use crate::jobs::Work;
use crate::jobs::graph::Graph;
use crate::jobs::listing::Listing;
use crate::jobs::split::{Refusal, Split};
use crate::os::signals::{self, HeldSignals};
use crate::os::write::{self, Scratch};
use crate::os::{Job, fs, output, process};
use crate::text;
use pool::Pool;
use scheduler::Outcome;

/// Returns only with an error, or with the status of work that it had to wait for.
pub fn run(work: Work) -> Result<i32> {
    log::debug!("running {}", text::shown(work.job.words()));
    if work.scratch.is_some()
        && let Some(status) = run_with_scratch(&work)?
    {
        return Ok(status);
    }
    Err(exec(work.job, work.platform))
}

/// Returns `None` if the work turns out to need nothing but an exec.
#[cold]
fn run_with_scratch(work: &Work) -> Result<Option<i32>> {
    let split = work.split.as_ref().and_then(|split| split.as_ref().ok());
    // Listing the jobs runs the compiler, so that takes a slot too.
    let mut pool = split.map(|split| Pool::new(split.splitting.jobs.value));
    let slot = pool.as_mut().map(Pool::take);
    let signals = HeldSignals::hold();
    let scratch = prepare_scratch(work)?;
    let graph = split.map(graph_of).and_then(|graph| {
        graph
            .inspect_err(|why| log::debug!("not split, because {why}"))
            .ok()
    });
    pool.iter_mut()
        .zip(slot)
        .for_each(|(pool, slot)| pool.give_back(slot));

    let status = match (graph, split.zip(pool)) {
        // The copy that runs the graph cleans up itself, in case this process is killed.
        (Some(graph), Some((split, pool))) => signals
            .supervise(|| run_graph(&graph, split, pool, scratch.as_ref().map(Scratch::share))),
        _ if work.extractions.is_empty() => return Ok(None),
        _ => signals.supervise(|| report(Err(exec(work.job.clone(), work.platform)))),
    };
    drop((scratch, signals));
    Ok(Some(signals::end_like(
        status.map_err(|error| cannot_run(&work.job.program, &error))?,
    )))
}

/// Makes the work's temporary directory, with the files that its jobs expect there.
pub fn prepare_scratch(work: &Work) -> Result<Option<Scratch>> {
    let scratch = work.scratch.clone().map(Scratch::at).transpose()?;
    for extraction in &work.extractions {
        extraction.write()?;
    }
    Ok(scratch)
}

/// Asks the compiler for its jobs. The temporary directory must exist.
pub fn graph_of(split: &Split) -> Result<Graph, Refusal> {
    write::create_dir_all(split.directory())
        .map_err(|error| format!("there is no room for its files: {error}"))?;
    split.graph(list_jobs)
}

/// Runs a compiler with `-###`. The errors that it reports are part of the listing.
pub fn list_jobs(probe: &Job) -> Result<Listing, Refusal> {
    let cannot = format!("{} cannot list its jobs", probe.program.display());
    let listed = process::output(probe).map_err(|error| format!("{cannot}: {error}"))?;
    let listing = Listing::parse(&listed.stderr);
    if listed.status.success() || listing.error().is_some() {
        Ok(listing)
    } else {
        Err(cannot)
    }
}

fn run_graph(graph: &Graph, split: &Split, pool: Pool, scratch: Option<Scratch>) -> i32 {
    let signals = HeldSignals::hold_for_jobs();
    let outcome = scheduler::run(graph, split.directory(), pool, &signals);
    drop((scratch, signals));
    report(outcome.map(|outcome| match outcome {
        Outcome::Exit(status) => status,
        Outcome::Interrupted(signal) => signals::end_by(signal),
    }))
}

/// The exit status for a copy of this process, which cannot return an error to `main`.
fn report(outcome: Result<i32>) -> i32 {
    outcome
        .inspect_err(|error| output::error("hipcc", error))
        .unwrap_or(1)
}

/// Replaces this process with a compiler, and returns only on failure.
pub fn exec(mut job: Job, platform: Platform) -> Error {
    let mut error = process::exec(&job);
    if error.kind() == ErrorKind::ArgumentListTooLong && platform == Platform::Amd {
        error = match in_response_files(&job.arguments) {
            Ok(shorter) => {
                job.arguments = shorter;
                process::exec(&job)
            }
            Err(error) => error,
        };
    }
    cannot_run(&job.program, &error)
}

/// Moves arguments into response files in memory, so that the kernel accepts the command. An empty
/// argument stays outside, because clang may drop it from a file.
fn in_response_files(arguments: &[OsString]) -> io::Result<Vec<OsString>> {
    let mut shorter = Vec::new();
    for run in arguments.chunk_by(|one, next| one.is_empty() == next.is_empty()) {
        if run[0].is_empty() {
            shorter.extend_from_slice(run);
        } else {
            let contents = response::join(run.iter().map(OsString::as_os_str));
            shorter.push(text::concat("@", write::inherited_file(&contents)?));
        }
    }
    Ok(shorter)
}

pub fn cannot_run(program: &Path, error: &io::Error) -> Error {
    let remedy = match error.kind() {
        ErrorKind::PermissionDenied if fs::is_file(program) => {
            "make it executable with chmod +x, or choose another"
        }
        ErrorKind::ArgumentListTooLong => "shorten the command or the environment",
        _ => {
            "check that it is a program for this machine; `hipshim doctor` shows why it was chosen"
        }
    };
    Error::new(format!("cannot run {}: {error}", program.display()), remedy)
}
