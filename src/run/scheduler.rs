//! Runs the steps of a graph side by side, and behaves as one compiler would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use super::pool::{Pool, RETRY_INTERVAL, Slot};
use super::steps::{self, Progress};
use super::{cannot_run, diagnostics};
use crate::error::{Error, Result};
use crate::jobs::graph::{self, Graph};
use crate::memo::Memo;
use crate::os::children::Running;
use crate::os::signals::{self, HeldSignals, Signal};
use crate::os::{Job, fs, output, write};
use crate::text;

/// The option that tells the linker wrapper how many targets to work on at once.
const WRAPPER_JOBS: &str = "--wrapper-jobs=";

/// An error in a source fails all its compiles at about the same time. After a failure, the steps
/// before it get this long to fail too, so that the same one is reported on every run.
const TIME_TO_FAIL_TOO: Duration = Duration::from_millis(500);

pub enum Outcome {
    Exit(i32),
    Interrupted(Signal),
}

struct Scheduler<'a> {
    graph: &'a Graph,
    directory: &'a Path,
    signals: &'a HeldSignals,
    /// For each step, how many others it still waits for, and which steps wait for it.
    waits_for: Vec<usize>,
    dependents: Vec<Vec<usize>>,
    /// The steps whose inputs are there.
    ready: BTreeSet<usize>,
    /// The jobs that only wait for a slot, in order, each with the most slots that it can use.
    queue: BTreeMap<usize, (Job, usize)>,
    // The jobs must end before the pool does.
    running: Vec<Started>,
    pool: Pool,
    finished: BTreeSet<usize>,
    needs_gpu_code: Memo<PathBuf, Result<bool>>,
}

struct Started {
    step: usize,
    job: Running,
    slots: Vec<Slot>,
}

pub fn run(graph: &Graph, directory: &Path, pool: Pool, signals: &HeldSignals) -> Result<Outcome> {
    let prerequisites = graph::prerequisites(&graph.steps);
    let mut dependents = vec![Vec::new(); graph.steps.len()];
    for (step, earlier) in prerequisites.iter().enumerate() {
        earlier
            .iter()
            .for_each(|&earlier| dependents[earlier].push(step));
    }
    let mut scheduler = Scheduler {
        graph,
        directory,
        signals,
        waits_for: prerequisites.iter().map(Vec::len).collect(),
        dependents,
        ready: (0..graph.steps.len())
            .filter(|&step| prerequisites[step].is_empty())
            .collect(),
        queue: BTreeMap::new(),
        running: Vec::new(),
        pool,
        finished: BTreeSet::new(),
        needs_gpu_code: Memo::default(),
    };
    let outcome = scheduler.run_all();
    scheduler.stop_from(0);
    if !matches!(outcome, Ok(Outcome::Exit(0))) {
        graph
            .results
            .iter()
            .for_each(|result| write::remove_regular_file(result));
    }
    if !matches!(outcome, Ok(Outcome::Interrupted(_))) {
        output::stderr(scheduler.diagnostics());
    }
    outcome
}

impl Scheduler<'_> {
    fn run_all(&mut self) -> Result<Outcome> {
        loop {
            self.start_what_is_ready()?;
            if self.running.is_empty() && self.queue.is_empty() {
                return Ok(Outcome::Exit(0));
            }
            if let Some(signal) = self
                .signals
                .wait((!self.queue.is_empty()).then_some(RETRY_INTERVAL))
            {
                return Ok(Outcome::Interrupted(signal));
            }
            if let Some((step, status)) = self.collect_ended()? {
                return self.fail(step, status);
            }
        }
    }

    fn start_what_is_ready(&mut self) -> Result<()> {
        while let Some(number) = self.ready.pop_first() {
            let step = &self.graph.steps[number];
            let is_needed = match &step.only_for {
                Some(object) => self
                    .needs_gpu_code
                    .get(object.clone(), || steps::needs_gpu_code(object))?,
                None => true,
            };
            match if is_needed {
                steps::begin(step)?
            } else {
                Progress::Done
            } {
                Progress::Done => self.finish(number),
                Progress::Run(job, width) => drop(self.queue.insert(number, (job, width))),
            }
        }
        while let Some(next) = self.queue.first_entry() {
            let slots = Vec::from_iter((0..next.get().1).map_while(|_| self.pool.try_take()));
            if slots.is_empty() {
                return Ok(());
            }
            let (step, (mut job, width)) = next.remove_entry();
            if width > 1 {
                job.arguments
                    .insert(0, format!("{WRAPPER_JOBS}{}", slots.len()).into());
            }
            log::debug!("starting step {}: {}", step + 1, text::shown(job.words()));
            let started = Running::start(&job, &self.log_of(step), self.signals);
            self.running.push(Started {
                step,
                job: started.map_err(|error| cannot_run(&job.program, &error))?,
                slots,
            });
        }
        self.pool.stop_asking();
        Ok(())
    }

    /// Notes the jobs that have ended, and returns the first of them that failed.
    fn collect_ended(&mut self) -> Result<Option<(usize, ExitStatus)>> {
        let mut failures = Vec::new();
        for index in (0..self.running.len()).rev() {
            let status = self.running[index].job.status();
            let Some(status) = status.map_err(Error::file("wait for a job in", self.directory))?
            else {
                continue;
            };
            let Started { step, slots, .. } = self.running.remove(index);
            slots.into_iter().for_each(|slot| self.pool.give_back(slot));
            log::debug!("step {} has ended", step + 1);
            if status.success() {
                self.finish(step)
            } else {
                failures.push((step, status))
            }
        }
        Ok(failures.into_iter().min_by_key(|(step, _)| *step))
    }

    fn finish(&mut self, step: usize) {
        self.finished.insert(step);
        for &dependent in &self.dependents[step] {
            self.waits_for[dependent] -= 1;
            if self.waits_for[dependent] == 0 {
                self.ready.insert(dependent);
            }
        }
    }

    fn fail(&mut self, mut step: usize, mut status: ExitStatus) -> Result<Outcome> {
        self.pool.stop_asking();
        let deadline = Instant::now() + TIME_TO_FAIL_TOO;
        self.stop_from(step);
        while !self.running.is_empty()
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            if let Some(signal) = self.signals.wait(Some(left)) {
                return Ok(Outcome::Interrupted(signal));
            }
            (step, status) = self.collect_ended()?.unwrap_or((step, status));
            self.stop_from(step);
        }
        self.finished.retain(|&earlier| earlier < step);
        self.finished.insert(step);
        // A job that crashed, or that said nothing, would otherwise fail without a cause.
        let log = self.log_of(step);
        let said = fs::map(&log).map(|said| said.to_vec()).unwrap_or_default();
        if status.code().is_none() || said.is_empty() {
            let note = format!(
                "hipcc: error: the job to {} ended with {status}\n",
                self.graph.steps[step].title
            );
            write::file(&log, [said, note.into()].concat()).map_err(Error::file("write", &log))?;
        }
        Ok(Outcome::Exit(signals::as_exit_code(status)))
    }

    /// Ends the running jobs of this step and of later ones.
    fn stop_from(&mut self, first: usize) {
        let stopped = Vec::from_iter(self.running.extract_if(.., |started| started.step >= first));
        stopped.iter().for_each(|started| started.job.interrupt());
        for Started { job, slots, .. } in stopped {
            drop(job);
            slots.into_iter().for_each(|slot| self.pool.give_back(slot));
        }
    }

    fn diagnostics(&self) -> Vec<u8> {
        let read = |step: &usize| Some(fs::map(&self.log_of(*step)).ok()?.to_vec());
        let logs = Vec::from_iter(self.finished.iter().filter_map(read));
        diagnostics::merge(
            [&self.graph.diagnostics]
                .into_iter()
                .chain(&logs)
                .map(Vec::as_slice),
        )
    }

    fn log_of(&self, step: usize) -> PathBuf {
        self.directory.join(format!("{step}.log"))
    }
}
