//! `hipshim`: the commands for people.

mod compare;
mod compdb;
mod doctor;
pub mod explain;
mod flagsets;
mod manual;
mod pack;
mod prefix;
mod reference;
mod terminal;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::{Parser, Subcommand};

use crate::error::{Error, Result};
use crate::os::{env, fs, output, write};

const EXAMPLES: &str = "Examples:
  hipshim doctor
  hipshim explain -- --offload-arch=gfx90a -c kernel.cpp
  hipshim flagsets diff 6.1 6.2
  hipshim prefix ~/rocm-shim";

/// Explain, check and set up hipshim's hipcc
#[derive(Parser)]
#[command(name = "hipshim", version, after_help = EXAMPLES)]
struct Interface {
    #[command(subcommand)]
    tool: Tool,
}

#[derive(Subcommand)]
enum Tool {
    /// Show the command that hipcc would run, and the reason for each flag
    #[command(after_help = "Examples:
  hipshim explain -- --offload-arch=gfx90a -c kernel.cpp
  hipshim explain --command -- -c kernel.cpp > build-without-hipcc.sh")]
    Explain(explain::Options),

    /// Ask the compiler what differs between a build through hipcc and one without it
    #[command(after_help = "Example:\n  hipshim compare -- --offload-arch=gfx90a -c kernel.cpp")]
    Compare(compare::Options),

    /// Rewrite the hipcc entries of a compile_commands.json for clangd and clang-tidy
    #[command(after_help = "Examples:
  hipshim compdb build/compile_commands.json -o compile_commands.json
  hipshim compdb compile_commands.json")]
    Compdb(compdb::Options),

    /// Check the installation, and compile a test kernel
    #[command(after_help = "Example:\n  ROCM_PATH=/opt/rocm-6.2.4 hipshim doctor")]
    Doctor,

    /// List, show, compare and check the flag tables
    #[command(
        subcommand,
        after_help = "Examples:
  hipshim flagsets show 6.2
  hipshim flagsets diff 6.1 7.0
  hipshim flagsets check site.toml"
    )]
    Flagsets(flagsets::Action),

    /// Make a directory that looks like the ROCm root, but has hipshim's hipcc
    #[command(after_help = "Example:
  hipshim prefix ~/rocm-shim --targets gfx90a --launcher ccache
  . ~/rocm-shim/activate.sh")]
    Prefix(prefix::Options),

    /// Pack the compiler for sccache-dist, and print the client's configuration
    #[command(
        after_help = "Example:\n  hipshim pack-toolchain ~/hip-toolchain.tar.gz >> ~/.config/sccache/config"
    )]
    PackToolchain(pack::Options),

    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  hipshim completions bash > ~/.local/share/bash-completion/completions/hipshim"
    )]
    Completions {
        shell: clap_complete::Shell,
        /// The program to complete
        #[arg(long, default_value = "hipshim", value_parser = ["hipshim", "hipconfig"])]
        program: String,
    },

    /// Write the man pages
    #[command(after_help = "Example:\n  hipshim man ~/.local/share/man/man1")]
    Man {
        /// Where to put them
        directory: PathBuf,
    },
}

pub fn run(arguments: Vec<OsString>) -> Result<i32> {
    let interface = match Interface::try_parse_from(["hipshim".into()].into_iter().chain(arguments))
    {
        Ok(interface) => interface,
        Err(usage) => return show_usage(&usage),
    };
    match interface.tool {
        Tool::Explain(options) => explain::run(options)?,
        Tool::Compare(options) => compare::run(options)?,
        Tool::Compdb(options) => compdb::run(&options)?,
        Tool::Doctor => return doctor::run(),
        Tool::Flagsets(action) => flagsets::run(&action)?,
        Tool::Prefix(options) => prefix::run(&options)?,
        Tool::PackToolchain(options) => pack::run(options)?,
        Tool::Completions { shell, program } => manual::print_completions(shell, &program)?,
        Tool::Man { directory } => manual::write_pages(&directory)?,
    }
    Ok(0)
}

/// Prints clap's help or its complaint, and gives the exit status.
pub fn show_usage(usage: &clap::Error) -> Result<i32> {
    if usage.use_stderr() {
        output::stderr(usage.render().to_string());
    } else {
        output::styled(&usage.render().ansi().to_string())?;
    }
    Ok(usage.exit_code())
}

/// Tells our programs from AMD's by their contents, since AMD's must never be run.
fn is_hipshims(program: &Path) -> bool {
    let contents = fs::read(program, 1 << 30);
    contents.is_ok_and(|file| {
        file.bytes.starts_with(b"\x7fELF")
            && memchr::memmem::find(&file.bytes, b"HIPSHIM_PROFILE").is_some()
    })
}

/// A temporary directory that also takes what the compiler leaves behind.
fn compilers_scratch() -> Result<write::TempDir> {
    let scratch = write::scratch_directory()
        .map_err(Error::file("make a directory in", Path::new("TMPDIR")))?;
    env::export("TMPDIR", Some(scratch.path().as_os_str()));
    Ok(scratch)
}

/// A word for a TOML file, which can hold only UTF-8.
fn toml_text(word: &OsStr) -> Result<&str> {
    word.to_str().ok_or_else(|| {
        Error::new(
            format!(
                "{} is not UTF-8, so a TOML file cannot name it",
                word.display()
            ),
            "reach it through a link with a plain name",
        )
    })
}
