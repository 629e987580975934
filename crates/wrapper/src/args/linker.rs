//! Tells the linker's inputs from the values of its options.

use std::ffi::OsStr;

/// The options of GNU ld, gold, lld and mold that take the next argument for their value. Each may have one
/// dash or two.
const WITH_VALUE: &str = "A a b c dT e F f G h I L l m Map O o P R T u Y y z Tbss Tdata Ttext Ttext-segment \
    architecture assert audit auxiliary call-graph-ordering-file chroot default-script defsym depaudit \
    dependency-file dynamic-linker dynamic-list emulation entry error-handling-script exclude-libs \
    exclude-symbols export-dynamic-symbol export-dynamic-symbol-list filter fini format gpsize hash-style \
    ignore-unresolved-symbol image-base in-implib init just-symbols keep-unique library library-path \
    lto-obj-path mllvm mri-script oformat out-implib output plugin plugin-opt print-archive-stats \
    print-symbol-order remap-inputs remap-inputs-file reproduce require-defined retain-symbols-file rpath \
    rpath-link script section-ordering-file section-start soname sort-section symbol-ordering-file sysroot \
    trace-symbol undefined undefined-glob version-script warn-backrefs-exclude why-extract why-live wrap";

/// Follows the arguments that the linker gets, in their order.
#[derive(Default)]
pub struct LinkerArgs {
    /// The name of the option that still lacks its value.
    waiting: Option<&'static str>,
}

impl LinkerArgs {
    /// If the next argument is the value of the option before it, this returns that option's name.
    pub fn option_of(&mut self, arg: &OsStr) -> Option<&'static str> {
        let option = self.waiting.take();
        if option.is_none() {
            let name = name_of(arg);
            self.waiting = name.and_then(|name| WITH_VALUE.split(' ').find(|known| *known == name));
        }
        option
    }
}

/// An option without its dashes.
pub fn name_of(arg: &OsStr) -> Option<&str> {
    Some(arg.to_str()?.strip_prefix('-')?.trim_start_matches('-'))
}

/// The name after the linker's `-l`.
pub fn library_of(argument: &OsStr) -> Option<&OsStr> {
    base::text::strip_prefix(argument, "-l")
}
