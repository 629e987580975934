//! A code object is the finished code for one GPU: an ELF file whose notes describe its kernels.

use std::collections::HashMap;

use object::elf::{EM_AMDGPU, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol};
use serde::{Deserialize, Serialize};

use super::occupancy::{self, Demand};
use super::{Malformed, bundle};

/// The size of the ELF header, which is all that `version` needs.
pub const HEADER_SIZE: u64 = 64;
const METADATA_NOTE: (&[u8], u32) = (b"AMDGPU", 32);

/// The machine numbers in `e_flags` of the GPUs that had code objects before version 4. Later
/// versions name their target in their metadata.
#[rustfmt::skip]
const OLD_MACHINES: [(u8, &str); 42] = [
    (0x20, "gfx600"), (0x21, "gfx601"), (0x22, "gfx700"), (0x23, "gfx701"), (0x24, "gfx702"), (0x25, "gfx703"),
    (0x26, "gfx704"), (0x28, "gfx801"), (0x29, "gfx802"), (0x2a, "gfx803"), (0x2b, "gfx810"), (0x2c, "gfx900"),
    (0x2d, "gfx902"), (0x2e, "gfx904"), (0x2f, "gfx906"), (0x30, "gfx908"), (0x31, "gfx909"), (0x32, "gfx90c"),
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"),
    (0x39, "gfx1033"), (0x3a, "gfx602"), (0x3b, "gfx705"), (0x3c, "gfx805"), (0x3d, "gfx1035"), (0x3e, "gfx1034"),
    (0x3f, "gfx90a"), (0x40, "gfx940"), (0x41, "gfx1100"), (0x42, "gfx1013"), (0x43, "gfx1150"), (0x44, "gfx1103"),
    (0x45, "gfx1036"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x4a, "gfx1151"), (0x4b, "gfx941"), (0x4c, "gfx942"),
];

/// These are places in a kernel's descriptor, and bits of its settings.
pub const DISTANCE_TO_CODE: std::ops::Range<usize> = 16..24;
const SETTINGS: usize = 48;
const VGPR_BLOCKS: u32 = 0x3f;
const PAIRS_UNITS: u32 = 1 << 29;

/// The GPU whose vector and accumulation registers are apart, so that its metadata has the larger count.
/// On the later ones it has the sum.
const WITH_SEPARATE_AGPRS: &str = "gfx908";

#[derive(Default, Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<Kernel>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default)]
pub struct Kernel {
    #[serde(rename(deserialize = ".name"))]
    pub symbol: String,
    /// This counts the accumulation registers too.
    #[serde(rename(deserialize = ".vgpr_count"))]
    pub vgprs: u64,
    #[serde(rename(deserialize = ".agpr_count"))]
    pub agprs: u64,
    #[serde(rename(deserialize = ".sgpr_count"))]
    pub sgprs: u64,
    #[serde(rename(deserialize = ".group_segment_fixed_size"))]
    pub lds_bytes: u64,
    #[serde(rename(deserialize = ".private_segment_fixed_size"))]
    pub scratch_bytes: u64,
    #[serde(rename(deserialize = ".vgpr_spill_count"))]
    pub vgpr_spills: u64,
    #[serde(rename(deserialize = ".sgpr_spill_count"))]
    pub sgpr_spills: u64,
    #[serde(rename(deserialize = ".uses_dynamic_stack"))]
    pub dynamic_stack: bool,
    #[serde(rename(deserialize = ".wavefront_size"), skip_serializing)]
    wave_size: u64,
    #[serde(rename(deserialize = ".max_flat_workgroup_size"), skip_serializing)]
    most_threads: u64,
    #[serde(rename(deserialize = ".reqd_workgroup_size"), skip_serializing)]
    required_threads: Option<[u16; 3]>,

    /// The vector registers alone, as clang counts them.
    #[serde(skip_deserializing)]
    pub arch_vgprs: u64,
    #[serde(skip_deserializing)]
    pub spills: u64,
    #[serde(skip_deserializing)]
    pub occupancy: Option<u64>,
    /// The size of its own code, without the functions that it calls.
    #[serde(skip_deserializing)]
    pub bytes: u64,
}

fn header(bytes: &[u8]) -> Option<&FileHeader64<LE>> {
    let header = FileHeader64::<LE>::parse(bytes).ok();
    header.filter(|header| header.e_machine(LE) == EM_AMDGPU)
}

/// The code object version. Anything but a code object has none.
pub fn version(bytes: &[u8]) -> Option<u32> {
    // The ELF header counts from version 2.
    header(bytes).map(|header| u32::from(header.e_ident().abi_version) + 2)
}

pub fn target(bytes: &[u8]) -> Result<String, Malformed> {
    Ok(target_in(&metadata(bytes)?, bytes))
}

fn target_in(metadata: &Metadata, bytes: &[u8]) -> String {
    let stated = metadata.target.as_deref().and_then(bundle::target_of);
    let machine = header(bytes).map(|header| header.e_flags(LE).0 as u8);
    let old = OLD_MACHINES.iter().find(|old| Some(old.0) == machine);
    stated.or(old.map(|old| old.1)).unwrap_or("unknown").into()
}

pub fn kernels(bytes: &[u8]) -> Result<Vec<Kernel>, Malformed> {
    let mut metadata = metadata(bytes)?;
    let elf = object::File::parse(bytes)?;
    let target = target_in(&metadata, bytes);
    let gpu = target.split(':').next().unwrap_or_default();
    let symbols = elf.dynamic_symbols().chain(elf.symbols());
    let symbols = HashMap::<_, _>::from_iter(symbols.filter_map(|symbol| Some((symbol.name_bytes().ok()?, symbol))));
    let llvm = llvm_version(&elf);
    for kernel in &mut metadata.kernels {
        let symbol = |suffix: &str| symbols.get([&*kernel.symbol, suffix].concat().as_bytes());
        let code = symbol("");
        let descriptor = symbol(".kd");
        let counted = symbol(".num_vgpr");
        kernel.bytes = code.map_or(0, ObjectSymbol::size);
        kernel.spills = kernel.vgpr_spills.saturating_add(kernel.sgpr_spills);
        // From clang 20 to 22, a symbol has the exact count. Without it, the count may be up to three too high.
        kernel.arch_vgprs = match counted {
            Some(symbol) if kernel.agprs > 0 => symbol.address(),
            _ if gpu == WITH_SEPARATE_AGPRS => kernel.vgprs,
            _ => kernel.vgprs.saturating_sub(kernel.agprs),
        };
        let descriptor = descriptor.and_then(|symbol| contents_of(&elf, symbol));
        kernel.occupancy = descriptor.and_then(|descriptor| occupancy::of(gpu, &kernel.demand(descriptor, llvm)?));
    }
    Ok(metadata.kernels)
}

/// The device libraries may add an older version of their own, so the highest counts.
fn llvm_version(elf: &object::File) -> Option<u32> {
    let comment = String::from_utf8_lossy(elf.section_by_name(".comment")?.data().ok()?);
    let versions = ["clang version ", "LLD "].into_iter().flat_map(|lead| comment.split(lead).skip(1));
    versions.filter_map(|version| version.split('.').next()?.parse().ok()).max()
}

pub fn contents_of<'a>(elf: &object::File<'a>, symbol: &object::Symbol) -> Option<&'a [u8]> {
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    section.data_range(symbol.address(), symbol.size()).ok()?
}

impl Kernel {
    pub fn named(self, symbol: String) -> Self {
        Self { symbol, ..self }
    }

    /// Only the descriptor shows the registers that `amdgpu_waves_per_eu` has set aside.
    fn demand(&self, descriptor: &[u8], llvm: Option<u32>) -> Option<Demand> {
        let settings = u32::from_le_bytes(*descriptor.get(SETTINGS..)?.first_chunk()?);
        let required = self.required_threads.iter().flatten().copied();
        Some(Demand {
            wave_size: self.wave_size,
            vgpr_blocks: (settings & VGPR_BLOCKS).into(),
            sgprs: self.sgprs,
            lds_bytes: self.lds_bytes,
            threads: (required.map(u64::from).product(), self.most_threads),
            llvm,
            pairs_units: settings & PAIRS_UNITS != 0,
        })
    }
}

/// A link that was divided among threads leaves one note for each part.
fn metadata(bytes: &[u8]) -> Result<Metadata, Malformed> {
    let mut all = Metadata::default();
    let sections = FileHeader64::<LE>::parse(bytes)?.sections(LE, bytes)?;
    for section in sections.iter() {
        let Some(mut notes) = section.notes(LE, bytes)? else {
            continue;
        };
        while let Some(note) = notes.next()? {
            if (note.name(), note.n_type(LE).0) == METADATA_NOTE {
                let part: Metadata = rmp_serde::from_slice(note.desc())
                    .map_err(|error| Malformed(format!("a code object's metadata is broken: {error}")))?;
                all.target = all.target.or(part.target);
                all.kernels.extend(part.kernels);
            }
        }
    }
    Ok(all)
}
