//! Runs the work of one command. It does so by `exec`, unless there is something to do afterwards.

mod gpu_headers;
mod killed;
mod memory;
mod notice;
mod pool;
mod scheduler;
mod shared_slots;
pub mod stats;
mod steps;
mod whole;
mod workspace;

use std::time::{Duration, Instant};

use crate::jobs::graph::Graph;
use crate::jobs::{Choice, Work};
use crate::launcher::Launch;
use base::error::Result;
use base::os::{Job, output, signals, write};
use pool::Pool;
use scheduler::Ending;
use stats::Decisions;
use workspace::Workspace;
use wrapper::exec::{cannot_run, exec};
use wrapper::settings::Memory;
use wrapper::trace::Trace;

/// All that stays the same while a command's jobs run.
struct Context<'a> {
    work: &'a Work,
    choice: &'a Choice,
    decisions: Decisions,
    /// How long the command has waited for its first slot.
    waited: Duration,
    trace: Trace,
}

/// Returns only with an error, or with the status of work that it had to wait for.
pub fn run(work: Work, trace: Trace) -> Result<i32> {
    let must_stay = !work.extractions.is_empty() || work.monitoring.is_on() || notice::may_have_news(&work);
    if !must_stay && work.speed_ups.is_none() {
        return become_job(&work, work.job.clone(), false, trace);
    } else if !must_stay && work.probe().is_none() {
        let choice = work.choose(None);
        notice::link_is_unchecked(&work, &choice);
        return become_job(&work, choice.job, choice.is_launched, trace);
    }
    if work.split().is_some() || work.monitoring.memory != Memory::Off {
        memory::check_named_pool()?;
    }
    // Listing the jobs runs the compiler, so that takes a slot too.
    let mut pool = work.split().map(|split| Pool::new(split.jobs.value));
    let asked = Instant::now();
    let slot = pool.as_mut().map(Pool::take);
    let waited = asked.elapsed();
    let workspace = Workspace::prepare(&work)?;
    let choice = workspace.choose(&work);
    if let Some((pool, slot)) = pool.as_mut().zip(slot) {
        pool.give_back(slot);
    }
    if let Some(speed_ups) = &work.speed_ups {
        notice::speed_up_is_off(&choice, speed_ups);
    }
    notice::link_is_unchecked(&work, &choice);
    if let Some(why) = choice.split.refusal() {
        log::debug!("not split, because {why}");
        pool = None;
    }
    let context = Context { work: &work, choice: &choice, decisions: Decisions::of(&work, &choice), waited, trace };
    let status = match choice.graph() {
        Some(graph) => workspace.signals.supervise(|| {
            let pool = pool.unwrap_or_else(Pool::for_one_job);
            report(run_graph(context, graph, pool, &workspace))
        }),
        None if must_stay => whole::run(context, &workspace.signals),
        None => {
            drop(workspace);
            return become_job(&work, choice.job, choice.is_launched, trace);
        }
    };
    drop(workspace);
    notice::remote_has_problem(&work);
    let status = status.map_err(|error| cannot_run(&work.job.program, &error))?;
    Ok(signals::end_like(status))
}

/// Execs the whole command, or waits for it if its dependencies must be completed afterwards.
fn become_job(work: &Work, job: Job, is_launched: bool, trace: Trace) -> Result<i32> {
    trace.show(&job)?;
    let Some(dependencies) = &work.dependencies else {
        return Err(exec(job, work.platform));
    };
    let Some(speed_ups) = work.speed_ups.as_ref().filter(|_| is_launched) else {
        return dependencies.compile(job);
    };
    if speed_ups.asked.launch.as_ref().is_some_and(Launch::stores_gpu_dependencies) {
        return Err(exec(job, work.platform));
    }
    let cache = speed_ups.cache.as_ref();
    dependencies.complete_after(job, |source| gpu_headers::of(source, &dependencies.preprocessor, cache))
}

/// What `run` would do. It lists the jobs if it must, but runs none.
pub fn choose(work: &Work) -> Result<Choice> {
    match work.probe() {
        Some(_) => Ok(Workspace::prepare(work)?.choose(work)),
        None => Ok(work.choose(None)),
    }
}

/// Runs in a copy of the process. If the graph is given up, the whole command runs instead.
fn run_graph(mut context: Context, graph: &Graph, pool: Pool, workspace: &Workspace) -> Result<i32> {
    // This copy cleans up too, in case the first process is killed.
    let workspace = workspace.share();
    let status = match scheduler::run(&context, graph, pool, &workspace.signals)? {
        Ending::Exit(status) => return Ok(status),
        Ending::Interrupted(signal) => signal.into(),
        Ending::GivenUp(why) => {
            log::debug!("running the whole command after all, because {why}");
            // The plain compile may need the room. If files are left, the scratch directory takes them with it.
            let _ = write::remove_dir_all(&graph.directory);
            let program = &context.work.job.program;
            context.decisions.not_split = Some(why);
            context.waited = Duration::ZERO;
            whole::run(context, &workspace.signals).map_err(|error| cannot_run(program, &error))?
        }
    };
    drop(workspace);
    Ok(signals::end_like(status))
}

/// The exit status for a copy of this process, which cannot return an error to `main`.
fn report(outcome: Result<i32>) -> i32 {
    let reported = outcome.inspect_err(|error| output::error("hipcc", error));
    reported.unwrap_or(1)
}
