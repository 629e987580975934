//! Puts GPU code into a host object that was compiled with an empty file in its place. This spares
//! a second run of the host compile, and gives the same bytes as that run would.

use object::elf::{FileHeader64, SHT_NOBITS, SHT_SYMTAB, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, pod};

use super::FATBIN_SECTION;
use super::bundle::Bundle;

/// The bitcode in such a section has its own copy of the placeholder.
const BITCODE_SECTIONS: [&str; 2] = [".llvm.lto", ".llvmbc"];

/// The table of section headers is aligned like an address.
const TABLE_ALIGNMENT: usize = 8;

/// The code object of a file whose bundle has just the two named entries, the host's and one target's.
pub fn only_code_object(object: &[u8], ids: &[String; 2]) -> Option<Vec<u8>> {
    let elf = object::File::parse(object).ok()?;
    let bundle = Bundle::parse(elf.section_by_name(FATBIN_SECTION)?.data().ok()?).ok()?;
    let [host, gpu] = &bundle.entries[..] else {
        return None;
    };
    // The bundler ends a triple with a dash for each part that is missing.
    if host.id.trim_end_matches('-') != ids[0] || gpu.id != ids[1] {
        return None;
    }
    Some(bundle.contents(&[gpu], u64::MAX).ok()?.pop()?.into_owned())
}

/// Fills an empty section, and moves the sections after it. It returns `None` unless the object is
/// laid out exactly as expected, in which case the host side must be compiled again.
pub fn fill_section(object: &[u8], name: &str, payload: &[u8]) -> Option<Vec<u8>> {
    let header = FileHeader64::<LE>::parse(object).ok()?;
    header.endian().ok()?;
    let table = header.sections(LE, object).ok()?;
    let (index, section) = table.section_by_name(LE, name.as_bytes())?;
    // Older clangs put a NUL after the embedded file.
    let ending @ ([] | [0]) = section.data(LE, object).ok()? else {
        return None;
    };
    let symbols = table.symbols(LE, object, SHT_SYMTAB).ok()?;
    let is_inside = |number, symbol| symbols.symbol_section(LE, symbol, number).ok().flatten() == Some(index);
    let has_named_symbol = symbols
        .enumerate()
        .any(|(number, symbol)| is_inside(number, symbol) && symbol.st_type() != object::elf::STT_SECTION);
    let count = |name: &str| {
        let names = table.iter().map(|section| table.section_name(LE, section));
        names.filter(|other| *other == Ok(name.as_bytes())).count()
    };
    let has_bitcode = BITCODE_SECTIONS.iter().any(|name| count(name) > 0);
    if has_named_symbol || count(name) > 1 || has_bitcode {
        return None;
    }
    let with = |contents: &[u8]| lay_out(object, header, table.iter().as_slice(), index.0, contents);
    let is_reproduced = with(ending)? == object;
    is_reproduced.then(|| with(&[payload, ending].concat()))?
}

/// Writes the object as LLVM does: each section at the next place that suits its alignment, and then
/// the table. The section at `changed` gets new contents.
fn lay_out(
    object: &[u8],
    header: &FileHeader64<LE>,
    sections: &[SectionHeader64<LE>],
    changed: usize,
    contents: &[u8],
) -> Option<Vec<u8>> {
    let takes_room = |section: &SectionHeader64<LE>| section.sh_type(LE) != SHT_NOBITS && section.sh_size(LE) > 0;
    let mut order = Vec::from_iter(1..sections.len());
    order.sort_by_key(|&index| (sections[index].sh_offset(LE), takes_room(&sections[index])));

    let mut header = *header;
    let mut sections = sections.to_vec();
    let mut bytes = vec![0; size_of_val(&header)];
    for index in order {
        let section = &mut sections[index];
        let data = if index == changed { contents } else { section.data(LE, object).ok()? };
        let alignment = usize::try_from(section.sh_addralign(LE)).ok();
        let alignment = alignment.filter(|&alignment| alignment <= object.len())?;
        bytes.resize(bytes.len().next_multiple_of(alignment.max(1)), 0);
        section.sh_offset.set(LE, bytes.len() as u64);
        if index == changed {
            section.sh_size.set(LE, data.len() as u64);
        }
        bytes.extend_from_slice(data);
    }
    bytes.resize(bytes.len().next_multiple_of(TABLE_ALIGNMENT), 0);
    header.e_shoff.set(LE, bytes.len() as u64);
    bytes.extend_from_slice(pod::bytes_of_slice(&sections));
    bytes[..size_of_val(&header)].copy_from_slice(pod::bytes_of(&header));
    Some(bytes)
}
