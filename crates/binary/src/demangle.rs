//! Gives C++ symbols the names that they have in the source.

use std::collections::HashMap;

use itertools::Itertools;

use base::os::{Job, process};

/// These mark the expansion of a parameter pack, and an empty pack. `cpp_demangle` gets both wrong.
const PACK_MARKS: [&str; 2] = ["Dp", "JE"];

/// The names of many symbols, for people to read. Those with packs are left to binutils, if it is there.
pub fn names<'a>(symbols: impl IntoIterator<Item = &'a str>) -> HashMap<String, String> {
    let symbols = symbols.into_iter().unique().collect_vec();
    let mut names = HashMap::new();
    let has_pack = |symbol: &&str| {
        let is_one_arg = symbol.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let has_mark = PACK_MARKS.iter().any(|mark| symbol.contains(mark));
        symbol.starts_with("_Z") && is_one_arg && has_mark
    };
    let with_packs = symbols.iter().copied().filter(has_pack).collect_vec();
    if !with_packs.is_empty() {
        let job = Job::new("c++filt", ["--no-recurse-limit"]);
        let job = job.with_response_file(with_packs.join("\n").into());
        let answer = process::answer(&job).unwrap_or_default();
        for (symbol, name) in with_packs.into_iter().zip(answer.lines()) {
            names.extend((symbol != name).then(|| (symbol.into(), name.into())));
        }
    }
    for symbol in symbols {
        names.entry(symbol.into()).or_insert_with(|| demangled(symbol));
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
        let length = digits.parse().unwrap_or(usize::MAX);
        let Some((part, after)) = after.split_at_checked(length) else {
            break;
        };
        parts.push(if part.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { part });
        rest = after;
    }
    if parts.is_empty() { demangled(symbol) } else { parts.join("::") }
}

pub fn demangled(symbol: &str) -> String {
    // Without the prefix of a mangled name, a kernel named `f` would be read as the type `float`.
    let demangle = || cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok();
    let name = symbol.starts_with("_Z").then(demangle).flatten();
    name.unwrap_or_else(|| symbol.to_owned())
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
            ("_ZN3lib12_GLOBAL__N_13sumIfEEvPT_", "lib::(anonymous namespace)::sum"),
            ("plain", "plain"),
        ] {
            assert_eq!(template_of(symbol), template);
        }
    }
}
