//! Many projects start each source with a header of its own, and start that header with one that all share.
//! The shared one can be the preamble, if including it a second time does nothing: the source is then
//! compiled whole, and clang passes over the `#include` that the preamble has already carried out.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::source::{self, Directive, Prologue};
use super::spelling;
use crate::listing::Refusal;
use crate::os::fs;

/// In the preamble's list of dependencies, this stands where the first header belongs.
pub const PLACEHOLDER: &str = fs::EMPTY_FILE;

/// The header beside a source that the source includes before anything else.
#[derive(Clone, PartialEq)]
pub struct FirstHeader {
    pub path: PathBuf,
    /// The line of the source that includes it.
    pub line: usize,
    /// The `#include` that it starts with.
    pub include: Directive,
}

impl FirstHeader {
    pub fn of(source: &Path, prologue: &Prologue) -> Option<Self> {
        let first = prologue.directives.first()?;
        let name = first.quoted_name().filter(|name| !name.contains(&b'/'))?;
        let path = spelling::beside(source, name);
        Some(Self {
            include: source::first_include(&fs::map(&path).ok()?)?,
            line: first.line,
            path,
        })
    }

    /// The preamble's text. The second `#include` is for `check_read_once`.
    pub fn preamble(&self) -> Vec<u8> {
        let placeholder = format!("#if __has_include(\"{PLACEHOLDER}\")\n#endif\n");
        let include = [&self.include.text[..], b"\n"].concat();
        [placeholder.as_bytes(), &include, &include].concat()
    }

    /// With `-dI`, clang prints each `#include`, and after it whatever it has read for it.
    pub fn check_read_once(&self, preprocessed: &[u8]) -> Result<(), Refusal> {
        match preprocessed.trim_ascii_end().lines().next_back() {
            Some(last) if last.starts_with(b"#include") => Ok(()),
            _ => Err(format!(
                "the header of {} has no guard against being read twice",
                String::from_utf8_lossy(&self.include.text)
            )),
        }
    }
}
