//! Describes an object without the order of its contents.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use object::{Object, ObjectSection, ObjectSymbol};

use super::Sandbox;

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// clang 21's linker wrapper ends these names with a hash of the object's bytes, which depends on the order.
const BEFORE_HASH: &str = "llvm_offload_entries_";

impl Sandbox {
    /// Each symbol of the host and of each GPU with its kind and size, and the names that the host registers.
    pub fn program_in(&self, file: &str) -> BTreeSet<String> {
        program_of(&self.bytes(file))
    }
}

pub fn program_of(bytes: &[u8]) -> BTreeSet<String> {
    let mut parts = vec![("host".to_owned(), bytes.to_vec())];
    let start = [3, 2]
        .into_iter()
        .find_map(|count| bytes.find([BUNDLE, &[count]].concat()));
    parts.extend(
        start
            .into_iter()
            .flat_map(|start| entries_of(&bytes[start..])),
    );
    let mut described = BTreeSet::new();
    for (part, elf) in parts
        .iter()
        .filter_map(|(part, bytes)| Some((part, object::File::parse(&**bytes).ok()?)))
    {
        for symbol in elf.symbols() {
            let (name, section) = (
                symbol.name().unwrap(),
                symbol
                    .section_index()
                    .map(|index| elf.section_by_index(index).unwrap().kind()),
            );
            let name = name.split_inclusive(BEFORE_HASH).next().unwrap_or_default();
            // The numbers in the names of labels and initialisers depend on the order.
            if ![".L", "GCC_except", "__cxx_global"]
                .iter()
                .any(|start| name.starts_with(start))
            {
                described.insert(format!(
                    "{part}: {name} {:?} {section:?} {}",
                    symbol.flags(),
                    symbol.size()
                ));
            }
        }
        for section in [".rodata.str1.1", ".llvm.rodata.offloading"]
            .iter()
            .filter_map(|name| elf.section_by_name(name))
        {
            let strings = section.data().unwrap().split(|&byte| byte == 0);
            described.extend(strings.map(|text| format!("{part}: text {}", text.escape_ascii())));
        }
    }
    described
}

fn entries_of(bundle: &[u8]) -> Vec<(String, Vec<u8>)> {
    let number = |at: usize| u64::from_le_bytes(bundle[at..at + 8].try_into().unwrap()) as usize;
    let mut at = BUNDLE.len() + 8;
    let entry = |_| {
        let (offset, size, length) = (number(at), number(at + 8), number(at + 16));
        at += 24 + length;
        (
            String::from_utf8_lossy(&bundle[at - length..at]).into_owned(),
            bundle[offset..offset + size].to_vec(),
        )
    };
    (0..number(BUNDLE.len())).map(entry).collect()
}
