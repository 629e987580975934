//! Looks for text in LLVM bitcode, without parsing it.

use bstr::ByteSlice;
use itertools::Itertools;
use regex::bytes::Regex;

/// Every module with a summary for LTO has this module flag, whose name is stored as plain text.
pub fn has_summary(bitcode: &[u8]) -> bool {
    bitcode.contains_str("EnableSplitLTOUnit")
}

/// A module for full LTO has a further flag just before that one, which turns ThinLTO off.
pub fn is_for_thin_lto(bitcode: &[u8]) -> bool {
    has_summary(bitcode) && !bitcode.contains_str("ThinLTOEnableSplitLTOUnit")
}

/// Whether inline assembly may have one of the words in it, in any letter case. Each word must be of ASCII letters and
/// punctuation, and short, since every mix of cases is looked for.
pub fn mentions(bitcode: &[u8], words: &[&str]) -> bool {
    let mut patterns = Vec::new();
    for word in words {
        let cases = word.bytes().map(|byte| [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()]);
        for spelling in cases.multi_cartesian_product().unique() {
            patterns.extend(patterns_of(&spelling));
        }
    }
    Regex::new(&format!("(?-u){}", patterns.join("|"))).map_or(true, |any| any.is_match(bitcode))
}

/// LLVM writes each character in two groups of six bits, at any offset in a byte. The whole bytes that a word covers at
/// each offset are enough to know it by.
fn patterns_of(word: &[u8]) -> Vec<String> {
    let mut bits = Vec::new();
    for character in word.iter().copied().map(u16::from) {
        let groups = (character & 31) | 32 | (character >> 5) << 6;
        bits.extend((0..12).map(|place| (groups >> place & 1) as u8));
    }
    let mut patterns = Vec::new();
    for offset in 0..8 {
        let bytes = bits[offset..].chunks_exact(8).map(|byte| byte.iter().rev().fold(0, |sum, bit| sum << 1 | bit));
        patterns.push(bytes.map(|byte| format!("\\x{byte:02x}")).collect());
    }
    patterns
}
