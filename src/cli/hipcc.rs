//! `hipcc` answers its own queries, or else plans one command and runs it.

use std::ffi::OsString;

use super::{help, hipconfig};
use crate::args::{Arguments, OptionKind};
use crate::commands::explain;
use crate::error::{Error, Result};
use crate::os::output;
use crate::plan::Request;
use crate::run::trace::Trace;
use crate::session::{Invocation, Session};
use crate::settings::{Settings, Variable};
use crate::{run, text};

// The bits of `HIPCC_VERBOSE`.
const TRACE_COMMAND: u32 = 1;
const TRACE_PATHS: u32 = 2;
const TRACE_ARGUMENTS: u32 = 4;

/// The settings are loaded only once the arguments are known to need them.
pub fn run(words: Vec<OsString>, load_settings: impl FnOnce() -> Result<Settings>) -> Result<i32> {
    if words.is_empty() {
        return Err(Error::new(
            "no arguments were given; usage: hipcc [OPTIONS] FILE...",
            "name a source file, or see hipcc --hipcc-help",
        ));
    }
    let invocation = Invocation::here(words)?;
    if invocation.arguments.has(OptionKind::Help) {
        return output::stdout(help::for_hipcc()).map(|()| 0);
    }
    let session = Session::open(load_settings()?, &invocation.root_options())?;
    if let Some(answer) = session.own_answer(&invocation)? {
        return output::stdout(answer).map(|()| 0);
    }

    let may_trace = Variable::Verbose.is_set() || invocation.arguments.has(OptionKind::Verbose);
    let given = may_trace.then(|| text::shell_line(invocation.arguments.words()));
    let command = session.command(invocation)?;
    let work = session.work(&command)?;
    let (plan, kinds) = (&command.plan, command.plan.request.kinds);
    if kinds.has(OptionKind::Explain) {
        return explain::print(&session, &command, &work).map(|()| 0);
    }
    output::warn("hipcc", &plan.warnings);
    if kinds.has(OptionKind::CompilerHelp) {
        output::stderr("hipcc: this is the compiler's help; hipcc --hipcc-help lists hipcc's own options\n");
    }
    if kinds.has(OptionKind::Version) {
        output::stdout(session.version_line())?;
    }
    let trace = start_trace(&session, &plan.request, given)?;
    run::run(work, trace)
}

/// Prints what comes before the jobs, and returns where to show those.
fn start_trace(session: &Session, request: &Request, given: Option<Vec<u8>>) -> Result<Trace> {
    let level = request.verbosity.clone().or(Variable::Verbose.get());
    let level: u32 = level.and_then(|n| n.to_str()?.parse().ok()).unwrap_or(0);
    let trace = match request.result_is_on_stdout() {
        true => Trace::Stderr,
        false => Trace::Stdout,
    };
    if level & TRACE_PATHS != 0 {
        for (name, value) in hipconfig::traced_values(session)? {
            trace.line(&format!("{name}="), value.as_encoded_bytes())?;
        }
    }
    if let Some(given) = given.filter(|_| level & TRACE_ARGUMENTS != 0) {
        trace.line("hipcc-args: ", &given)?;
    }
    let shows_commands = level & TRACE_COMMAND != 0;
    Ok(if shows_commands { trace } else { Trace::Off })
}
