//! The reports that `hipshim` prints for people and tools.

mod cmake_text;
pub mod compare;
pub mod doctor;
pub mod explain;
mod explain_json;
pub mod flagsets;
pub mod inspect;
mod installation;
mod layout;
pub mod migrate;
mod reference;
mod rule_text;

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
