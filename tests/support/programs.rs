//! Describes an object without the order of its contents, by way of LLVM's own tools.

use std::collections::BTreeSet;

use super::Sandbox;

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

impl Sandbox {
    /// Each symbol of the host and of each GPU with its kind and size, and the names that the host registers.
    pub fn program_in(&self, file: &str) -> BTreeSet<String> {
        let bytes = self.bytes(file);
        let mut parts = vec![("host".to_owned(), bytes.clone())];
        if let Some(start) = memchr::memmem::find(&bytes, &[BUNDLE, &[3]].concat())
            .or(memchr::memmem::find(&bytes, &[BUNDLE, &[2]].concat()))
        {
            parts.extend(entries_of(&bytes[start..]));
        }
        let mut described = BTreeSet::new();
        for (name, part) in parts
            .iter()
            .filter(|(_, part)| part.starts_with(b"\x7fELF"))
        {
            self.write("part.o", part);
            let listed = self
                .outside()
                .ok("llvm-nm-22 --print-size --format=posix part.o")
                .stdout;
            let symbols = listed.lines().map(|line| Vec::from_iter(line.split(' ')));
            // The numbers in the names of labels and initialisers depend on the order.
            let named = symbols.filter(|fields| {
                !fields[0].starts_with(".L")
                    && !fields[0].starts_with("GCC_except")
                    && !fields[0].starts_with("__cxx_global")
            });
            described.extend(
                named.map(|fields| format!("{name}: {} {} {}", fields[0], fields[1], fields[3])),
            );
            let strings = self
                .outside()
                .ok("llvm-readelf-22 -p .rodata.str1.1 -p .llvm.rodata.offloading part.o")
                .stdout;
            described.extend(
                strings
                    .lines()
                    .filter_map(|line| Some(format!("{name}: text {}", line.split_once("] ")?.1))),
            );
        }
        described
    }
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
