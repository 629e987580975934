//! Some installations have a script, or a cache itself, in the place of clang.

use std::path::Path;

use bstr::ByteSlice;

use base::os::fs;

/// The names of ccache and sccache both have this in them.
const CACHE_NAME: &str = "ccache";

/// clang is far larger than this, and no wrapper script is.
const LARGEST_SCRIPT: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CompilerKind {
    Program,
    Script,
    /// A script that runs ccache or sccache, or a link to one of those.
    Cache,
}

impl CompilerKind {
    pub fn of(compiler: &Path) -> Self {
        if fs::name(&fs::resolved(compiler)).contains(CACHE_NAME) {
            return Self::Cache;
        }
        let Some(script) = fs::read(compiler, LARGEST_SCRIPT).ok().filter(|file| file.bytes.starts_with(b"#!")) else {
            return Self::Program;
        };
        let mut code = script.bytes.lines().filter(|line| !line.trim_ascii_start().starts_with(b"#"));
        if code.any(|line| line.to_ascii_lowercase().contains_str(CACHE_NAME)) { Self::Cache } else { Self::Script }
    }
}
