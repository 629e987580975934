//! Writes flags for pasting into a `CMakeLists.txt`.

use std::ffi::OsString;

use base::text;

/// One argument of `target_compile_options`. An option with a separate value gets `SHELL:`, without
/// which CMake would merge it with another use of the same option.
pub fn option(args: &[OsString]) -> String {
    let args = Vec::from_iter(args.iter().map(|arg| arg.to_string_lossy()));
    let text = match &args[..] {
        [only] => only.to_string(),
        several => format!("SHELL:{}", text::double_quoted_line(several)),
    };
    if text::shell_quote(&text) == text.as_bytes() {
        return text;
    }
    let escaped = text::escaped(&text, |c| "\"\\$;".contains(c));
    // CMake would take `$<` for the start of a generator expression.
    format!("\"{}\"", escaped.replace("\\$<", "$<1:$><"))
}
