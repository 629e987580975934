//! Reads and edits the files that hold GPU code. Only what is particular to HIP is parsed here.

pub mod archive;
pub mod bundle;
pub mod code_object;
pub mod comparison;
pub mod contents;
pub mod demangle;
pub mod host_object;
pub mod layout;
mod occupancy;
mod offloading;
pub mod package;
pub mod target_id;
pub mod unlinked;

/// Why a file cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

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
fn is_gpu_section(name: &[u8]) -> bool {
    [FATBIN_SECTION, OFFLOADING_SECTION]
        .iter()
        .any(|known| name == known.as_bytes())
        || bundle::target_of_section(name).is_some()
}

/// Whether a section takes up memory when the program runs.
fn is_allocated(section: &object::Section) -> bool {
    use object::{ObjectSection, SectionFlags, elf::SHF_ALLOC};
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(SHF_ALLOC))
}

/// Whether a file holds GPU code. For a host object, this also says whether it needs any, since clang embeds
/// none otherwise.
pub fn has_gpu_code(file: &[u8]) -> bool {
    use object::{Object, ObjectSection};
    match object::File::parse(file) {
        _ if bundle::is_bundle(file) || code_object::version(file).is_some() => true,
        Ok(elf) => elf
            .sections()
            .any(|section| section.name_bytes().is_ok_and(is_gpu_section)),
        // LLVM bitcode has its symbols' names and its triple as plain text.
        Err(_) => {
            let mut signs = [REGISTRATION, "llvm.embedded.object", "amdgcn-amd-amdhsa"].into_iter();
            file.starts_with(BITCODE_MAGIC) && signs.any(|sign| crate::text::contains(file, sign))
        }
    }
}
