//! Notices a new header that would be found in place of an old one, or that `__has_include` asks for. It
//! does so by remembering every place in which the preprocessor may have looked.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use base::os::stamp::Stamp;
use base::os::{fs, string};
use base::text;

/// Without quotes or brackets, a word counts as a header's name only if it has one of these in it.
const SIGNS_OF_HEADER: [&str; 3] = [".h", ".cuh", ".inc"];

#[derive(Default, Serialize, Deserialize)]
pub struct Lookups(Vec<Directory>);

#[derive(Serialize, Deserialize)]
struct Directory {
    path: OsString,
    /// While this is the same, so are the names in the directory.
    stamp: Option<Stamp>,
    /// The names that were looked for, each list with a NUL after every name.
    names: Vec<(Found, OsString)>,
}

/// clang passes over a directory that has a header's name, so it matters which of the two is there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Found {
    Nothing,
    Directory,
    File,
}

impl Found {
    fn at(path: &Path) -> Self {
        if !fs::exists(path) {
            Self::Nothing
        } else if fs::is_dir(path) {
            Self::Directory
        } else {
            Self::File
        }
    }
}

impl Lookups {
    /// Every place in which the preprocessor may have looked for a header while it read `files`. `forced` are texts
    /// that it has read as if they were in the working directory.
    pub fn for_files(files: &[PathBuf], forced: &[&[u8]], search_path: &[PathBuf], start: SystemTime) -> Option<Self> {
        let texts: Vec<_> = files.iter().map(|path| fs::map(path)).try_collect().ok()?;
        let mut places = Vec::new();
        for text in forced {
            places.extend(names_in(text).into_iter().map(|name| (Path::new("."), name)));
        }
        for (file, text) in files.iter().zip(&texts) {
            let directory = file.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
            places.extend(names_in(text).into_iter().map(|name| (directory, name)));
        }
        let names = BTreeSet::from_iter(places.iter().map(|(_, name)| *name));
        for directory in search_path.iter().unique() {
            places.extend(names.iter().map(|name| (directory.as_path(), *name)));
        }
        Self::of(places.into_iter(), start)
    }

    /// Each place is a directory and a name to look for in it. This fails if a file in one of the places
    /// may be newer than `moment`.
    fn of<'a>(places: impl Iterator<Item = (&'a Path, &'a [u8])>, moment: SystemTime) -> Option<Self> {
        let mut by_directory = BTreeMap::<PathBuf, BTreeMap<OsString, Found>>::new();
        for (directory, name) in places {
            let mut path = directory.to_owned();
            for part in Path::new(string::borrowed(name)) {
                let names = by_directory.entry(path.clone()).or_default();
                path.push(part);
                if *names.entry(part.into()).or_insert_with(|| Found::at(&path)) != Found::Directory {
                    break;
                }
            }
        }
        let directories = by_directory.into_iter().map(|(path, names)| Directory::new(path, names, moment));
        directories.collect::<Option<_>>().map(Self)
    }

    pub fn are_current(&self) -> bool {
        self.0.iter().all(Directory::is_current)
    }
}

impl Directory {
    fn new(path: PathBuf, names: BTreeMap<OsString, Found>, moment: SystemTime) -> Option<Self> {
        let is_settled = |stamp: &Stamp| stamp.was_settled_at(moment);
        let mut stamp = Stamp::of(&path).filter(is_settled);
        let mut lists = BTreeMap::<Found, OsString>::new();
        for (name, found) in names {
            let entry = path.join(&name);
            if found == Found::File {
                Stamp::of(&entry).filter(is_settled)?;
            } else if fs::link_target(&entry).is_some() {
                // A link can come to lead to a file without a change to its directory.
                stamp = None;
            }
            lists.entry(found).or_default().push(text::append(name, "\0"));
        }
        Some(Self { path: path.into(), stamp, names: lists.into_iter().collect() })
    }

    fn is_current(&self) -> bool {
        let path = Path::new(&self.path);
        if self.stamp.is_some() && Stamp::of(path) == self.stamp {
            return true;
        }
        self.names.iter().all(|(found, list)| {
            let mut names = text::bytes(list).split_str("\0").filter(|name| !name.is_empty());
            names.all(|name| Found::at(&path.join(string::borrowed(name))) == *found)
        })
    }
}

/// Whatever could be a header's name in the directives of some text. A macro may pass any of it on to
/// `#include` or `__has_include`.
pub fn names_in(text: &[u8]) -> BTreeSet<&[u8]> {
    let mut names = BTreeSet::new();
    for line in directive_lines(text) {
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

/// The lines that may belong to a directive of the preprocessor.
fn directive_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut is_continued = false;
    text.split_str("\n").map(<[u8]>::trim_ascii).filter(move |line| {
        let is_line_marker = matches!(line, [b'#', b' ', digit, ..] if digit.is_ascii_digit());
        let is_directive = is_continued || (line.starts_with(b"#") || line.contains_str("include")) && !is_line_marker;
        is_continued = is_directive && line.ends_with(b"\\");
        is_directive
    })
}
