//! The patterns in a rule's `trigger` and `unless_given`.

use std::ffi::OsStr;

use super::{Argument, OptionKind};
use crate::os::string;

/// A final `*` matches anything. `-D NAME` matches the option with its value, joined or apart.
struct Pattern<'a> {
    option: &'a [u8],
    value: &'a [u8],
    is_open: bool,
}

impl<'a> Pattern<'a> {
    fn new(text: &'a str) -> Self {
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
    fn find_in<'b>(&self, argument: &'b Argument) -> Option<&'b OsStr> {
        let given = match (
            after(self.option, argument.word.as_encoded_bytes())?,
            &argument.separate[..],
        ) {
            ([], [value]) => value.as_encoded_bytes(),
            (joined, _) => joined,
        };
        after(self.value, given)
            .filter(|rest| self.is_open || rest.is_empty())
            .map(string::borrowed)
    }
}

/// A command's options by their first letters. A table has hundreds of patterns, and this lets each
/// be tried on only the few options that start like it.
pub struct OptionIndex<'a> {
    arguments: &'a [Argument],
    /// The initial and the position of each option, in that order.
    sorted: Vec<(Option<u8>, usize)>,
    /// One bit for each initial that some option has.
    initials: u128,
}

impl<'a> OptionIndex<'a> {
    pub fn new(arguments: &'a [Argument]) -> Self {
        let options = arguments
            .iter()
            .enumerate()
            .filter(|(_, argument)| argument.kind != OptionKind::Input);
        let mut sorted = Vec::from_iter(
            options.map(|(position, option)| (initial(option.word.as_encoded_bytes()), position)),
        );
        sorted.sort_unstable();
        let initials = sorted
            .iter()
            .filter_map(|(initial, _)| *initial)
            .fold(0, |bits, initial| bits | 1 << initial);
        Self {
            arguments,
            sorted,
            initials,
        }
    }

    /// The position of each option that matches, with what the first matching pattern's `*` stood for.
    pub fn find(&self, patterns: &[&str]) -> Vec<(usize, &'a OsStr)> {
        let mut found = Vec::new();
        for text in patterns {
            let candidates = self.starting_like(text);
            if candidates.is_empty() {
                continue;
            }
            let pattern = Pattern::new(text);
            found.extend(candidates.iter().filter_map(|&(_, position)| {
                Some((position, pattern.find_in(&self.arguments[position])?))
            }));
        }
        found.sort_by_key(|(position, _)| *position);
        found.dedup_by_key(|(position, _)| *position);
        found
    }

    fn starting_like(&self, pattern: &str) -> &[(Option<u8>, usize)] {
        let Some(wanted) = initial(pattern.as_bytes()) else {
            return &self.sorted;
        };
        if self.initials & 1 << wanted == 0 {
            return &[];
        }
        let from = &self.sorted[self
            .sorted
            .partition_point(|(initial, _)| *initial < Some(wanted))..];
        &from[..from.partition_point(|(initial, _)| *initial == Some(wanted))]
    }
}

/// A number below 128 that stands for the first letter of an option or a pattern, together with the
/// dashes before it.
fn initial(word: &[u8]) -> Option<u8> {
    let (letter, offset) = match *word {
        [b'-', b'-', letter, ..] => (letter, 64),
        [b'-', letter, ..] => (letter, 0),
        _ => return None,
    };
    letter.is_ascii_alphabetic().then(|| letter - b'A' + offset)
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
