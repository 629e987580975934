//! Runs the preprocessor for a cache, which knows a source only by what that prints.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;

use base::error::{Error, Result};
use base::os::{Job, fs, output, process, signals, string, write};
use base::text;
use wrapper::args::{Argument, Arguments, OptionKind};
use wrapper::dependencies::{is_of_toolchain, may_embed};
use wrapper::exec::cannot_run;

/// Prints the compiler's usual text. `compiler` is a job without arguments.
pub fn as_usual(compiler: &Job, arguments: &[Argument]) -> Result<i32> {
    run(&[compiler.with_arguments(arguments.without(&[OptionKind::Output]).args())], arguments)
}

/// With the new offload driver, `-E` prints only the host side, and a cache would miss a change to the GPU side.
pub fn both_sides(compiler: &Job, arguments: &[Argument]) -> Result<i32> {
    // The host side comes last, so that its dependency file is the one that stays.
    let jobs =
        ["--cuda-device-only", "--cuda-host-only"].map(|side| compiler.with_arguments(for_side(side, arguments)));
    run(&jobs, arguments)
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

/// Puts what the jobs print where the cache's `arguments` ask for it.
fn run(jobs: &[Job], arguments: &[Argument]) -> Result<i32> {
    let mut text = Vec::new();
    for job in jobs {
        let mut printed = process::output(job).map_err(|error| cannot_run(&job.program, &error))?;
        output::stderr(printed.stderr);
        if !printed.status.success() {
            return Ok(signals::as_exit_code(printed.status));
        }
        text.append(&mut printed.stdout);
    }
    // Direct mode checks only the files that line markers name, and those of `#embed` have none. Both caches give that
    // mode up for a source with a missing header, and then go by the text, which has the embedded bytes.
    let embeds = |file: &&Path| !is_of_toolchain(file) && fs::map(file).is_ok_and(|contents| may_embed(&contents));
    if marked_files(&text).iter().any(embeds) {
        text.extend(format!("\n# 1 \"{}/embedded\"\n", fs::EMPTY_DIRECTORY).bytes());
    }
    match arguments.last_value(OptionKind::Output).map(Path::new) {
        Some(file) if file.as_os_str() != "-" => write::file(file, text).map_err(Error::file("write", file))?,
        _ => output::stdout(text)?,
    }
    Ok(0)
}

/// The files that the line markers name. As in the caches, escapes are not decoded: a file whose name has one is not
/// found, and that ends direct mode too.
fn marked_files(text: &[u8]) -> BTreeSet<&Path> {
    let markers = text.lines().filter(|line| line.starts_with(b"# "));
    markers.filter_map(|line| line.split_str("\"").nth(1)).map(|name| Path::new(string::borrowed(name))).collect()
}
