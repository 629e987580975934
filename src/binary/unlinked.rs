//! Looks at an object that is about to be linked, for GPU code that `-fgpu-rdc` has left unlinked.

use std::collections::BTreeSet;

use object::{Object, ObjectSection, ObjectSymbol};

use super::bundle::{self, Bundle};
use super::{OFFLOADING_SECTION, offloading};
use crate::binary::target_id::TargetId;

/// The names of the symbols that a device link defines start with this.
pub const LINKED_CODE: &str = "__hip_fatbin";
/// With the new offload driver, a section whose name ends like this lists kernels and variables.
const ENTRY_SECTIONS: [&str; 2] = ["_offloading_entries", "_offload_entries"];

#[derive(Clone, Debug)]
pub struct UnlinkedCode {
    pub targets: BTreeSet<TargetId>,
    /// Whether the host code refers to kernels or GPU variables, and so cannot work without them.
    pub is_used_by_host: bool,
}

/// An object's global symbols.
#[derive(Default)]
pub struct Symbols {
    pub defined: Vec<Vec<u8>>,
    pub undefined: Vec<Vec<u8>>,
}

/// A file that cannot be read has none, and is left for the linker to judge.
pub fn code_in(object: &[u8]) -> Option<UnlinkedCode> {
    if bundle::is_bundle(object) {
        return in_bundle(object);
    }
    let elf = object::File::parse(object)
        .ok()
        .filter(|elf| elf.kind() == object::ObjectKind::Relocatable)?;
    let (mut targets, mut has_entries) = (BTreeSet::new(), false);
    for section in elf.sections() {
        let name = section.name_bytes().ok()?;
        targets.extend(bundle::target_of_section(name).and_then(TargetId::parse));
        has_entries |= ENTRY_SECTIONS
            .iter()
            .any(|ending| name.ends_with(ending.as_bytes()))
            && section.size() > 0;
        if name == OFFLOADING_SECTION.as_bytes() {
            let images = offloading::images(section.data().ok()?).ok()?;
            targets.extend(
                images
                    .iter()
                    .filter(|image| image.is_hip)
                    .filter_map(|image| TargetId::parse(&image.target)),
            );
        }
    }
    let refers_to_code = || {
        symbols_of(object)
            .undefined
            .iter()
            .any(|name| name.starts_with(LINKED_CODE.as_bytes()))
    };
    (!targets.is_empty()).then(|| UnlinkedCode {
        targets,
        is_used_by_host: has_entries || refers_to_code(),
    })
}

/// With `-flto`, the object is a bundle of bitcode files.
fn in_bundle(object: &[u8]) -> Option<UnlinkedCode> {
    let bundle = Bundle::parse(object).ok()?;
    let (gpu, host): (Vec<_>, Vec<_>) = bundle
        .entries
        .iter()
        .partition(|entry| bundle::target_of(&entry.id).is_some());
    let targets = gpu
        .iter()
        .filter_map(|entry| TargetId::parse(bundle::target_of(&entry.id)?))
        .collect();
    let is_used_by_host = bundle
        .contents(&host, u64::MAX)
        .ok()?
        .iter()
        .any(|bitcode| super::has_gpu_code(bitcode));
    Some(UnlinkedCode {
        targets,
        is_used_by_host,
    })
}

pub fn symbols_of(object: &[u8]) -> Symbols {
    let mut symbols = Symbols::default();
    let Ok(elf) = object::File::parse(object) else {
        return symbols;
    };
    for symbol in elf.symbols().filter(ObjectSymbol::is_global) {
        match symbol.name_bytes() {
            Ok(name) if !symbol.is_undefined() => symbols.defined.push(name.to_vec()),
            // A weak reference takes no member out of an archive.
            Ok(name) if !symbol.is_weak() => symbols.undefined.push(name.to_vec()),
            _ => {}
        }
    }
    symbols
}
