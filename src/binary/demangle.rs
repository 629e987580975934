//! Gives C++ symbols the names that they have in the source.

use std::collections::HashMap;

use crate::os::{Job, MemoryFile, process};
use crate::text;

/// These mark the expansion of a parameter pack, and an empty pack. `cpp_demangle` gets both wrong.
const PACK_MARKS: [&str; 2] = ["Dp", "JE"];

/// The names of many symbols, for people to read. Those with packs are left to binutils, if it is there.
pub fn names<'a>(symbols: impl IntoIterator<Item = &'a str>) -> HashMap<&'a str, String> {
    let mut names = HashMap::from_iter(symbols.into_iter().map(|symbol| (symbol, String::new())));
    let has_pack = |symbol: &&str| {
        let is_one_word = symbol
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        symbol.starts_with("_Z")
            && is_one_word
            && PACK_MARKS.iter().any(|mark| symbol.contains(mark))
    };
    let with_packs = Vec::from_iter(names.keys().copied().filter(has_pack));
    if !with_packs.is_empty() {
        let list = MemoryFile::new(with_packs.join("\n").into());
        let mut job = Job::new(
            "c++filt",
            ["--no-recurse-limit".into(), text::concat("@", list.path())],
        );
        job.memory_file = Some(list);
        let answer = process::answer(&job).unwrap_or_default();
        let answered = with_packs.into_iter().zip(answer.lines());
        names.extend(
            answered
                .filter(|(symbol, name)| symbol != name)
                .map(|(symbol, name)| (symbol, name.into())),
        );
    }
    for (symbol, name) in names.iter_mut().filter(|(_, name)| name.is_empty()) {
        *name = demangled(symbol);
    }
    names
}

/// A function's name with its namespaces, but without any arguments. All instances of a template share it.
pub fn template_of(symbol: &str) -> String {
    let mut rest = symbol.strip_prefix("_Z").unwrap_or_default();
    let is_nested = rest.starts_with('N');
    let mut parts = Vec::new();
    // Each part is its length and then its letters.
    while parts.is_empty() || is_nested {
        rest = rest.trim_start_matches(['N', 'L']);
        let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
        let Some((part, after)) = digits
            .parse()
            .ok()
            .and_then(|length| after.split_at_checked(length))
        else {
            break;
        };
        parts.push(if part.starts_with("_GLOBAL__N") {
            "(anonymous namespace)"
        } else {
            part
        });
        rest = after;
    }
    if parts.is_empty() {
        demangled(symbol)
    } else {
        parts.join("::")
    }
}

pub fn demangled(symbol: &str) -> String {
    // Without the prefix of a mangled name, a kernel named `f` would be read as the type `float`.
    let parsed = symbol
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(symbol).ok())
        .flatten();
    parsed
        .and_then(|name| name.demangle().ok())
        .unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_has_its_namespaces_and_no_arguments() {
        for (symbol, template) in [
            ("_Z2kpIJfdEEvDpPKT_", "kp"),
            ("_ZL4fillPf", "fill"),
            ("_Z1k5Thing", "k"),
            (
                "_ZN3lib12_GLOBAL__N_13sumIfEEvPT_",
                "lib::(anonymous namespace)::sum",
            ),
            ("plain", "plain"),
        ] {
            assert_eq!(template_of(symbol), template);
        }
    }
}
