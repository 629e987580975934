//! In two cases a cache is told that this program is the compiler. With the new offload driver, `-E` prints only the
//! host side of a source, so a cache would miss a change to the GPU side; this program prints both sides. And sccache
//! has no other way to leave its misses to hipshim.

use std::ffi::OsString;
use std::path::Path;

use crate::launcher::{OnMiss, STAY_LOCAL};
use crate::on_miss;
use base::error::{Error, Result};
use base::os::{Job, output, process, signals, write};
use base::text;
use wrapper::args::{self, Argument, Arguments, OptionKind, Origin};
use wrapper::exec::{cannot_run, exec};
use wrapper::flagset::Platform;
use wrapper::settings::Variable;

pub fn run(compiler: &Path, args: Vec<OsString>) -> Result<i32> {
    let arguments = args::classify(args.iter(), Platform::Amd, Origin::User);
    let on_miss = OnMiss::from_environment().filter(|on_miss| on_miss.is_for_stand_in);
    if let Some(on_miss) =
        on_miss.filter(|_| arguments.has(OptionKind::Compile) && !arguments.has(OptionKind::Preprocess))
    {
        // That option was only meant for sccache.
        let args = args.into_iter().filter(|arg| arg != STAY_LOCAL).collect();
        return on_miss::run(on_miss, compiler.as_os_str(), args);
    }
    if !arguments.has(OptionKind::Preprocess) || on_miss.is_some_and(|on_miss| on_miss.prints_usual_text) {
        return Err(exec(job(compiler, args), Platform::Amd));
    }
    // The host side comes last, so that its dependency file is the one that stays.
    let mut text = Vec::new();
    for side in ["--cuda-device-only", "--cuda-host-only"] {
        let job = job(compiler, for_side(side, &arguments));
        let mut printed = process::output(&job).map_err(|error| cannot_run(compiler, &error))?;
        output::stderr(printed.stderr);
        if !printed.status.success() {
            return Ok(signals::as_exit_code(printed.status));
        }
        text.append(&mut printed.stdout);
    }
    match arguments.last_value(OptionKind::Output).map(Path::new) {
        Some(file) if file.as_os_str() != "-" => write::file(file, text).map_err(Error::file("write", file))?,
        _ => output::stdout(text)?,
    }
    Ok(0)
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

fn job(compiler: &Path, args: Vec<OsString>) -> Job {
    let mut job = Job::new(compiler, args);
    job.variables.push((Variable::StandsInFor.name(), None));
    job
}
