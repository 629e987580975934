//! The commands of `hipshim`, one folder each. No compile runs any of this. The private modules are what
//! several of them share.

mod additions;
pub mod cache;
pub mod compare;
pub mod compdb;
pub mod diff;
pub mod doctor;
pub mod explain;
mod figures;
pub mod flagsets;
pub mod inspect;
mod job_options;
mod logged;
mod lowering;
pub mod manual;
pub mod migrate;
pub mod pack_toolchain;
mod package;
pub mod prefix;
mod report;
pub mod stats;

/// The exit status of a command that answers a question, as `grep` and `cmp` have it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Yes = 0,
    No = 1,
    Trouble = 2,
}

impl From<bool> for Answer {
    fn from(is_yes: bool) -> Self {
        if is_yes { Self::Yes } else { Self::No }
    }
}
