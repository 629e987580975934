//! The words that tell one compilation unit from the others, and from which hipshim derives its ID.

use std::collections::HashSet;
use std::ffi::OsStr;

use crate::args::{Argument, OptionKind};
use base::text;

/// The targets are left out, so that a cache can reuse the code for each when one is added.
pub fn all(given: &[Argument]) -> Vec<&OsStr> {
    given.iter().filter(|argument| has_effect(argument)).flat_map(Argument::words).collect()
}

/// The ID is part of the code, so code can be reused only while the ID stays. This leaves out what only the front
/// end reads, but for the macros that the source itself names: builds make variants of a file with those.
pub fn lasting<'a>(given: &'a [Argument], source: &[u8]) -> Vec<&'a OsStr> {
    let is_outside_name = |byte: &u8| !byte.is_ascii_alphanumeric() && *byte != b'_';
    let names = HashSet::<&[u8]>::from_iter(source.split(is_outside_name));
    let lasts = |argument: &&Argument| match argument.kind {
        OptionKind::Macro => {
            text::bytes(argument.value()).split(is_outside_name).next().is_some_and(|name| names.contains(name))
        }
        OptionKind::IncludeDirectory
        | OptionKind::SystemInclude
        | OptionKind::Warning
        | OptionKind::WarningsAreErrors => false,
        kind => has_effect(argument) && !OptionKind::FOR_DEPENDENCIES.contains(&kind),
    };
    given.iter().filter(lasts).flat_map(Argument::words).collect()
}

fn has_effect(argument: &Argument) -> bool {
    use OptionKind::{Explain, OffloadJobs, ParallelJobs, Verbose};
    !OptionKind::TARGETS.contains(&argument.kind)
        && !matches!(argument.kind, Explain | Verbose | ParallelJobs | OffloadJobs)
}
