//! All that hipcc does for a planned command other than becoming it: splitting it into jobs, caching, preambles,
//! reuse, and keeping within memory. Each must give the planned command's result, or else is not done.

pub mod cache;
mod errand;
pub mod helper;
pub mod jobs;
pub mod listing;
mod lookups;
mod on_miss;
pub mod preamble;
mod reuse;
pub mod run;
pub mod savings;
mod stand_in;
pub mod store;
mod work;

pub use errand::Errand;

/// The speed-ups, by the names that statistics and reports give them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SpeedUp {
    Split,
    Launcher,
    Preamble,
    Reuse,
}

impl SpeedUp {
    pub fn name(self) -> &'static str {
        match self {
            Self::Split => "split",
            Self::Launcher => "launcher",
            Self::Preamble => "preamble",
            Self::Reuse => "reuse",
        }
    }
}
