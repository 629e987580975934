//! LLVM's IR as text, as the front end leaves it.

mod assembly;

use std::collections::HashSet;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

pub use assembly::{may_read_file, may_read_file_in_bitcode};
use base::text;

/// The metadata that says where inline assembly stands, as an offset into all that the front end has read.
const SOURCE_LOCATION: &str = " !srcloc ";
/// All numbered metadata, and so all debug information, comes at the end of a module.
const FIRST_METADATA: &str = "\n!0 = ";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct IrHash {
    pub code: String,
    pub metadata: String,
}

impl IrHash {
    pub fn of(ir: &[u8]) -> Self {
        let (code, metadata) = split(ir);
        Self { code: text::hash([code]), metadata: text::hash([metadata]) }
    }

    /// Any change to a header moves the source locations of inline assembly. Only diagnostics use them.
    pub fn without_source_locations(ir: &[u8]) -> Self {
        let (code, metadata) = split(ir);
        let mut locations = HashSet::new();
        for rest in code.split_str(SOURCE_LOCATION).skip(1) {
            locations.insert(&rest[..rest.find_byteset(", \n").unwrap_or(0)]);
        }
        let mut kept = Vec::with_capacity(metadata.len());
        for line in metadata.lines_with_terminator() {
            let name = &line[..line.find_byte(b' ').unwrap_or(0)];
            if !(locations.contains(name) && line[name.len()..].starts_with(b" = !{i")) {
                kept.extend_from_slice(line);
            }
        }
        Self { code: text::hash([code]), metadata: text::hash([kept]) }
    }
}

fn split(ir: &[u8]) -> (&[u8], &[u8]) {
    ir.split_at(ir.find(FIRST_METADATA).unwrap_or(ir.len()))
}

#[cfg(test)]
mod tests {
    use super::IrHash;

    #[test]
    fn only_the_source_locations_of_assembly_are_left_out() {
        let hash = |location: u32, alignment: u32| {
            let call = "  call void asm \"nop\", \"\"(), !srcloc !0, !align !12";
            let module = format!("{call}\n!0 = !{{i64 {location}}}\n!12 = !{{i64 {alignment}}}\n");
            IrHash::without_source_locations(module.as_bytes())
        };
        assert!(hash(1000, 4) == hash(2000, 4));
        assert!(hash(1000, 4) != hash(1000, 8));
    }
}
