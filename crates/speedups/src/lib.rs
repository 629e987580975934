//! Everything that hipcc does for a planned command other than becoming it: running its jobs in parallel, ccache and
//! sccache, precompiled headers, and reuse of generated code. Each must give the planned command's result, or is not
//! done.
//!
//! A command goes one way: `work` gathers what was asked for, `driver` lists clang's jobs, `jobs` makes a graph of
//! them, `run` schedules that graph, and `task` runs one job with `pch` and `reuse`.

pub mod cache;
mod diagnostics;
pub mod driver;
mod internal_call;
mod ir;
pub mod jobs;
pub mod launcher;
mod lookups;
mod on_miss;
pub mod pch;
mod preprocess;
pub mod program;
mod refusal;
pub mod report;
pub mod reuse;
pub mod run;
mod stand_in;
pub mod task;
mod work;

pub use internal_call::InternalCall;
pub use refusal::Refusal;
pub use work::{is_asked_for, is_needed};

/// The speed-ups, by the names that statistics and reports give them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SpeedUp {
    Split,
    Launcher,
    #[serde(rename = "preamble")]
    Pch,
    Reuse,
}

impl SpeedUp {
    pub fn name(self) -> &'static str {
        match self {
            Self::Split => "split",
            Self::Launcher => "launcher",
            Self::Pch => "PCH",
            Self::Reuse => "reuse",
        }
    }
}
