//! Writes to standard output and standard error. Unlike `print!`, it does not panic when they are
//! closed.

use std::fmt::Display;
use std::io::{self, Write};

use crate::error::{Error, Result};

pub fn stdout(bytes: impl AsRef<[u8]>) -> Result<()> {
    deliver(io::stdout().lock(), bytes.as_ref())
}

/// Writes text with colour codes, which are dropped unless a terminal wants them.
pub fn styled(text: &str) -> Result<()> {
    deliver(anstream::stdout().lock(), text.as_bytes())
}

/// The same for standard error.
pub fn styled_stderr(text: &str) {
    // There is nowhere left to report a failure.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

fn deliver(mut stream: impl Write, bytes: &[u8]) -> Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write to standard output: {error}"), "send it somewhere with room"))
        }
        _ => Ok(()),
    }
}

pub fn stderr(bytes: impl AsRef<[u8]>) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(bytes.as_ref());
}

pub fn error(program: &str, error: &Error) {
    stderr(format!("{program}: error: {error}\n"));
}

pub fn warn(program: &str, messages: impl IntoIterator<Item = impl Display>) {
    for message in messages {
        stderr(format!("{program}: warning: {message}\n"));
    }
}

pub fn stderr_is_terminal() -> bool {
    anstream::stderr().is_terminal()
}

/// Whether clang would colour its diagnostics.
pub fn stderr_wants_colour() -> bool {
    stderr_is_terminal() && anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
}

/// The terminal's width. Any other output has no limit.
pub fn terminal_width() -> usize {
    match rustix::termios::tcgetwinsize(io::stdout()) {
        Ok(size) if size.ws_col > 0 => size.ws_col.into(),
        _ => usize::MAX,
    }
}
