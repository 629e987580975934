//! Runs the work of one command. It does so by `exec`, unless there is something to do afterwards.

mod diagnostics;
mod killed;
mod memory;
mod pool;
mod scheduler;
mod shared_slots;
pub mod stats;
mod steps;
pub mod trace;
mod whole;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::args::response;
use crate::error::{Error, Result};
use crate::flagset::Platform;
use crate::jobs::{Choice, Shortcuts, Work};
use crate::listing::remembered::Remembered;
use crate::listing::{Listing, Refusal, ask};
use crate::os::signals::{self, HeldSignals};
use crate::os::write::{self, Scratch};
use crate::os::{Job, fs, output, process};
use crate::settings::Variable;
use crate::text;
use pool::Pool;
use scheduler::{Context, Outcome};
use stats::{Taken, Way};
use trace::Trace;

/// The work's temporary directory. Signals wait until it is gone again.
struct Workspace {
    scratch: Option<Scratch>,
    signals: HeldSignals,
}

/// Returns only with an error, or with the status of work that it had to wait for.
pub fn run(work: Work, trace: Trace) -> Result<i32> {
    let probe = work.probe();
    let must_stay = !work.extractions.is_empty() || work.watch.is_on();
    if probe.is_none() && !must_stay {
        let job = match work.shortcuts {
            Some(_) => work.choose(None).job,
            None => work.job,
        };
        return become_job(job, work.platform, trace);
    }
    let splitting = work.shortcuts.as_ref().and_then(Shortcuts::split);
    let mut pool = splitting.map(|splitting| Pool::new(splitting.jobs.value));
    // Listing the jobs runs the compiler, so that takes a slot too.
    let asked = Instant::now();
    let slot = pool.as_mut().map(Pool::take);
    let waited = asked.elapsed();
    let workspace = Workspace::prepare(&work)?;
    let choice = workspace.choose(&work, probe);
    pool.iter_mut()
        .zip(slot)
        .for_each(|(pool, slot)| pool.give_back(slot));
    if let Some(Err(why)) = &choice.split {
        log::debug!("not split, because {why}");
    }

    let status = match choice.graph().zip(work.shortcuts.as_ref()) {
        Some((graph, shortcuts)) => workspace.signals.supervise(|| {
            let pool = pool
                .filter(|_| matches!(choice.split, Some(Ok(_))))
                .unwrap_or_else(Pool::for_one_job);
            let context = Context {
                graph,
                directory: &shortcuts.directory,
                store: shortcuts.store.as_ref(),
                watch: &work.watch,
                way: way_of(&work, &choice),
                waited,
                trace,
            };
            // This copy cleans up too, in case the first process is killed.
            let scratch = workspace.scratch.as_ref().map(Scratch::share);
            report(run_graph(context, pool, scratch, &work, &choice))
        }),
        None if must_stay => {
            let way = way_of(&work, &choice);
            run_whole(&work, &choice, way, waited, &workspace.signals, trace)
        }
        None => {
            drop(workspace);
            return become_job(choice.job, work.platform, trace);
        }
    };
    drop(workspace);
    Ok(signals::end_like(
        status.map_err(|error| cannot_run(&work.job.program, &error))?,
    ))
}

fn become_job(job: Job, platform: Platform, trace: Trace) -> Result<i32> {
    trace.show(&job)?;
    Err(exec(job, platform))
}

fn run_whole(
    work: &Work,
    choice: &Choice,
    way: Way,
    waited: Duration,
    signals: &HeldSignals,
    trace: Trace,
) -> io::Result<std::process::ExitStatus> {
    let mut job = choice.job.clone();
    if work.watch.is_on() {
        job.add_variable(Variable::InSlot.name(), "1");
    }
    whole::run(&work.watch, way, waited, signals, || {
        report(become_job(job, work.platform, trace))
    })
}

/// The shortcuts that all of a command's jobs share.
fn way_of(work: &Work, choice: &Choice) -> Way {
    let has_launcher = work
        .shortcuts
        .as_ref()
        .is_some_and(|shortcuts| shortcuts.launch.is_some());
    let not_split = match &choice.split {
        Some(split) => split.as_ref().err().cloned(),
        None => Some(stats::NOT_ASKED.into()),
    };
    let taken = [
        (Taken::Split, not_split.is_none()),
        (
            Taken::Launcher,
            has_launcher && choice.launcher_bypassed.is_none(),
        ),
    ];
    let of_graph = choice.graph().into_iter().flat_map(|graph| &graph.declined);
    let of_sequence = choice
        .sequence
        .iter()
        .filter_map(|sequence| sequence.as_ref().err());
    Way {
        shortcuts: Vec::from_iter(
            taken
                .into_iter()
                .filter_map(|(shortcut, is_taken)| is_taken.then_some(shortcut)),
        ),
        not_split,
        declined: of_graph
            .chain(of_sequence)
            .chain(&choice.launcher_bypassed)
            .cloned()
            .collect(),
    }
}

/// What `run` would do. It lists the jobs if it must, but runs none.
pub fn choose(work: &Work) -> Result<Choice> {
    match work.probe() {
        Some(probe) => Ok(Workspace::prepare(work)?.choose(work, Some(probe))),
        None => Ok(work.choose(None)),
    }
}

impl Workspace {
    fn prepare(work: &Work) -> Result<Self> {
        let signals = HeldSignals::hold();
        let scratch = match work.scratch.clone().map(Scratch::at).transpose() {
            // The shortcuts are then refused, and the compiler may manage without the directory.
            Err(_) if work.extractions.is_empty() => None,
            made => made?,
        };
        work.extractions
            .iter()
            .try_for_each(|extraction| extraction.write())?;
        Ok(Self { scratch, signals })
    }

    fn choose(&self, work: &Work, probe: Option<Job>) -> Choice {
        let listing = probe
            .zip(work.shortcuts.as_ref())
            .map(|(probe, shortcuts)| {
                let listing = self.list(&probe, shortcuts)?;
                listing.check_files().map(|()| listing)
            });
        work.choose(listing.as_ref())
    }

    fn list(&self, probe: &Job, shortcuts: &Shortcuts) -> Result<Listing, Refusal> {
        let directory = &shortcuts.directory;
        write::create_dir(directory)
            .map_err(|error| format!("there is no room for its temporary files: {error}"))?;
        let store = shortcuts
            .store
            .as_ref()
            .filter(|_| shortcuts.cache().is_some() || shortcuts.uses_preambles);
        let remembered = store.map(|store| Remembered::new(store, probe));
        if let Some(listing) = remembered
            .as_ref()
            .and_then(|remembered| remembered.recall(directory))
        {
            return Ok(listing);
        }
        let printed = ask::printed(probe, directory, &self.signals)?;
        let listing = Listing::parse(&printed, directory);
        if let Some(remembered) = remembered {
            remembered.keep(&printed, &listing, &shortcuts.starters, &shortcuts.configs);
        }
        Ok(listing)
    }
}

/// If the graph is given up, the whole command runs instead.
fn run_graph(
    context: Context,
    pool: Pool,
    scratch: Option<Scratch>,
    work: &Work,
    choice: &Choice,
) -> Result<i32> {
    // The directory goes before the signals are let through.
    let (signals, scratch) = (HeldSignals::hold_for_jobs(), scratch);
    let status = match scheduler::run(&context, pool, &signals)? {
        Outcome::Exit(status) => return Ok(status),
        Outcome::Interrupted(signal) => signal.into(),
        Outcome::GivenUp(why) => {
            log::debug!("running the whole command after all, because {why}");
            let mut way = context.way;
            way.shortcuts.retain(|&shortcut| shortcut != Taken::Split);
            way.not_split = Some(why);
            let status = run_whole(work, choice, way, Duration::ZERO, &signals, context.trace);
            status.map_err(|error| cannot_run(&work.job.program, &error))?
        }
    };
    drop((scratch, signals));
    Ok(signals::end_like(status))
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
