//! What a back end has printed. The IR does not say where in the sources its diagnostics point, or whether a pragma
//! silences them, so they can be printed again only while those parts of the sources are the same.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::pragmas;
use base::os::fs;
use base::text;

/// clang quotes at most this many lines for one place.
const LINES_IN_QUOTE: usize = 16;
const WHOLE_FILE: usize = usize::MAX;
/// After this directive, the numbers in diagnostics are not those of the file's own lines.
const RENUMBERS: &str = "#line";

#[derive(Serialize, Deserialize)]
pub struct StoredDiagnostics {
    /// All that the pass has printed, the front end's part included.
    pub text: Vec<u8>,
    /// A hash of the front end's part, and of the options that shape diagnostics.
    circumstances: String,
    excerpts: Vec<Excerpt>,
}

/// The first lines of a file.
#[derive(Serialize, Deserialize, PartialEq)]
struct Excerpt {
    file: OsString,
    lines: usize,
    hash: Option<String>,
}

/// What a pass has done, when it has run from its source.
pub struct Run<'a> {
    pub printed: &'a [u8],
    pub printed_by_front_end: &'a [u8],
    pub source: Option<&'a Path>,
    pub files_read: Vec<PathBuf>,
}

impl StoredDiagnostics {
    /// There are none for a back end that would be quiet whatever the sources are.
    pub fn of(run: &Run, circumstances: String) -> Option<Self> {
        let is_noisy = run.printed != run.printed_by_front_end;
        let mut excerpts = Vec::new();
        for file in &run.files_read {
            let Ok(contents) = fs::map(file) else {
                continue;
            };
            let name = text::bytes(file.file_name().unwrap_or_default());
            if pragmas::may_be_in(&contents) {
                excerpts.push(Excerpt::of(file, WHOLE_FILE));
            } else if is_noisy && run.printed.contains_str(name) {
                let last = last_line_named(run.printed, name).filter(|_| !contents.contains_str(RENUMBERS));
                excerpts.push(Excerpt::of(file, last.map_or(WHOLE_FILE, |line| line.saturating_add(LINES_IN_QUOTE))));
            }
        }
        if is_noisy {
            excerpts.extend(run.source.map(|source| Excerpt::of(source, WHOLE_FILE)));
        } else if excerpts.is_empty() {
            return None;
        }
        Some(Self { text: run.printed.to_vec(), circumstances, excerpts })
    }

    /// Whether the pass would print the same now that its front end has read these files.
    pub fn hold(&self, circumstances: &str, files_read: &[PathBuf]) -> bool {
        self.circumstances == circumstances
            && self.excerpts.iter().all(Excerpt::is_current)
            && !files_read.iter().any(|file| self.lacks_pragma_in(file))
    }

    fn lacks_pragma_in(&self, file: &Path) -> bool {
        let is_known = self.excerpts.iter().any(|excerpt| excerpt.file == file && excerpt.lines == WHOLE_FILE);
        !is_known && fs::map(file).is_ok_and(|contents| pragmas::may_be_in(&contents))
    }
}

impl Excerpt {
    fn of(file: &Path, lines: usize) -> Self {
        let hash = fs::map(file).ok().map(|contents| text::hash(contents.lines_with_terminator().take(lines)));
        Self { file: file.into(), lines, hash }
    }

    fn is_current(&self) -> bool {
        Self::of(self.file.as_ref(), self.lines) == *self
    }
}

/// There is no answer if the file is ever named without `:LINE` after it.
fn last_line_named(printed: &[u8], name: &[u8]) -> Option<usize> {
    let mut last = 0;
    for rest in printed.split_str(name).skip(1) {
        let digits = rest.strip_prefix(b":")?.split(|byte| !byte.is_ascii_digit()).next()?;
        last = last.max(digits.to_str().ok()?.parse().ok()?);
    }
    Some(last)
}
