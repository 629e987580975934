//! The back end's warnings. On a hit they are those of the compile that generated the code, but the exit status must be
//! the plain compile's. The IR shows no pragmas, so nothing is reused where a pragma could decide on an error.

use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;
use itertools::chain;
use serde::{Deserialize, Serialize};

use super::dependencies::{self, FilesRead};
use crate::driver::{DriverJob, Role, Tool, roles};
use crate::{Refusal, diagnostics};
use base::os::{fs, string};
use base::text;
use wrapper::dependencies::is_of_toolchain;

const WARNING: &str = "-W";
const ALL_ARE_ERRORS: &str = "-Werror";
const NONE_IS_ERROR: &str = "-Wno-error";
const ALL_WARNINGS: &str = "Weverything";
/// Without it, clang prints no count of its warnings.
const NO_CARETS: &str = "-fno-caret-diagnostics";
/// The levels of `#pragma clang diagnostic` that make no error by themselves.
const HARMLESS_LEVELS: [&str; 2] = ["ignored", "warning"];

#[derive(Serialize, Deserialize)]
pub struct StoredWarnings {
    text: OsString,
    /// A hash of the options that shape diagnostics, such as colours.
    options: String,
}

impl StoredWarnings {
    /// `stderr` is what a pass has printed after its front end.
    pub fn of(pass: &DriverJob, stderr: &[u8]) -> Option<Self> {
        let text = diagnostics::without_count(stderr);
        (!text.is_empty()).then(|| Self { text: string::owned(text), options: hash_of_options(pass) })
    }

    pub fn suit(&self, pass: &DriverJob) -> bool {
        self.options == hash_of_options(pass)
    }
}

fn hash_of_options(pass: &DriverJob) -> String {
    text::hash_of_args(pass.options().filter(|option| option.role == Role::Diagnostics).flat_map(|option| option.args))
}

/// All that a pass would have printed, had it not been ended after its front end.
pub fn after_hit(pass: &DriverJob, of_front_end: &[u8], stored: Option<&StoredWarnings>) -> Vec<u8> {
    let mut stderr = of_front_end.to_vec();
    stderr.extend(stored.iter().flat_map(|stored| text::bytes(&stored.text)));
    let count = diagnostics::count_warnings(&stderr);
    if count > 0 && !pass.job.has(NO_CARETS) {
        let side = if pass.tool == Tool::HostCompiler { "host".into() } else { pass.gpu().unwrap_or_default() };
        stderr.extend(format!("{} generated when compiling for {side}.\n", text::counted(count, "warning")).bytes());
    }
    stderr
}

/// Whether the command makes any warning of the back end an error.
pub fn are_errors(pass: &DriverJob) -> bool {
    let last = pass.job.arguments.iter().rfind(|argument| *argument == ALL_ARE_ERRORS || *argument == NONE_IS_ERROR);
    let mut of_back_end = pass.options().filter(|option| option.role == Role::BackEndDiagnostics);
    last.is_some_and(|option| option == ALL_ARE_ERRORS)
        || of_back_end.any(|option| text::starts_with(&option.args[0], ALL_ARE_ERRORS))
}

/// Checks that no macro and no file of the project names a warning of the back end that could be an error.
pub fn check_none_is_named(pass: &DriverJob, files: &FilesRead, directory: &Path) -> Result<(), Refusal> {
    let mut search_path = pass.options().filter(|option| option.role == Role::SearchPath);
    if !files.has_system_headers && search_path.any(|option| option.adds_users_system_directory()) {
        return check_none_is_named(pass, &dependencies::with_system_headers(pass, directory)?, directory);
    }
    let names = names_of_warnings();
    let are_errors = are_errors(pass);
    for definition in pass.values_of(Role::Macro) {
        if names_possible_error(text::bytes(definition), &names, are_errors) {
            return Err(Refusal::NamesBackEndWarning(format!("-D{}", definition.display())));
        }
    }
    for file in chain([&files.source], files.headers.iter().filter(|header| !is_of_toolchain(header))) {
        if names_possible_error(&fs::map(file)?, &names, are_errors) {
            return Err(Refusal::NamesBackEndWarning(file.display().to_string()));
        }
    }
    Ok(())
}

/// The names are without their `-W`, which a macro may add.
fn names_of_warnings() -> Vec<&'static str> {
    let mut names = vec![ALL_WARNINGS];
    for (role, _, option) in roles::of_tool(Tool::GpuCompiler) {
        if *role == Role::BackEndDiagnostics
            && let Some(name) = option.strip_prefix(ALL_ARE_ERRORS).and_then(|rest| rest.strip_prefix('='))
        {
            names.push(name);
        }
    }
    names
}

fn names_possible_error(text: &[u8], names: &[&str], are_errors: bool) -> bool {
    for name in names {
        for place in text.find_iter(name) {
            let before = text[..place].trim_ascii_end();
            // Anywhere else, the name is only part of a comment.
            let is_option_or_argument = matches!(before.last(), Some(b'W' | b'-' | b'"' | b'(' | b',' | b'='));
            let level = before.trim_end_with(|c| WARNING.contains(c) || "\"\\ \t".contains(c));
            let is_harmless = !are_errors && HARMLESS_LEVELS.iter().any(|harmless| level.ends_with_str(harmless));
            if is_option_or_argument && !is_harmless {
                return true;
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::{names_of_warnings, names_possible_error};

    #[test]
    fn a_named_warning_counts_where_it_could_be_an_error() {
        for (text, without_werror, with_werror) in [
            ("#pragma clang diagnostic ignored \"-Wpass-failed\"", false, true),
            ("_Pragma(\"GCC diagnostic warning \\\"-Wattribute-warning\\\"\")", false, true),
            ("#pragma clang diagnostic error \"-Wpass-failed\"", true, true),
            ("DIAGNOSTIC(level, inline-asm)", true, true),
            ("#pragma clang diagnostic ignored \"-Weverything\"", false, true),
            ("#pragma clang diagnostic error \"-Wunused\" // Everything in inline-asm.", false, false),
        ] {
            let found =
                [false, true].map(|are_errors| names_possible_error(text.as_bytes(), &names_of_warnings(), are_errors));
            assert_eq!(found, [without_werror, with_werror], "{text}");
        }
    }
}
