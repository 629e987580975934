//! Operations on words, which are bytes and need not be UTF-8.

use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;
use itertools::{Itertools, chain};

use crate::error::{Error, Result};
use crate::os::string;

/// A list of words, from values of any types that can be one.
#[macro_export]
macro_rules! words {
    ($($word:expr),* $(,)?) => { vec![$(std::ffi::OsString::from($word)),*] };
}
pub use words;

/// The bytes of a word or a path.
pub fn bytes(word: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    word.as_ref().as_encoded_bytes()
}

pub fn concat(prefix: &str, rest: impl AsRef<OsStr>) -> OsString {
    let mut joined = OsString::from(prefix);
    joined.push(rest);
    joined
}

pub fn append(word: impl Into<OsString>, ending: &str) -> OsString {
    let mut joined = word.into();
    joined.push(ending);
    joined
}

pub fn without_colours(printed: &[u8]) -> Vec<u8> {
    anstream::adapter::strip_bytes(printed).into_vec()
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)
}

/// The items of a list as people and CMake write it, with commas, semicolons or blanks between them.
pub fn list(text: &OsStr) -> Vec<OsString> {
    let items = bytes(text).split(|byte| b",;".contains(byte) || byte.is_ascii_whitespace());
    let items = items.filter(|item| !item.is_empty());
    items.map(string::owned).collect()
}

pub fn split_at_commas(word: &OsStr) -> impl Iterator<Item = &OsStr> {
    bytes(word).split_str(",").map(string::borrowed)
}

pub fn strip_prefix<'a>(word: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    let rest = bytes(word).strip_prefix(prefix.as_bytes());
    rest.map(string::borrowed)
}

pub fn starts_with(word: &OsStr, prefix: &str) -> bool {
    word.as_encoded_bytes().starts_with(prefix.as_bytes())
}

pub fn starts_with_any(word: &OsStr, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| starts_with(word, prefix))
}

pub fn ends_with(word: &OsStr, suffix: &str) -> bool {
    word.as_encoded_bytes().ends_with(suffix.as_bytes())
}

pub fn contains(word: impl AsRef<OsStr>, part: impl AsRef<OsStr>) -> bool {
    bytes(&word).contains_str(bytes(&part))
}

/// A word for a file in a `format`, such as TOML, that can hold only UTF-8.
pub fn utf8<'a>(word: &'a OsStr, format: &str) -> Result<&'a str> {
    word.to_str().ok_or_else(|| {
        let word = word.display();
        Error::new(
            format!("{word} is not UTF-8, so a {format} file cannot hold it"),
            "rename it, or reach it through a link with a plain name",
        )
    })
}

/// The value on the last `KEY=value` line, without blanks or quotes around it.
pub fn assignment<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs.rev().find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim().trim_matches('"'))
}

/// Splits a line as `sh` would, but expands nothing. It returns `None` if a quote is left open.
pub fn split_shell_words(line: &[u8]) -> Option<Vec<OsString>> {
    // Latin-1 maps every byte to one character and back.
    let characters: String = line.iter().copied().map(char::from).collect();
    let words = shell_words::split(&characters.replace("\r\n", "\n")).ok()?;
    let as_bytes = |word: &String| string::owned(word.chars().map(|c| c as u8).collect_vec());
    Some(words.iter().map(as_bytes).collect())
}

/// Quotes a word for `sh`. Unlike `shell_words::quote`, it keeps any bytes and leaves `=` bare.
pub fn shell_quote(word: impl AsRef<OsStr>) -> Vec<u8> {
    let bytes = bytes(&word);
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+=@%:,./".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(is_plain) {
        return bytes.to_vec();
    }
    [b"'", &bytes.replace("'", "'\\''")[..], b"'"].concat()
}

pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    bstr::join(" ", words.into_iter().map(shell_quote))
}

/// Puts a backslash before each character that is special.
pub fn escaped(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let with_backslash = |c| chain(is_special(c).then_some('\\'), [c]);
    text.chars().flat_map(with_backslash).collect()
}

/// Joins words, with double quotes around those that need any. A shell, a response file and a
/// compilation database all read this form in the same way.
pub fn double_quoted_line(words: &[impl AsRef<str>]) -> String {
    let quoted = |word: &str| {
        if shell_quote(word) == word.as_bytes() {
            word.to_owned()
        } else {
            format!("\"{}\"", escaped(word, |c| "\"\\$`".contains(c)))
        }
    };
    words.iter().map(|word| quoted(word.as_ref())).join(" ")
}

/// Quotes words for a message or a table.
pub fn shown(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    String::from_utf8_lossy(&shell_line(words)).into_owned()
}

/// Words for JSON, which can hold only Unicode.
pub fn strings(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<String> {
    let words = words.into_iter();
    Vec::from_iter(words.map(|word| word.as_ref().display().to_string()))
}

/// The number of hexadecimal digits in a hash.
pub const HASH_LENGTH: usize = 32;

/// A hash that stays the same from one build of hipshim to the next.
pub fn hash(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        let part = part.as_ref();
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().to_hex()[..HASH_LENGTH].to_owned()
}

pub fn hash_of_words(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    hash(words.into_iter().map(|word| bytes(&word).to_vec()))
}

/// The FNV-1a hash that prefixes have stored since their first format.
pub fn stable_hash(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash =
        parts.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, part| step(part.as_ref().iter().fold(hash, step), &0));
    format!("{hash:016x}")
}

/// A number of bytes, in the largest unit that it reaches.
pub fn size(bytes: u64) -> String {
    let units = ["bytes", "KiB", "MiB", "GiB", "TiB"];
    let power = (bytes.max(1).ilog(1024) as usize).min(units.len() - 1);
    let number = bytes as f64 / 1024f64.powi(power as i32);
    format!("{number:.*} {}", power.min(1), units[power])
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// A number with its noun, such as "1 file" or "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn quoted_words_split_back(words in prop::collection::vec("[a-c '\"\\\\$#\n\u{e9}]{0,6}", 0..5)) {
            let words: Vec<OsString> = words.into_iter().map(OsString::from).collect();
            prop_assert_eq!(split_shell_words(&shell_line(&words)), Some(words));
        }
    }

    #[test]
    fn splitting_keeps_bytes_that_are_not_utf8() {
        assert_eq!(
            split_shell_words(b"-D\xff '\xa0 b'").unwrap(),
            [string::owned(*b"-D\xff"), string::owned(*b"\xa0 b")]
        );
    }
}
