//! Runs the steps of a graph side by side, and behaves as one compiler would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Output;
use std::time::{Duration, Instant};

use super::pool::{Pool, RETRY_INTERVAL, Slot};
use super::steps::{self, Progress};
use super::trace::Trace;
use super::{cannot_run, diagnostics};
use crate::error::{Error, Result};
use crate::jobs::Shortcuts;
use crate::jobs::graph::{self, Action, Graph};
use crate::listing::{self, Refusal};
use crate::os::children::{Log, Running};
use crate::os::signals::{self, HeldSignals, Signal};
use crate::os::{Job, output, write};
use crate::preamble;
use crate::settings::Variable;
use crate::store::Store;

/// The option that tells the linker wrapper how many targets to work on at once.
const WRAPPER_JOBS: &str = "--wrapper-jobs=";

/// An error in a source fails all its compiles at about the same time. After a failure, the steps
/// before it get this long to fail too, so that the same one is reported on every run.
const TIME_TO_FAIL_TOO: Duration = Duration::from_millis(500);

pub enum Outcome {
    Exit(i32),
    Interrupted(Signal),
    /// Nothing has been printed, and only the whole command can give the right result.
    GivenUp(Refusal),
}

struct Scheduler<'a> {
    graph: &'a Graph,
    directory: &'a Path,
    store: Option<&'a Store>,
    signals: &'a HeldSignals,
    trace: Trace,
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
    /// What each job that has ended has printed.
    ended: BTreeMap<usize, Output>,
    given_up: Option<Refusal>,
}

struct Started {
    step: usize,
    job: Running,
    slots: Vec<Slot>,
}

pub fn run(
    graph: &Graph,
    shortcuts: &Shortcuts,
    pool: Pool,
    signals: &HeldSignals,
    trace: Trace,
) -> Result<Outcome> {
    let (prerequisites, directory) = (graph::prerequisites(&graph.steps), &shortcuts.directory);
    let mut dependents = vec![Vec::new(); graph.steps.len()];
    for (step, earlier) in prerequisites.iter().enumerate() {
        earlier
            .iter()
            .for_each(|&earlier| dependents[earlier].push(step));
    }
    // The driver makes these directories as it lists the jobs, but the listing may be a remembered one.
    let outputs = graph.steps.iter().flat_map(|step| &step.outputs);
    for parent in outputs
        .filter_map(|file| file.parent())
        .filter(|parent| parent.starts_with(directory))
    {
        write::create_dir_all(parent).map_err(Error::file("make", parent))?;
    }
    let mut scheduler = Scheduler {
        graph,
        directory,
        store: shortcuts.store.as_ref(),
        signals,
        trace,
        waits_for: prerequisites.iter().map(Vec::len).collect(),
        dependents,
        ready: (0..graph.steps.len())
            .filter(|&step| prerequisites[step].is_empty())
            .collect(),
        queue: BTreeMap::new(),
        running: Vec::new(),
        pool,
        ended: BTreeMap::new(),
        given_up: None,
    };
    let outcome = scheduler.run_all();
    scheduler.stop_from(0);
    if matches!(outcome, Ok(Outcome::Exit(_)) | Err(_)) {
        scheduler.print()?;
    }
    outcome
}

impl Scheduler<'_> {
    fn run_all(&mut self) -> Result<Outcome> {
        loop {
            if let Some(why) = self.given_up.take() {
                return Ok(Outcome::GivenUp(why));
            }
            if let Some(step) = self.first_failure() {
                return self.fail(step);
            }
            self.begin_ready_steps()?;
            if self.given_up.is_some() {
                continue;
            }
            self.start_queued_jobs()?;
            if self.running.is_empty() && self.queue.is_empty() {
                return Ok(Outcome::Exit(0));
            }
            if let Some(signal) = self
                .signals
                .wait((!self.queue.is_empty()).then_some(RETRY_INTERVAL))
            {
                return Ok(Outcome::Interrupted(signal));
            }
            self.collect_ended()?;
        }
    }

    fn begin_ready_steps(&mut self) -> Result<()> {
        while let Some(number) = self.ready.pop_first() {
            match steps::begin(&self.graph.steps[number])? {
                Progress::Done => self.finish(number),
                Progress::Run(job, width) => drop(self.queue.insert(number, (job, width))),
                Progress::GiveUp(why) => self.given_up = Some(why),
            }
        }
        Ok(())
    }

    fn start_queued_jobs(&mut self) -> Result<()> {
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
            log::debug!("starting step {}", step + 1);
            if let Some(store) = self.store.filter(|_| self.graph.steps[step].uses_preamble) {
                job = preamble::job(job, store, &self.directory.join(format!("{step}.note")));
            }
            self.trace.show(&job)?;
            job.add_variable(Variable::InSlot.name(), "1");
            job.add_variable(Variable::Depth.name(), Variable::next_depth().to_string());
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

    fn collect_ended(&mut self) -> Result<()> {
        for index in (0..self.running.len()).rev() {
            let status = self.running[index].job.status();
            let Some(status) = status.map_err(Error::file("wait for a job in", self.directory))?
            else {
                continue;
            };
            let Started { step, slots, .. } = self.running.remove(index);
            slots.into_iter().for_each(|slot| self.pool.give_back(slot));
            log::debug!("step {} has ended", step + 1);
            let printed = self.log_of(step).read(status);
            let mut printed =
                printed.map_err(Error::file("read a job's messages in", self.directory))?;
            if let Action::RunDriver { expected, .. } = &self.graph.steps[step].action {
                let logged;
                (logged, printed.stderr) = listing::take_logged_jobs(&printed.stderr);
                if status.code().is_some() && !expected.is_met_by(&logged, status.success()) {
                    self.given_up = Some("this clang compiles one side alone differently".into());
                }
            }
            self.ended.insert(step, printed);
            if status.success() {
                self.finish(step);
            }
        }
        Ok(())
    }

    fn first_failure(&self) -> Option<usize> {
        let mut ended = self.ended.iter();
        ended
            .find(|(_, printed)| !printed.status.success())
            .map(|(step, _)| *step)
    }

    fn finish(&mut self, step: usize) {
        for &dependent in &self.dependents[step] {
            self.waits_for[dependent] -= 1;
            if self.waits_for[dependent] == 0 {
                self.ready.insert(dependent);
            }
        }
    }

    /// Leaves what the driver would: the failed job's own output goes, and older results of later jobs stay.
    fn fail(&mut self, mut step: usize) -> Result<Outcome> {
        self.pool.stop_asking();
        if self.graph.results.len() > 1 {
            return Ok(Outcome::GivenUp(
                "the driver decides which other sources it still compiles".into(),
            ));
        }
        let deadline = Instant::now() + TIME_TO_FAIL_TOO;
        self.stop_from(step);
        while !self.running.is_empty()
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            if let Some(signal) = self.signals.wait(Some(left)) {
                return Ok(Outcome::Interrupted(signal));
            }
            self.collect_ended()?;
            step = self.first_failure().unwrap_or(step);
            self.stop_from(step);
        }
        if let Some(why) = self.given_up.take() {
            return Ok(Outcome::GivenUp(why));
        }
        self.remove_results_of(step);
        steps::keep_dependencies(self.graph, &self.graph.steps[step]);
        self.ended.retain(|&earlier, _| earlier <= step);
        let Some(failed) = self.ended.get_mut(&step) else {
            return Ok(Outcome::Exit(1));
        };
        // A job that crashed, or that said nothing, would otherwise fail without a cause.
        if failed.status.code().is_none() || failed.stderr.is_empty() {
            let title = &self.graph.steps[step].title;
            failed.stderr.extend(
                format!(
                    "hipcc: error: the job to {title} ended with {}\n",
                    failed.status
                )
                .bytes(),
            );
        }
        Ok(Outcome::Exit(signals::as_exit_code(failed.status)))
    }

    /// Ends the running jobs of this step and of later ones.
    fn stop_from(&mut self, first: usize) {
        let stopped = Vec::from_iter(self.running.extract_if(.., |started| started.step >= first));
        stopped.iter().for_each(|started| started.job.interrupt());
        for Started { step, job, slots } in stopped {
            drop(job);
            self.remove_results_of(step);
            slots.into_iter().for_each(|slot| self.pool.give_back(slot));
        }
    }

    fn remove_results_of(&self, step: usize) {
        let outputs = self.graph.steps[step].outputs.iter();
        let results = outputs.filter(|file| self.graph.results.contains(file));
        results.for_each(|file| write::remove_regular_file(file));
    }

    fn print(&self) -> Result<()> {
        let logs = self.ended.values().map(|printed| &printed.stderr[..]);
        let logs = [&self.graph.diagnostics[..]].into_iter().chain(logs);
        output::stderr(match self.graph.prints_diagnostics_once {
            true => diagnostics::merge(logs),
            false => logs.flatten().copied().collect(),
        });
        self.ended
            .values()
            .try_for_each(|printed| output::stdout(&printed.stdout))
    }

    fn log_of(&self, step: usize) -> Log {
        Log::at(&self.directory.join(step.to_string()))
    }
}
