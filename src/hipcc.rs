//! `hipcc`: answers its own queries, or plans one command and runs it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::args::{CommandLine, Invocation, Meaning};
use crate::error::{Error, Result};
use crate::flagset::{Block, Platform};
use crate::install::RootOptions;
use crate::launch::{self, outer_cache};
use crate::os::{env, output};
use crate::session::{Command, Session};
use crate::settings::Settings;
use crate::{hipconfig, text, tools};

pub const HELP: &str = include_str!("hipcc-help.txt");

pub fn run(arguments: Vec<OsString>) -> Result<i32> {
    if arguments.is_empty() {
        return Err(Error::new(
            "no arguments were given; usage: hipcc [OPTIONS] FILE...",
            "name a source file, or see hipcc --hipcc-help",
        ));
    }
    let line = CommandLine::read(arguments, Path::new(""))?;
    let invocation = Invocation::new(&line, Platform::Amd);
    if invocation.has(Meaning::Help) {
        return output::stdout(HELP).map(|()| 0);
    }
    let session = Session::open(
        Settings::load()?,
        &RootOptions::of(&invocation, Path::new("")),
    )?;
    if let Some(answer) = own_answer(&session, &invocation)? {
        return output::stdout(answer).map(|()| 0);
    }

    let command = session.command(&line)?;
    if invocation.has(Meaning::Explain) {
        return tools::explain::print(&session, &command).map(|()| 0);
    }
    for warning in command
        .plan
        .warnings
        .iter()
        .chain(&outer_cache::warning(&session, &command, &line))
    {
        output::warn("hipcc", warning);
    }
    if invocation.has(Meaning::Version) {
        output::stdout(version_line(&session))?;
    }
    trace(&session, &command, &invocation)?;
    launch::run(&session, &command)
}

fn version_line(session: &Session) -> String {
    format!("HIP version: {}\n", session.install.roots.version)
}

/// The answer to the queries for which no compiler runs, if there are any.
fn own_answer(session: &Session, invocation: &Invocation) -> Result<Option<Vec<u8>>> {
    let blocks = [
        (Meaning::CxxFlags, Block::Cxx),
        (Meaning::LdFlags, Block::Link),
    ];
    if !invocation.has(Meaning::ShortVersion)
        && !blocks.iter().any(|&(query, _)| invocation.has(query))
    {
        return Ok(None);
    }
    let mut answer = String::new();
    if invocation.has(Meaning::Version) {
        answer += &version_line(session);
    }
    if invocation.has(Meaning::ShortVersion) {
        answer += &format!("{}\n", session.install.roots.version);
    }
    let mut flags = Vec::new();
    for (_, block) in blocks
        .into_iter()
        .filter(|&(query, _)| invocation.has(query))
    {
        flags.extend(session.planner().block(invocation.line, block)?);
    }
    Ok(Some(
        [answer.into_bytes(), text::shell_line(flags)].concat(),
    ))
}

/// `HIPCC_VERBOSE`: bit 2 for the paths, 4 for the arguments, 1 for the command.
fn trace(session: &Session, command: &Command, invocation: &Invocation) -> Result<()> {
    let level = invocation
        .last_value(Meaning::Verbose)
        .map(OsStr::to_owned)
        .or_else(|| env::var("HIPCC_VERBOSE"));
    let level: u32 = level
        .and_then(|level| level.to_str()?.parse().ok())
        .unwrap_or(0);
    let mut lines = Vec::new();
    if level & 2 != 0 {
        let values = hipconfig::traced_values(session);
        lines.extend(
            values
                .iter()
                .map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes(), b"\n"].concat()),
        );
    }
    if level & 4 != 0 {
        lines.push(
            [
                b"hipcc-args: ",
                &text::shell_line(&invocation.line.words)[..],
                b"\n",
            ]
            .concat(),
        );
    }
    if level & 1 != 0 {
        lines.push(
            [
                b"hipcc-cmd: ",
                &text::shell_line(command.words_with_launcher())[..],
                b"\n",
            ]
            .concat(),
        );
    }
    if lines.is_empty() {
        Ok(())
    } else if command.plan.shape.result_on_stdout {
        output::stderr(lines.concat());
        Ok(())
    } else {
        output::stdout(lines.concat())
    }
}
