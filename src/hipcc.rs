//! `hipcc` plans one command and becomes it.

use std::ffi::OsString;

use base::error::{Error, Result};
use base::os::output;
use base::text;
use speedups::jobs::Work;
use wrapper::args::{Arguments, OptionKind};
use wrapper::exec::{self, exec};
use wrapper::outer_cache::{self, Caller};
use wrapper::plan::Request;
use wrapper::session::{Invocation, Session};
use wrapper::settings::{Settings, Variable};
use wrapper::trace::Trace;

use crate::{Call, exit_status, help, hipconfig, unless_internal};

// The bits of `HIPCC_VERBOSE`.
const TRACE_COMMAND: u32 = 1;
const TRACE_PATHS: u32 = 2;
const TRACE_ARGUMENTS: u32 = 4;

pub fn main(call: Call) -> i32 {
    unless_internal(call, |call| exit_status("hipcc", run(call.args, Settings::load)))
}

/// A plain call runs through to the last line. Each `return` is a way to leave that path, and there is no other.
pub(crate) fn run(args: Vec<OsString>, load_settings: impl FnOnce() -> Result<Settings>) -> Result<i32> {
    // The caller may be a cache that stands in front.
    let outer_cache = match outer_cache::identify_caller(&args)? {
        Caller::User => None,
        Caller::Through(cache) => Some(cache),
        Caller::Cache(status) => return Ok(status),
    };

    // hipcc answers some options itself.
    let invocation = read(args)?;
    if invocation.arguments.has(OptionKind::Help) {
        output::stdout(help::for_hipcc())?;
        return Ok(0);
    }
    let session = Session::open(load_settings()?.behind(outer_cache), &invocation.root_options())?;
    if let Some(answer) = session.own_answer(&invocation)? {
        output::stdout(answer)?;
        return Ok(0);
    }

    let given = line_to_trace(&invocation);
    let command = session.command(invocation)?;
    let compiler = &command.compiler.value;
    let plan = &command.plan;
    if plan.request.kinds.has(OptionKind::Explain) {
        commands::explain::print(&session, &command)?;
        return Ok(0);
    }
    output::warn("hipcc", &plan.warnings);
    introduce_compilers_answer(&session, &plan.request)?;
    let trace = start_trace(&session, &plan.request, given)?;

    // hipcc stays for a speed-up that was asked for, and to keep a list of dependencies from going stale.
    if speedups::is_needed(&command, &session.settings) {
        return speedups::run::run(Work::of(&session, &command)?, trace);
    }
    let (job, dependencies) = exec::prepare(compiler, plan, &session.install.llvm, &session.settings)?;
    trace.show(&job)?;
    if let Some(dependencies) = dependencies {
        return dependencies.compile(job);
    }
    Err(exec(job, session.install.platform.value))
}

fn read(args: Vec<OsString>) -> Result<Invocation> {
    if args.is_empty() {
        return Err(Error::new(
            "no arguments were given; usage: hipcc [OPTIONS] FILE...",
            "name a source file, or see hipcc --hipcc-help",
        ));
    }
    Invocation::here(args)
}

/// Prints hipcc's own part of the answers to `--help` and `--version`.
fn introduce_compilers_answer(session: &Session, request: &Request) -> Result<()> {
    // A build system's probe must find nothing on standard error.
    if request.kinds.has(OptionKind::CompilerHelp) && output::stderr_is_terminal() {
        output::stderr("hipcc: this is the compiler's help; hipcc --hipcc-help lists hipcc's own options\n");
    }
    if request.kinds.has(OptionKind::Version) {
        output::stdout(session.version_line())?;
    }
    Ok(())
}

fn line_to_trace(invocation: &Invocation) -> Option<Vec<u8>> {
    let may_trace = Variable::Verbose.is_set() || invocation.arguments.has(OptionKind::Verbose);
    may_trace.then(|| text::shell_line(invocation.arguments.args()))
}

/// Prints what comes before the jobs, and returns where to show those.
fn start_trace(session: &Session, request: &Request, given: Option<Vec<u8>>) -> Result<Trace> {
    let level = request.verbosity.clone().or(Variable::Verbose.get());
    let level: u32 = level.and_then(|n| n.to_str()?.parse().ok()).unwrap_or(0);
    let trace = if request.result_is_on_stdout() { Trace::Stderr } else { Trace::Stdout };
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
