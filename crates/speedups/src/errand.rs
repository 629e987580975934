//! The speed-ups start hipshim's own programs again, for small tasks. A variable tells such a call from a user's.

use std::ffi::OsString;
use std::path::PathBuf;

use base::error::Result;
use base::text;
use wrapper::settings::Variable;

use crate::cache::OnMiss;
use crate::{helper, on_miss, stand_in};

pub enum Errand {
    /// Run one job with a preamble or with reuse, as this file says.
    Task(PathBuf),
    /// Run the compiler for ccache, which has no answer.
    OnMiss(OnMiss),
    /// Be the compiler for a cache, in place of this one.
    StandIn(PathBuf),
}

impl Errand {
    pub fn of(words: &[OsString]) -> Option<Self> {
        if let Some(file) = Variable::Task.path() {
            return Some(Self::Task(file));
        }
        // As ccache's prefix, this program is given a command. As its compiler, it is given options first.
        let is_command = words.first().is_some_and(|first| !text::starts_with(first, "-"));
        if is_command && let Some(tasks) = OnMiss::from_environment() {
            return Some(Self::OnMiss(tasks));
        }
        Variable::StandsInFor.path().map(Self::StandIn)
    }

    pub fn run(self, words: Vec<OsString>) -> Result<i32> {
        match self {
            Self::Task(file) => helper::run(&file, words),
            Self::OnMiss(tasks) => on_miss::run(tasks, words),
            Self::StandIn(compiler) => stand_in::run(&compiler, words),
        }
    }
}
