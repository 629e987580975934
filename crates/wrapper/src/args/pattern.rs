//! The patterns in a rule's `trigger`, `items` and `unless_given`. A final `*` matches anything, and
//! `-D NAME` matches the option with its value, joined or apart.

use std::ffi::OsStr;

use super::{Argument, OptionKind};
use base::text;

/// A command's options, sorted by the byte after their first dash. A table has hundreds of patterns, and this lets each
/// be tried on only the few options that start like it.
pub struct OptionIndex<'a>(Vec<Entry<'a>>);

struct Entry<'a> {
    initial: u8,
    position: usize,
    option: &'a Argument,
}

impl<'a> OptionIndex<'a> {
    pub fn new(arguments: &'a [Argument]) -> Self {
        let mut entries = Vec::new();
        for (position, option) in arguments.iter().enumerate() {
            if let [_, initial, ..] = *text::bytes(&option.arg)
                && option.kind != OptionKind::Input
            {
                entries.push(Entry { initial, position, option });
            }
        }
        entries.sort_by_key(|entry| entry.initial);
        Self(entries)
    }

    /// The position of each option that matches, with what the first matching pattern's `*` stood for.
    /// An option that matches a pattern with a `!` before it is left out.
    pub fn find(&self, patterns: &[&str]) -> Vec<(usize, &'a OsStr)> {
        // Most rules have none.
        if patterns.is_empty() {
            return Vec::new();
        }
        let is_left_out = |option| {
            let mut exceptions = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!'));
            exceptions.any(|pattern| find_in(option, pattern).is_some())
        };
        let mut found = Vec::new();
        for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
            for entry in self.starting_like(pattern) {
                if let Some(value) = find_in(entry.option, pattern)
                    && !is_left_out(entry.option)
                {
                    found.push((entry.position, value));
                }
            }
        }
        found.sort_by_key(|(position, _)| *position);
        found.dedup_by_key(|(position, _)| *position);
        found
    }

    fn starting_like(&self, pattern: &str) -> &[Entry<'a>] {
        match *pattern.as_bytes() {
            [b'-', initial, ..] if !b"* ".contains(&initial) => {
                let start = self.0.partition_point(|entry| entry.initial < initial);
                let end = self.0.partition_point(|entry| entry.initial <= initial);
                &self.0[start..end]
            }
            _ => &self.0,
        }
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
