//! The markers by which hipshim recognises its own executables and prefixes.

use std::path::Path;

use object::Object;

use crate::os::fs;

/// The ELF section that `define_main!` gives to each executable.
const SECTION: &str = ".hipshim";

/// The file that `hipshim prefix` leaves at the top of a prefix.
pub const PREFIX_FILE: &str = ".hipshim-prefix";

/// Tells our programs from AMD's without running them.
pub fn is_hipshims(program: &Path) -> bool {
    let has_section = |file: fs::Mapped| {
        object::File::parse(&*file).is_ok_and(|elf| elf.section_by_name(SECTION).is_some())
    };
    // The programs in an older prefix have no such section.
    let is_in_prefix = || {
        fs::resolved(program)
            .ancestors()
            .nth(2)
            .is_some_and(is_prefix)
    };
    fs::map(program).is_ok_and(|file| has_section(file) || is_in_prefix())
}

pub fn is_prefix(directory: &Path) -> bool {
    fs::exists(&directory.join(PREFIX_FILE))
}
