//! Inline assembly can read a file that no key has, as with `.incbin`. A macro can build that name, so code is reused
//! only if every directive in its assembly is known to read nothing.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use binary::bitcode;

const HARMLESS_DIRECTIVES: &str = include_str!("../../../../flagsets/clang/assembly-directives.txt");
/// These start the names of directives that only describe the code, and of local labels.
const HARMLESS_PREFIXES: [&str; 3] = [".cfi_", ".amdhsa_", ".l"];
/// The starts of the directives that read a file, and of those that can build a name from parts.
const READING_OR_BUILDING: [&str; 3] = [".inc", ".mac", ".irp"];
/// A statement may start after any of these: a separator, a label, a comment, or a choice between dialects.
const BEFORE_STATEMENT: &[u8] = b"\n\r;:/{}()|";

pub fn may_read_file(ir: &[u8]) -> bool {
    // Code that is inlined or instantiated many times repeats a few strings.
    let strings = BTreeSet::from_iter(strings_in(ir));
    strings.into_iter().any(|string| !is_harmless(&unescaped(string)))
}

/// Bitcode is not parsed, so its statements cannot be told apart.
pub fn may_read_file_in_bitcode(bytes: &[u8]) -> bool {
    bitcode::mentions(bytes, &READING_OR_BUILDING)
}

/// The text of each piece of assembly, with the escapes of IR. Those leave no quote or newline inside a string.
fn strings_in(ir: &[u8]) -> Vec<&[u8]> {
    fn first_string(text: &[u8]) -> Option<&[u8]> {
        text.lines().next()?.split_str("\"").nth(1)
    }
    let mut strings = Vec::new();
    for place in ir.find_iter(" asm ") {
        strings.extend(first_string(&ir[place..]));
    }
    // From LLVM 23, assembly at file scope is on indented lines of its own.
    for place in ir.find_iter("\nmodule asm") {
        let below = ir[place + 1..].lines().skip(1).take_while(|line| line.starts_with(b" "));
        strings.extend(below.filter_map(first_string));
    }
    strings
}

fn unescaped(string: &[u8]) -> Vec<u8> {
    let mut parts = string.split_str("\\");
    let mut text = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let code = part.get(..2).and_then(|digits| u8::from_str_radix(digits.to_str().ok()?, 16).ok());
        match code {
            Some(byte) => text.extend([&[byte], &part[2..]].concat()),
            None => text.extend([b"\\", part].concat()),
        }
    }
    text
}

fn is_harmless(assembly: &[u8]) -> bool {
    let assembly = assembly.to_ascii_lowercase();
    if READING_OR_BUILDING.iter().any(|start| assembly.contains_str(start)) {
        return false;
    }
    for statement in assembly.split(|byte| BEFORE_STATEMENT.contains(byte)) {
        let statement = statement.trim_start_with(|c| c.is_whitespace() || c == '"');
        let name = statement.split(|byte| byte.is_ascii_whitespace() || *byte == b',').next().unwrap_or_default();
        let is_directive = matches!(name, [b'.', second, ..] if second.is_ascii_alphabetic() || *second == b'$');
        if is_directive && !is_harmless_directive(name) {
            return false;
        }
    }
    true
}

fn is_harmless_directive(name: &[u8]) -> bool {
    let lines = HARMLESS_DIRECTIVES.lines().filter(|line| !line.starts_with('#'));
    HARMLESS_PREFIXES.iter().any(|prefix| name.starts_with_str(prefix))
        || lines.flat_map(str::split_whitespace).any(|known| known.as_bytes() == name)
}

#[cfg(test)]
mod tests {
    use super::may_read_file;

    #[test]
    fn only_assembly_with_known_directives_is_harmless() {
        for (assembly, may_read) in [
            ("v_add_f32 $0, 1.0, $1", false),
            (r".pushsection .rodata\0A.L1: .byte 1; .popsection", false),
            (".globl _ZSt21ios_base_library_initv", false),
            (r"nop\0A\09.IncBin \22data\22", true),
            (r".macro m a\0A.\\a \22data\22\0A.endm", true),
            (r"x: .in${0:c} \22data\22", true),
            (".unheard_of", true),
        ] {
            for module in [
                format!("  call void asm sideeffect \"{assembly}\", \"\"()\n"),
                format!("\nmodule asm \"{assembly}\"\n"),
                format!("\nmodule asm(target_cpu: \"x\")\n    \"nop\"\n    \"{assembly}\"\n\n"),
            ] {
                assert_eq!(may_read_file(module.as_bytes()), may_read, "{module}");
            }
        }
        assert!(!may_read_file(b"@text = constant [7 x i8] c\".incbin\"\n"));
    }
}
