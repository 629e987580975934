//! Gives C++ symbols the names that they have in the source.

pub fn demangled(symbol: &str) -> String {
    // Without the prefix of a mangled name, a kernel named `f` would be read as the type `float`.
    let parsed = symbol
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(symbol).ok())
        .flatten();
    parsed
        .and_then(|name| name.demangle().ok())
        .unwrap_or_else(|| symbol.to_owned())
}
