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
use crate::outer_cache::{self, Caller};
use crate::settings::{OuterCache, Settings, Variable};
use crate::{helper, run, text};

/// How one of the programs was called.
pub struct Call {
    name: OsString,
    words: Vec<OsString>,
    outer_cache: Option<OuterCache>,
}

/// A program returns its exit status.
type Program = fn(Call) -> c_int;

/// # Safety
/// `argv` must point to `argc` C strings.
pub unsafe fn start(program: Program, argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: The caller has made the same promise.
    let mut words = unsafe { process::arguments(argc, argv) }.into_iter();
    let (name, words) = (words.next().unwrap_or_default(), words.collect_vec());
    if let Some(filter) = Variable::Log.text() {
        env_logger::Builder::new().parse_filters(&filter).init();
    }
    if let Some(task) = Variable::Task.path() {
        return exit_status("hipcc", helper::run(&task, words, |job| run::exec(job, Platform::Amd)));
    }
    // As ccache's prefix, this program is given a command. As its compiler, it is given options first.
    let is_command = matches!(&words[..], [first, ..] if !text::starts_with(first, "-"));
    if let Some(tasks) = OnMiss::from_environment().filter(|_| is_command) {
        return exit_status("hipcc", on_miss::run(tasks, words));
    }
    if let Some(compiler) = Variable::StandsInFor.path() {
        return exit_status("hipcc", stand_in::run(&compiler, words));
    }
    let outer_cache = match outer_cache::identify_caller(&words) {
        Ok(Caller::User) => None,
        Ok(Caller::Through(cache)) => Some(cache),
        Ok(Caller::Cache(status)) => return status,
        Err(error) => return exit_status("hipcc", Err(error)),
    };
    program(Call { name, words, outer_cache })
}

pub fn hipcc(call: Call) -> c_int {
    let settings = || Ok(Settings::load()?.behind(call.outer_cache));
    exit_status("hipcc", hipcc::run(call.words, settings))
}

pub fn hipconfig(call: Call) -> c_int {
    exit_status("hipconfig", hipconfig::run(call.words))
}

/// When it is called through a link with another program's name, it acts as that program.
pub fn hipshim(call: Call) -> c_int {
    match fs::name(call.name.as_ref()) {
        "hipcc" => hipcc(call),
        "hipconfig" => hipconfig(call),
        LINKER_HELPER => exit_status("hipcc", cmake::link(call.words)),
        name if name.starts_with(SCANNER) => exit_status(name, cmake::scan(call.words)),
        _ => exit_status("hipshim", hipshim::run(call.words, call.outer_cache)),
    }
}

fn exit_status(program: &str, outcome: Result<c_int>) -> c_int {
    outcome.unwrap_or_else(|error| {
        output::error(program, &error);
        1
    })
}
