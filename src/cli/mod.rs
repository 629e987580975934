//! The three programs.

mod cmake;
mod help;
mod hipcc;
mod hipconfig;
mod hipshim;
mod on_miss;
mod stand_in;

use std::ffi::{OsString, c_char, c_int};

use itertools::Itertools;

use crate::cache::OnMiss;
use crate::commands::prefix::{LINKER_HELPER, SCANNER};
use crate::error::Result;
use crate::flagset::Platform;
use crate::os::{fs, output, process};
use crate::settings::Variable;
use crate::{preamble, run, text};

/// A program gets the name that it was called by and its arguments, and returns its exit status.
type Program = fn(OsString, Vec<OsString>) -> c_int;

/// # Safety
/// `argv` must point to `argc` C strings.
pub unsafe fn start(program: Program, argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: The caller has made the same promise.
    let mut words = unsafe { process::arguments(argc, argv) }.into_iter();
    let (name, words) = (words.next().unwrap_or_default(), words.collect_vec());
    if let Some(filter) = Variable::Log.text() {
        env_logger::Builder::new().parse_filters(&filter).init();
    }
    if let Some(pass) = words.strip_prefix(&[preamble::COMMAND.into()]) {
        let rest = preamble::run(pass).map(|job| run::exec(job, Platform::Amd));
        return exit_status("hipcc", rest.map_or(Ok(0), Err));
    }
    // As ccache's prefix, this program is given a command. As its compiler, it is given options first.
    let is_command = matches!(&words[..], [first, ..] if !text::starts_with(first, "-"));
    if let Some(tasks) = OnMiss::from_environment().filter(|_| is_command) {
        return exit_status("hipcc", on_miss::run(tasks, words));
    }
    match Variable::StandsInFor.path() {
        Some(compiler) => exit_status("hipcc", stand_in::run(&compiler, words)),
        None => program(name, words),
    }
}

pub fn hipcc(_name: OsString, arguments: Vec<OsString>) -> c_int {
    exit_status("hipcc", hipcc::run(arguments, Variable::chosen, &[]))
}

pub fn hipconfig(_name: OsString, arguments: Vec<OsString>) -> c_int {
    exit_status("hipconfig", hipconfig::run(arguments))
}

/// When it is called through a link with another program's name, it acts as that program.
pub fn hipshim(name: OsString, arguments: Vec<OsString>) -> c_int {
    match fs::name(name.as_ref()) {
        "hipcc" => hipcc(name, arguments),
        "hipconfig" => hipconfig(name, arguments),
        LINKER_HELPER => exit_status("hipcc", cmake::link(arguments)),
        name if name.starts_with(SCANNER) => exit_status(name, cmake::scan(arguments)),
        _ => exit_status("hipshim", hipshim::run(arguments)),
    }
}

fn exit_status(program: &str, outcome: Result<c_int>) -> c_int {
    outcome.unwrap_or_else(|error| {
        output::error(program, &error);
        1
    })
}
