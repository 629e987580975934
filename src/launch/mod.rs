//! Runs a planned command: by `exec`, unless there are temporary files to remove afterwards.

pub mod archives;
pub mod cache;
pub mod hidden_inputs;
pub mod outer_cache;

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::args::response;
use crate::error::{Error, Result};
use crate::flagset::Platform;
use crate::os::process::{self, HeldSignals};
use crate::os::{env, fs, write};
use crate::plan::Origin;
use crate::session::{Command, Session};
use crate::text;

/// Counts the hipcc runs that led to this one, to catch a compiler that is a script which calls hipcc.
const DEPTH: &str = "HIPSHIM_DEPTH";
const MAX_DEPTH: u32 = 4;

/// Returns only with an error, or with the status of a compiler that was waited for.
pub fn run(session: &Session, command: &Command) -> Result<i32> {
    let compiler = &command.compiler.value;
    let depth = env::text(DEPTH)
        .and_then(|depth| depth.parse().ok())
        .unwrap_or(0u32);
    if depth >= MAX_DEPTH {
        return Err(Error::new(
            format!("{} leads back to hipshim, in a loop", compiler.display()),
            "set HIP_CLANG_PATH to the directory of the real clang++, and check HIP_CLANG_LAUNCHER",
        ));
    }
    env::export(DEPTH, Some((depth + 1).to_string().as_ref()));
    log::debug!("running {}", text::shown(command.words_with_launcher()));

    if let Some(launcher) = command.launcher
        && let Some(arguments) = launcher.prepare(session, &command.plan)
    {
        let error = process::exec(
            [launcher.program.as_os_str(), compiler.as_os_str()]
                .into_iter()
                .chain(arguments),
        );
        // A command too long for the kernel can still run uncached.
        if error.kind() != ErrorKind::ArgumentListTooLong {
            return Err(cannot_run(&launcher.program, &error));
        }
    }
    let platform = session.install.platform.value;
    if !command
        .plan
        .words
        .iter()
        .any(|word| matches!(word.origin, Origin::GpuArchive))
    {
        return Err(exec_compiler(
            &command.words().collect::<Vec<_>>(),
            platform,
        ));
    }

    let signals = HeldSignals::hold();
    let scratch = write::scratch_directory().map_err(|error| {
        Error::new(
            format!("cannot make a temporary directory: {error}"),
            "set TMPDIR to a directory that you can write",
        )
    })?;
    let arguments = archives::unpack(&command.plan.words, scratch.path())?;
    let words: Vec<_> = [compiler.as_os_str()]
        .into_iter()
        .chain(arguments.iter().map(OsString::as_os_str))
        .collect();
    let status = signals.supervise(|| crate::report("hipcc", Err(exec_compiler(&words, platform))));
    drop(scratch);
    drop(signals);
    Ok(process::end_like(
        status.map_err(|error| cannot_run(compiler, &error))?,
    ))
}

pub fn exec_compiler(words: &[&OsStr], platform: Platform) -> Error {
    let mut error = process::exec(words.iter().copied());
    if error.kind() == ErrorKind::ArgumentListTooLong && platform == Platform::Amd {
        error = match in_response_files(&words[1..]) {
            Ok(short) => process::exec(
                [words[0]]
                    .into_iter()
                    .chain(short.iter().map(OsString::as_os_str)),
            ),
            Err(error) => error,
        };
    }
    cannot_run(Path::new(words[0]), &error)
}

/// The same arguments in a form that the kernel takes. An empty one stays outside: clang would drop it from a file.
fn in_response_files(arguments: &[&OsStr]) -> io::Result<Vec<OsString>> {
    let mut short = Vec::new();
    for run in arguments.chunk_by(|one, next| one.is_empty() == next.is_empty()) {
        if run[0].is_empty() {
            short.extend(run.iter().map(OsString::from));
        } else {
            short.push(text::concat(
                "@",
                write::inherited_file(&response::join(run.iter().copied()))?,
            ));
        }
    }
    Ok(short)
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
