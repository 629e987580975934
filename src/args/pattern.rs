//! The patterns in a rule's `trigger` and `unless_given`.

use std::ffi::OsStr;

use super::{Argument, OptionKind};
use crate::os::string;

/// A final `*` matches anything. `-D NAME` matches the option with its value, joined or apart.
pub struct Pattern<'a> {
    option: &'a [u8],
    value: &'a [u8],
    is_open: bool,
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str) -> Self {
        let (fixed, is_open) = text
            .strip_suffix('*')
            .map_or((text, false), |fixed| (fixed, true));
        let (option, value) = fixed.split_once(' ').unwrap_or(("", fixed));
        Self {
            option: option.as_bytes(),
            value: value.as_bytes(),
            is_open,
        }
    }

    /// If the argument matches, returns what the `*` stood for.
    pub fn find_in<'b>(&self, argument: &'b Argument) -> Option<&'b OsStr> {
        let given = match (
            after(self.option, argument.word.as_encoded_bytes())?,
            &argument.separate[..],
        ) {
            ([], [value]) => value.as_encoded_bytes(),
            (joined, _) => joined,
        };
        let rest = after(self.value, given).filter(|rest| self.is_open || rest.is_empty())?;
        (argument.kind != OptionKind::Input).then(|| string::borrowed(rest))
    }
}

/// Does what `strip_prefix` does. That function calls `memcmp`, whose AVX-512 version stalls on the
/// dangling pointer of an empty prefix.
fn after<'a>(prefix: &[u8], word: &'a [u8]) -> Option<&'a [u8]> {
    let (start, rest) = word.split_at_checked(prefix.len())?;
    prefix
        .iter()
        .zip(start)
        .all(|(one, other)| one == other)
        .then_some(rest)
}
