//! The patterns in a rule's `trigger`, `items` and `unless_given`. A final `*` matches anything, and
//! `-D NAME` matches the option with its value, joined or apart.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use super::{Argument, OptionKind};
use base::text;

/// A command's options with their positions, by the byte after their first dash. A table has hundreds of
/// patterns, and this lets each be tried on only the few options that start like it.
pub struct OptionIndex<'a>(BTreeMap<u8, Vec<(usize, &'a Argument)>>);

impl<'a> OptionIndex<'a> {
    pub fn new(arguments: &'a [Argument]) -> Self {
        let mut index = BTreeMap::<_, Vec<_>>::new();
        for (position, argument) in arguments.iter().enumerate() {
            if let [_, initial, ..] = text::bytes(&argument.arg)
                && argument.kind != OptionKind::Input
            {
                index.entry(*initial).or_default().push((position, argument));
            }
        }
        Self(index)
    }

    /// The position of each option that matches, with what the first matching pattern's `*` stood for.
    /// An option that matches a pattern with a `!` before it is left out.
    pub fn find(&self, patterns: &[&str]) -> Vec<(usize, &'a OsStr)> {
        if patterns.is_empty() {
            return Vec::new();
        }
        let mut found = BTreeMap::new();
        for pattern in patterns.iter().rev().filter(|text| !text.starts_with('!')) {
            found.extend(self.matching(pattern));
        }
        for pattern in patterns.iter().filter_map(|text| text.strip_prefix('!')) {
            for (position, _) in self.matching(pattern) {
                found.remove(&position);
            }
        }
        found.into_iter().collect()
    }

    fn matching(&self, pattern: &str) -> impl Iterator<Item = (usize, &'a OsStr)> {
        let initials = match pattern.as_bytes() {
            [b'-', initial, ..] if !b"* ".contains(initial) => *initial..=*initial,
            _ => u8::MIN..=u8::MAX,
        };
        let alike = self.0.range(initials).flat_map(|(_, options)| options);
        alike.filter_map(move |&(position, option)| Some((position, find_in(option, pattern)?)))
    }
}

/// If an option matches, returns what the `*` stood for.
fn find_in<'a>(option: &'a Argument, pattern: &str) -> Option<&'a OsStr> {
    let fixed = pattern.strip_suffix('*').unwrap_or(pattern);
    let rest = match fixed.split_once(' ') {
        None => text::strip_prefix(&option.arg, fixed)?,
        Some((name, value)) => match (text::strip_prefix(&option.arg, name)?, &option.separate[..]) {
            (joined, [separate]) if joined.is_empty() => text::strip_prefix(separate, value)?,
            (joined, _) => text::strip_prefix(joined, value)?,
        },
    };
    (pattern.ends_with('*') || rest.is_empty()).then_some(rest)
}
