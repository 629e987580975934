//! The names that some headers use. A `-D` of any other name, and a `-I` that has none of them, cannot change what
//! those headers mean. Such options are left out of a precompiled header, so that commands which differ in them can
//! share it.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::pass::{self, Pass};
use crate::driver::job::{DEPENDENCY_FILE, DEPENDENCY_TARGET, SYSTEM_DEPENDENCIES};
use crate::driver::{DriverJob, JobOption, Role};
use crate::lookups;
use base::os::{fs, process, write};
use base::text::{self, os_strings};
use wrapper::dependencies::file as dependency_file;

/// The preprocessor then prints the definitions of macros too.
const PREPROCESS: [&str; 3] = ["-E", "-dD", "-P"];
const DEFINE: &[u8] = b"#define ";
/// A directory that starts with one of these is under the sysroot.
const IN_SYSROOT: [&str; 2] = ["=", "$SYSROOT"];

#[derive(Default, Serialize, Deserialize)]
pub struct Vocabulary {
    /// The identifiers, each with a space on both sides.
    identifiers: String,
    /// The first part of each name that a directive may look up, each with a slash on both sides.
    header_names: String,
}

impl Vocabulary {
    /// Adds what the preprocessor meets in a source that has `lines`. It returns `None` if that cannot be found out.
    pub fn learn(&mut self, pass: &Pass, lines: &[u8], directory: &Path) -> Option<()> {
        // A macro that turns out to matter may lead to further text, and so to further macros.
        loop {
            let with_all_directories =
                pass.job.without(|option| option.role == Role::Macro && !self.needs(option, &pass.job));
            let tried = Pass::new(DriverJob::new(with_all_directories));
            self.add_text_of(&tried, lines, directory)?;
            let needed =
                pass.job.options().filter(|option| option.role == Role::Macro && self.needs(option, &pass.job));
            if needed.count() == tried.job.values_of(Role::Macro).count() {
                return Some(());
            }
        }
    }

    fn add_text_of(&mut self, pass: &Pass, lines: &[u8], directory: &Path) -> Option<()> {
        let source = directory.join("vocabulary.h");
        let list = source.with_extension("d");
        write::file(&source, lines).ok()?;
        let mut options = os_strings![DEPENDENCY_FILE, &list, DEPENDENCY_TARGET, "pch", SYSTEM_DEPENDENCIES];
        options.extend(PREPROCESS.map(OsString::from));
        let (output, _) = process::timed_output(&pass.on_text(&source, &pass::place_of("source"), options)).ok()?;
        // After an `#error`, the preprocessor still reads everything.
        output.status.code()?;

        let mut texts = vec![lines.to_vec(), pass.base_text().unwrap_or_default().into()];
        for header in dependency_file::prerequisites(&fs::map(&list).ok()?).map(dependency_file::path_of) {
            if !pass::is_own_file(&header) {
                texts.push(fs::map(&header).ok()?.to_vec());
            }
        }
        let mut identifiers = BTreeSet::from_iter(identifiers_in(self.identifiers.as_bytes()));
        let code = output.stdout.lines().filter(|line| !line.starts_with(DEFINE));
        identifiers.extend(code.flat_map(identifiers_in));
        identifiers.extend(in_directives(&output.stdout));
        let mut header_names = BTreeSet::from_iter(self.header_names.as_bytes().split_str("/"));
        for text in &texts {
            // The output lacks the conditions, and the macros that they test.
            identifiers.extend(in_directives(text));
            header_names.extend(lookups::names_in(text).into_iter().filter_map(|name| name.split_str("/").next()));
        }
        header_names.remove(&b""[..]);
        let learned = Self { identifiers: joined(" ", identifiers), header_names: joined("/", header_names) };
        *self = learned;
        Some(())
    }

    pub fn hash(&self) -> String {
        text::hash([&self.identifiers, &self.header_names])
    }

    /// The pass with only the options that can matter to these headers.
    pub fn narrow(&self, pass: &DriverJob) -> Pass {
        let narrowed = DriverJob::new(pass.without(|option| !self.needs(option, pass)));
        let search_path = Vec::from_iter(narrowed.values_of(Role::SearchPath).filter(|path| !path.is_empty()));
        let shows_in_headers = |option: &JobOption| {
            // Without debug information, only `__FILE__` can show a directory, and only through a map of prefixes.
            let Some((old, _)) = text::bytes(option.value).split_once_str("=") else {
                return false;
            };
            search_path.iter().map(text::bytes).any(|path| path.starts_with(old) || old.starts_with(path))
        };
        Pass::new(DriverJob::new(
            narrowed.without(|option| option.role == Role::Directory && !shows_in_headers(option)),
        ))
    }

    fn needs(&self, option: &JobOption, pass: &DriverJob) -> bool {
        if option.role == Role::Macro {
            self.needs_macro(option.value, pass)
        } else {
            !option.adds_users_directory() || self.needs_directory(option.value.as_ref())
        }
    }

    fn needs_macro(&self, definition: &OsStr, pass: &DriverJob) -> bool {
        let name = name_of_macro(definition);
        // A header can paste a reserved name together. clang warns of a name that is invalid or is defined twice.
        let is_ordinary = name.first().is_some_and(u8::is_ascii_alphabetic) && name.iter().all(is_in_identifier);
        let is_repeated = pass.values_of(Role::Macro).filter(|other| name_of_macro(other) == name).count() > 1;
        !is_ordinary || is_repeated || self.identifiers.as_bytes().contains_str([b" ", name, b" "].concat())
    }

    fn needs_directory(&self, directory: &Path) -> bool {
        if text::starts_with_any(directory.as_os_str(), &IN_SYSROOT) || fs::is_file(directory) {
            return true;
        }
        fs::names_in(directory).any(|name| self.header_names.contains(&format!("/{}/", name.display())))
    }
}

fn name_of_macro(definition: &OsStr) -> &[u8] {
    let definition = text::bytes(definition);
    &definition[..definition.find_byteset("=(").unwrap_or(definition.len())]
}

fn is_in_identifier(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Reserved names are left out, since a macro with such a name always counts.
fn identifiers_in(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_in_identifier(byte)).filter(|name| name.first().is_some_and(u8::is_ascii_alphabetic))
}

/// The identifiers in the directives of some text, without a macro's own parameters and without comments.
fn in_directives(text: &[u8]) -> Vec<&[u8]> {
    let mut identifiers = Vec::new();
    let mut parameters = Vec::new();
    let mut is_continued = false;
    for line in text.lines().map(<[u8]>::trim_ascii) {
        if !is_continued {
            let Some(directive) = line.strip_prefix(b"#") else {
                continue;
            };
            parameters = parameters_of(directive.trim_ascii_start());
        }
        is_continued = line.ends_with(b"\\");
        // Any other comment, or one that may be inside a string, is read as if it were code.
        let comment =
            line.find("/*").filter(|&start| line.find("*/") == Some(line.len() - 2) && !line[..start].contains(&b'"'));
        let code = &line[..comment.unwrap_or(line.len())];
        identifiers.extend(identifiers_in(code).filter(|name| !parameters.contains(name)));
    }
    identifiers
}

fn parameters_of(directive: &[u8]) -> Vec<&[u8]> {
    let definition = directive.strip_prefix(b"define").unwrap_or_default().trim_ascii_start();
    let (name, rest) = definition.split_at(definition.iter().take_while(|byte| is_in_identifier(byte)).count());
    match rest.strip_prefix(b"(").and_then(|rest| rest.split_once_str(")")) {
        Some((list, _)) => identifiers_in(list).filter(|parameter| *parameter != name).collect(),
        None => Vec::new(),
    }
}

fn joined(separator: &str, names: BTreeSet<&[u8]>) -> String {
    format!("{separator}{}{separator}", bstr::join(separator, names).as_bstr())
}

#[cfg(test)]
mod tests {
    use super::in_directives;

    #[test]
    fn parameters_and_comments_are_not_names_that_a_header_uses() {
        let text = b"#if A /* B */\nint C;\n# define D(E, F) \\\n E + G\n#define H (E)\n";
        assert_eq!(bstr::join(" ", in_directives(text)), b"if A define D G define H E");
    }
}
