//! Reads a compiler's command line with its response files, and classifies each word. Nothing is
//! lost or reordered.

mod argument;
mod kind;
mod language;
mod lookup;
mod options;
mod pattern;
pub mod response;

pub use argument::{Argument, Arguments, Origin, classify};
pub use kind::{Kinds, OptionKind};
pub use language::{HipSuffixes, Language};
pub use options::OFFLOAD_ARCH;
pub use pattern::Pattern;
pub use response::{CommandLine, ResponseFile};
