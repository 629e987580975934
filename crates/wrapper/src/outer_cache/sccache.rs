//! sccache never gives up on a compile that it has begun, and it marks a `.cpp` file as plain C++. But it does
//! pass on a command that it cannot read. It first asks an unknown compiler whether it is rustc, and no command
//! of hipcc's is one of rustc's, so hipcc says yes.

use std::ffi::OsString;

use super::{Ancestor, Caller, read, shared_source};
use crate::args::{Arguments, OptionKind};
use crate::settings::OuterCache;
use base::error::{Error, Result};
use base::os::{fs, output};

/// sccache's questions for rustc, with their answers. It hashes the libraries in the sysroot's `lib`, and
/// `/var/lib` is always there and has none.
const ANSWERS: [(&str, &str); 2] =
    [("-vV", "rustc (in fact hipshim, which runs sccache itself)\nhost: none\n"), ("--print=sysroot", "/var\n")];

/// sccache preprocesses a file of this name to learn which kind of C compiler it has.
const DETECTION_SOURCE: &str = "testfile.c";

/// sccache puts this option into each command that it makes for a C compiler.
const LANGUAGE: &str = "-x";

pub(super) fn may_have_made(args: &[OsString]) -> bool {
    answer_to(args).is_some() || args.iter().any(|arg| arg == LANGUAGE)
}

pub(super) fn meet(sccache: Ancestor, args: &[OsString]) -> Result<Caller> {
    let awaited = sccache.child.arguments();
    let given = sccache.process.arguments();
    if let Some(answer) = answer_to(args).filter(|_| answer_to(&awaited).is_some()) {
        output::stdout(answer)?;
        return Ok(Caller::Cache(0));
    }
    let own = read(args);
    let Some(source) = shared_source(&own, &read(&awaited)) else {
        return Ok(Caller::User);
    };
    let is_server = given.is_empty();
    if is_server && own.has(OptionKind::Language) && fs::name(source) != DETECTION_SOURCE {
        return Err(Error::new(
            "sccache has taken hipcc for an ordinary compiler, and would give stale objects, or none of their GPU code",
            "take sccache off the command, and set HIP_CLANG_LAUNCHER=sccache; hipcc then runs sccache itself",
        ));
    }
    // A client runs the command as it has got it. With a script, the child's arguments start with the script's name.
    if !is_server && given.ends_with(awaited.get(1..).unwrap_or_default()) {
        return Ok(Caller::Through(OuterCache { program: sccache.program, settings: Vec::new() }));
    }
    Ok(Caller::User)
}

fn answer_to(args: &[OsString]) -> Option<&'static str> {
    let is_asked = |question: &str| args.iter().any(|arg| arg == question);
    let (_, answer) = ANSWERS.iter().find(|(question, _)| is_asked(question))?;
    Some(answer)
}
