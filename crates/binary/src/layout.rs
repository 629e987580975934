//! Keeps large GPU code from pushing the host's code and data apart. x86-64 code reaches only 2 GB.

use object::{Object, ObjectSection};

/// Only a 64-bit pointer refers to GPU code, so it can go after everything else, and then has no limit.
pub const GPU_CODE_LAST: &str = "SECTIONS { .hip_fatbin : { *(.hip_fatbin) } } INSERT AFTER .bss;
ASSERT(ADDR(.bss) < 0x80000000, \"the host's own code and data pass 2 GB even with the GPU code after them; \
divide the library, or compile with -mcmodel=large and set HIPSHIM_DISABLE=large-gpu-code\");
";

/// A link whose inputs add up to less than this has room for what the linker adds.
pub const ROOMY: u64 = 7 << 28;

/// With less GPU code than this, it is not what makes a link large.
const NOTABLE: u64 = 1 << 28;

/// Whether these objects may be too large to link in the usual order.
pub fn need_gpu_code_last(files: &[&[u8]]) -> bool {
    let mut gpu = 0u64;
    let mut host = 0u64;
    let parsed = files.iter().filter_map(|&file| object::File::parse(file).ok());
    for elf in parsed.filter(|elf| elf.kind() == object::ObjectKind::Relocatable) {
        for section in elf.sections() {
            // The size of unlinked code stands in for that of the code which will be made from it.
            if super::is_gpu_section(&section) {
                gpu = gpu.saturating_add(section.size());
            } else if super::is_allocated(&section) {
                host = host.saturating_add(section.size());
            }
        }
    }
    gpu >= NOTABLE && gpu.saturating_add(host) >= ROOMY
}
