//! This process's variables and place in the system.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::text;

/// A variable without stray blanks around it. An empty one counts as unset.
pub fn var(name: &str) -> Option<OsString> {
    let value = std::env::var_os(name)?;
    let trimmed = text::without_bom(value.as_bytes()).trim_ascii();
    (!trimmed.is_empty()).then(|| text::word(trimmed))
}

pub fn text(name: &str) -> Option<String> {
    var(name).map(|value| value.to_string_lossy().into_owned())
}

pub fn path(name: &str) -> Option<PathBuf> {
    var(name).map(PathBuf::from)
}

/// The directories of a variable such as `PATH`.
pub fn path_list(name: &str) -> Vec<PathBuf> {
    var(name)
        .iter()
        .flat_map(std::env::split_paths)
        .filter(|path| !path.as_os_str().is_empty())
        .collect()
}

pub fn all() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os()
}

/// Sets or removes a variable for the programs that this process starts.
pub fn export(name: &str, value: Option<&OsStr>) {
    // SAFETY: hipshim has one thread.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}

/// The running executable, with symlinks resolved.
pub fn executable() -> Option<PathBuf> {
    std::env::current_exe().ok()
}

pub fn working_directory() -> Option<PathBuf> {
    std::env::current_dir().ok()
}

/// The file name of the program that started this one.
pub fn parent_program() -> Option<OsString> {
    let program =
        std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id())).ok()?;
    program.file_name().map(OsStr::to_owned)
}

/// Where the shell would find a program.
pub fn which(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(program).ok()
}
