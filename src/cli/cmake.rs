//! Two programs that CMake runs from beside hipcc. A prefix has them as links to `hipshim`.

use std::ffi::OsString;
use std::path::Path;

use super::hipcc;
use crate::commands::prefix::SCANNER;
use crate::error::{Error, Result};
use crate::flagset::Platform;
use crate::os::{Job, fs};
use crate::run;
use crate::session::{Invocation, Session};
use crate::settings::{Chosen, Settings, Variable};

/// FindHIP's link step. It gets hipcc's arguments, preceded by FindHIP's guess at clang's directory
/// if it has one.
pub fn link(mut words: Vec<OsString>) -> Result<i32> {
    let is_guess = |word: &OsString| Path::new(word).is_absolute() && !fs::is_file(word.as_ref());
    let guess = words.first().is_some_and(is_guess).then(|| words.remove(0));
    let clang_directory = guess.filter(|directory| fs::is_dir(directory.as_ref()));
    hipcc::run(
        words,
        |variable| match (variable, &clang_directory) {
            (Variable::ClangPath, Some(directory)) => Some(Chosen {
                value: directory.clone(),
                source: variable.source(),
            }),
            _ => variable.chosen(),
        },
        &[],
    )
}

/// The C++20 module scanner reads the command after `--` instead of running it. On its own it would
/// miss the flags that hipcc adds.
pub fn scan(mut words: Vec<OsString>) -> Result<i32> {
    let is_hipcc = |pair: &[OsString]| pair[0] == "--" && fs::name(pair[1].as_ref()) == "hipcc";
    let command = words
        .windows(2)
        .position(is_hipcc)
        .map(|separator| words.split_off(separator + 1));
    let invocation = command
        .map(|command| Invocation::here(command[1..].to_vec()))
        .transpose()?;
    let roots = invocation
        .as_ref()
        .map(Invocation::root_options)
        .unwrap_or_default();
    let session = Session::open(Settings::load()?.for_plain_commands(), &roots)?;
    let scanner = session.install.llvm.tool(SCANNER).ok_or_else(|| {
        let cause = format!(
            "there is no {SCANNER} in {}",
            session.install.clang_dir.value.display()
        );
        Error::new(
            cause,
            "install clang's tools, or configure with -DCMAKE_CXX_SCAN_FOR_MODULES=OFF",
        )
    })?;
    if let Some(invocation) = invocation {
        words.extend(session.command(invocation)?.words().map(OsString::from));
    }
    Err(run::exec(Job::new(scanner, words), Platform::Amd))
}
