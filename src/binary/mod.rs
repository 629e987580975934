//! Reads and edits the files that hold GPU code. Only what is particular to HIP is parsed here.

pub mod bundle;
pub mod code_object;
pub mod comparison;
pub mod contents;
pub mod host_object;
mod offloading;
pub mod unlinked;

/// Why a file cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damage(pub String);

impl From<object::Error> for Damage {
    fn from(error: object::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<std::io::Error> for Damage {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Self("its GPU code is cut short".into()),
            _ => Self(error.to_string()),
        }
    }
}

/// The function that every object with GPU code calls when it is loaded.
const REGISTRATION: &str = "__hipRegisterFatBinary";

/// The section that holds an object's or a program's finished GPU code.
pub const FATBIN_SECTION: &str = ".hip_fatbin";

/// The section in which the new offload driver keeps GPU code that is still to be linked.
pub const OFFLOADING_SECTION: &str = ".llvm.offloading";
