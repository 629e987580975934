//! `hipshim` has the commands that users run by hand, such as `doctor` and `explain`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};
use itertools::chain;

use crate::help::{self, show_usage};
use crate::{Call, cmake, exit_status, hipcc, hipconfig, unless_internal};
use base::error::Result;
use base::os::{fs, output};
use base::text;
use commands::prefix::{LINKER_HELPER, SCANNER};
use commands::{
    Answer, cache, compare, compdb, diff, doctor, explain, flagsets, inspect, manual, migrate, pack_toolchain, prefix,
    stats,
};
use speedups::jobs::Work;
use wrapper::outer_cache::{self, Caller};
use wrapper::settings::config::Config;
use wrapper::settings::{OuterCache, Settings, Variable};
use wrapper::trace::Trace;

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
    tool: HipshimCommand,
}

#[derive(Subcommand)]
enum HipshimCommand {
    /// Show the command that hipcc would run, and the reason for each flag
    #[command(after_help = "Examples:
  hipshim explain -- --offload-arch=gfx90a -c kernel.cpp
  hipshim explain --command -- -c kernel.cpp > build-without-hipcc.sh")]
    Explain(explain::Options),

    /// Show which options clang's jobs get with hipcc and without it
    #[command(after_help = "Example:\n  hipshim compare -- --offload-arch=gfx90a -c kernel.cpp")]
    Compare(compare::Options),

    /// Show what a whole project gets from hipcc, and write a file that replaces it
    #[command(after_help = "Examples:
  hipshim migrate build/compile_commands.json
  hipshim migrate build/compile_commands.json --emit cmake -o no-hipcc.cmake
  hipshim migrate build/compile_commands.json --verify -o no-hipcc.cmake

This runs programs that the database names: an MPI wrapper, to ask for its flags, and the compiler that
belongs to its hipcc. Use it only on a database that you would build from.

The exit status is 0 if the code is identical, 1 if it differs, and 2 for an error.")]
    Migrate(migrate::Options),

    /// Rewrite the hipcc entries of a compile_commands.json for clangd and clang-tidy
    #[command(after_help = "Examples:
  hipshim compdb build/compile_commands.json -o compile_commands.json
  hipshim compdb compile_commands.json

This runs programs that the database names: an MPI wrapper, to ask for its flags, and the compiler that
belongs to its hipcc. Use it only on a database that you would build from.")]
    Compdb(compdb::Options),

    /// Show the GPU code in files, and whether it runs on a GPU
    #[command(after_help = "Examples:
  hipshim inspect app libkernels.so
  hipshim inspect --kernels kernel.o
  hipshim inspect --match gemm --sort spills --top 10 build
  hipshim inspect --max spills=0 --min occupancy=4 libkernels.so
  hipshim inspect --require gfx90a:xnack+ --require gfx1100 kernels.whl

The exit status is 0 if the code runs on each GPU and keeps to each limit, 1 if not, and 2 for an error.")]
    Inspect(inspect::Options),

    /// Show which targets and kernels differ between two builds, and whether the host code does
    #[command(after_help = "Examples:
  hipshim diff before.o after.o
  hipshim diff build-with-hipcc build-without

The exit status is 0 if the code is the same, 1 if it differs, and 2 for an error.")]
    Diff(diff::Options),

    /// Show how much time and memory a build has used, and how to use less
    #[command(after_help = "Example:
  HIPSHIM_STATS=$PWD/stats.jsonl ninja
  hipshim stats --trace timeline.json stats.jsonl")]
    Stats(stats::Options),

    /// Show the size of hipshim's own cache and what it has saved, or clear it
    #[command(after_help = "Examples:\n  hipshim cache\n  hipshim cache --clear")]
    Cache(cache::Options),

    /// Check the installation and the speed-ups with a test kernel, or see whether a build goes through hipshim
    #[command(after_help = "Examples:
  ROCM_PATH=/opt/rocm-6.2.4 hipshim doctor
  hipshim doctor build
  hipshim doctor --json -- -O2 -g --offload-arch=gfx942

The exit status is 0 if all is well, 1 if a check fails, and 2 for an error.")]
    Doctor(doctor::Options),
    /// List, show, compare and check the flag tables
    #[command(
        subcommand,
        after_help = "Examples:
  hipshim flagsets show 6.2
  hipshim flagsets diff 6.1 7.0
  hipshim flagsets check site.toml"
    )]
    Flagsets(flagsets::FlagsetsCommand),

    /// Make a directory that looks like the ROCm root, but has hipshim's hipcc
    #[command(after_help = "Example:
  hipshim prefix ~/rocm-shim --targets gfx90a --launcher ccache
  . ~/rocm-shim/activate.sh")]
    Prefix(prefix::Options),

    /// Run a clang command with hipshim's speed-ups and settings, but without hipcc's flags
    #[command(after_help = "Examples:
  hipshim launch amdclang++ -x hip --offload-arch=gfx90a,gfx942 -c kernel.cpp
  cmake -B build '-DCMAKE_HIP_COMPILER_LAUNCHER=hipshim;launch'")]
    Launch {
        /// The compiler and its arguments
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },

    /// A prefix's CMake files run this
    #[command(hide = true)]
    CmakeValue { name: prefix::cmake_value::Name },

    /// Pack the compiler for sccache-dist, and print the client's configuration
    #[command(after_help = "Example:\n  hipshim pack-toolchain ~/hip-toolchain.tar.gz >> ~/.config/sccache/config")]
    PackToolchain(pack_toolchain::Options),

    /// Print a shell's completion script
    #[command(after_help = "Example:\n  hipshim completions bash > ~/.local/share/bash-completion/completions/hipshim")]
    Completions {
        shell: clap_complete::Shell,
        /// The program to complete
        #[arg(long, default_value = "hipshim", value_enum)]
        program: ProgramName,
    },

    /// Write the man pages
    #[command(after_help = "Example:\n  hipshim man ~/.local/share/man/man1")]
    Man {
        /// Where to put them
        directory: PathBuf,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ProgramName {
    Hipshim,
    Hipconfig,
}

impl ProgramName {
    fn interface(self) -> clap::Command {
        match self {
            Self::Hipshim => Interface::command(),
            Self::Hipconfig => hipconfig::interface(),
        }
    }
}

fn status_of(answer: Result<Answer>) -> i32 {
    let reported = answer.inspect_err(|error| output::error("hipshim", error));
    reported.unwrap_or(Answer::Trouble) as i32
}

fn launch(command: &[OsString], outer_cache: Option<OuterCache>) -> Result<i32> {
    let settings = Settings::load()?.behind(outer_cache).for_launch();
    let work = Work::for_compiler(&command[0], command[1..].to_vec(), settings)?;
    speedups::run::run(work, Trace::Off)
}

/// When it is called through a link with another program's name, it acts as that program.
pub fn main(call: Call) -> i32 {
    unless_internal(call, run_by_name)
}

fn run_by_name(call: Call) -> i32 {
    match fs::name(call.name.as_ref()) {
        "hipcc" => hipcc::main(call),
        "hipconfig" => hipconfig::main(call),
        LINKER_HELPER => exit_status("hipcc", cmake::link(call.args)),
        name if name.starts_with(SCANNER) => exit_status(name, cmake::scan(call.args)),
        _ => exit_status("hipshim", run(call.args)),
    }
}

fn run(arguments: Vec<OsString>) -> Result<i32> {
    let outer_cache = match outer_cache::identify_caller(&arguments)? {
        Caller::User => None,
        Caller::Through(cache) => Some(cache),
        Caller::Cache(status) => return Ok(status),
    };
    // A compiler's command line must not pass through clap, which would take arguments such as `--`.
    if let [tool, compiler, ..] = &arguments[..]
        && tool == "launch"
        && !text::starts_with(compiler, "-")
    {
        return launch(&arguments[1..], outer_cache);
    }
    if let [tool, ignored, args @ ..] = &arguments[..]
        && tool == doctor::TRIAL_COMMAND
    {
        let ignored = Vec::from_iter(text::list(ignored).iter().filter_map(Variable::named));
        let settings = || {
            let mut settings = Settings::from(Variable::chosen, Config::current()?.without(&ignored))?;
            // A trial compares what the compiler prints.
            settings.gives_notes = false;
            Ok(settings)
        };
        return hipcc::run(args.to_vec(), settings);
    }
    let interface = match Interface::try_parse_from(chain(["hipshim".into()], arguments)) {
        Ok(interface) => interface,
        Err(usage) => return show_usage(&usage),
    };
    match interface.tool {
        HipshimCommand::Explain(options) => explain::run(options)?,
        HipshimCommand::Compare(options) => compare::run(options)?,
        HipshimCommand::Compdb(options) => compdb::run(&options)?,
        HipshimCommand::Inspect(options) => return Ok(status_of(inspect::run(&options))),
        HipshimCommand::Diff(options) => return Ok(status_of(diff::run(&options))),
        HipshimCommand::Migrate(options) => return Ok(status_of(migrate::run(&options))),
        HipshimCommand::CmakeValue { name } => prefix::cmake_value::print(name)?,
        HipshimCommand::Stats(options) => stats::run(&options)?,
        HipshimCommand::Cache(options) => cache::run(&options)?,
        HipshimCommand::Doctor(options) => return Ok(status_of(doctor::run(&options))),
        HipshimCommand::Flagsets(action) => flagsets::run(&action)?,
        HipshimCommand::Prefix(options) => prefix::run(&options)?,
        HipshimCommand::Launch { command } => return launch(&command, outer_cache),
        HipshimCommand::PackToolchain(options) => pack_toolchain::run(options)?,
        HipshimCommand::Completions { shell, program } => manual::print_completions(shell, program.interface())?,
        HipshimCommand::Man { directory } => manual::write_pages(
            &directory,
            &help::for_hipcc(),
            [ProgramName::Hipconfig, ProgramName::Hipshim].map(ProgramName::interface),
        )?,
    }
    Ok(0)
}
