//! Looks quickly at a source's text, to see whether it almost surely has a kernel. If so, its GPU jobs need not wait
//! for the host compile. Either answer gives the same object; a wrong one only costs time.

use bstr::ByteSlice;

/// Before `__global__`, these words mean that the kernel may never be emitted.
const MAY_BE_UNUSED: [&str; 3] = ["template", "static", "inline"];
const LAUNCHES: [&str; 2] = ["<<<", "hipLaunchKernelGGL"];

/// Whether the text defines an ordinary kernel, or defines and launches any kernel, outside
/// every `#if`, macro and comment.
pub fn defines_kernel(source: &[u8]) -> bool {
    let code = unconditional_lines(&without_comments_and_strings(source));
    // Each part is what stands between two of `;`, `{` and `}`.
    let parts = code.split_inclusive(|byte| b";{}".contains(byte));
    let launches = LAUNCHES.iter().any(|launch| code.contains_str(launch));
    parts.filter(|part| part.ends_with(b"{")).any(|head| {
        head.contains_str("__global__") && (launches || !MAY_BE_UNUSED.iter().any(|word| head.contains_str(word)))
    })
}

fn without_comments_and_strings(mut rest: &[u8]) -> Vec<u8> {
    let mut code = Vec::with_capacity(rest.len());
    while let [first, after @ ..] = rest {
        let skip_past = |end: &'static [u8]| after.split_once_str(end).map_or(&[][..], |(_, rest)| rest);
        let (kept, next) = match rest {
            [b'/', b'/', ..] => (b'\n', skip_past(b"\n")),
            [b'/', b'*', ..] => (b' ', skip_past(b"*/")),
            [b'R', b'"', ..] => (b' ', skip_past(b")\"")),
            [b'"', ..] => (b' ', skip_past(b"\"")),
            [b'\\', b'\n', ..] => (b' ', &after[1..]),
            _ => (*first, after),
        };
        code.push(kept);
        rest = next;
    }
    code
}

fn unconditional_lines(code: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut depth = 0usize;
    for line in code.lines_with_terminator() {
        let directive = line.trim_ascii_start().strip_prefix(b"#");
        match directive.map(<[u8]>::trim_ascii_start) {
            Some(directive) if directive.starts_with(b"if") => depth += 1,
            Some(directive) if directive.starts_with(b"endif") => depth = depth.saturating_sub(1),
            None if depth == 0 => kept.extend_from_slice(line),
            _ => {}
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::defines_kernel;

    #[test]
    fn a_kernel_counts_if_it_is_launched_or_always_emitted() {
        for source in [
            "__global__ void k() {}",
            "template <int N> __global__ void k() {}\nvoid run() { k<1><<<1, 1>>>(); }",
            "#if A\n#endif\nextern \"C\" __global__\nvoid k(int *x)\n{ }",
        ] {
            assert!(defines_kernel(source.as_bytes()), "{source}");
        }
        for source in [
            "__global__ void k();",
            "// __global__ void k() {}",
            "/* __global__ void k() {} */",
            "auto text = R\"(\"x\" __global__ void k() {})\";",
            "#if 0\n__global__ void k() {}\n#endif",
            "#define K \\\n __global__ void k() {}",
            "template <int N> __global__ void k() {}",
        ] {
            assert!(!defines_kernel(source.as_bytes()), "{source}");
        }
    }
}
