//! Reads clang's diagnostics, in order to count them and to print each once for all the passes of a source.

use std::collections::HashSet;

use bstr::ByteSlice;

use base::text;

const LEVELS: [&str; 3] = ["warning: ", "error: ", "fatal error: "];
const REMARK: &str = "remark: ";
const INCLUDE_STACK: [&str; 2] = ["In file included from ", "In module '"];

#[derive(Clone, Copy, PartialEq)]
enum LineKind {
    /// It starts a warning or an error.
    Header,
    /// It starts a remark, which is about one pass even if another prints the same.
    Remark,
    /// It says how the file of the next header or note was reached.
    IncludeStack,
    /// It is such as "2 warnings generated when compiling for gfx90a."
    Count,
    /// It is a note, a quoted line of source, or anything else that continues a diagnostic.
    Other,
}

/// One warning or error, with its include stack, its quoted source and its notes.
#[derive(Default)]
struct Diagnostic {
    text: Vec<u8>,
    /// The text without colours and include stacks, which clang leaves out when they repeat.
    identity: Vec<u8>,
    /// Whether it is about the source, so that once is enough.
    may_repeat: bool,
}

/// A job's count of its diagnostics is kept only if some of them are new.
pub fn merge<'a>(logs: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut merged = Vec::new();
    let mut seen = HashSet::new();
    for log in logs {
        let (mut new, count) = parse(log);
        new.retain(|diagnostic| !(diagnostic.may_repeat && seen.contains(&diagnostic.identity)));
        if !new.is_empty() {
            merged.extend(new.iter().flat_map(|diagnostic| &diagnostic.text).chain(&count));
        }
        seen.extend(new.into_iter().map(|diagnostic| diagnostic.identity));
    }
    merged
}

/// The log of a compile that has succeeded has no errors, so this is the number that clang would give.
pub fn count_warnings(log: &[u8]) -> usize {
    parse(log).0.iter().filter(|diagnostic| diagnostic.may_repeat).count()
}

/// A log without its last line, if that line counts the diagnostics.
pub fn without_count(log: &[u8]) -> &[u8] {
    log.strip_suffix(&parse(log).1[..]).unwrap_or(log)
}

/// Returns a log's diagnostics, and its last line that counts them.
fn parse(log: &[u8]) -> (Vec<Diagnostic>, Vec<u8>) {
    let lines = Vec::from_iter(log.lines_with_terminator());
    let plain = Vec::from_iter(lines.iter().copied().map(text::without_colours));
    let mut diagnostics = Vec::<Diagnostic>::new();
    let mut stack = Vec::new();
    let mut count = Vec::new();
    for (number, line) in lines.into_iter().enumerate() {
        match kind_of(&plain[number], plain.get(number + 1)) {
            LineKind::IncludeStack => stack.extend_from_slice(line),
            LineKind::Count => count = line.to_vec(),
            kind => {
                let continued = diagnostics.pop_if(|_| kind == LineKind::Other);
                let mut current = continued.unwrap_or_default();
                current.may_repeat |= kind == LineKind::Header;
                current.text.append(&mut stack);
                current.text.extend_from_slice(line);
                current.identity.extend_from_slice(&plain[number]);
                diagnostics.push(current);
            }
        }
    }
    (diagnostics, count)
}

fn kind_of(line: &[u8], next: Option<&Vec<u8>>) -> LineKind {
    // Older clangs quote source without a margin, so only the caret below tells it from a message.
    let is_caret = |line: &Vec<u8>| line.contains(&b'^') && line.iter().all(|byte| b" \t^~|\n".contains(byte));
    let has_level = |level: &&str| line.starts_with(level.as_bytes()) || line.contains_str(format!(": {level}"));
    if line.starts_with(b" ") || next.is_some_and(is_caret) {
        LineKind::Other
    } else if INCLUDE_STACK.iter().any(|lead| line.starts_with_str(lead)) {
        LineKind::IncludeStack
    } else if line.first().is_some_and(u8::is_ascii_digit) && line.contains_str(" generated") && !line.contains(&b':') {
        LineKind::Count
    } else if has_level(&REMARK) {
        LineKind::Remark
    } else if LEVELS.iter().any(has_level) && !line.contains_str(": note: ") {
        LineKind::Header
    } else {
        LineKind::Other
    }
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn remarks_and_reports_are_all_kept() {
        let log = b"a report\nk.cpp:1:1: remark: VGPRs: 2\nremark: k.cpp:1:0: LDS Size: 0\n";
        assert_eq!(merge([&log[..], log]), [*log, *log].concat());
    }

    #[test]
    fn a_repeated_diagnostic_goes_and_a_new_one_stays_whole() {
        let source = "puts(\"a: error: b\");\n^~~~\nIn file included from a.cpp:1:\nb.h:2:1: note: here\n";
        let shared = format!("a.cpp:3:1: warning: one\n{source}");
        let new = format!("In file included from a.cpp:1:\nb.h:9:1: warning: two\n{source}");
        let host = format!("{shared}1 warning generated when compiling for host.\n");
        let gpu = |name| format!("{shared}{new}2 warnings generated when compiling for {name}.\n");
        let merged = merge([host.as_bytes(), gpu("a").as_bytes(), gpu("b").as_bytes()]);
        assert_eq!(
            String::from_utf8(merged).unwrap(),
            format!("{host}{new}2 warnings generated when compiling for a.\n")
        );
    }
}
