//! The user's arguments: read with their response files, then classified. Nothing is lost or reordered.

mod invocation;
mod language;
pub mod options;
mod pattern;
pub mod response;

pub use invocation::{Invocation, Item};
pub use language::{Input, Language, Suffixes};
pub use options::Meaning;
pub use response::CommandLine;
