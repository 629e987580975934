//! Tells the toolchain's headers from a project's. clang does not store all of its state in a precompiled header,
//! and only for a closed set of headers can tests show that this does not matter.

use std::path::{Path, PathBuf};

use crate::Refusal;
use crate::driver::{DriverJob, Role};
use base::os::fs;

const NAMES: &str = include_str!("../../../../flagsets/clang/pch-headers.txt");

/// The driver searches it, but it is where people install their own headers.
const LOCAL_HEADERS: &str = "/usr/local/include";
const HIP_HEADERS: &str = "hip";

pub fn has_header_named(name: &[u8]) -> bool {
    let lists = NAMES.lines().filter(|line| !line.starts_with('#'));
    lists.flat_map(str::split_whitespace).any(|known| known.as_bytes() == name)
}

/// The directories of clang's own headers, of the C and C++ libraries, and of HIP.
pub fn directories(pass: &DriverJob) -> impl Iterator<Item = &Path> {
    let options = pass.options().filter(|option| option.role == Role::SearchPath && option.is_found_by_driver());
    options.map(|option| Path::new(option.value))
}

/// Checks the files that a pass has read for a precompiled header. A project's file may have a toolchain header's name.
pub fn check_headers(pass: &DriverJob, headers: &[PathBuf]) -> Result<(), Refusal> {
    let searched = Vec::from_iter(pass.values_of(Role::SearchPath).map(Path::new));
    let own = Vec::from_iter(directories(pass));
    for header in headers {
        let shown = header.display().to_string();
        let name = searched
            .iter()
            .filter_map(|directory| header.strip_prefix(directory).ok())
            .min_by_key(|name| name.iter().count());
        let has = |directory: &Path, name: &Path| {
            (directory != Path::new(LOCAL_HEADERS) || name.starts_with(HIP_HEADERS))
                && fs::same_file(&directory.join(name), header)
        };
        if !name.is_some_and(|name| own.iter().any(|directory| has(directory, name))) {
            return Err(Refusal::ProjectHeader(shown));
        }
        // `__FILE__` and dependency files would show the difference.
        let stored = PathBuf::from_iter(fs::absolute(header).components());
        if stored.as_os_str() != header.as_os_str() {
            return Err(Refusal::HeaderPathChanges(shown));
        }
    }
    Ok(())
}
