//! Reads response files (`@FILE`) as clang reads them.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind::{FileTooLarge, OutOfMemory};
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;
use itertools::Itertools;

use super::Argument;
use base::error::{Error, Result};
use base::os::fs::{self, FileId};
use base::os::string;
use base::text;

// Each limit is for all the response files of one command together.
const MAX_BYTES: u64 = 128 << 20;
const MAX_WORDS: usize = 4_000_000;
const MAX_FILES: usize = 65_536;
const MAX_DEPTH: usize = 64;

/// The words of a command, with each response file replaced by its contents.
#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    /// Each word, with the file that it came from. An empty file stays as the word `@FILE`.
    pub(super) words: Vec<(OsString, Option<Rc<ResponseFile>>)>,
}

/// An `@FILE` among the arguments themselves. The files that it names count as part of it.
#[derive(Debug)]
pub struct ResponseFile {
    pub argument: OsString,
    /// How many words it holds.
    pub length: usize,
    /// This is false for a pipe, which the compiler would find empty.
    pub rereadable: bool,
    /// Whether it has a word such as `""`, which clangs before version 23 drop.
    pub has_empty_word: bool,
}

impl CommandLine {
    /// `directory` is where the compiler will run, or empty if it runs here. clang looks for nested
    /// files there too.
    pub fn read(arguments: Vec<OsString>, directory: &Path) -> Result<Self> {
        let mut reader = Expander::default();
        let mut words = Vec::with_capacity(arguments.len());
        for argument in arguments {
            reader.rereadable = true;
            if !reader.expand(&argument, directory)? {
                words.push((argument, None));
                continue;
            }
            let length = reader.words.len();
            let rereadable = reader.rereadable;
            if length == 0 {
                reader.words.push(argument.clone());
            }
            let has_empty_word = reader.words.iter().any(|word| word.is_empty());
            let file = Rc::new(ResponseFile { argument, length, rereadable, has_empty_word });
            let expanded = reader.words.drain(..);
            words.extend(expanded.map(|word| (word, Some(file.clone()))));
        }
        Ok(Self { words })
    }

    pub fn has_empty_words(&self) -> bool {
        let mut files = self.words.iter().flat_map(|(_, file)| file);
        files.any(|file| file.has_empty_word)
    }

    /// The line as a clang reads it that drops the empty words of response files.
    pub fn without_empty_words(mut self) -> Self {
        self.words.retain(|(word, file)| file.is_none() || !word.is_empty());
        self
    }

    /// Takes classified arguments apart again.
    pub fn of(arguments: Vec<Argument>) -> Self {
        let words = arguments.into_iter().flat_map(|argument| {
            let words = std::iter::once(argument.word).chain(argument.separate);
            words.map(move |word| (word, argument.file.clone()))
        });
        Self { words: words.collect() }
    }

    pub fn into_words(self) -> impl Iterator<Item = OsString> {
        let is_word = |file: &Option<Rc<ResponseFile>>| file.as_ref().is_none_or(|file| file.length > 0);
        self.words.into_iter().filter(move |(_, file)| is_word(file)).map(|(word, _)| word)
    }
}

/// Takes words as they are, without looking for response files.
impl<Words: IntoIterator<Item: Into<OsString>>> From<Words> for CommandLine {
    fn from(words: Words) -> Self {
        Self { words: words.into_iter().map(|word| (word.into(), None)).collect() }
    }
}

#[derive(Default)]
struct Expander {
    words: Vec<OsString>,
    open: Vec<FileId>,
    bytes: u64,
    files: usize,
    word_count: usize,
    rereadable: bool,
}

impl Expander {
    /// If `word` names a response file, adds the file's words and returns true. As in clang, `@name`
    /// is an input if there is no such file.
    fn expand(&mut self, word: &OsStr, directory: &Path) -> Result<bool> {
        let Some(name) = text::strip_prefix(word, "@") else {
            return Ok(false);
        };
        let path = directory.join(name);
        let refuse = |fault: &str, remedy| {
            let cause = format!("response file {} {fault}", path.display());
            Err(Error::new(cause, remedy))
        };
        let past = |limit: String| {
            let fault = format!("goes past the limit of {limit}");
            refuse(&fault, "split the command into smaller ones")
        };
        let contents = match fs::read(&path, MAX_BYTES) {
            Ok(contents) => contents,
            Err(error) if matches!(error.kind(), FileTooLarge | OutOfMemory) => {
                return Err(Error::file("read response file", &path)(error));
            }
            Err(_) => return Ok(false),
        };
        if self.open.contains(&contents.id) {
            return refuse("includes itself", "remove the @FILE that closes the cycle");
        }
        if self.open.len() == MAX_DEPTH {
            let fault = format!("is nested past the limit of {MAX_DEPTH} files");
            return refuse(&fault, "flatten the files");
        }
        self.bytes += contents.bytes.len() as u64;
        self.files += 1;
        self.rereadable &= contents.rereadable;
        if self.bytes > MAX_BYTES || self.files > MAX_FILES {
            return past(format!("{MAX_BYTES} bytes in {MAX_FILES} response files"));
        }
        let Some(bytes) = decode(contents.bytes) else {
            return refuse("is broken UTF-16", "save it as UTF-8");
        };

        self.open.push(contents.id);
        for word in split(text::without_bom(&bytes)) {
            if !self.expand(&word, directory)? {
                self.words.push(word);
            }
            self.word_count += 1;
            if self.word_count > MAX_WORDS {
                return past(format!("{MAX_WORDS} arguments"));
            }
        }
        self.open.pop();
        Ok(true)
    }
}

/// clang converts a file that starts with a UTF-16 byte order mark.
fn decode(bytes: Vec<u8>) -> Option<Vec<u8>> {
    let unit = match bytes[..] {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return Some(bytes),
    };
    let (pairs, []) = bytes.as_chunks::<2>() else {
        return None;
    };
    let units = pairs.iter().copied().map(unit).collect_vec();
    String::from_utf16(&units).ok().map(String::into_bytes)
}

/// Splits a file by clang's rules. A backslash escapes inside any quotes too, a quote may stay
/// open, `#` is an ordinary character, and a word ends at a NUL. An empty word is kept.
pub fn split(text: &[u8]) -> impl Iterator<Item = OsString> {
    let mut bytes = text.iter().copied();
    let mut word = Vec::new();
    std::iter::from_fn(move || {
        let mut quote = None;
        let mut has_started = false;
        word.clear();
        while let Some(byte) = bytes.next() {
            match (byte, quote) {
                (b'\\', _) => word.push(bytes.next().unwrap_or(byte)),
                (_, Some(open)) if byte == open => quote = None,
                (b'"' | b'\'', None) => (quote, has_started) = (Some(byte), true),
                (b' ' | b'\t' | b'\r' | b'\n', None) if word.is_empty() && !has_started => {}
                (b' ' | b'\t' | b'\r' | b'\n', None) => break,
                _ => word.push(byte),
            }
        }
        let end = word.find_byte(0).unwrap_or(word.len());
        (has_started || !word.is_empty()).then(|| string::owned(&word[..end]))
    })
}

/// Writes a response file that `split` turns back into these words. None of them may be empty.
pub fn join(words: &[OsString]) -> Vec<u8> {
    // The first newline keeps a word from being taken for a byte order mark.
    let mut text = vec![b'\n'];
    for word in words {
        for &byte in word.as_encoded_bytes() {
            if matches!(byte, b'\\' | b'"' | b'\'' | b' ' | b'\t' | b'\r' | b'\n') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn splits_as_clang_does() {
        let cases: [(&[u8], &[&str]); 7] = [
            (b"a\r\n\tb  c", &["a", "b", "c"]),
            (br#"'x\y' "a b"c"#, &["xy", "a bc"]),
            (b"#not a-comment", &["#not", "a-comment"]),
            (b"\"open quote", &["open quote"]),
            (b"a \"\" b", &["a", "", "b"]),
            (b"cut\0off end\\", &["cut", "end\\"]),
            (b"", &[]),
        ];
        for (text, words) in cases {
            assert_eq!(split(text).collect::<Vec<_>>(), words);
        }
    }

    proptest! {
        #![proptest_config(base::seeded())]

        #[test]
        fn joined_words_split_back(words in prop::collection::vec(prop::collection::vec(1u8.., 1..9), 0..6)) {
            let words: Vec<_> = words.iter().map(|bytes| string::owned(&bytes[..])).collect();
            prop_assert_eq!(split(&join(&words)).collect::<Vec<_>>(), words);
        }
    }
}
