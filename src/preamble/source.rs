//! Finds the lines at the top of a source that can be precompiled: directives, with nothing but comments
//! between them.

use crate::text;

/// A line with one of these means something else in another file, or at another time.
const OF_THIS_FILE: [&str; 8] = [
    "__FILE",
    "__LINE__",
    "__BASE_FILE__",
    "__has_",
    "__COUNTER__",
    "_Pragma",
    "__DATE__",
    "__TIME",
];

/// Each further `#include` is a further place to look up in the store.
const MOST_CUTS: usize = 64;

/// A source's first directives.
#[derive(Debug, Default, PartialEq)]
pub struct Top {
    /// Each without its comments, so that sources can share them.
    pub directives: Vec<Directive>,
    /// The places where a preamble may end, the shortest first. The first is before all directives.
    pub cuts: Vec<Cut>,
}

#[derive(Debug, PartialEq)]
pub struct Directive {
    pub text: Vec<u8>,
    /// Its line in the source.
    pub line: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cut {
    /// How many directives, and how many bytes of the source, come before it.
    pub directives: usize,
    pub bytes: usize,
}

impl Top {
    pub fn of(source: &[u8]) -> Self {
        let mut top = Self {
            directives: Vec::new(),
            cuts: vec![Cut::default()],
        };
        let (mut rest, mut line, mut depth, mut has_new_include) =
            (text::without_bom(source), 1, 0usize, false);
        while let Some((text, after)) = logical_line(rest).filter(|_| top.cuts.len() < MOST_CUTS) {
            let lines = memchr::memchr_iter(b'\n', &rest[..rest.len() - after.len()]).count();
            if !text.is_empty() {
                match name_of(&text) {
                    _ if OF_THIS_FILE.iter().any(|word| text::contains(&text, word)) => break,
                    // clang names the line on which an include's directive ends.
                    Some(b"include") if included_name(&text).is_some() && lines == 1 => {
                        has_new_include = true
                    }
                    Some(b"define" | b"undef") => {}
                    Some(b"if" | b"ifdef" | b"ifndef") => depth += 1,
                    Some(b"else" | b"elif") if depth > 0 => {}
                    Some(b"endif") if depth > 0 => depth -= 1,
                    _ => break,
                }
                top.directives.push(Directive { text, line });
            }
            (rest, line) = (after, line + lines);
            if depth == 0 && std::mem::take(&mut has_new_include) {
                top.cuts.push(Cut {
                    directives: top.directives.len(),
                    bytes: source.len() - rest.len(),
                });
            }
        }
        top
    }

    /// The header that stands for the source up to a cut, with one directive on each line.
    pub fn header(&self, cut: Cut) -> Vec<u8> {
        let directives = self.directives[..cut.directives].iter();
        directives
            .flat_map(|directive| [&directive.text[..], b"\n"].concat())
            .collect()
    }

    /// The names in quotes, which are first looked for beside the source.
    pub fn quoted_names(&self, cut: Cut) -> impl Iterator<Item = &[u8]> {
        let names = self.directives[..cut.directives]
            .iter()
            .filter_map(|directive| included_name(&directive.text));
        names.filter_map(|name| name.strip_prefix(b"\"")?.strip_suffix(b"\""))
    }
}

/// One line, with its continuations joined and its comments removed. There is none at the end of the file,
/// or for a line that would need a real lexer or could draw a warning.
fn logical_line(mut rest: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut line = Vec::new();
    loop {
        let length = match rest {
            [b'\n', after @ ..] | [b'\r', b'\n', after @ ..] => {
                return Some((line.trim_ascii().to_vec(), after));
            }
            [b'\\', b'\n', ..] => 2,
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'/', b'/', ..] => plain_comment(&rest[..memchr::memchr2(b'\n', b'\r', rest)?])?,
            [b'/', b'*', inside @ ..] => {
                line.push(b' ');
                plain_comment(&inside[..memchr::memmem::find(inside, b"*/")?])? + 4
            }
            [quote @ (b'"' | b'\''), inside @ ..] if !line.ends_with(b"R") => {
                let end = inside
                    .iter()
                    .position(|byte| [*quote, b'\\', b'\n'].contains(byte))?;
                line.extend_from_slice(&rest[..end + 2]);
                (inside[end] == *quote).then_some(end + 2)?
            }
            [] | [b'\\' | b'\r' | b'"' | 0, ..] | [b'?', b'?', ..] => return None,
            [byte, ..] => {
                line.push(*byte);
                1
            }
        };
        rest = &rest[length..];
    }
}

/// The length of a comment's text, unless it may go on in the next line or draw a warning.
fn plain_comment(comment: &[u8]) -> Option<usize> {
    let is_continued = comment
        .split(|&byte| byte == b'\n')
        .any(|line| line.trim_ascii_end().ends_with(b"\\"));
    let is_plain = !is_continued
        && !text::contains(comment, "/*")
        && !text::contains(comment, "??")
        && str::from_utf8(comment).is_ok();
    is_plain.then_some(comment.len())
}

fn name_of(directive: &[u8]) -> Option<&[u8]> {
    let rest = directive.strip_prefix(b"#")?.trim_ascii_start();
    rest.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        .next()
}

/// The name after `#include`, with its quotes or brackets. A macro there has none.
fn included_name(directive: &[u8]) -> Option<&[u8]> {
    let name = directive
        .strip_prefix(b"#")?
        .trim_ascii_start()
        .strip_prefix(b"include")?
        .trim_ascii_start();
    matches!(name, [b'"', .., b'"'] | [b'<', .., b'>']).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::Top;

    /// Each header that the source could have, with the source's text after it.
    fn cuts(source: &str) -> Vec<(String, &str)> {
        let top = Top::of(source.as_bytes());
        let cuts = top.cuts[1..].iter();
        cuts.map(|&cut| {
            (
                String::from_utf8(top.header(cut)).unwrap(),
                &source[cut.bytes..],
            )
        })
        .collect()
    }

    #[test]
    fn comments_and_line_ends_do_not_keep_sources_from_sharing() {
        let source = "\u{feff}/* Licence\r\n */\r\n\r\n#define A \\\r\n1 // one\r\n  #include <a.h>\r\nint x;";
        assert_eq!(
            cuts(source),
            [("#define A 1\n#include <a.h>\n".into(), "int x;")]
        );
        assert_eq!(Top::of(source.as_bytes()).directives[1].line, 6);
    }

    #[test]
    fn a_cut_is_never_inside_a_conditional() {
        assert_eq!(
            cuts("#if A\n#include \"a\"\n#endif\n#if B\n#include <b>\nint x;\n#endif\n"),
            [(
                "#if A\n#include \"a\"\n#endif\n".into(),
                "#if B\n#include <b>\nint x;\n#endif\n"
            )]
        );
    }

    #[test]
    fn what_belongs_to_one_file_ends_the_preamble() {
        for line in [
            "#pragma once",
            "#include NAME",
            "#define HERE __LINE__",
            "#if __has_include(\"a\")\n#endif",
            "// a \\",
            "#line 7",
            "#endif",
            "int x;",
        ] {
            assert_eq!(cuts(&format!("{line}\n#include <a>\n")), [], "{line}");
        }
    }
}
