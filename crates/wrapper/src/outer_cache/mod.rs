//! A cache in front of hipcc sees neither the flags that are added nor their causes, so what it stored would go
//! stale. hipcc therefore gets such a cache to pass the command on untouched, and then uses it as the launcher.

mod ccache;
mod sccache;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::settings::{OuterCache, Variable};
use base::error::Result;
use base::os::family::Process;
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

/// A cache that waits for this process.
struct Waiting {
    process: Process,
    program: PathBuf,
}

pub fn identify_caller(words: &[OsString]) -> Result<Caller> {
    // A cache that another hipshim has started was given a complete key.
    if Variable::Depth.is_set() {
        return Ok(Caller::User);
    }
    // Each further ancestor costs system calls, so they are looked at only when something points to a cache.
    let is_suspect = Variable::CcacheDisable.is_set() || sccache::may_have_made(words);
    let reach = if is_suspect { MOST_ANCESTORS } else { 1 };
    for process in Process::ancestors().take(reach) {
        let program = process.program().unwrap_or_default();
        match Engine::named(&program) {
            Some(Engine::Ccache) => {
                return ccache::step_aside(&Waiting { process, program }, words);
            }
            Some(Engine::Sccache) => return sccache::meet(Waiting { process, program }, words),
            None => {}
        }
    }
    Ok(ccache::before_exec().map_or(Caller::User, Caller::Through))
}
