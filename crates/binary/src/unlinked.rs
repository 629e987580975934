//! Looks at an object that is about to be linked, for GPU code that `-fgpu-rdc` has left unlinked.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use object::{Object, ObjectSection, ObjectSymbol};

use super::bitcode;
use super::bundle::{self, Bundle};
use super::{OFFLOADING_SECTION, offloading};
use crate::target_id::TargetId;

/// The names of the symbols that a device link defines start with this.
pub const LINKED_CODE: &str = "__hip_fatbin";
/// With the new offload driver, a section whose name ends like this lists kernels and variables.
const ENTRY_SECTIONS: [&str; 2] = ["_offloading_entries", "_offload_entries"];

#[derive(Clone, Debug)]
pub struct UnlinkedCode {
    pub targets: BTreeSet<TargetId>,
    /// Whether the host code refers to kernels or GPU variables, and so cannot work without them.
    pub is_used_by_host: bool,
    pub is_for_thin_lto: bool,
}

/// An object's global symbols.
#[derive(Default)]
pub struct Symbols<'a> {
    pub defined: Vec<&'a [u8]>,
    pub undefined: Vec<&'a [u8]>,
}

/// A file that cannot be read has none, and is left for the linker to judge.
pub fn code_in(object: &[u8]) -> Option<UnlinkedCode> {
    if bundle::is_bundle(object) {
        return in_bundle(object);
    }
    let elf = object::File::parse(object).ok();
    let elf = elf.filter(|elf| elf.kind() == object::ObjectKind::Relocatable)?;
    let mut targets = BTreeSet::new();
    let mut has_entries = false;
    let mut is_for_thin_lto = false;
    for section in elf.sections() {
        let name = section.name_bytes().ok()?;
        targets.extend(bundle::target_of_section(name).and_then(TargetId::parse));
        if bundle::target_of_section(name).is_some() || name == OFFLOADING_SECTION.as_bytes() {
            is_for_thin_lto |= bitcode::is_for_thin_lto(section.data().ok()?);
        }
        let lists_entries = ENTRY_SECTIONS.iter().any(|end| name.ends_with_str(end));
        has_entries |= lists_entries && section.size() > 0;
        if name == OFFLOADING_SECTION.as_bytes() {
            for image in offloading::images(section.data().ok()?).ok()? {
                targets.extend(TargetId::parse(&image.target).filter(|_| image.is_hip));
            }
        }
    }
    let is_linked_code = |name: &&[u8]| name.starts_with_str(LINKED_CODE);
    let refers_to_code = || symbols_of(object).undefined.iter().any(is_linked_code);
    (!targets.is_empty()).then(|| UnlinkedCode {
        targets,
        is_used_by_host: has_entries || refers_to_code(),
        is_for_thin_lto,
    })
}

/// With `-flto`, the object is a bundle of bitcode files.
fn in_bundle(object: &[u8]) -> Option<UnlinkedCode> {
    let bundle = Bundle::parse(object).ok()?;
    let targets = bundle.for_gpus();
    let host = bundle.host_code().ok()?;
    Some(UnlinkedCode {
        targets: targets.filter_map(|(name, _)| TargetId::parse(name)).collect(),
        is_used_by_host: host.iter().any(|bitcode| super::has_gpu_code(bitcode)),
        // The host's bitcode may be for ThinLTO too.
        is_for_thin_lto: !host.iter().any(|code| bitcode::is_for_thin_lto(code)) && bitcode::is_for_thin_lto(object),
    })
}

pub fn symbols_of(object: &[u8]) -> Symbols<'_> {
    let mut symbols = Symbols::default();
    let Ok(elf) = object::File::parse(object) else {
        return symbols;
    };
    for symbol in elf.symbols().filter(ObjectSymbol::is_global) {
        match symbol.name_bytes() {
            Ok(name) if !symbol.is_undefined() => symbols.defined.push(name),
            // A weak reference takes no member out of an archive.
            Ok(name) if !symbol.is_weak() => symbols.undefined.push(name),
            _ => {}
        }
    }
    symbols
}
