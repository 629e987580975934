//! Joins dependency files in Make's syntax, as clang writes them.

use std::collections::HashSet;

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

/// The first rule ends at the first newline that no backslash continues.
fn end_of_rule(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text)
        .find(|&newline| !text[..newline].ends_with(b"\\"))
        .unwrap_or(text.len())
}

fn prerequisites(text: &[u8]) -> impl Iterator<Item = &[u8]> {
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
