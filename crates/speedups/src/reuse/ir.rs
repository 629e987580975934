//! LLVM's IR as text, as a front end leaves it.

use std::collections::HashSet;

use bstr::ByteSlice;

use base::text;

/// The metadata that says where inline assembly stands, as an offset into all that the front end has read.
const PLACE: &str = "srcloc";

/// Any change to a header moves those places. Only diagnostics use them, so they are no part of the code.
pub fn hash_without_places(ir: &[u8]) -> String {
    let uses = ir
        .split_str(&format!(" !{PLACE} "))
        .skip(1)
        .map(|rest| rest[..rest.find_byteset(", \n").unwrap_or(0)].to_vec())
        .collect::<HashSet<_>>();
    if uses.is_empty() {
        return text::hash([ir]);
    }
    let is_place = |line: &&[u8]| {
        line.starts_with(b"!") && line.split_once_str(" = !{i").is_some_and(|(name, _)| uses.contains(name))
    };
    text::hash(ir.split_str("\n").filter(|line| !is_place(line)))
}

/// Whether some inline assembly has one of the words.
pub fn assembly_has(ir: &[u8], words: &[&str]) -> bool {
    let line_around = |place: usize| &ir[ir[..place].rfind_byte(b'\n').unwrap_or(0)..place];
    words.iter().any(|word| ir.find_iter(word).any(|place| line_around(place).contains_str(" asm ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(place: u32, alignment: u32) -> String {
        format!(
            "  call void asm \"nop\", \"\"(), !srcloc !1, !align !12\n!1 = !{{i64 {place}}}\n!12 = !{{i64 {alignment}}}\n"
        )
    }

    #[test]
    fn only_the_places_of_assembly_are_left_out() {
        let hash = |place, alignment| hash_without_places(module(place, alignment).as_bytes());
        assert_eq!(hash(1000, 4), hash(2000, 4));
        assert_ne!(hash(1000, 4), hash(1000, 8));
    }

    #[test]
    fn a_word_counts_only_in_assembly() {
        assert!(assembly_has(module(1, 4).as_bytes(), &["nop"]));
        assert!(!assembly_has(module(1, 4).as_bytes(), &["i64"]));
    }
}
