//! Looks for text in LLVM bitcode, without parsing it.

use bstr::ByteSlice;

/// Whether inline assembly may have a word in it. LLVM writes each of its characters in
/// two groups of six bits, at any offset in a byte. The word must be of ASCII letters and punctuation.
pub fn mentions(bitcode: &[u8], word: &str) -> bool {
    let mut bits = Vec::new();
    for character in word.bytes().map(u16::from) {
        let groups = (character & 31) | 32 | (character >> 5) << 6;
        bits.extend((0..12).map(|place| (groups >> place & 1) as u8));
    }
    // The whole bytes that the word covers at each offset are enough to know it by.
    (0..8).any(|offset| {
        let bytes = bits[offset..].chunks_exact(8).map(|byte| byte.iter().rev().fold(0, |sum, bit| sum << 1 | bit));
        bitcode.contains_str(Vec::from_iter(bytes))
    })
}
