//! Reads a compiler's command line with its response files, and classifies each argument. Nothing is
//! lost or reordered.

mod argument;
pub mod clang_edits;
mod kind;
mod language;
pub mod linker;
pub mod lookup;
mod options;
mod pattern;
pub mod response;

pub use argument::{Argument, Arguments, Origin, classify, kind_of};
pub use kind::{Kinds, OptionKind};
pub use language::{HipSuffixes, Language};
pub use options::*;
pub use pattern::OptionIndex;
pub use response::{CommandLine, ResponseFile};

/// Wraps flags so that clang does not warn if a command has no use for them.
pub fn never_unused(flags: Vec<std::ffi::OsString>) -> Vec<std::ffi::OsString> {
    let [start, end] = NEVER_UNUSED.map(|arg| vec![arg.into()]);
    [start, flags, end].concat()
}

/// Whether an option that names no output starts as `-o` does. ccache and sccache take it for the output's name.
pub fn looks_like_output(kind: OptionKind, option: &std::ffi::OsStr) -> bool {
    kind != OptionKind::Output && base::text::starts_with(option, "-o")
}
