//! Reuse for a compiler pass: the choice of a method, and the key that both methods use.

use std::ffi::OsString;
use std::path::Path;
use std::process::Output;

use itertools::chain;

use super::entry::Slot;
use super::history::History;
use super::warnings;
use crate::Refusal;
use crate::driver::job::OUTPUT;
use crate::driver::{DriverJob, JobChange, Role};
use crate::ir::{self, IrHash};
use crate::pch::Pch;
use crate::program::Program;
use crate::report::JobReport;
use crate::task::PassSpeedUps;
use base::os::fs;
use base::text::{self, os_strings};

/// How hipshim gets a pass's unoptimised IR. Neither method parses the source twice on a miss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// The pass writes its IR to a file, and is ended there if the IR is in the cache.
    Dump,
    /// The front end runs alone, and on a miss the back end starts from its IR.
    TwoSteps,
}

/// How one try at running a pass has ended.
pub enum Attempt {
    /// The pass has succeeded or failed, as the plain pass would.
    Done(Output),
    /// The plain pass might succeed, or fail with other diagnostics.
    FailedWithPch(Output),
    PchRejected,
    ReuseGivenUp,
}

pub struct PassReuse<'a> {
    pub(super) pass: &'a DriverJob,
    pub(super) output: &'a Path,
    pub(super) program: Program,
    pub(super) history: History<'a>,
    /// A directory for this pass's temporary files.
    pub(super) directory: &'a Path,
    gives_bitcode: bool,
    speed_ups: &'a PassSpeedUps,
    method: Method,
}

impl Method {
    /// `gives_bitcode` says that the user gets the pass's bitcode as it is.
    pub fn choose(pass: &DriverJob, gives_bitcode: bool, can_dump: bool) -> Result<Self, Refusal> {
        if can_dump && pass.optimises() {
            return Ok(Self::Dump);
        }
        // From IR, the back end writes other bitcode than it would in one step.
        if pass.emits_object() && !gives_bitcode && JobChange::TwoSteps.check([pass]).is_ok() {
            return Ok(Self::TwoSteps);
        }
        Err(if can_dump { Refusal::NoDumpUnoptimised } else { Refusal::CannotDump })
    }
}

impl<'a> PassReuse<'a> {
    pub fn prepare(
        pass: &'a DriverJob,
        gives_bitcode: bool,
        speed_ups: &'a PassSpeedUps,
        directory: &'a Path,
    ) -> Result<Self, Refusal> {
        let output = pass.job.value_after(OUTPUT).ok_or_else(|| Refusal::UnknownOutput(pass.title()))?.as_ref();
        let program = Program::at(&pass.job.program, &speed_ups.cache)?;
        let method = Method::choose(pass, gives_bitcode, program.can_dump)?;
        let history = History::of(pass, &program, &speed_ups.cache);
        history.check_worth_trying()?;
        Ok(Self { pass, output, program, history, directory, gives_bitcode, speed_ups, method })
    }

    pub fn run(&self, pch: Option<&Pch>, report: &mut JobReport) -> Attempt {
        let attempt = match self.method {
            Method::Dump => self.run_with_dump(pch, report),
            Method::TwoSteps => self.run_in_two_steps(pch, report),
        };
        attempt.unwrap_or_else(|why| {
            report.declined.push(why.of_reuse());
            Attempt::ReuseGivenUp
        })
    }

    /// The place in the caches for the code that this IR gives.
    pub(super) fn slot_for(&self, ir: &[u8]) -> Result<(Slot<'a>, IrHash), Refusal> {
        if ir::may_read_file(ir) {
            return Err(Refusal::AssemblyMayReadFile);
        }
        let hash = if self.gives_bitcode { IrHash::of(ir) } else { IrHash::without_source_locations(ir) };
        let of_ir = os_strings![&hash.code, &hash.metadata, format!("{:?} {}", self.method, self.gives_bitcode)];
        let key = self.program.key(chain(of_ir, options_for_key(self.pass)?));
        Ok((Slot::new(key, self.speed_ups), hash))
    }
}

fn options_for_key(pass: &DriverJob) -> Result<Vec<OsString>, Refusal> {
    use Role::{BitcodeLibrary, CommandRecord, Diagnostics, Directory, File, Header, Macro, Plumbing, SearchPath};
    let warnings_are_errors = warnings::are_errors(pass);
    let mut parts = os_strings![warnings_are_errors.to_string()];
    for option in pass.options() {
        match option.role {
            // clang hides warnings in system headers, so which headers those are can decide the exit status.
            SearchPath if warnings_are_errors && !option.is_found_by_driver() => parts.extend_from_slice(option.args),
            // Whatever these have done to the code is in the IR.
            Plumbing | Macro | SearchPath | Header | Directory | CommandRecord | Diagnostics => {}
            // A file counts by its contents, so that a toolchain or a checkout in another place still hits.
            File | BitcodeLibrary => {
                parts.extend(os_strings![option.name(), text::hash([&*fs::map(option.value.as_ref())?])]);
            }
            _ => parts.extend_from_slice(option.args),
        }
    }
    Ok(parts)
}
