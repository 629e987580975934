//! The patterns in a rule's `trigger`, `items` and `unless_given`.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use super::{Argument, OptionKind};
use crate::os::string;
use crate::text;

/// A final `*` matches anything. `-D NAME` matches the option with its value, joined or apart.
struct Pattern<'a> {
    option: &'a [u8],
    value: &'a [u8],
    is_open: bool,
}

impl<'a> Pattern<'a> {
    fn new(text: &'a str) -> Self {
        let fixed = text.strip_suffix('*').unwrap_or(text);
        let (option, value) = fixed.split_once(' ').unwrap_or(("", fixed));
        Self {
            option: option.as_bytes(),
            value: value.as_bytes(),
            is_open: fixed.len() < text.len(),
        }
    }

    /// If the argument matches, returns what the `*` stood for.
    fn find_in<'b>(&self, argument: &'b Argument) -> Option<&'b OsStr> {
        let joined = text::bytes(&argument.word).strip_prefix(self.option)?;
        let given = match (joined, &argument.separate[..]) {
            ([], [value]) => value.as_encoded_bytes(),
            _ => joined,
        };
        let rest = given.strip_prefix(self.value)?;
        (self.is_open || rest.is_empty()).then(|| string::borrowed(rest))
    }
}

/// A command's options in the order of their words. A table has hundreds of patterns, and this lets each
/// be tried on only the few options that start like it.
pub struct OptionIndex<'a>(Vec<(usize, &'a Argument)>);

impl<'a> OptionIndex<'a> {
    pub fn new(arguments: &'a [Argument]) -> Self {
        let options = arguments.iter().enumerate();
        let mut options =
            Vec::from_iter(options.filter(|(_, argument)| argument.kind != OptionKind::Input));
        options.sort_by_key(|&(_, option)| &option.word);
        Self(options)
    }

    /// The position of each option that matches, with what the first matching pattern's `*` stood for.
    /// An option that matches a pattern with a `!` before it is left out.
    pub fn find(&self, patterns: &[&str]) -> Vec<(usize, &'a OsStr)> {
        let mut found = BTreeMap::new();
        for text in patterns.iter().rev().filter(|text| !text.starts_with('!')) {
            found.extend(self.matching(&Pattern::new(text)));
        }
        for text in patterns.iter().filter_map(|text| text.strip_prefix('!')) {
            for (position, _) in self.matching(&Pattern::new(text)) {
                found.remove(&position);
            }
        }
        found.into_iter().collect()
    }

    fn matching(&self, pattern: &Pattern) -> impl Iterator<Item = (usize, &'a OsStr)> {
        let start = match pattern.option {
            [] => pattern.value,
            option => option,
        };
        let first = self
            .0
            .partition_point(|(_, option)| text::bytes(&option.word) < start);
        self.0[first..]
            .iter()
            .take_while(move |(_, option)| text::bytes(&option.word).starts_with(start))
            .filter_map(|&(position, option)| Some((position, pattern.find_in(option)?)))
    }
}
