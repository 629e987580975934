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
const MAX_ARGS: usize = 4_000_000;
const MAX_FILES: usize = 65_536;
const MAX_DEPTH: usize = 64;

/// The arguments of a command, with each response file replaced by its contents.
#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    /// Each argument, with the file that it came from. An empty file stays as the argument `@FILE`.
    pub(super) args: Vec<(OsString, Option<Rc<ResponseFile>>)>,
}

/// An `@FILE` among the arguments themselves. The files that it names count as part of it.
#[derive(Debug)]
pub struct ResponseFile {
    pub argument: OsString,
    /// How many arguments it holds.
    pub length: usize,
    /// This is false for a pipe, which the compiler would find empty.
    pub rereadable: bool,
    /// Whether it has an argument such as `""`, which clangs before version 23 drop.
    pub has_empty_arg: bool,
}

impl CommandLine {
    /// `directory` is where the compiler will run, or empty if it runs here. clang looks for nested
    /// files there too.
    pub fn read(arguments: Vec<OsString>, directory: &Path) -> Result<Self> {
        let mut reader = Expander::default();
        let mut args = Vec::with_capacity(arguments.len());
        for argument in arguments {
            reader.rereadable = true;
            if !reader.expand(&argument, directory)? {
                args.push((argument, None));
                continue;
            }
            let length = reader.args.len();
            let rereadable = reader.rereadable;
            if length == 0 {
                reader.args.push(argument.clone());
            }
            let has_empty_arg = reader.args.iter().any(|arg| arg.is_empty());
            let file = Rc::new(ResponseFile { argument, length, rereadable, has_empty_arg });
            let expanded = reader.args.drain(..);
            args.extend(expanded.map(|arg| (arg, Some(file.clone()))));
        }
        Ok(Self { args })
    }

    pub fn has_empty_args(&self) -> bool {
        let mut files = self.args.iter().flat_map(|(_, file)| file);
        files.any(|file| file.has_empty_arg)
    }

    /// The line as a clang reads it that drops the empty arguments of response files.
    pub fn without_empty_args(mut self) -> Self {
        self.args.retain(|(arg, file)| file.is_none() || !arg.is_empty());
        self
    }

    /// Takes classified arguments apart again.
    pub fn of(arguments: Vec<Argument>) -> Self {
        let args = arguments.into_iter().flat_map(|argument| {
            let args = std::iter::once(argument.arg).chain(argument.separate);
            args.map(move |arg| (arg, argument.file.clone()))
        });
        Self { args: args.collect() }
    }

    pub fn into_args(self) -> impl Iterator<Item = OsString> {
        let is_arg = |file: &Option<Rc<ResponseFile>>| file.as_ref().is_none_or(|file| file.length > 0);
        self.args.into_iter().filter(move |(_, file)| is_arg(file)).map(|(arg, _)| arg)
    }
}

/// Takes arguments as they are, without looking for response files.
impl<Words: IntoIterator<Item: Into<OsString>>> From<Words> for CommandLine {
    fn from(args: Words) -> Self {
        Self { args: args.into_iter().map(|arg| (arg.into(), None)).collect() }
    }
}

#[derive(Default)]
struct Expander {
    args: Vec<OsString>,
    open: Vec<FileId>,
    bytes: u64,
    files: usize,
    arg_count: usize,
    rereadable: bool,
}

impl Expander {
    /// If `arg` names a response file, adds the file's arguments and returns true. As in clang, `@name`
    /// is an input if there is no such file.
    fn expand(&mut self, arg: &OsStr, directory: &Path) -> Result<bool> {
        let Some(name) = text::strip_prefix(arg, "@") else {
            return Ok(false);
        };
        let path = directory.join(name);
        let refuse = |problem: &str, remedy| {
            let cause = format!("response file {} {problem}", path.display());
            Err(Error::new(cause, remedy))
        };
        let past = |limit: String| {
            let problem = format!("goes past the limit of {limit}");
            refuse(&problem, "split the command into smaller ones")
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
            let problem = format!("is nested past the limit of {MAX_DEPTH} files");
            return refuse(&problem, "flatten the files");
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
        for arg in split(text::without_bom(&bytes)) {
            if !self.expand(&arg, directory)? {
                self.args.push(arg);
            }
            self.arg_count += 1;
            if self.arg_count > MAX_ARGS {
                return past(format!("{MAX_ARGS} arguments"));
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
/// open, `#` is an ordinary character, and an argument ends at a NUL. An empty argument is kept.
pub fn split(text: &[u8]) -> impl Iterator<Item = OsString> {
    let mut bytes = text.iter().copied();
    let mut arg = Vec::new();
    std::iter::from_fn(move || {
        let mut quote = None;
        let mut has_started = false;
        arg.clear();
        while let Some(byte) = bytes.next() {
            match (byte, quote) {
                (b'\\', _) => arg.push(bytes.next().unwrap_or(byte)),
                (_, Some(open)) if byte == open => quote = None,
                (b'"' | b'\'', None) => (quote, has_started) = (Some(byte), true),
                (b' ' | b'\t' | b'\r' | b'\n', None) if arg.is_empty() && !has_started => {}
                (b' ' | b'\t' | b'\r' | b'\n', None) => break,
                _ => arg.push(byte),
            }
        }
        let end = arg.find_byte(0).unwrap_or(arg.len());
        (has_started || !arg.is_empty()).then(|| string::owned(&arg[..end]))
    })
}

/// Writes a response file that `split` turns back into these arguments. None of them may be empty.
pub fn join(args: &[OsString]) -> Vec<u8> {
    // The first newline keeps an argument from being taken for a byte order mark.
    let mut text = vec![b'\n'];
    for arg in args {
        for &byte in arg.as_encoded_bytes() {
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
        for (text, args) in cases {
            assert_eq!(split(text).collect::<Vec<_>>(), args);
        }
    }

    proptest! {
        #![proptest_config(base::seeded())]

        #[test]
        fn joined_arguments_split_back(args in prop::collection::vec(prop::collection::vec(1u8.., 1..9), 0..6)) {
            let args: Vec<_> = args.iter().map(|bytes| string::owned(&bytes[..])).collect();
            prop_assert_eq!(split(&join(&args)).collect::<Vec<_>>(), args);
        }
    }
}
