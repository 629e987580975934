//! Notices a new header that would be found in place of an old one, or that `__has_include` asks for. It
//! does so by remembering every place in which the preprocessor may have looked.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use itertools::chain;
use serde::{Deserialize, Serialize};

use crate::os::stamp::Stamp;
use crate::os::{fs, string};
use crate::text;

/// Without quotes or brackets, a word counts as a header's name only if it has one of these in it.
const SIGNS_OF_HEADER: [&str; 3] = [".h", ".cuh", ".inc"];

#[derive(Default, Serialize, Deserialize)]
pub struct Lookups(Vec<Directory>);

#[derive(Serialize, Deserialize)]
struct Directory {
    path: OsString,
    /// While this is the same, so are the names in the directory.
    stamp: Option<Stamp>,
    /// The names that were looked for, and were or were not there, with a NUL after each.
    present: OsString,
    absent: OsString,
}

impl Lookups {
    /// Each place is a directory and a name to look for in it. This fails if a file in one of the places
    /// may be newer than `moment`.
    pub fn of<'a>(
        places: impl Iterator<Item = (&'a Path, &'a [u8])>,
        moment: SystemTime,
    ) -> Option<Self> {
        let mut found = BTreeMap::<PathBuf, BTreeMap<OsString, bool>>::new();
        let mut are_settled = true;
        for (directory, name) in places {
            let name = Path::new(string::borrowed(name));
            let mut path = directory.to_owned();
            let mut parts = name.iter().peekable();
            while let Some(part) = parts.next() {
                let (names, next) = (found.entry(path.clone()).or_default(), path.join(part));
                let is_there = *names.entry(part.into()).or_insert_with(|| {
                    let stamp = Stamp::of(&next);
                    let is_header = parts.peek().is_none() && fs::is_file(&next);
                    are_settled &=
                        !is_header || stamp.is_some_and(|stamp| stamp.was_settled_at(moment));
                    stamp.is_some()
                });
                if !is_there {
                    break;
                }
                path = next;
            }
        }
        let directories = found.into_iter().map(|(path, names)| {
            let joined = |wanted: bool| {
                let names = names.iter().filter(|(_, is_there)| **is_there == wanted);
                names.map(|(name, _)| text::append(name, "\0")).collect()
            };
            // A link can come to lead somewhere without a change to its directory.
            let mut absent = names.iter().filter(|(_, is_there)| !**is_there);
            let has_link = absent.any(|(name, _)| fs::link_target(&path.join(name)).is_some());
            Directory {
                stamp: Stamp::of(&path).filter(|stamp| stamp.was_settled_at(moment) && !has_link),
                present: joined(true),
                absent: joined(false),
                path: path.into(),
            }
        });
        let lookups = Self(directories.collect());
        are_settled.then_some(lookups)
    }

    pub fn are_current(&self) -> bool {
        self.0.iter().all(|directory| {
            let path = Path::new(&directory.path);
            let all_are = |names: &OsString, is_there: bool| {
                let mut names = text::bytes(names).split_str("\0").filter(|n| !n.is_empty());
                names.all(|name| fs::exists(&path.join(string::borrowed(name))) == is_there)
            };
            directory.stamp.is_some() && Stamp::of(path) == directory.stamp
                || all_are(&directory.present, true) && all_are(&directory.absent, false)
        })
    }
}

/// Whatever could be a header's name in the directives of some text. A macro may pass any of it on to
/// `#include` or `__has_include`.
pub fn names_in(text: &[u8]) -> BTreeSet<&[u8]> {
    let (mut names, mut is_continued) = (BTreeSet::new(), false);
    for line in text.split_str("\n").map(<[u8]>::trim_ascii) {
        let is_line_marker = matches!(line, [b'#', b' ', digit, ..] if digit.is_ascii_digit());
        let is_directive = is_continued
            || (line.starts_with(b"#") || line.contains_str("include")) && !is_line_marker;
        is_continued = is_directive && line.ends_with(b"\\");
        if !is_directive {
            continue;
        }
        let quoted = line.split_str("\"").skip(1).step_by(2);
        let after_brackets = line.split_str("<").skip(1);
        let bracketed = after_brackets.filter_map(|rest| Some(rest.split_once_str(">")?.0));
        let words = line.split(|byte| b" \t(),<>\"".contains(byte));
        let bare = words.filter(|word| SIGNS_OF_HEADER.iter().any(|sign| word.contains_str(sign)));
        let all = chain!(quoted, bracketed, bare);
        names.extend(all.filter(|name| !name.is_empty() && !name.contains(&0)));
    }
    names
}
