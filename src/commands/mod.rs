//! The commands of `hipshim`, one folder each. No compile runs any of this. `report` and `logged` are what
//! several of them share.

pub mod cache;
pub mod compare;
pub mod compdb;
pub mod doctor;
pub mod explain;
pub mod flagsets;
pub mod inspect;
mod logged;
pub mod manual;
pub mod migrate;
pub mod pack_toolchain;
pub mod prefix;
mod report;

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
