//! Replaces this process with a compiler.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::args::response;
use crate::error::Error;
use crate::flagset::Platform;
use crate::os::{Job, fs, process, write};
use crate::text;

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
