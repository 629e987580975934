//! clang runs the initialisers of precompiled variables in the order in which it has stored them, which may
//! not be the headers'. The host pass then stops after the front end, and goes on once the order is restored.

use std::ffi::OsString;
use std::path::Path;
use std::process::Output;

use super::module::{Initialiser, Module};
use super::pass;
use crate::listing::job::{EMIT_OBJECT, OUTPUT};
use crate::listing::{ListedJob, Refusal, Role};
use crate::os::{Job, fs, write};
use crate::text;

/// With the order of each value's uses, the back end makes the same code as it would in one step.
const FRONT_END_ONLY: [&str; 3] = ["-emit-llvm", "-emit-llvm-uselists", "-disable-llvm-passes"];

/// Runs `job`, which is `listed` with a preamble, so that the program starts with the initialisers in `order`.
pub fn compile(
    listed: &ListedJob,
    job: &Job,
    order: &[Initialiser],
    directory: &Path,
) -> Result<Output, Refusal> {
    let file = directory.join("host.ll");
    let mut front_end = job.clone();
    front_end.arguments.retain(|word| word != EMIT_OBJECT);
    front_end
        .arguments
        .splice(1..1, FRONT_END_ONLY.map(OsString::from));
    front_end.set_value(OUTPUT, &file);
    let ended = pass::run(&front_end)?;

    let text = fs::map(&file).map_err(|error| error.to_string())?.to_vec();
    let reordered = Module::with_order(&String::from_utf8_lossy(&text), order)?;
    write::file(&file, reordered).map_err(|error| error.to_string())?;
    // The back end can no longer say which line of the source it means.
    match pass::run(&back_end(listed, &file))?.stderr.is_empty() {
        true => Ok(ended),
        false => Err("the optimiser has printed a diagnostic".into()),
    }
}

/// The front end has read the headers, written the dependency file and embedded the GPU code.
fn back_end(listed: &ListedJob, module: &Path) -> Job {
    let mut job = listed.without(|option| matches!(option.role, Role::Plumbing | Role::Header));
    job.arguments.insert(0, "-cc1".into());
    let output = listed.job.value_after(OUTPUT).unwrap_or_default();
    job.add_arguments(text::words![OUTPUT, output, "-x", "ir", module]);
    job
}
