//! Runs the preprocessor for a cache, which knows a source only by what that prints.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Output;

use bstr::ByteSlice;

use base::error::{Error, Result};
use base::os::{Job, fs, output, process, signals, string, write};
use base::text;
use wrapper::args::{Argument, Arguments, OptionKind};
use wrapper::dependencies::{is_of_toolchain, may_embed};
use wrapper::exec::cannot_run;

/// Runs the cache's own command. `compiler` is a job without arguments.
pub fn as_usual(compiler: &Job, arguments: &[Argument]) -> Result<i32> {
    let mut printed = run(&compiler.with_arguments(arguments.args()))?;
    if !printed.status.success() {
        return Ok(signals::as_exit_code(printed.status));
    }
    if let Some(file) = output_file(arguments) {
        printed.stdout = fs::map(file).map_err(Error::file("read", file))?.to_vec();
    }
    deliver(printed.stdout, arguments)
}

/// With the new offload driver, `-E` prints only the host side, and a cache would miss a change to the GPU side.
pub fn both_sides(compiler: &Job, arguments: &[Argument]) -> Result<i32> {
    let mut text = Vec::new();
    // The host side comes last, so that its dependency file is the one that stays.
    for side in ["--cuda-device-only", "--cuda-host-only"] {
        let mut printed = run(&compiler.with_arguments(for_side(side, arguments)))?;
        if !printed.status.success() {
            return Ok(signals::as_exit_code(printed.status));
        }
        text.append(&mut printed.stdout);
    }
    deliver(text, arguments)
}

/// The arguments that print one side on standard output.
fn for_side(side: &str, arguments: &[Argument]) -> Vec<OsString> {
    let mut args = text::os_strings![side, "-Qunused-arguments"];
    let kept = arguments.without(&[OptionKind::Output, OptionKind::BothSides]);
    args.extend(kept.args().map(OsString::from));
    // A bundle would go to a file, and might be compressed.
    args.push("--no-gpu-bundle-output".into());
    args
}

fn run(job: &Job) -> Result<Output> {
    let printed = process::output(job).map_err(|error| cannot_run(&job.program, &error))?;
    output::stderr(&printed.stderr);
    Ok(printed)
}

fn output_file(arguments: &[Argument]) -> Option<&Path> {
    arguments.last_value(OptionKind::Output).filter(|file| *file != "-").map(Path::new)
}

/// Puts the text where the cache's `arguments` ask for it.
fn deliver(mut text: Vec<u8>, arguments: &[Argument]) -> Result<i32> {
    // Direct mode checks only the files that line markers name, and those of `#embed` have none. Both caches give that
    // mode up for a source with a missing header, and then go by the text, which has the embedded bytes.
    let embeds = |file: &&Path| !is_of_toolchain(file) && fs::map(file).is_ok_and(|contents| may_embed(&contents));
    if marked_files(&text).iter().any(embeds) {
        text.extend(format!("\n# 1 \"{}/embedded\"\n", fs::EMPTY_DIRECTORY).bytes());
    }
    match output_file(arguments) {
        Some(file) => write::file(file, text).map_err(Error::file("write", file))?,
        None => output::stdout(text)?,
    }
    Ok(0)
}

/// The files that the line markers name. As in the caches, escapes are not decoded: a file whose name has one is not
/// found, and that ends direct mode too.
fn marked_files(text: &[u8]) -> BTreeSet<&Path> {
    let markers = text.lines().filter(|line| line.starts_with(b"# "));
    markers.filter_map(|line| line.split_str("\"").nth(1)).map(|name| Path::new(string::borrowed(name))).collect()
}
