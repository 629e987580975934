//! Reads and writes dependency files in Make's syntax, as clang writes them.

use std::collections::HashSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::Itertools;

use base::os::string;
use base::text;

/// clang starts a new line where one would be longer than this.
const LINE_LENGTH: usize = 75;

/// A prerequisite that is never there, so that Make always builds the target again.
const UNFINISHED: &str = "/nonexistent/hipshim/unfinished";

/// Marks a list that still lacks the headers of the GPU passes.
pub fn marked_unfinished(list: &[u8]) -> Vec<u8> {
    add_paths(list, &[UNFINISHED.into()], true)
}

pub fn without_mark(list: &[u8]) -> Vec<u8> {
    list.replace(format!(" \\\n  {UNFINISHED}"), "").replace(format!("{UNFINISHED}:\n"), "")
}

/// Adds to `first` the prerequisites that only the others have.
pub fn merge(first: &[u8], others: &[impl Deref<Target = [u8]>], has_phony_targets: bool) -> Vec<u8> {
    let names = others.iter().flat_map(|other| prerequisites(other));
    add_to_first_rule(first, names, has_phony_targets)
}

/// Adds prerequisites to the first rule.
pub fn add_paths(lists: &[u8], paths: &[PathBuf], has_phony_targets: bool) -> Vec<u8> {
    let names = paths.iter().map(|path| name_of(path)).collect_vec();
    add_to_first_rule(lists, names.iter().map(Vec::as_slice), has_phony_targets)
}

/// `lists` may have the rules of several sources.
pub fn start_of_rule_for(lists: &[u8], source: &Path) -> Option<usize> {
    let source = name_of(source);
    let mut start = 0;
    while start < lists.len() {
        if prerequisites(&lists[start..]).any(|name| name == source) {
            return Some(start);
        }
        start += end_of_rule(&lists[start..]) + 1;
    }
    None
}

fn add_to_first_rule<'a>(lists: &'a [u8], names: impl Iterator<Item = &'a [u8]>, has_phony_targets: bool) -> Vec<u8> {
    let (rule, rest) = lists.split_at(end_of_rule(lists));
    let mut known = HashSet::<_>::from_iter(prerequisites(lists));
    let added = names.filter(|name| known.insert(name)).collect_vec();
    let mut merged = rule.to_vec();
    merged.extend(added.iter().flat_map(|name| [b" \\\n  ", *name].concat()));
    merged.extend_from_slice(rest);
    if has_phony_targets {
        merged.extend(added.iter().flat_map(|name| [*name, b":\n"].concat()));
    }
    merged
}

/// A rule for some targets that has no prerequisites yet.
pub fn rule_for<'a>(targets: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut rule = Vec::new();
    let mut column = 0;
    for target in targets {
        if column > 0 && column + target.len() + 2 > LINE_LENGTH {
            rule.extend(b" \\\n  ");
            column = 2;
        } else if column > 0 {
            rule.push(b' ');
            column += 1;
        }
        rule.extend(target);
        column += target.len();
    }
    rule.extend(b": \n");
    rule
}

/// A file like `original`, with other prerequisites. With `source`, which is the place of the source among
/// them, each of the others also gets a rule of its own.
pub fn with_prerequisites(original: &[u8], names: &[&[u8]], source: Option<usize>) -> Vec<u8> {
    let colon = original.find(": ").map_or(0, |colon| colon + 1);
    let mut file = original[..colon].to_vec();
    let mut column = colon - file.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
    for name in names {
        let length = path_of(name).as_os_str().len() + 1;
        if column + length + 2 > LINE_LENGTH {
            file.extend(b" \\\n ");
            column = 2;
        }
        file.extend([b" ", *name].concat());
        column += length;
    }
    file.push(b'\n');
    // Older clangs put a blank line before each further rule.
    let has_gap = original[end_of_rule(original)..].starts_with(b"\n\n");
    for (place, name) in names.iter().enumerate() {
        if source.is_some_and(|source| source != place) {
            file.extend(has_gap.then_some(b'\n'));
            file.extend([*name, b":\n"].concat());
        }
    }
    file
}

/// The file that a name with escapes stands for.
pub fn path_of(name: &[u8]) -> PathBuf {
    let plain = name.replace("\\ ", " ").replace("\\#", "#");
    string::owned(plain.replace("$$", "$")).into()
}

/// A path as clang lists it: with escapes, without a leading `./`, and with a slash for each backslash.
pub fn name_of(path: &Path) -> Vec<u8> {
    let mut name = text::bytes(path);
    while let Some(rest) = name.strip_prefix(b"./") {
        name = rest.trim_start_with(|c| c == '/');
    }
    escaped(&name.replace("\\", "/"))
}

pub(super) fn escaped(name: &[u8]) -> Vec<u8> {
    name.replace(" ", "\\ ").replace("#", "\\#").replace("$", "$$")
}

/// The first rule ends at the first newline that no backslash continues.
fn end_of_rule(text: &[u8]) -> usize {
    text.find_iter("\n").find(|&newline| !text[..newline].ends_with(b"\\")).unwrap_or(text.len())
}

/// The names keep their escapes.
pub fn prerequisites(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut is_escaped = false;
    let args = text[..end_of_rule(text)].split(move |&byte| {
        let separates = byte == b'\n' || byte == b' ' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        separates
    });
    let args = args.filter(|arg| !matches!(arg, [] | [b'\\']));
    args.skip_while(|arg| !arg.ends_with(b":")).skip(1)
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn new_names_are_added_once_with_their_escapes() {
        let gpu = b"other\\ name.o: k.cpp \\\n  a\\ b.h gpu\\ only$$.h\n".to_vec();
        let merged = merge(b"k.o: k.cpp a\\ b.h\na\\ b.h:\n", &[gpu.clone(), gpu], true);
        assert_eq!(merged, b"k.o: k.cpp a\\ b.h \\\n  gpu\\ only$$.h\na\\ b.h:\ngpu\\ only$$.h:\n");
    }
}
