//! The speed-ups start hipshim's own programs again. This module tells such a call from a user's.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use base::error::Result;
use base::text;
use wrapper::settings::Variable;

use crate::launcher::OnMiss;
use crate::{on_miss, stand_in, task};

pub enum InternalCall {
    /// Run one job with a precompiled header or with reuse, as this file says.
    Task(PathBuf),
    /// Run the preprocessor or the compiler for ccache, which has missed.
    OnMiss(OnMiss),
    /// Be the compiler for a cache, in place of this one.
    StandIn(PathBuf),
}

impl InternalCall {
    /// `name` is the name that the program was called by. An option that only chooses the call is taken off
    /// `arguments`.
    #[inline] // A plain call then touches no page of this crate.
    pub fn of(name: &OsStr, arguments: &mut Vec<OsString>) -> Option<Self> {
        if let Some(file) = arguments.first().and_then(|first| text::strip_prefix(first, task::OPTION)) {
            let file = PathBuf::from(file);
            arguments.remove(0);
            return Some(Self::Task(file));
        }
        // The linker wrapper dictates the arguments, so the name of a link says what to do.
        if let Some(file) = task::file_beside_linker(Path::new(name)) {
            return Some(Self::Task(file));
        }
        // A cache dictates both the name and the arguments, which leaves only a variable. As ccache's prefix, this
        // program is given a command. As a cache's compiler, it is given options first.
        let is_command = arguments.first().is_some_and(|first| !text::starts_with(first, "-"));
        if is_command
            && let Some(on_miss) = OnMiss::from_environment()
            && !on_miss.is_for_stand_in
        {
            return Some(Self::OnMiss(on_miss));
        }
        Variable::StandsInFor.path().map(Self::StandIn)
    }

    pub fn run(self, arguments: Vec<OsString>) -> Result<i32> {
        match self {
            Self::Task(file) => task::run(&file, arguments),
            Self::OnMiss(on_miss) => on_miss::as_prefix(on_miss, &arguments[0], arguments[1..].to_vec()),
            Self::StandIn(compiler) => stand_in::run(&compiler, arguments),
        }
    }
}
