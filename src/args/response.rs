//! Response files (`@FILE`), read as clang reads them.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::error::{Error, Result};
use crate::os::fs::{self, FileId};
use crate::text;

// Each limit is for all the response files of one command together.
const MAX_BYTES: u64 = 128 << 20;
const MAX_WORDS: usize = 4_000_000;
const MAX_FILES: usize = 65_536;
const MAX_DEPTH: usize = 64;

/// Arguments with every response file expanded, and where each file's words are.
#[derive(Debug, Default)]
pub struct CommandLine {
    pub words: Vec<OsString>,
    pub files: Vec<ResponseFile>,
}

/// An `@FILE` among the arguments themselves; the files that it names count as part of it.
#[derive(Debug)]
pub struct ResponseFile {
    pub argument: OsString,
    pub words: Range<usize>,
    /// Whether the compiler would read the same words from it.
    pub rereadable: bool,
}

impl CommandLine {
    /// `directory` is where the compiler will run; empty for here. clang resolves nested names there too.
    pub fn read(arguments: Vec<OsString>, directory: &Path) -> Result<Self> {
        let words = Vec::with_capacity(arguments.len());
        let mut reader = Reader {
            directory,
            words,
            open: Vec::new(),
            bytes: 0,
            files: 0,
            rereadable: true,
        };
        let mut files = Vec::new();
        for argument in arguments {
            let start = reader.words.len();
            reader.rereadable = true;
            if reader.expand(&argument)? {
                files.push(ResponseFile {
                    argument,
                    words: start..reader.words.len(),
                    rereadable: reader.rereadable,
                });
            } else {
                reader.words.push(argument);
            }
        }
        Ok(Self {
            words: reader.words,
            files,
        })
    }
}

struct Reader<'a> {
    directory: &'a Path,
    words: Vec<OsString>,
    open: Vec<FileId>,
    bytes: u64,
    files: usize,
    rereadable: bool,
}

impl Reader<'_> {
    /// Adds the file's words if `word` names a response file. As in clang, `@name` with no such file is an input.
    fn expand(&mut self, word: &OsStr) -> Result<bool> {
        let Some(name) = word.as_bytes().strip_prefix(b"@") else {
            return Ok(false);
        };
        let path = self.directory.join(OsStr::from_bytes(name));
        let refuse = |fault: String, remedy| {
            Error::new(format!("response file {} {fault}", path.display()), remedy)
        };
        let past = |limit: String| {
            refuse(
                format!("goes past the limit of {limit}"),
                "split the command into smaller ones",
            )
        };

        let contents = match fs::read(&path, MAX_BYTES) {
            Ok(contents) => contents,
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::FileTooLarge | ErrorKind::OutOfMemory
                ) =>
            {
                return Err(Error::file("read response file", &path)(error));
            }
            Err(_) => return Ok(false),
        };
        if self.open.contains(&contents.id) {
            return Err(refuse(
                "includes itself".into(),
                "remove the @FILE that closes the cycle",
            ));
        }
        if self.open.len() == MAX_DEPTH {
            return Err(refuse(
                format!("is nested past the limit of {MAX_DEPTH} files"),
                "flatten the files",
            ));
        }
        self.bytes += contents.bytes.len() as u64;
        self.files += 1;
        self.rereadable &= contents.rereadable;
        if self.bytes > MAX_BYTES || self.files > MAX_FILES {
            return Err(past(format!(
                "{MAX_BYTES} bytes in {MAX_FILES} response files"
            )));
        }
        let bytes = decode(contents.bytes)
            .ok_or_else(|| refuse("is broken UTF-16".into(), "save it as UTF-8"))?;

        self.open.push(contents.id);
        for word in split(text::without_bom(&bytes)) {
            if !self.expand(&word)? {
                self.words.push(word);
            }
            if self.words.len() > MAX_WORDS {
                return Err(past(format!("{MAX_WORDS} arguments")));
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
    String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>())
        .ok()
        .map(String::into_bytes)
}

/// clang's rules: a backslash escapes inside any quotes too, a quote may stay open, `#` is ordinary,
/// an empty word is dropped, and a word ends at a NUL.
pub fn split(text: &[u8]) -> impl Iterator<Item = OsString> {
    let mut bytes = text.iter().copied();
    let mut word = Vec::new();
    std::iter::from_fn(move || {
        let mut quote = None;
        word.clear();
        while let Some(byte) = bytes.next() {
            match (byte, quote) {
                (b'\\', _) => word.push(bytes.next().unwrap_or(byte)),
                (_, Some(open)) if byte == open => quote = None,
                (b'"' | b'\'', None) => quote = Some(byte),
                (b' ' | b'\t' | b'\r' | b'\n', None) if word.is_empty() => {}
                (b' ' | b'\t' | b'\r' | b'\n', None) => break,
                _ => word.push(byte),
            }
        }
        (!word.is_empty()).then(|| {
            text::word(
                &word[..word
                    .iter()
                    .position(|&byte| byte == 0)
                    .unwrap_or(word.len())],
            )
        })
    })
}

/// The text of a response file that `split` turns back into these words, none of which may be empty.
pub fn join<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Vec<u8> {
    // The first newline keeps a word from being taken for a byte order mark.
    let mut text = vec![b'\n'];
    for word in words {
        for &byte in word.as_bytes() {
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
            (b"a \"\" b", &["a", "b"]),
            (b"cut\0off end\\", &["cut", "end\\"]),
            (b"", &[]),
        ];
        for (text, words) in cases {
            assert_eq!(split(text).collect::<Vec<_>>(), words);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn joined_words_split_back(words in prop::collection::vec(prop::collection::vec(1u8.., 1..9), 0..6)) {
            let words: Vec<_> = words.iter().map(|bytes| text::word(bytes)).collect();
            prop_assert_eq!(split(&join(words.iter().map(OsString::as_os_str))).collect::<Vec<_>>(), words);
        }
    }
}
