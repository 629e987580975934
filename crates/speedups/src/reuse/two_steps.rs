//! Reuse for a pass that cannot dump its IR. The front end runs alone, and on a miss the back end starts from its IR.

use std::path::Path;
use std::time::Duration;

use super::dependencies::{self, FilesRead};
use super::entry::Details;
use super::pass::{Attempt, PassReuse};
use super::warnings;
use crate::Refusal;
use crate::driver::job::{EMIT_UNOPTIMISED_IR, OUTPUT};
use crate::driver::{DriverJob, Role};
use crate::pch::Pch;
use crate::report::JobReport;
use base::os::{Job, fs, process};
use base::text::os_strings;

impl PassReuse<'_> {
    pub(super) fn run_in_two_steps(&self, pch: Option<&Pch>, report: &mut JobReport) -> Result<Attempt, Refusal> {
        let ir = self.directory.join("pass.ll");
        let mut front_end = self.pass.with_action(&EMIT_UNOPTIMISED_IR);
        front_end.set_value(OUTPUT, &ir);
        if self.pass.dependency_file().is_none() {
            dependencies::list_all_files(&mut front_end, &self.directory.join("read"));
        }
        let (output, time) =
            process::timed_output(&pch.map_or_else(|| front_end.clone(), |pch| pch.added_to(&front_end)))?;
        if !output.status.success() {
            return if pch.is_some() { Ok(Attempt::FailedWithPch(output)) } else { Err(Refusal::CompileFailed) };
        }
        if pch.is_some_and(|pch| !pch.accept(self.pass, &front_end, &output.stderr, time, report)) {
            return Ok(Attempt::PchRejected);
        }
        report.parse_time = Some(time);
        if let Err(why) = self.finish_from_ir(&front_end, &ir, report) {
            // The source must be parsed again now, so later compiles of it do without reuse.
            report.savings.reuse.spent += time;
            self.history.stand_back(why.clone());
            return Err(why);
        }
        Ok(Attempt::Done(output))
    }

    fn finish_from_ir(&self, front_end: &Job, ir: &Path, report: &mut JobReport) -> Result<(), Refusal> {
        // A back end that starts from IR knows no pragmas, so this check is needed on a miss too.
        warnings::check_none_is_named(
            self.pass,
            &FilesRead::from_dependency_file(self.pass, front_end)?,
            self.directory,
        )?;
        let (mut slot, hash) = match self.slot_for(&fs::map(ir)?) {
            Ok(found) => found,
            Err(why) => {
                report.declined.push(why.of_reuse());
                return self.run_back_end(ir, report).map(drop);
            }
        };
        if !slot.find().is_some_and(|entry| slot.restore(&entry, self.output, report)) {
            let cost = self.run_back_end(ir, report)?;
            slot.keep(&Details { cost, ..Details::default() }, self.output, report);
            report.miss = Some(self.history.explain_miss(&hash));
        }
        self.history.add(&hash, None);
        Ok(())
    }

    /// Returns the CPU time of the code generation. Without the source, clang cannot give a diagnostic its usual form.
    fn run_back_end(&self, ir: &Path, report: &mut JobReport) -> Result<Duration, Refusal> {
        let (is_done, time) = process::timed_in_silence(&back_end(self.pass, ir, self.output))?;
        if !is_done {
            report.savings.reuse.spent += time;
            return Err(Refusal::BackEndWarns);
        }
        report.savings.reuse.spent += self.program.start_up;
        Ok(time.saturating_sub(self.program.start_up))
    }
}

/// The front end has read the headers, linked the device libraries and embedded the GPU code.
fn back_end(pass: &DriverJob, ir: &Path, output: &Path) -> Job {
    let mut job = pass.without(|option| matches!(option.role, Role::Plumbing | Role::Header | Role::BitcodeLibrary));
    job.arguments.insert(0, "-cc1".into());
    job.add_arguments(os_strings![OUTPUT, output, "-x", "ir", ir]);
    job
}
