//! Reads `CCC_OVERRIDE_OPTIONS`, a list of edits that clang makes to its own command line.

use std::ffi::OsStr;

use base::os::string;
use base::text;

/// The arguments that the edits put before the command's own.
pub fn prepended(edits: &OsStr) -> Vec<&OsStr> {
    marked(edits, b"^")
}

/// The arguments that the edits put after the command's own.
pub fn appended(edits: &OsStr) -> Vec<&OsStr> {
    marked(edits, b"+")
}

fn marked<'a>(edits: &'a OsStr, mark: &[u8]) -> Vec<&'a OsStr> {
    let edits = text::bytes(edits);
    // A `#` at the start only keeps clang from reporting the edits.
    let edits = edits.strip_prefix(b"#").unwrap_or(edits).split(|&byte| byte == b' ');
    edits.filter_map(|edit| edit.strip_prefix(mark)).map(string::borrowed).collect()
}
