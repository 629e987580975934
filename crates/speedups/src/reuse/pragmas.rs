//! Finds the sources whose pragmas may decide what a back end warns of. The IR shows nothing of them.

use std::path::PathBuf;

use bstr::ByteSlice;

use crate::listing::{ListedJob, Refusal, Role, Tool, words};
use base::os::fs;
use base::text;

/// A pragma reads `clang diagnostic ignored "-Wname"`, or has `warning` or `error` for `ignored`.
const PRAGMA: &str = "diagnostic";
const IGNORED: &str = "ignored";

const WARNING: &str = "-W";
const WARNING_OFF: &str = "-Wno-";
const ALL_WARNINGS: &str = "-Weverything";

pub fn may_be_in(contents: &[u8]) -> bool {
    contents.contains_str(PRAGMA) && names_a_warning(contents)
}

/// Whether the command turns one of the back end's warnings off in a way that a pragma can undo. None undoes `-w`.
pub fn is_a_warning_off(listed: &ListedJob) -> bool {
    let mut of_back_end = listed.options().filter(|option| option.role == Role::BackEndDiagnostics);
    of_back_end.any(|option| text::starts_with(&option.words[0], WARNING_OFF))
}

/// A back end that a command has silenced is quiet from IR and in the store, but would speak after such a pragma.
pub fn check_none_turns_a_warning_on(files: &[PathBuf]) -> Result<(), Refusal> {
    for file in files {
        let contents = fs::map(file).map_err(|error| error.to_string())?;
        let turns_on = |line: &[u8]| line.contains_str(WARNING) && !line.contains_str(IGNORED) && names_a_warning(line);
        if may_be_in(&contents) && contents.lines().any(turns_on) {
            return Err(format!("{} may turn on a warning of the back end", file.display()));
        }
    }
    Ok(())
}

fn names_a_warning(text: &[u8]) -> bool {
    for (role, _, name) in words::of_tool(Tool::GpuCompiler) {
        let is_warning = *role == Role::BackEndDiagnostics && name.starts_with(WARNING);
        if is_warning && !name.starts_with(WARNING_OFF) && text.contains_str(name) {
            return true;
        }
    }
    text.contains_str(ALL_WARNINGS)
}
