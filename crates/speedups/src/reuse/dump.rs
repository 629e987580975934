//! Reuse that needs no second parse on a miss. The pass writes its unoptimised IR to a file and pauses. On a hit it is
//! ended there. On a miss it goes on, and is the plain compile.

use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::time::Duration;

use bstr::ByteSlice;

use super::dependencies::{self, FilesRead};
use super::entry::{Details, Entry, Slot};
use super::pass::{Attempt, PassReuse};
use super::warnings::{self, StoredWarnings};
use crate::Refusal;
use crate::driver::job::{
    DUMP_BEFORE_OPTIMISING, DUMP_DIRECTORY, FOR_LLVM, HEADER_LOG, LOG_SKIPPED_HEADERS, PAUSE_AT_FILE,
    SYSTEM_DEPENDENCIES,
};
use crate::ir::IrHash;
use crate::pch::Pch;
use crate::report::JobReport;
use base::os::paused::Pausable;
use base::os::transcript::Transcript;
use base::os::write::Scratch;
use base::os::{Job, fs, signals};
use base::text::{self, os_strings};

/// About how many bytes of IR clang writes, and hipshim hashes, in one second of CPU time.
const DUMPED_PER_SECOND: f64 = 60e6;
/// Reuse is never suspended for a file whose dump takes less time than this.
const NOTICEABLE: Duration = Duration::from_millis(50);
/// clang reports a dump that it cannot write in this way.
const LLVMS_OWN_ERROR: &str = "error in backend";

/// What is known of a pass when it has paused.
struct Paused<'a> {
    slot: Slot<'a>,
    ir: IrHash,
    files: FilesRead,
    /// The front end's diagnostics and CPU time.
    stderr: Vec<u8>,
    time: Duration,
    /// The part of that time which went on the dump.
    dump_time: Duration,
}

impl<'a> PassReuse<'a> {
    pub(super) fn run_with_dump(&self, pch: Option<&Pch>, report: &mut JobReport) -> Result<Attempt, Refusal> {
        let scratch = Scratch::inside(self.directory)?;
        let pipe = scratch.path().join("pause");
        let dumps = Scratch::inside(scratch.path())?;
        let log = Transcript::new()?;
        let mut job = pch.map_or_else(|| self.pass.job.clone(), |pch| pch.added_to(&self.pass.job));
        if dependencies::can_log_system_headers(self.pass) {
            job.arguments.insert(1, SYSTEM_DEPENDENCIES.into());
        }
        // A run with a precompiled header may have to be repeated, so it must not use up the standard input.
        let mut running = Pausable::start(&with_dump(job, dumps.path(), &pipe, &log.path()?), &pipe, pch.is_none())?;

        let time_at_pause = running.wait_for_pause();
        let paused =
            time_at_pause.ok_or(Refusal::NoDump).and_then(|time| self.examine(&running, time, dumps.path(), &log, pch));
        drop(dumps);
        let mut paused = match paused {
            Ok(paused) => paused,
            Err(why) => {
                let (output, time) = running.finish()?;
                if time_at_pause.is_none() && has_dump_failed(&output) {
                    return Err(why);
                }
                report.declined.extend(output.status.success().then(|| why.of_reuse()));
                return Ok(self.judge(output, time, pch, report));
            }
        };
        if pch.is_some_and(|pch| pch.rejects_early(self.pass, &paused.stderr, paused.time, report)) {
            running.terminate();
            running.finish()?;
            return Ok(Attempt::PchRejected);
        }
        report.parse_time = Some(paused.time.saturating_sub(paused.dump_time));
        report.savings.reuse.spent += paused.dump_time;

        let mut found = paused.slot.find_local();
        if found.is_none() {
            // The back end goes on while the server is asked, so a remote miss does not delay it.
            running.resume();
            found = paused.slot.find_remote();
        }
        let found = found.filter(|entry| entry.details.warnings.as_ref().is_none_or(|stored| stored.suit(self.pass)));
        // A hit must not hide an error. Nor may code be stored that only a pragma has let compile.
        if (found.is_some() || warnings::are_errors(self.pass))
            && let Err(why) = warnings::check_none_is_named(self.pass, &paused.files, self.directory)
        {
            report.declined.push(why.of_reuse());
            let (output, time) = running.finish()?;
            return Ok(self.judge(output, time, pch, report));
        }
        if let Some(entry) = found {
            running.terminate();
            running.finish()?;
            return self.use_entry(entry, &paused, pch, report);
        }
        let (output, time) = running.finish()?;
        let attempt = self.judge(output, time, pch, report);
        if let Attempt::Done(output) = &attempt
            && output.status.success()
            && output.stdout.is_empty()
        {
            self.keep(paused, output, time, report);
        }
        Ok(attempt)
    }

    fn examine(
        &self,
        running: &Pausable,
        time: Duration,
        dumps: &Path,
        log: &Transcript,
        pch: Option<&Pch>,
    ) -> Result<Paused<'a>, Refusal> {
        let [dump]: [PathBuf; 1] = fs::entries(dumps).try_into().or(Err(Refusal::NoDump))?;
        let ir = fs::map(&dump)?;
        let (slot, hash) = self.slot_for(&ir)?;
        Ok(Paused {
            slot,
            ir: hash,
            files: FilesRead::from_log(self.pass, &log.read()?, pch)?,
            stderr: running.stderr_so_far()?,
            time,
            dump_time: Duration::from_secs_f64(ir.len() as f64 / DUMPED_PER_SECOND),
        })
    }

    /// Decides whether a pass that has run to its end has given the plain pass's result.
    fn judge(&self, output: Output, time: Duration, pch: Option<&Pch>, report: &mut JobReport) -> Attempt {
        match pch {
            Some(_) if !output.status.success() && !signals::was_killed(output.status) => {
                Attempt::FailedWithPch(output)
            }
            Some(pch)
                if output.status.success() && !pch.accept(self.pass, &self.pass.job, &output.stderr, time, report) =>
            {
                Attempt::PchRejected
            }
            _ => Attempt::Done(output),
        }
    }

    fn use_entry(
        &self,
        mut entry: Entry,
        paused: &Paused,
        pch: Option<&Pch>,
        report: &mut JobReport,
    ) -> Result<Attempt, Refusal> {
        let stderr = warnings::after_hit(self.pass, &paused.stderr, entry.details.warnings.as_ref());
        if pch.is_some_and(|pch| !pch.accept_diagnostics(self.pass, &stderr, paused.time, report)) {
            return Ok(Attempt::PchRejected);
        }
        // clang writes the dependency file last, so the pass that was ended has not written it.
        if !dependencies::write_stored(self.pass, &paused.files, entry.details.dependencies.as_ref())? {
            report.savings.reuse.spent += dependencies::write_by_preprocessing(self.pass)?;
            entry.details.dependencies = dependencies::as_written(self.pass, &paused.files);
            paused.slot.update(&entry);
        }
        if !paused.slot.restore(&entry, self.output, report) {
            return Err(Refusal::NotOrdinaryFile(self.output.display().to_string()));
        }
        self.history.add(&paused.ir, check_gain(entry.details.cost, paused.dump_time).err());
        Ok(Attempt::Done(Output { status: ExitStatus::default(), stdout: Vec::new(), stderr }))
    }

    fn keep(&self, mut paused: Paused, output: &Output, time: Duration, report: &mut JobReport) {
        let details = Details {
            cost: time.saturating_sub(paused.time),
            warnings: StoredWarnings::of(self.pass, &output.stderr[paused.stderr.len()..]),
            dependencies: dependencies::as_written(self.pass, &paused.files),
        };
        paused.slot.keep(&details, self.output, report);
        report.miss = Some(self.history.explain_miss(&paused.ir));
        self.history.add(&paused.ir, check_gain(details.cost, paused.dump_time).err());
    }
}

fn with_dump(mut job: Job, dumps: &Path, pipe: &Path, log: &Path) -> Job {
    let mut options = os_strings![HEADER_LOG, log, LOG_SKIPPED_HEADERS];
    for option in
        os_strings![DUMP_BEFORE_OPTIMISING, text::concat(DUMP_DIRECTORY, dumps), text::concat(PAUSE_AT_FILE, pipe)]
    {
        options.extend([FOR_LLVM.into(), option]);
    }
    job.arguments.splice(1..1, options);
    job
}

/// Whether a pass that has ended before its pause may have done so because of the dump, and not of its source.
fn has_dump_failed(output: &Output) -> bool {
    let is_error_in_source = output.status.code() == Some(1) && !output.stderr.contains_str(LLVMS_OWN_ERROR);
    !output.status.success() && !is_error_in_source && !signals::was_killed(output.status)
}

/// A file that is mostly a table of data has much IR and little work for the back end.
fn check_gain(back_end_time: Duration, dump_time: Duration) -> Result<(), Refusal> {
    if dump_time > NOTICEABLE && back_end_time < dump_time { Err(Refusal::HitSavesNothing) } else { Ok(()) }
}
