//! Runs the steps of a graph side by side, and behaves as one compiler would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::time::{Duration, Instant};

use super::memory::{Governor, SAMPLE_INTERVAL};
use super::pool::{Pool, RETRY_INTERVAL, Slot};
use super::stats::{Recorder, Stopwatch, Taken, Way};
use super::steps::{self, Progress};
use super::trace::Trace;
use super::{cannot_run, diagnostics, killed};
use crate::error::{Error, Result};
use crate::jobs::Watch;
use crate::jobs::graph::{self, Action, Graph};
use crate::listing::{self, Refusal};
use crate::os::children::{Log, Running, Usage};
use crate::os::signals::{self, HeldSignals, Signal};
use crate::os::{Job, fs, output, write};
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

/// All that stays the same while a graph runs.
pub struct Context<'a> {
    pub graph: &'a Graph,
    pub directory: &'a Path,
    pub store: Option<&'a Store>,
    pub watch: &'a Watch,
    pub way: Way,
    /// How long the command has waited for its first slot.
    pub waited: Duration,
    pub trace: Trace,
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
    given_up: Option<Refusal>,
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

pub fn run(context: &Context, pool: Pool, signals: &HeldSignals) -> Result<Outcome> {
    let (graph, directory) = (context.graph, context.directory);
    let prerequisites = graph::prerequisites(&graph.steps);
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
        context,
        graph,
        signals,
        waits_for: prerequisites.iter().map(Vec::len).collect(),
        dependents,
        ready: (0..graph.steps.len())
            .filter(|&step| prerequisites[step].is_empty())
            .collect(),
        queue: BTreeMap::new(),
        running: Vec::new(),
        governor: Governor::new(context.watch),
        pool,
        recorder: Recorder::new(context.watch.stats.as_deref()),
        waited: context.waited,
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
            let interval = if self.queue.is_empty() {
                SAMPLE_INTERVAL
            } else {
                RETRY_INTERVAL
            };
            if let Some(signal) = self.signals.wait(Some(interval)) {
                return Ok(Outcome::Interrupted(signal));
            }
            self.collect_ended()?;
            self.make_room();
        }
    }

    fn begin_ready_steps(&mut self) -> Result<()> {
        while let Some(number) = self.ready.pop_first() {
            match steps::begin(&self.graph.steps[number])? {
                Progress::Done => self.finish(number),
                Progress::Run(job, width) => {
                    let queued = Queued {
                        job,
                        width,
                        since: Instant::now(),
                        is_retry: false,
                    };
                    self.queue.insert(number, queued);
                }
                Progress::GiveUp(why) => self.given_up = Some(why),
            }
        }
        Ok(())
    }

    fn start_queued_jobs(&mut self) -> Result<()> {
        while let Some(next) = self.queue.first_entry().filter(|_| self.governor.may_try()) {
            let (
                step,
                Queued {
                    width, is_retry, ..
                },
            ) = (*next.key(), next.get());
            let slots = Vec::from_iter((0..*width).map_while(|_| self.pool.try_take()));
            if slots.is_empty() {
                return Ok(());
            }
            // A job that waits for memory leaves its slot to a lighter one.
            if !self
                .governor
                .try_start(step, &self.graph.steps[step].subject, *is_retry)
            {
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
            job.arguments
                .insert(0, format!("{WRAPPER_JOBS}{width}").into());
        }
        log::debug!("starting step {}", step + 1);
        if let Some(store) = self
            .context
            .store
            .filter(|_| self.graph.steps[step].uses_preamble)
        {
            job = preamble::job(job, store, &self.note_of(step));
        }
        self.context.trace.show(&job)?;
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
        let processes = self
            .running
            .iter()
            .map(|started| (started.step, started.job.process()));
        let yielding = self.governor.sample(processes);
        if let Some(index) = self
            .running
            .iter()
            .position(|started| Some(started.step) == yielding)
        {
            let Started {
                step,
                queued,
                job,
                slots,
                ..
            } = self.running.remove(index);
            log::debug!("step {} is stopped for now, for lack of memory", step + 1);
            drop(job);
            self.governor
                .release(step, &self.graph.steps[step].subject, 0, true);
            self.give_back(slots);
            self.queue.insert(step, queued);
        }
    }

    fn collect_ended(&mut self) -> Result<()> {
        for index in (0..self.running.len()).rev() {
            let ended = self.running[index].job.status();
            if let Some((status, usage)) =
                ended.map_err(Error::file("wait for a job in", self.context.directory))?
            {
                let started = self.running.remove(index);
                self.end(started, status, usage)?;
            }
        }
        Ok(())
    }

    fn end(&mut self, started: Started, status: ExitStatus, mut usage: Usage) -> Result<()> {
        let (step, subject) = (started.step, &self.graph.steps[started.step].subject);
        log::debug!("step {} has ended", step + 1);
        let (way, code) = (self.way_of(step), signals::as_exit_code(status));
        // A cache may have had a hit.
        let is_partial = !status.success() || way.shortcuts.contains(&Taken::Launcher);
        let release = self.governor.release(step, subject, usage.peak, is_partial);
        usage.peak = release.peak;
        self.give_back(started.slots);
        self.recorder
            .add(|| started.stopwatch.line(subject, way, usage, code));

        let printed = self.log_of(step).read(status);
        let mut printed = printed.map_err(Error::file(
            "read a job's messages in",
            self.context.directory,
        ))?;
        let was_killed = killed::is_cause_of(&printed);
        if was_killed && release.had_company && !started.queued.is_retry {
            let queued = Queued {
                since: Instant::now(),
                is_retry: true,
                ..started.queued
            };
            self.queue.insert(step, queued);
            return Ok(());
        }
        if let Action::RunDriver { expected, .. } = &self.graph.steps[step].action {
            let logged;
            (logged, printed.stderr) = listing::take_logged_jobs(&printed.stderr);
            if !was_killed
                && status.code().is_some()
                && !expected.is_met_by(&logged, status.success())
            {
                self.given_up = Some("this clang compiles one side alone differently".into());
            } else if status.success() && steps::has_made_bundle(&self.graph.steps[step]) {
                self.given_up = Some(
                    "this clang bundles the code of one target although it is told not to".into(),
                );
            }
        }
        if was_killed {
            printed
                .stderr
                .extend(killed::message(subject, usage.peak, started.queued.is_retry).bytes());
        }
        self.ended.insert(step, printed);
        if status.success() {
            self.finish(step);
        }
        Ok(())
    }

    fn way_of(&self, step: usize) -> Way {
        let mut way = self.context.way.clone();
        if !matches!(self.graph.steps[step].action, Action::RunDriver { .. }) {
            way.shortcuts
                .retain(|&shortcut| shortcut != Taken::Launcher);
        }
        match fs::read_text(&self.note_of(step)) {
            Ok(note) if note == preamble::USED => way.shortcuts.push(Taken::Preamble),
            note => way
                .declined
                .extend(note.map(|why| format!("no preamble: {why}"))),
        }
        way
    }

    fn give_back(&mut self, slots: Vec<Slot>) {
        slots.into_iter().for_each(|slot| self.pool.give_back(slot));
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
        if (failed.status.code().is_none() || failed.stderr.is_empty())
            && !killed::is_cause_of(failed)
        {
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
        for Started {
            step, job, slots, ..
        } in stopped
        {
            drop(job);
            self.remove_results_of(step);
            self.give_back(slots);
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
        Log::at(&self.context.directory.join(step.to_string()))
    }

    /// The file in which a pass says whether it has used a preamble.
    fn note_of(&self, step: usize) -> PathBuf {
        self.context.directory.join(format!("{step}.note"))
    }
}
