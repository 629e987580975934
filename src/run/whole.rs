//! Runs the planned command as one job that hipcc waits for, in order to measure it or to clean up after it.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use super::memory::{Governor, SAMPLE_INTERVAL};
use super::pool::RETRY_INTERVAL;
use super::stats::{Recorder, Stopwatch, Way};
use crate::jobs::Watch;
use crate::os::children::Usage;
use crate::os::output;
use crate::os::signals::{self, HeldSignals};

/// `exec` runs in a copy of this process. The command has already `waited` for a slot.
pub fn run(
    watch: &Watch,
    way: Way,
    waited: Duration,
    signals: &HeldSignals,
    exec: impl FnOnce() -> i32,
) -> io::Result<ExitStatus> {
    let (subject, mut governor) = (&watch.whole, Governor::new(watch));
    let asked = std::time::Instant::now();
    while !(governor.may_try() && governor.try_start(0, subject, false)) {
        if let Some(signal) = signals.wait(Some(RETRY_INTERVAL)) {
            return Ok(signal.into());
        }
    }
    let stopwatch = Stopwatch::start(waited + asked.elapsed());
    let copy = signals.fork(exec)?;
    let (status, usage) = loop {
        if let Some(ended) = copy.wait(Some(SAMPLE_INTERVAL))? {
            break ended;
        }
        governor.sample([(0, copy.process)].into_iter());
    };
    let is_partial = !status.success() || !way.shortcuts.is_empty();
    let peak = governor.release(0, subject, usage.peak, is_partial).peak;
    let line = || {
        stopwatch.line(
            subject,
            way,
            Usage { peak, ..usage },
            signals::as_exit_code(status),
        )
    };
    Recorder::new(watch.stats.as_deref()).add(line);
    if signals::was_killed(status) && watch.is_on() {
        output::stderr(super::killed::message(subject, peak, false));
    }
    Ok(status)
}
