//! Finds the lines at the top of a source that can be precompiled: directives that name none but the toolchain's
//! headers, with nothing but comments between them.

use bstr::ByteSlice;

use base::text;

/// A line with one of these means something else in another file or at another time, or can paste such a name together.
const OF_THIS_FILE: &str = "__FILE __LINE__ __BASE_FILE__ __has_ __COUNTER__ _Pragma __DATE__ __TIME ##";

/// Each further `#include` is a further lookup in the cache.
const MOST_ENDS: usize = 64;

/// A source's first directives.
#[derive(Debug, Default, PartialEq)]
pub struct Prologue {
    /// Each without its comments, so that sources can share them.
    pub directives: Vec<Directive>,
    /// The places where the precompiled lines may end, the shortest first. The first is before all directives.
    pub ends: Vec<Bounds>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Directive {
    pub text: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Bounds {
    /// How many directives, and how many bytes of the source, a precompiled header holds.
    pub directives: usize,
    pub bytes: usize,
}

impl Prologue {
    /// `may_include` is given each name after an `#include`, and whether that is in quotes.
    pub fn of(source: &[u8], may_include: impl Fn(&[u8], bool) -> bool) -> Self {
        let mut prologue = Self { directives: Vec::new(), ends: vec![Bounds::default()] };
        let mut depth = 0usize;
        let mut has_new_include = false;
        for (directive, end) in lines(source) {
            let included = directive.included_name();
            let is_allowed = included.is_some_and(|name| may_include(&name[1..name.len() - 1], name[0] == b'"'));
            match directive.name() {
                _ if prologue.ends.len() == MOST_ENDS => break,
                _ if is_allowed => has_new_include = true,
                Some(b"define" | b"undef") => {}
                Some(b"if" | b"elif") if directive.calls_macro() => break,
                Some(b"if" | b"ifdef" | b"ifndef") => depth += 1,
                Some(b"else" | b"elif") if depth > 0 => {}
                Some(b"endif") if depth > 0 => depth -= 1,
                _ => break,
            }
            prologue.directives.push(directive);
            if depth == 0 && std::mem::take(&mut has_new_include) {
                prologue.ends.push(Bounds { directives: prologue.directives.len(), bytes: end });
            }
        }
        prologue
    }

    /// The header that stands for the start of the source, with one directive on each line.
    pub fn header(&self, bounds: Bounds) -> Vec<u8> {
        let directives = self.directives[..bounds.directives].iter();
        Vec::from_iter(directives.flat_map(|directive| [&directive.text[..], b"\n"].concat()))
    }
}

impl Directive {
    fn name(&self) -> Option<&[u8]> {
        let rest = self.text.strip_prefix(b"#")?.trim_ascii_start();
        rest.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next()
    }

    /// A function-like macro in a condition may stand for `__has_include`, which looks beside the source.
    fn calls_macro(&self) -> bool {
        self.text.find_iter("(").any(|place| {
            let before = self.text[..place].trim_ascii_end();
            let name = before.rsplit(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next().unwrap_or_default();
            !matches!(name, b"" | b"defined" | b"if" | b"elif")
        })
    }

    /// What follows the directive's name, if that is `name`.
    fn operand_of(&self, name: &str) -> Option<&[u8]> {
        let rest = self.text.strip_prefix(b"#")?.trim_ascii_start();
        Some(rest.strip_prefix(name.as_bytes())?.trim_ascii_start())
    }

    /// The name after `#include`, with its quotes or brackets. A macro there has none.
    fn included_name(&self) -> Option<&[u8]> {
        self.operand_of("include").filter(|name| matches!(name, [b'"', .., b'"'] | [b'<', .., b'>']))
    }
}

pub fn depends_on_file(text: &[u8]) -> bool {
    OF_THIS_FILE.split(' ').any(|name| text.contains_str(name))
}

/// A file's lines that are not blank, each with the place where it ends, up to the first that could not be
/// moved into another file.
fn lines(file: &[u8]) -> impl Iterator<Item = (Directive, usize)> {
    let mut rest = text::without_bom(file);
    let all = std::iter::from_fn(move || {
        let (text, after) = logical_line(rest)?;
        let directive = Directive { text };
        rest = after;
        (!depends_on_file(&directive.text)).then_some((directive, file.len() - rest.len()))
    });
    all.filter(|(directive, _)| !directive.text.is_empty())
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
            [b'/', b'/', ..] => plain_comment(&rest[..rest.find_byteset("\n\r")?])?,
            [b'/', b'*', inside @ ..] => {
                line.push(b' ');
                plain_comment(&inside[..inside.find("*/")?])? + 4
            }
            [quote @ (b'"' | b'\''), inside @ ..] if !line.ends_with(b"R") => {
                let end = inside.find_byteset([*quote, b'\\', b'\n'])?;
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
    let is_continued = comment.split_str("\n").any(|line| line.trim_ascii_end().ends_with(b"\\"));
    let is_plain =
        !is_continued && !comment.contains_str("/*") && !comment.contains_str("??") && str::from_utf8(comment).is_ok();
    is_plain.then_some(comment.len())
}

#[cfg(test)]
mod tests {
    use super::Prologue;

    /// Each header that the source could have, with the source's text after it.
    fn ends(source: &str) -> Vec<(String, &str)> {
        let prologue = Prologue::of(source.as_bytes(), |name, _| name != b"mine.h");
        let ends = prologue.ends[1..].iter();
        ends.map(|&bounds| (String::from_utf8(prologue.header(bounds)).unwrap(), &source[bounds.bytes..])).collect()
    }

    #[test]
    fn comments_and_line_ends_do_not_keep_sources_from_sharing() {
        let source = "\u{feff}/* Licence\r\n */\r\n\r\n#define A \\\r\n1 // one\r\n  #include <a.h>\r\nint x;";
        assert_eq!(ends(source), [("#define A 1\n#include <a.h>\n".into(), "int x;")]);
    }

    #[test]
    fn the_precompiled_lines_never_end_inside_a_conditional() {
        assert_eq!(
            ends("#if A\n#include \"a\"\n#endif\n#if B\n#include <b>\nint x;\n#endif\n"),
            [("#if A\n#include \"a\"\n#endif\n".into(), "#if B\n#include <b>\nint x;\n#endif\n")]
        );
    }

    #[test]
    fn what_belongs_to_one_file_ends_the_precompiled_lines() {
        for line in [
            "#pragma once",
            "#include NAME",
            "#include <mine.h>",
            "#define HERE __LINE__",
            "#if __has_include(\"a\")\n#endif",
            "#if HAS(\"a\")\n#endif",
            "// a \\",
            "#line 7",
            "#endif",
            "int x;",
        ] {
            assert_eq!(ends(&format!("{line}\n#include <a>\n")), [], "{line}");
        }
    }
}
