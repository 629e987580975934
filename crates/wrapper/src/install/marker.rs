//! The markers by which hipshim recognises its own executables and prefixes.

use std::path::{Path, PathBuf};

use object::Object;

use base::os::fs;

/// The ELF section that `define_main!` gives to each executable.
const SECTION: &str = ".hipshim";

/// The file that `hipshim prefix` leaves at the top of a prefix.
pub const PREFIX_FILE: &str = ".hipshim-prefix";

/// Tells our programs from AMD's without running them.
pub fn is_hipshims(program: &Path) -> bool {
    let has_section =
        |file: fs::Mapped| object::File::parse(&*file).is_ok_and(|elf| elf.section_by_name(SECTION).is_some());
    // The programs in an older prefix have no such section.
    let is_in_prefix = is_prefix(&root_of(program));
    fs::map(program).is_ok_and(|file| is_in_prefix || has_section(file))
}

pub fn is_prefix(directory: &Path) -> bool {
    fs::exists(&directory.join(PREFIX_FILE))
}

/// The directory above the one that a program's real file is in.
pub fn root_of(program: &Path) -> PathBuf {
    let real = fs::resolved(program);
    real.ancestors().nth(2).unwrap_or(&real).into()
}
