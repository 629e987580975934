//! Runs the work of one command. It does so by `exec`, unless there is something to do afterwards.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::args::response;
use crate::error::{Error, Result};
use crate::flagset::Platform;
use crate::jobs::Work;
use crate::os::signals::{self, HeldSignals};
use crate::os::write::{self, Scratch};
use crate::os::{Job, fs, output, process};
use crate::text;

/// Returns only with an error, or with the status of a compiler that it had to wait for.
pub fn run(work: Work) -> Result<i32> {
    log::debug!("running {}", text::shown(work.job.words()));
    let Some(scratch) = work.scratch else {
        return Err(exec(work.job, work.platform));
    };
    let signals = HeldSignals::hold();
    let scratch = Scratch::at(scratch)?;
    for extraction in &work.extractions {
        extraction.write()?;
    }
    let status = signals.supervise(|| {
        output::error("hipcc", &exec(work.job.clone(), work.platform));
        1
    });
    drop((scratch, signals));
    Ok(signals::end_like(
        status.map_err(|error| cannot_run(&work.job.program, &error))?,
    ))
}

/// Replaces this process with a compiler, and returns only on failure.
pub fn exec(mut job: Job, platform: Platform) -> Error {
    let mut error = process::exec(&job);
    if error.kind() == ErrorKind::ArgumentListTooLong && platform == Platform::Amd {
        error = match in_response_files(&job.arguments) {
            Ok(shorter) => {
                job.arguments = shorter;
                process::exec(&job)
            }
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
            let contents = response::join(run.iter().map(OsString::as_os_str));
            shorter.push(text::concat("@", write::inherited_file(&contents)?));
        }
    }
    Ok(shorter)
}

fn cannot_run(program: &Path, error: &io::Error) -> Error {
    let remedy = match error.kind() {
        ErrorKind::PermissionDenied if fs::is_file(program) => {
            "make it executable with chmod +x, or choose another"
        }
        ErrorKind::ArgumentListTooLong => "shorten the command or the environment",
        _ => {
            "check that it is a program for this machine; `hipshim doctor` shows why it was chosen"
        }
    };
    Error::new(format!("cannot run {}: {error}", program.display()), remedy)
}
