//! Looks through a preamble's headers for what a precompiled header would lose or freeze.

use std::collections::{BTreeMap, BTreeSet};

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::listing::Refusal;

/// These would keep the value that they had when the preamble was made.
const FROZEN_MACROS: &str = "__BASE_FILE__ __INCLUDE_LEVEL__ __DATE__ __TIME__ __TIMESTAMP__";

/// The starts of the pragmas that act where they stand, or that clang stores, or that it ignores.
const KEPT_PRAGMAS: &str = "once|GCC system_header|clang system_header|GCC diagnostic|clang diagnostic|GCC poison|\
    unroll|nounroll|GCC unroll|GCC ivdep|clang loop|ivdep|simd|vector|loop|STDC |clang fp|float_control|\
    clang attribute|clang deprecated|clang final|clang restrict_expansion|omp parallel|omp for|omp simd|\
    omp barrier|omp critical|omp atomic|omp single|omp master|omp masked|omp task|omp flush|omp ordered|\
    omp section|nv_|diag_|hd_warning_disable|warning|region|endregion|mark";

/// Pragmas whose state is not safe to store, each with the one that ends it.
const PAIRED_PRAGMAS: [(&str, &str); 3] = [
    ("GCC visibility push", "GCC visibility pop"),
    (
        "clang force_cuda_host_device begin",
        "clang force_cuda_host_device end",
    ),
    ("pack(push", "pack(pop"),
];

const GPU_ATTRIBUTES: [&str; 3] = ["device", "constant", "managed"];

/// `headers` has each one's path and text. Nothing outside `clangs_own` restores a macro that is saved there.
pub fn check_headers<'a>(
    headers: impl Iterator<Item = (&'a PathBuf, &'a [u8])>,
    clangs_own: Option<&Path>,
) -> Result<(), Refusal> {
    let mut pushed = BTreeMap::<&[u8], isize>::new();
    for (name, header) in headers {
        let mut frozen = FROZEN_MACROS.split(' ');
        if let Some(frozen) = frozen.find(|word| header.contains_str(word)) {
            return Err(format!("{} has {frozen}", name.display()));
        }
        if clangs_own.is_some_and(|directory| name.starts_with(directory)) {
            continue;
        }
        // The preprocessor does not print these two, and clang does not store what they have saved.
        for (pragma, change) in [("push_macro", 1), ("pop_macro", -1)] {
            for after in header.split_str(pragma).skip(1) {
                let line = after.lines().next().unwrap_or_default().trim_ascii_start();
                if let Some(name) = line
                    .strip_prefix(b"(")
                    .and_then(|rest| identifiers(rest).next())
                {
                    *pushed.entry(name).or_default() += change;
                }
            }
        }
    }
    match pushed.iter().find(|(_, count)| **count > 0) {
        Some((name, _)) => Err(format!(
            "a header saves the macro {} and does not restore it",
            name.escape_ascii()
        )),
        None => Ok(()),
    }
}

pub fn check_pragmas(preprocessed: &[u8]) -> Result<(), Refusal> {
    let mut open = [0; PAIRED_PRAGMAS.len()];
    for line in preprocessed.split_str("\n") {
        let Some(pragma) = line.trim_ascii_start().strip_prefix(b"#pragma ") else {
            continue;
        };
        let pragma = pragma.to_str_lossy().replace(" (", "(").replace("( ", "(");
        let is = |start: &str| pragma.starts_with(start);
        if let Some(pair) = PAIRED_PRAGMAS.iter().position(|(start, _)| is(start)) {
            open[pair] += 1;
        } else if let Some(pair) = PAIRED_PRAGMAS.iter().position(|(_, end)| is(end)) {
            open[pair] -= 1;
        } else if !KEPT_PRAGMAS.split('|').any(is) {
            return Err(format!(
                "#pragma {pragma} is not known to be safe for precompiling"
            ));
        }
    }
    match PAIRED_PRAGMAS
        .iter()
        .zip(open)
        .find(|(_, count)| *count != 0)
    {
        Some(((start, _), _)) => Err(format!("a header leaves #pragma {start} open")),
        None => Ok(()),
    }
}

/// The names that the GPU variables of some text may have, among many others. A name too many can only
/// cost a second compile.
pub fn possible_gpu_variables(preprocessed: &[u8]) -> BTreeSet<String> {
    let is_for_gpu = |attributes: &[u8]| {
        let list = attributes.split_str(")").next().unwrap_or_default();
        GPU_ATTRIBUTES.iter().any(|known| list.contains_str(known))
    };
    preprocessed
        .split_str(";")
        .filter(|statement| statement.split_str("__attribute__").skip(1).any(is_for_gpu))
        .flat_map(declared_names)
        .map(|name| name.to_str_lossy().into_owned())
        .collect()
}

/// The identifiers that are neither parameters nor inside the body of a function.
fn declared_names(statement: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut depth, mut is_in_function) = (0usize, false);
    let mut last = b' ';
    let parts = statement
        .split_inclusive(|byte| b"(){}".contains(byte))
        .filter(move |part| {
            // The name of a pointer to a function or to an array is in brackets.
            let is_declared =
                !is_in_function && (depth == 0 || part.trim_ascii_start().starts_with(b"*"));
            match part.last() {
                Some(b'(') => depth += 1,
                Some(b')') => depth = depth.saturating_sub(1),
                Some(b'{') => {
                    is_in_function = last == b')'
                        && !part.contains_str("=")
                        && identifiers(part).next().is_none()
                }
                _ => is_in_function = false,
            }
            last = part.last().copied().unwrap_or(last);
            is_declared || part.contains_str("static")
        });
    parts.flat_map(identifiers)
}

pub fn identifiers(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_inside = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    text.split(move |byte| !is_inside(byte))
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_gpu_variable_is_named_and_no_parameter_is() {
        let text = "namespace n { static __attribute__((device)) int a = 1, b[2]; }\n\
                    int c __attribute__((constant)) {3};\n\
                    inline __attribute__((device)) int (*d)(int parameter);\n\
                    __attribute__((device)) int f(int parameter) { return local; }\n\
                    int host;";
        let names = possible_gpu_variables(text.as_bytes());
        assert!(
            ["a", "b", "c", "d"]
                .iter()
                .all(|name| names.contains(*name)),
            "{names:?}"
        );
        assert!(
            !["parameter", "local", "host"]
                .iter()
                .any(|name| names.contains(*name)),
            "{names:?}"
        );
    }

    #[test]
    fn a_pragma_that_stays_in_force_or_is_unknown_is_refused() {
        assert!(
            check_pragmas(b"#pragma pack (push, 1)\n#pragma unroll\n#pragma pack(pop)\n").is_ok()
        );
        for text in [
            "#pragma GCC visibility push(hidden)",
            "#pragma clang section text=\"a\"",
            "#pragma pack(1)",
        ] {
            assert!(check_pragmas(text.as_bytes()).is_err(), "{text}");
        }
    }
}
