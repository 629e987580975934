//! The option patterns of a rule's `trigger` and `unless_given`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{Invocation, Item, Meaning};

impl<'a> Invocation<'a> {
    /// The options that match a pattern, each with what the pattern's `*` stood for.
    ///
    /// A final `*` matches anything. `-D NAME` matches the option and its value, joined or apart.
    pub fn matching(&self, patterns: &[&str]) -> impl Iterator<Item = (&Item, &'a OsStr)> {
        let patterns: Vec<_> = patterns
            .iter()
            .map(|pattern| pattern.split_once(' ').unwrap_or(("", pattern)))
            .collect();
        let items = if patterns.is_empty() {
            &[]
        } else {
            &self.items[..]
        };
        items
            .iter()
            .filter(|item| item.meaning != Meaning::Input)
            .filter_map(move |item| {
                let rest = patterns.iter().find_map(|&(option, wanted)| {
                    let given = match (after(option, self.word(item).as_bytes())?, self.words(item))
                    {
                        (b"", [_, value]) => value.as_bytes(),
                        (joined, _) => joined,
                    };
                    match wanted.strip_suffix('*') {
                        Some(prefix) => after(prefix, given),
                        None => (given == wanted.as_bytes()).then_some(&b""[..]),
                    }
                })?;
                Some((item, OsStr::from_bytes(rest)))
            })
    }
}

/// `strip_prefix` without `memcmp`, whose AVX-512 version stalls on the dangling pointer of an empty prefix.
fn after<'a>(prefix: &str, word: &'a [u8]) -> Option<&'a [u8]> {
    let (start, rest) = word.split_at_checked(prefix.len())?;
    prefix.bytes().eq(start.iter().copied()).then_some(rest)
}
