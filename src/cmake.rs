//! Two programs that CMake runs from beside hipcc. A prefix has them as links to `hipshim`.

use std::ffi::OsString;
use std::path::Path;

use crate::hipcc;
use base::error::{Error, Result};
use base::os::{Job, fs};
use commands::prefix::SCANNER;
use wrapper::exec::exec;
use wrapper::flagset::Platform;
use wrapper::session::{Invocation, Session};
use wrapper::settings::config::Config;
use wrapper::settings::{Settings, Variable};

/// FindHIP's link step. It gets hipcc's arguments, preceded by FindHIP's guess at clang's directory
/// if it has one.
pub fn link(mut args: Vec<OsString>) -> Result<i32> {
    let is_guess = |arg: &OsString| Path::new(arg).is_absolute() && !fs::is_file(arg.as_ref());
    let guess = args.first().is_some_and(is_guess).then(|| args.remove(0));
    let clang_directory = guess.filter(|directory| fs::is_dir(directory.as_ref()));
    let variables = |variable: Variable| match (variable, &clang_directory) {
        (Variable::ClangPath, Some(directory)) => Some(variable.set_to(directory.clone())),
        _ => variable.chosen(),
    };
    hipcc::run(args, || Settings::from(variables, Config::current()?))
}

/// The C++20 module scanner reads the command after `--` instead of running it. On its own it would
/// miss the flags that hipcc adds.
pub fn scan(mut args: Vec<OsString>) -> Result<i32> {
    let is_hipcc = |pair: &[OsString]| pair[0] == "--" && fs::name(pair[1].as_ref()) == "hipcc";
    let separator = args.windows(2).position(is_hipcc);
    let command = separator.map_or(Vec::new(), |separator| args.split_off(separator + 1));
    let invocation = Invocation::here(command.into_iter().skip(1).collect())?;
    let settings = Settings::load()?.for_plain_commands();
    let session = Session::open(settings, &invocation.root_options())?;
    let Some(scanner) = session.install.llvm.tool(SCANNER) else {
        let directory = session.install.clang_dir.value.display();
        return Err(Error::new(
            format!("there is no {SCANNER} in {directory}"),
            "install clang's tools, or configure with -DCMAKE_CXX_SCAN_FOR_MODULES=OFF",
        ));
    };
    if separator.is_some() {
        args.extend(session.command(invocation)?.args().map(OsString::from));
    }
    Err(exec(Job::new(scanner, args), Platform::Amd))
}
