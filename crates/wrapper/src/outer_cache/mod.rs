//! A cache in front of hipcc sees neither the flags that are added nor their causes, so what it stored would go
//! stale. hipcc therefore gets such a cache to pass the command on untouched, and then uses it as the launcher.

mod ccache;
mod sccache;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::args::{self, Argument, Arguments, OptionKind, Origin};
use crate::flagset::Platform;
use crate::settings::{OuterCache, Variable};
use base::error::Result;
use base::os::family::Process;
use base::os::fs;
use base::text;

/// A script or an MPI wrapper may stand between the cache and hipcc.
const MOST_ANCESTORS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Ccache,
    Sccache,
}

impl Engine {
    pub fn named(program: &Path) -> Option<Self> {
        match program.file_name()? {
            name if text::starts_with(name, "sccache") => Some(Self::Sccache),
            name if text::starts_with(name, "ccache") => Some(Self::Ccache),
            _ => None,
        }
    }
}

/// What a call turns out to be.
pub enum Caller {
    /// The command is the user's own, and no cache has seen it.
    User,
    /// The command is the user's own, and this cache has passed it on.
    Through(OuterCache),
    /// The command is a cache's own. It has been dealt with, and this is its exit status.
    Cache(i32),
}

/// An ancestor that has the name of a cache. It may be waiting for this command, or for another.
struct Ancestor {
    process: Process,
    program: PathBuf,
    /// The process that it has started: this one, or a script that has led to this one.
    child: Process,
}

pub fn identify_caller(args: &[OsString]) -> Result<Caller> {
    // A cache that another hipshim has started was given a complete key.
    if Variable::Depth.is_set() {
        return Ok(Caller::User);
    }
    // Each further ancestor costs system calls, so they are looked at only when something points to a cache.
    let is_suspect = ccache::has_left_traces() || sccache::may_have_made(args);
    let reach = if is_suspect { MOST_ANCESTORS } else { 1 };
    let mut child = Process::this();
    for process in Process::ancestors().take(reach) {
        let program = process.program().unwrap_or_default();
        match Engine::named(&program) {
            Some(Engine::Ccache) => {
                let ancestor = Ancestor { process, program, child };
                if ccache::captures_output(&ancestor) {
                    return ccache::step_aside(&ancestor, args);
                }
            }
            Some(Engine::Sccache) => return sccache::meet(Ancestor { process, program, child }, args),
            None => {}
        }
        child = process;
    }
    Ok(ccache::before_exec().map_or(Caller::User, Caller::Through))
}

fn read(args: &[OsString]) -> Vec<Argument> {
    match args::CommandLine::read(args.to_vec(), Path::new("")) {
        Ok(line) => args::classify(line, Platform::Amd, Origin::User),
        Err(_) => Vec::new(),
    }
}

/// The source that two commands have in common. Any other command is a query, or makes a side product.
fn shared_source<'a>(own: &'a [Argument], other: &[Argument]) -> Option<&'a Path> {
    let others = other.paths(OptionKind::Input);
    let mut inputs = own.of_kinds([OptionKind::Input]).rev().map(|input| Path::new(&input.arg));
    inputs.find(|input| others.iter().any(|other| fs::same_file(input, other)))
}
