//! What happens when a job of a graph ends, or fails.

use std::collections::BTreeMap;
use std::process::{ExitStatus, Output};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::{Ending, Scheduler, Started};
use crate::Refusal;
use crate::diagnostics;
use crate::driver::{self};
use crate::jobs::graph::{Action, Reporting, Step};
use crate::jobs::subject::JobKind;
use crate::report::JobReport;
use crate::run::stats::Decisions;
use crate::run::{killed, steps, workspace};
use base::error::{Error, Result};
use base::os::usage::Usage;
use base::os::{output, signals, write};

/// An error in a source fails all its compiles at about the same time. After a failure, the steps
/// before it get this long to fail too, so that the same one is reported on every run.
const TIME_TO_FAIL_TOO: Duration = Duration::from_millis(500);

/// The status with which LLVM's programs end after a fatal error of their own.
const CRASHED: i32 = 70;

const DISK_IS_FULL: [&str; 2] = ["No space left on device", "Disk quota exceeded"];

impl Scheduler<'_> {
    pub(super) fn collect_ended(&mut self) -> Result<()> {
        for index in (0..self.running.len()).rev() {
            let failed = Error::file("wait for a job in", &self.graph.directory);
            if let Some((status, usage)) = self.running[index].job.status().map_err(failed)? {
                let started = self.running.remove(index);
                self.end(started, status, usage)?;
            }
        }
        Ok(())
    }

    fn end(&mut self, started: Started, status: ExitStatus, mut usage: Usage) -> Result<()> {
        let step = started.step;
        let queued = started.queued;
        let subject = &self.graph.steps[step].subject;
        let decisions = self.decisions_of(step);
        log::debug!("step {} has ended", step + 1);
        // A cache may have had a hit.
        let is_partial = !status.success() || decisions.is_launched;
        let release = self.governor.release(step, subject, usage.peak, is_partial);
        usage.peak = release.peak;
        self.give_back(started.slots);
        let line = || started.stopwatch.line(subject, decisions, usage, status);
        self.recorder.add(line);

        let failed = Error::file("read a job's messages in", &self.graph.directory);
        let mut printed = self.log_of(step).read(status).map_err(failed)?;
        let was_killed = killed::is_cause_of(&printed);
        if was_killed && release.had_company && !queued.is_retry {
            self.enqueue(step, queued.job, queued.width, true);
            return Ok(());
        }
        if let Err(why) = check_driver(&self.graph.steps[step], &mut printed, was_killed) {
            self.given_up = Some(why);
        }
        if was_killed {
            let message = killed::message(subject, usage.peak, queued.is_retry);
            printed.stderr.extend(message.bytes());
        }
        self.ended.insert(step, printed);
        if status.success() {
            self.finish(step);
        }
        Ok(())
    }

    fn decisions_of(&self, step: usize) -> Decisions {
        let mut decisions = self.context.decisions.clone();
        decisions.is_launched &= matches!(self.graph.steps[step].action, Action::RunDriver { .. });
        decisions.report = JobReport::received_in(&self.notes_of(step));
        decisions
    }

    pub(super) fn first_failure(&self) -> Option<usize> {
        let failed = self.ended.iter().find(|(_, printed)| !printed.status.success());
        failed.map(|(step, _)| *step)
    }

    /// Leaves what the driver would: the failed job's own output goes, and older results of later jobs stay.
    pub(super) fn fail(&mut self, mut step: usize) -> Result<Ending> {
        self.pool.stop_asking();
        if self.graph.results.len() > 1 {
            return Ok(Ending::GivenUp(Refusal::FailedWithOtherSources));
        }
        let stderr = &self.ended[&step].stderr;
        if !workspace::has_room(&self.graph.directory) || DISK_IS_FULL.iter().any(|text| stderr.contains_str(text)) {
            return Ok(Ending::GivenUp(Refusal::NoRoom));
        }
        // The driver would have met the error in another pass, and perhaps met another first.
        let is_pass = matches!(self.graph.steps[step].subject.pass, JobKind::Host | JobKind::Gpu);
        if is_pass && self.graph.reporting == Reporting::Exact && !killed::is_cause_of(&self.ended[&step]) {
            return Ok(Ending::GivenUp(Refusal::FailedWithExactDiagnostics));
        }
        let deadline = Instant::now() + TIME_TO_FAIL_TOO;
        self.stop_from(step);
        while !self.running.is_empty()
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            if let Some(signal) = self.signals.wait(Some(left)) {
                return Ok(Ending::Interrupted(signal));
            }
            self.collect_ended()?;
            step = self.first_failure().unwrap_or(step);
            self.stop_from(step);
        }
        if let Some(why) = self.given_up.take() {
            return Ok(Ending::GivenUp(why));
        }
        self.remove_results_of(step);
        // A compiler that has crashed has a status of its own. The driver turns that into 1, and adds a report.
        let has_crashed = |failed: &Output| failed.status.code() == Some(CRASHED);
        if self.ended.get(&step).is_some_and(has_crashed) {
            return Ok(Ending::GivenUp(Refusal::Crashed));
        }
        steps::keep_dependencies(self.graph, &self.graph.steps[step]);
        self.ended.retain(|&earlier, _| earlier <= step);
        let Some(failed) = self.ended.get_mut(&step) else {
            return Ok(Ending::Exit(1));
        };
        // A job that crashed, or that said nothing, would otherwise fail without a cause.
        let title = &self.graph.steps[step].title;
        let status = failed.status;
        if (status.code().is_none() || failed.stderr.is_empty()) && !killed::is_cause_of(failed) {
            let message = format!("hipcc: error: the job to {title} ended with {status}\n");
            failed.stderr.extend(message.bytes());
        }
        Ok(Ending::Exit(signals::as_exit_code(status)))
    }

    /// Ends the running jobs of this step and of later ones.
    pub(super) fn stop_from(&mut self, first: usize) {
        let mut stopped = Vec::from_iter(self.running.extract_if(.., |started| started.step >= first));
        for started in &mut stopped {
            started.job.interrupt();
        }
        for started in stopped {
            drop(started.job);
            self.remove_results_of(started.step);
            self.give_back(started.slots);
        }
    }

    fn remove_results_of(&self, step: usize) {
        let outputs = self.graph.steps[step].outputs.iter();
        let results = outputs.filter(|file| self.graph.results.contains(file));
        for file in results {
            write::remove_regular_file(file);
        }
    }

    /// A host pass that was moved ahead has left its place to the step that completes its object.
    fn listed_place_of(&self, step: usize) -> usize {
        let steps = &self.graph.steps;
        let completes = |other: &Step| {
            matches!(other.action, Action::Embed { .. }) && steps[step].outputs.first() == other.inputs.first()
        };
        steps.iter().position(completes).unwrap_or(step)
    }

    pub(super) fn print(&self) -> Result<()> {
        let mut logs = vec![&self.graph.diagnostics[..]];
        if self.graph.reporting == Reporting::EachOnce {
            logs.extend(self.ended.values().map(|printed| &printed.stderr[..]));
            output::stderr(diagnostics::merge(logs));
        } else {
            // The diagnostics of a host pass that has run twice are printed once.
            let in_order = self.ended.iter().map(|(&step, printed)| (self.listed_place_of(step), &printed.stderr[..]));
            logs.extend(BTreeMap::from_iter(in_order).into_values());
            output::stderr(logs.concat());
        }
        self.ended.values().try_for_each(|printed| output::stdout(&printed.stdout))
    }
}

/// Checks that a driver command has done what its listed jobs would, and takes its log out of what it printed.
fn check_driver(step: &Step, printed: &mut Output, was_killed: bool) -> Result<(), Refusal> {
    let Action::RunDriver { expected, .. } = &step.action else {
        return Ok(());
    };
    let (logged, others) = driver::take_logged_jobs(&printed.stderr);
    printed.stderr = others;
    let status = printed.status;
    if !was_killed && status.code().is_some() && !expected.is_met_by(&logged, status.success()) {
        Err(Refusal::OneSideDiffers)
    } else if status.success() && steps::has_made_bundle(step) {
        Err(Refusal::AlwaysBundles)
    } else {
        Ok(())
    }
}
