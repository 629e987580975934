//! sccache never gives up on a compile that it has begun, and it marks a `.cpp` file as plain C++. But it does
//! pass on a command that it cannot read. It first asks an unknown compiler whether it is rustc, and no command
//! of hipcc's is one of rustc's, so hipcc says yes.

use std::ffi::OsString;

use super::{Caller, Waiting};
use crate::settings::OuterCache;
use base::error::{Error, Result};
use base::os::family::Process;
use base::os::output;

/// sccache's questions for rustc, with their answers. It hashes the libraries in the sysroot's `lib`, and
/// `/var/lib` is always there and has none.
const ANSWERS: [(&str, &str); 2] =
    [("-vV", "rustc (in fact hipshim, which runs sccache itself)\nhost: none\n"), ("--print=sysroot", "/var\n")];

/// sccache puts this option into each command that it makes for a C compiler.
const LANGUAGE: &str = "-x";

pub(super) fn may_have_made(words: &[OsString]) -> bool {
    answer_to(words).is_some() || words.iter().any(|word| word == LANGUAGE)
}

pub(super) fn meet(sccache: Waiting, words: &[OsString]) -> Result<Caller> {
    if let Some(answer) = answer_to(words) {
        output::stdout(answer)?;
        return Ok(Caller::Cache(0));
    }
    let given = sccache.process.arguments();
    let is_server = given.is_empty();
    let is_parent = Process::ancestors().next() == Some(sccache.process);
    if is_server || is_parent && !given.ends_with(words) {
        return Err(Error::new(
            "sccache has taken hipcc for an ordinary compiler, and would give stale objects, or none of their GPU code",
            "run `sccache --stop-server` if hipshim is new here; or else take sccache off the command, and set HIP_CLANG_LAUNCHER=sccache",
        ));
    }
    Ok(Caller::Through(OuterCache { program: sccache.program, settings: Vec::new() }))
}

fn answer_to(words: &[OsString]) -> Option<&'static str> {
    let is_asked = |question: &str| words.iter().any(|word| word == question);
    let (_, answer) = ANSWERS.iter().find(|(question, _)| is_asked(question))?;
    Some(answer)
}
