//! Runs the planned command as one job that hipcc waits for, in order to measure it or to clean up after it.

use std::io;
use std::process::ExitStatus;
use std::time::Instant;

use super::memory::{Governor, SAMPLE_INTERVAL};
use super::pool::RETRY_INTERVAL;
use super::stats::{Recorder, Stopwatch};
use super::{Context, become_job, killed, report};
use crate::report::JobReport;
use base::os::output;
use base::os::signals::{self, HeldSignals};
use wrapper::settings::Variable;

pub(super) fn run(context: Context, signals: &HeldSignals) -> io::Result<ExitStatus> {
    let monitoring = &context.work.monitoring;
    let mut decisions = context.decisions;
    let subject = &monitoring.whole;
    let mut governor = Governor::new(monitoring);
    let asked = Instant::now();
    while !(governor.may_try() && governor.try_start(0, subject, false)) {
        if let Some(signal) = signals.wait(Some(RETRY_INTERVAL)) {
            return Ok(signal.into());
        }
    }
    let mut job = context.choice.job.clone();
    if monitoring.is_on() {
        job.add_variable(Variable::InSlot.name(), "1");
    }
    let notes = context.work.scratch.as_ref().map(|scratch| scratch.join("notes"));
    if let Some(file) = notes.as_ref().filter(|_| decisions.is_launched) {
        job.add_variable(Variable::Notes.name(), file);
    }
    let stopwatch = Stopwatch::start(context.waited + asked.elapsed());
    let copy = signals.fork(|| report(become_job(context.work, job, decisions.is_launched, context.trace)))?;
    let (status, mut usage) = loop {
        if let Some(ended) = copy.wait(Some(SAMPLE_INTERVAL))? {
            break ended;
        }
        governor.sample([(0, copy.process)].into_iter());
    };
    // A cache may have had a hit.
    let is_partial = !status.success() || decisions.is_launched;
    usage.peak = governor.release(0, subject, usage.peak, is_partial).peak;
    if let Some(file) = &notes {
        decisions.report = JobReport::received_in(file);
    }
    Recorder::new(monitoring).add(|| stopwatch.line(subject, decisions, usage, status));
    if signals::was_killed(status) && monitoring.is_on() {
        output::stderr(killed::message(subject, usage.peak, false));
    }
    Ok(status)
}
