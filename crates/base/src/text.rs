//! Operations on arguments, which are bytes and need not be UTF-8.

use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;
use itertools::{Itertools, chain};

use crate::error::{Error, Result};
use crate::os::string;

/// A list of arguments, from values of any types that can be one.
#[macro_export]
macro_rules! os_strings {
    ($($arg:expr),* $(,)?) => { vec![$(std::ffi::OsString::from($arg)),*] };
}
pub use os_strings;

/// The bytes of an argument or a path.
pub fn bytes(arg: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    arg.as_ref().as_encoded_bytes()
}

pub fn concat(prefix: &str, rest: impl AsRef<OsStr>) -> OsString {
    let mut joined = OsString::from(prefix);
    joined.push(rest);
    joined
}

pub fn append(arg: impl Into<OsString>, ending: &str) -> OsString {
    let mut joined = arg.into();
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

pub fn split_at_commas(arg: &OsStr) -> impl Iterator<Item = &OsStr> {
    bytes(arg).split_str(",").map(string::borrowed)
}

pub fn strip_prefix<'a>(arg: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    let rest = bytes(arg).strip_prefix(prefix.as_bytes());
    rest.map(string::borrowed)
}

pub fn starts_with(arg: &OsStr, prefix: &str) -> bool {
    arg.as_encoded_bytes().starts_with(prefix.as_bytes())
}

pub fn starts_with_any(arg: &OsStr, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| starts_with(arg, prefix))
}

pub fn ends_with(arg: &OsStr, suffix: &str) -> bool {
    arg.as_encoded_bytes().ends_with(suffix.as_bytes())
}

pub fn contains(arg: impl AsRef<OsStr>, part: impl AsRef<OsStr>) -> bool {
    bytes(&arg).contains_str(bytes(&part))
}

/// An argument for a file in a `format`, such as TOML, that can hold only UTF-8.
pub fn utf8<'a>(arg: &'a OsStr, format: &str) -> Result<&'a str> {
    arg.to_str().ok_or_else(|| {
        let arg = arg.display();
        Error::new(
            format!("{arg} is not UTF-8, so a {format} file cannot hold it"),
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
    let args = shell_words::split(&characters.replace("\r\n", "\n")).ok()?;
    let as_bytes = |arg: &String| string::owned(arg.chars().map(|c| c as u8).collect_vec());
    Some(args.iter().map(as_bytes).collect())
}

/// Quotes an argument for `sh`. Unlike `shell_words::quote`, it keeps any bytes and leaves `=` bare.
pub fn shell_quote(arg: impl AsRef<OsStr>) -> Vec<u8> {
    let bytes = bytes(&arg);
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+=@%:,./".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(is_plain) {
        return bytes.to_vec();
    }
    [b"'", &bytes.replace("'", "'\\''")[..], b"'"].concat()
}

pub fn shell_line(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    bstr::join(" ", args.into_iter().map(shell_quote))
}

/// Puts a backslash before each character that is special.
pub fn escaped(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let with_backslash = |c| chain(is_special(c).then_some('\\'), [c]);
    text.chars().flat_map(with_backslash).collect()
}

/// Joins arguments, with double quotes around those that need any. A shell, a response file and a
/// compilation database all read this form in the same way.
pub fn double_quoted_line(args: &[impl AsRef<str>]) -> String {
    let quoted = |arg: &str| {
        if shell_quote(arg) == arg.as_bytes() {
            arg.to_owned()
        } else {
            format!("\"{}\"", escaped(arg, |c| "\"\\$`".contains(c)))
        }
    };
    args.iter().map(|arg| quoted(arg.as_ref())).join(" ")
}

/// Quotes arguments for a message or a table.
pub fn shown(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    String::from_utf8_lossy(&shell_line(args)).into_owned()
}

/// Arguments for JSON, which can hold only Unicode.
pub fn strings(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<String> {
    let args = args.into_iter();
    Vec::from_iter(args.map(|arg| arg.as_ref().display().to_string()))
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

pub fn hash_of_args(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    hash(args.into_iter().map(|arg| bytes(&arg).to_vec()))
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
        fn quoted_arguments_split_back(args in prop::collection::vec("[a-c '\"\\\\$#\n\u{e9}]{0,6}", 0..5)) {
            let args: Vec<OsString> = args.into_iter().map(OsString::from).collect();
            prop_assert_eq!(split_shell_words(&shell_line(&args)), Some(args));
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
