//! Replaces this process with the compiler.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::args::response;
use crate::caching_script;
use crate::dependencies::Dependencies;
use crate::flagset::Platform;
use crate::install::Llvm;
use crate::plan::Plan;
use crate::settings::{Settings, Variable};
use base::error::{Error, Result};
use base::os::{Job, fs, process, write};
use base::text;

/// The most hipcc runs that may lead to one another before that counts as a loop.
const MAX_DEPTH: u32 = 4;

/// The job that carries a plan out, and the dependency files to complete after it.
pub fn prepare(compiler: &Path, plan: &Plan, llvm: &Llvm, settings: &Settings) -> Result<(Job, Option<Dependencies>)> {
    let mut job = planned_job(compiler, plan)?;
    let dependencies = Dependencies::of(plan, compiler, llvm);
    caching_script::complete_key(
        &mut job,
        plan,
        llvm,
        settings,
        dependencies.as_ref().map(|lists| &lists.preprocessor),
    );
    Ok((job, dependencies))
}

/// The job that carries a plan out. It counts the hipcc runs that have led to it, to catch a compiler that is a script
/// which calls hipcc.
pub fn planned_job(compiler: &Path, plan: &Plan) -> Result<Job> {
    let depth = Variable::next_depth();
    if depth > MAX_DEPTH {
        return Err(Error::new(
            format!("{} leads back to hipshim, in a loop", compiler.display()),
            "set HIP_CLANG_PATH to the directory of the real clang++, and check HIP_CLANG_LAUNCHER",
        ));
    }
    let mut job = Job::new(compiler, plan.args().map(|(arg, _)| arg));
    job.variables = plan.job_variables();
    Ok(job.with_variable(Variable::Depth.name(), depth.to_string()))
}

/// Returns only on failure.
pub fn exec(job: Job, platform: Platform) -> Error {
    let mut error = process::exec(&job);
    if error.kind() == ErrorKind::ArgumentListTooLong && platform == Platform::Amd {
        error = match in_response_files(&job.arguments) {
            Ok(shorter) => process::exec(&job.with_arguments(shorter)),
            Err(error) => error,
        };
    }
    cannot_run(&job.program, &error)
}

/// Moves arguments into response files in memory, so that the kernel accepts the command. An empty
/// argument stays outside, because clang may drop it from a file.
fn in_response_files(arguments: &[OsString]) -> io::Result<Vec<OsString>> {
    let mut shorter = Vec::new();
    for run in arguments.chunk_by(|one, next| one.is_empty() == next.is_empty()) {
        if run[0].is_empty() {
            shorter.extend_from_slice(run);
        } else {
            let file = write::inherited_file(&response::join(run))?;
            shorter.push(text::concat("@", file));
        }
    }
    Ok(shorter)
}

pub fn cannot_run(program: &Path, error: &io::Error) -> Error {
    let remedy = match error.kind() {
        ErrorKind::PermissionDenied if fs::is_file(program) => "make it executable with chmod +x, or choose another",
        ErrorKind::ArgumentListTooLong => "shorten the command or the environment",
        _ => "check that it is a program for this machine; `hipshim doctor` shows why it was chosen",
    };
    Error::new(format!("cannot run {}: {error}", program.display()), remedy)
}
