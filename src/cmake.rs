//! Two programs that CMake runs from beside hipcc. A prefix has them as links to `hipshim`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::args::CommandLine;
use crate::error::{Error, Result};
use crate::flagset::Platform;
use crate::os::{env, fs};
use crate::session::Session;
use crate::{hipcc, launch};

pub const LINKER_HELPER: &str = "hipcc_cmake_linker_helper";
pub const SCANNER: &str = "clang-scan-deps";

/// FindHIP's link step: hipcc's arguments, after FindHIP's guess at clang's directory if it has one.
pub fn link(mut arguments: Vec<OsString>) -> Result<i32> {
    let is_directory =
        |word: &OsString| word.as_bytes().starts_with(b"/") && !fs::is_file(word.as_ref());
    if arguments.first().is_some_and(is_directory) {
        let directory = arguments.remove(0);
        if fs::is_dir(directory.as_ref()) {
            env::export("HIP_CLANG_PATH", Some(&directory));
        }
    }
    hipcc::run(arguments)
}

/// The C++20 module scanner, which reads the command after `--` instead of running it and so would miss hipcc's flags.
pub fn scan(arguments: Vec<OsString>) -> Result<i32> {
    let is_hipcc = |pair: &[OsString]| pair[0] == "--" && fs::name(pair[1].as_ref()) == "hipcc";
    let compiler_at = arguments.windows(2).position(is_hipcc).map(|at| at + 1);
    let line = CommandLine::read(
        compiler_at.map_or(Vec::new(), |at| arguments[at + 1..].to_vec()),
        Path::new(""),
    )?;
    let mut session = Session::for_line(&line)?;
    session.settings.launcher = None;
    let scanner = session.install.llvm_tool(SCANNER).ok_or_else(|| {
        let cause = format!(
            "there is no {SCANNER} in {}",
            session.install.clang_dir.value.display()
        );
        Error::new(
            cause,
            "install clang's tools, or configure with -DCMAKE_CXX_SCAN_FOR_MODULES=OFF",
        )
    })?;
    let command = compiler_at.map(|_| session.command(&line)).transpose()?;
    let own = arguments[..compiler_at.unwrap_or(arguments.len())]
        .iter()
        .map(OsString::as_os_str);
    let words: Vec<&OsStr> = [scanner.as_os_str()]
        .into_iter()
        .chain(own)
        .chain(command.iter().flat_map(|command| command.words()))
        .collect();
    Err(launch::exec_compiler(&words, Platform::Amd))
}
