//! Runs the steps of a graph in parallel, and behaves as one compiler would.

mod ending;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Output;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::memory::{Governor, SAMPLE_INTERVAL};
use super::pool::{Pool, RETRY_INTERVAL, Slot};
use super::stats::{Recorder, Stopwatch};
use super::steps::{self, Progress};
use super::{Context, cannot_run};
use crate::Refusal;
use crate::jobs::graph::{self, Graph, Reporting};
use crate::jobs::subject::JobKind;
use base::error::{Error, Result};
use base::os::children::{Log, Running};
use base::os::signals::{HeldSignals, Signal};
use base::os::{Job, write};
use wrapper::settings::Variable;

/// The option that tells the linker wrapper how many targets to work on at once.
const WRAPPER_JOBS: &str = "--wrapper-jobs=";

pub enum Ending {
    Exit(i32),
    Interrupted(Signal),
    /// Nothing has been printed, and only the whole command can give the right result.
    GivenUp(Refusal),
}

struct Scheduler<'a> {
    context: &'a Context<'a>,
    graph: &'a Graph,
    signals: &'a HeldSignals,
    /// For each step, how many others it still waits for, and which steps wait for it.
    waits_for: Vec<usize>,
    dependents: Vec<Vec<usize>>,
    /// The steps whose inputs are there.
    ready: BTreeSet<usize>,
    /// The jobs that only wait for a slot and for memory, in order.
    queue: BTreeMap<usize, Queued>,
    // The jobs must end before the pool does.
    running: Vec<Started>,
    governor: Governor<'a>,
    pool: Pool,
    recorder: Recorder<'a>,
    /// The wait that no job has been charged with yet.
    waited: Duration,
    /// What each job that has ended has printed.
    ended: BTreeMap<usize, Output>,
    /// The GPU steps that the host pass has shown to be needless.
    skipped: Vec<usize>,
    given_up: Option<Refusal>,
    /// Whether the current step writes one of the user's files.
    is_writing_result: bool,
}

struct Queued {
    job: Job,
    /// The most slots that it can use.
    width: usize,
    since: Instant,
    /// Whether it has been killed once, and is to run alone.
    is_retry: bool,
}

struct Started {
    step: usize,
    queued: Queued,
    job: Running,
    slots: Vec<Slot>,
    stopwatch: Stopwatch,
}

pub(super) fn run(context: &Context, graph: &Graph, pool: Pool, signals: &HeldSignals) -> Result<Ending> {
    let prerequisites = graph::prerequisites(&graph.steps);
    let mut dependents = vec![Vec::new(); graph.steps.len()];
    for (step, earlier) in prerequisites.iter().enumerate() {
        for &before in earlier {
            dependents[before].push(step);
        }
    }
    // The driver makes these directories as it lists the jobs, but the list may have come from the cache.
    let outputs = graph.steps.iter().flat_map(|step| &step.outputs);
    let parents = outputs.filter_map(|file| file.parent());
    for parent in parents.filter(|parent| parent.starts_with(&graph.directory)) {
        write::create_dir_all(parent).map_err(Error::file("make", parent))?;
    }
    let mut scheduler = Scheduler {
        context,
        graph,
        signals,
        waits_for: prerequisites.iter().map(Vec::len).collect(),
        dependents,
        ready: prerequisites.iter().positions(Vec::is_empty).collect(),
        queue: BTreeMap::new(),
        running: Vec::new(),
        governor: Governor::new(&context.work.monitoring),
        pool,
        recorder: Recorder::new(&context.work.monitoring),
        waited: context.waited,
        ended: BTreeMap::new(),
        skipped: Vec::new(),
        given_up: None,
        is_writing_result: false,
    };
    let outcome = scheduler.run_all();
    scheduler.stop_from(0);
    let outcome = match outcome {
        // Trouble with hipshim's own temporary files, such as a full disk, need not stop the plain compile.
        Err(error) if !scheduler.is_writing_result => Ok(Ending::GivenUp(error.into())),
        outcome => outcome,
    };
    if matches!(outcome, Ok(Ending::Exit(_)) | Err(_)) {
        scheduler.print()?;
    }
    outcome
}

impl Scheduler<'_> {
    fn run_all(&mut self) -> Result<Ending> {
        loop {
            if let Some(why) = self.given_up.take() {
                return Ok(Ending::GivenUp(why));
            }
            if let Some(step) = self.first_failure() {
                return self.fail(step);
            }
            self.begin_ready_steps()?;
            if self.given_up.is_some() {
                continue;
            }
            self.start_queued_jobs()?;
            let interval = match (self.queue.is_empty(), self.running.is_empty()) {
                (true, true) if self.enqueue_skipped_passes() => continue,
                (true, true) => return Ok(Ending::Exit(0)),
                (true, false) => SAMPLE_INTERVAL,
                (false, _) => RETRY_INTERVAL,
            };
            if let Some(signal) = self.signals.wait(Some(interval)) {
                return Ok(Ending::Interrupted(signal));
            }
            self.collect_ended()?;
            self.make_room();
        }
    }

    fn begin_ready_steps(&mut self) -> Result<()> {
        while let Some(step) = self.ready.pop_first() {
            self.is_writing_result = !self.graph.steps[step].outputs[0].starts_with(&self.graph.directory);
            let progress = steps::begin(&self.graph.steps[step])?;
            self.is_writing_result = false;
            match progress {
                Progress::Done => self.finish(step),
                Progress::Skipped => {
                    self.skipped.push(step);
                    self.finish(step);
                }
                Progress::Run(job, width) => self.enqueue(step, job, width, false),
                Progress::GiveUp(why) => self.given_up = Some(why),
            }
        }
        Ok(())
    }

    /// Where some pass has warned, the skipped ones might too. This returns whether any is now to run for that.
    fn enqueue_skipped_passes(&mut self) -> bool {
        let has_warned = self.ended.values().any(|printed| !printed.stderr.is_empty());
        if self.graph.reporting != Reporting::Exact || !has_warned {
            return false;
        }
        for number in std::mem::take(&mut self.skipped) {
            let step = &self.graph.steps[number];
            if let Some(job) = step.job().filter(|_| step.subject.pass == JobKind::Gpu) {
                self.enqueue(number, job.clone(), 1, false);
            }
        }
        !self.queue.is_empty()
    }

    fn enqueue(&mut self, step: usize, job: Job, width: usize, is_retry: bool) {
        let queued = Queued { job, width, since: Instant::now(), is_retry };
        self.queue.insert(step, queued);
    }

    fn start_queued_jobs(&mut self) -> Result<()> {
        while let Some(next) = self.queue.first_entry().filter(|_| self.governor.may_try()) {
            let step = *next.key();
            let queued = next.get();
            let slots = Vec::from_iter((0..queued.width).map_while(|_| self.pool.try_take()));
            if slots.is_empty() {
                return Ok(());
            }
            // A job that waits for memory leaves its slot to a lighter one.
            let subject = &self.graph.steps[step].subject;
            if !self.governor.try_start(step, subject, queued.is_retry) {
                self.give_back(slots);
                break;
            }
            let queued = next.remove();
            self.start(step, queued, slots)?;
        }
        self.pool.stop_asking();
        Ok(())
    }

    fn start(&mut self, step: usize, queued: Queued, slots: Vec<Slot>) -> Result<()> {
        let mut job = queued.job.clone();
        if queued.width > 1 {
            let width = if queued.is_retry { 1 } else { slots.len() };
            job.arguments.insert(0, format!("{WRAPPER_JOBS}{width}").into());
        }
        log::debug!("starting step {}", step + 1);
        self.context.trace.show(&job)?;
        if let Some(task) = &self.graph.steps[step].task {
            job = task.around(job, &self.graph.directory.join(format!("{step}.task")));
        }
        job.add_variable(Variable::Notes.name(), self.notes_of(step));
        job.add_variable(Variable::InSlot.name(), "1");
        job.add_variable(Variable::Depth.name(), Variable::next_depth().to_string());
        let stopwatch = Stopwatch::start(queued.since.elapsed() + std::mem::take(&mut self.waited));
        let started = Running::start(&job, &self.log_of(step), self.signals);
        self.running.push(Started {
            step,
            queued,
            job: started.map_err(|error| cannot_run(&job.program, &error))?,
            slots,
            stopwatch,
        });
        Ok(())
    }

    /// Stops a job and queues it again, if the pool's jobs have turned out to need more than there is.
    fn make_room(&mut self) {
        let processes = self.running.iter().map(|job| (job.step, job.job.process()));
        if let Some(step) = self.governor.sample(processes)
            && let Some(index) = self.running.iter().position(|job| job.step == step)
        {
            log::debug!("step {} is stopped for now, for lack of memory", step + 1);
            let started = self.running.remove(index);
            drop(started.job);
            let subject = &self.graph.steps[step].subject;
            self.governor.release(step, subject, 0, true);
            self.give_back(started.slots);
            self.queue.insert(step, started.queued);
        }
    }

    fn finish(&mut self, step: usize) {
        for dependent in std::mem::take(&mut self.dependents[step]) {
            self.waits_for[dependent] -= 1;
            if self.waits_for[dependent] == 0 {
                self.ready.insert(dependent);
            }
        }
    }

    fn give_back(&mut self, slots: Vec<Slot>) {
        for slot in slots {
            self.pool.give_back(slot);
        }
    }

    fn log_of(&self, step: usize) -> Log {
        Log(self.graph.directory.join(step.to_string()))
    }

    /// A ccache in between leaves the file to the process that has started it, which keeps the statistics.
    fn notes_of(&self, step: usize) -> PathBuf {
        Variable::Notes.path().unwrap_or_else(|| self.graph.directory.join(format!("{step}.notes")))
    }
}
