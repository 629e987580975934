//! Reads and edits the files that hold GPU code. Only what is particular to HIP is parsed here.

pub mod archive;
pub mod bitcode;
pub mod bundle;
pub mod code_object;
pub mod comparison;
pub mod contents;
pub mod demangle;
pub mod host_object;
pub mod layout;
mod occupancy;
mod offloading;
pub mod target_id;
pub mod unlinked;

use std::path::Path;

use bstr::ByteSlice;
use object::elf::SHF_ALLOC;
use object::{Object, ObjectSection, SectionFlags};

use base::os::fs;

/// Why a file cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

/// Returns from a function with a `Malformed`, whose text is made as by `format!`.
macro_rules! malformed {
    ($($text:tt)*) => { return Err($crate::Malformed(format!($($text)*))) };
}
use malformed;

impl From<object::Error> for Malformed {
    fn from(error: object::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<std::io::Error> for Malformed {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Self("its GPU code is cut short".into()),
            _ => Self(error.to_string()),
        }
    }
}

const BITCODE_MAGIC: &[u8] = b"BC\xC0\xDE";

/// The function that every object with GPU code calls when it is loaded.
const REGISTRATION: &str = "__hipRegisterFatBinary";

/// The section that holds an object's or a program's finished GPU code.
pub const FATBIN_SECTION: &str = ".hip_fatbin";

/// The section in which the new offload driver keeps GPU code that is still to be linked.
pub const OFFLOADING_SECTION: &str = ".llvm.offloading";

/// Whether a section has GPU code in it, finished or not.
fn is_gpu_section(section: &object::Section) -> bool {
    let name = section.name().unwrap_or_default();
    [FATBIN_SECTION, OFFLOADING_SECTION].contains(&name) || bundle::target_of_section(name.as_bytes()).is_some()
}

/// Whether a section takes up memory when the program runs.
fn is_allocated(section: &object::Section) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(SHF_ALLOC))
}

/// Whether a file holds GPU code. For a host object, this also says whether it needs any, since clang embeds
/// none otherwise.
pub fn has_gpu_code(file: &[u8]) -> bool {
    match object::File::parse(file) {
        _ if bundle::is_bundle(file) || code_object::version(file).is_some() => true,
        Ok(elf) => elf.sections().any(|section| is_gpu_section(&section)),
        // LLVM bitcode has its symbols' names and its triple as plain text.
        Err(_) => {
            let mut signs = [REGISTRATION, "llvm.embedded.object", "amdgcn-amd-amdhsa"].into_iter();
            file.starts_with(BITCODE_MAGIC) && signs.any(|sign| file.contains_str(sign))
        }
    }
}

/// Whether a file starts like something that a compiler or a linker has made.
pub fn is_built(start: &[u8]) -> bool {
    let marks = [&object::elf::ELFMAG[..], &object::archive::MAGIC, BITCODE_MAGIC, offloading::MAGIC];
    bundle::is_bundle(start) || marks.iter().any(|mark| start.starts_with(mark))
}

pub fn is_elf(path: &Path) -> bool {
    fs::map(path).is_ok_and(|file| file.starts_with(&object::elf::ELFMAG))
}
