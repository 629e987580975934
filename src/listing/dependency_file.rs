//! Reads and writes dependency files in Make's syntax, as clang writes them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::PathBuf;

use crate::os::string;
use crate::text;

/// clang starts a new line where one would be longer than this.
const LINE_LENGTH: usize = 75;

/// Adds to `first` the prerequisites that only the others have. Names keep their escapes.
pub fn merge(first: &[u8], others: &[Vec<u8>], has_phony_targets: bool) -> Vec<u8> {
    let (rule, rest) = first.split_at(end_of_rule(first));
    let mut known = HashSet::<_>::from_iter(prerequisites(first));
    let added = Vec::from_iter(
        others
            .iter()
            .flat_map(|other| prerequisites(other))
            .filter(|name| known.insert(name)),
    );
    let mut merged = rule.to_vec();
    merged.extend(added.iter().flat_map(|name| [b" \\\n  ", *name].concat()));
    merged.extend_from_slice(rest);
    if has_phony_targets {
        merged.extend(added.iter().flat_map(|name| [*name, b":\n"].concat()));
    }
    merged
}

/// A file like `original`, with other prerequisites. With `source`, which is the place of the source among
/// them, each of the others also gets a rule of its own.
pub fn with_prerequisites(original: &[u8], names: &[&[u8]], source: Option<usize>) -> Vec<u8> {
    let colon = memchr::memmem::find(original, b": ").map_or(0, |colon| colon + 1);
    let mut file = original[..colon].to_vec();
    let mut column = colon - memchr::memrchr(b'\n', &file).map_or(0, |newline| newline + 1);
    for name in names {
        let length = path_of(string::borrowed(name)).as_os_str().len() + 1;
        if column + length + 2 > LINE_LENGTH {
            file.extend(b" \\\n ");
            column = 2;
        }
        file.extend([b" ", *name].concat());
        column += length;
    }
    file.push(b'\n');
    // Older clangs put a blank line before each further rule.
    let gap: &[u8] = if original[end_of_rule(original)..].starts_with(b"\n\n") {
        b"\n"
    } else {
        b""
    };
    let headers = names
        .iter()
        .enumerate()
        .filter(|(place, _)| source.is_some_and(|source| source != *place));
    file.extend(headers.flat_map(|(_, name)| [gap, name, b":\n"].concat()));
    file
}

/// The file that a name with escapes stands for.
pub fn path_of(name: &OsStr) -> PathBuf {
    let escapes = [("\\ ", " "), ("\\#", "#"), ("$$", "$")];
    let bytes = escapes.iter().fold(
        name.as_encoded_bytes().to_vec(),
        |bytes, (escaped, plain)| text::split_at(&bytes, escaped.as_bytes()).join(plain.as_bytes()),
    );
    string::owned(bytes).into()
}

/// A path as clang lists it, which is without a leading `./`.
pub fn as_listed(path: &OsStr) -> &OsStr {
    text::strip_prefix(path, "./").map_or(path, as_listed)
}

/// The first rule ends at the first newline that no backslash continues.
fn end_of_rule(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text)
        .find(|&newline| !text[..newline].ends_with(b"\\"))
        .unwrap_or(text.len())
}

/// The names keep their escapes.
pub fn prerequisites(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut is_escaped = false;
    let words = text[..end_of_rule(text)].split(move |&byte| {
        let separates = byte == b'\n' || byte == b' ' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        separates
    });
    let words = words.filter(|word| !matches!(word, [] | [b'\\']));
    words.skip_while(|word| !word.ends_with(b":")).skip(1)
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn new_names_are_added_once_with_their_escapes() {
        let gpu = b"other\\ name.o: k.cpp \\\n  a\\ b.h gpu\\ only$$.h\n".to_vec();
        let merged = merge(b"k.o: k.cpp a\\ b.h\na\\ b.h:\n", &[gpu.clone(), gpu], true);
        assert_eq!(
            merged,
            b"k.o: k.cpp a\\ b.h \\\n  gpu\\ only$$.h\na\\ b.h:\ngpu\\ only$$.h:\n"
        );
    }
}
