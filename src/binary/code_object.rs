//! A code object is the finished code for one GPU: an ELF file whose notes describe its kernels.

use object::LittleEndian as LE;
use object::elf::{EM_AMDGPU, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use serde::{Deserialize, Serialize};

use super::Malformed;

/// The size of the ELF header, which is all that `version` needs.
pub const HEADER_SIZE: u64 = 64;
const METADATA_NOTE: (&[u8], u32) = (b"AMDGPU", 32);

/// The machine numbers in `e_flags` of the GPUs that had code objects before version 4. Later
/// versions name their target in their metadata.
const OLD_MACHINES: [(u8, &str); 17] = [
    (0x28, "gfx801"),
    (0x29, "gfx802"),
    (0x2a, "gfx803"),
    (0x2c, "gfx900"),
    (0x2d, "gfx902"),
    (0x2e, "gfx904"),
    (0x2f, "gfx906"),
    (0x30, "gfx908"),
    (0x31, "gfx909"),
    (0x32, "gfx90c"),
    (0x33, "gfx1010"),
    (0x34, "gfx1011"),
    (0x35, "gfx1012"),
    (0x36, "gfx1030"),
    (0x37, "gfx1031"),
    (0x38, "gfx1032"),
    (0x3f, "gfx90a"),
];

#[derive(Default, Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<Kernel>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Kernel {
    #[serde(rename(deserialize = ".name"))]
    pub symbol: String,
    #[serde(rename(deserialize = ".vgpr_count"), default)]
    pub vgprs: u64,
    #[serde(rename(deserialize = ".agpr_count"), default)]
    pub agprs: u64,
    #[serde(rename(deserialize = ".sgpr_count"), default)]
    pub sgprs: u64,
    #[serde(rename(deserialize = ".group_segment_fixed_size"), default)]
    pub lds_bytes: u64,
    #[serde(rename(deserialize = ".private_segment_fixed_size"), default)]
    pub scratch_bytes: u64,
}

fn header(bytes: &[u8]) -> Option<&FileHeader64<LE>> {
    FileHeader64::<LE>::parse(bytes)
        .ok()
        .filter(|header| header.e_machine(LE) == EM_AMDGPU)
}

/// The code object version. Anything but a code object has none.
pub fn version(bytes: &[u8]) -> Option<u32> {
    // The ELF header counts from version 2.
    header(bytes).map(|header| u32::from(header.e_ident().abi_version) + 2)
}

pub fn target(bytes: &[u8]) -> Result<String, Malformed> {
    let stated = metadata(bytes)?
        .target
        .and_then(|triple| super::bundle::target_of(&triple).map(String::from));
    let machine = header(bytes).map(|header| header.e_flags(LE).0 as u8);
    let old = OLD_MACHINES
        .iter()
        .find(|(number, _)| Some(*number) == machine);
    Ok(stated.unwrap_or_else(|| old.map_or("unknown", |(_, name)| name).to_owned()))
}

pub fn kernels(bytes: &[u8]) -> Result<Vec<Kernel>, Malformed> {
    Ok(metadata(bytes)?.kernels)
}

/// A link that was divided among threads leaves one note for each part.
fn metadata(bytes: &[u8]) -> Result<Metadata, Malformed> {
    let mut all = Metadata::default();
    for section in FileHeader64::<LE>::parse(bytes)?
        .sections(LE, bytes)?
        .iter()
    {
        let Some(mut notes) = section.notes(LE, bytes)? else {
            continue;
        };
        while let Some(note) = notes.next()? {
            if (note.name(), note.n_type(LE).0) == METADATA_NOTE {
                let part: Metadata = rmp_serde::from_slice(note.desc()).map_err(|error| {
                    Malformed(format!("a code object's metadata is broken: {error}"))
                })?;
                all.target = all.target.or(part.target);
                all.kernels.extend(part.kernels);
            }
        }
    }
    Ok(all)
}
