//! In two cases a cache is told that this program is the compiler. With the new offload driver, the cache must be shown
//! both sides of a source. And sccache has no other way to leave its preprocessing and its misses to hipshim.

use std::ffi::OsString;
use std::path::Path;

use crate::launcher::{OnMiss, STAY_LOCAL};
use crate::{on_miss, preprocess};
use base::error::Result;
use base::os::{Job, fs, write};
use wrapper::args::{self, Argument, Arguments, OptionKind, Origin};
use wrapper::dependencies::{Wanted, file as dependency_file};
use wrapper::exec::exec;
use wrapper::flagset::Platform;
use wrapper::settings::Variable;

pub fn run(compiler: &Path, args: Vec<OsString>) -> Result<i32> {
    let arguments = args::classify(args.iter(), Platform::Amd, Origin::User);
    let on_miss = OnMiss::from_environment().filter(|on_miss| on_miss.is_for_stand_in);
    let mut job = Job::bare(compiler);
    job.variables.push((Variable::StandsInFor.name(), None));
    if arguments.has(OptionKind::Preprocess) {
        let status = if on_miss.is_some_and(|on_miss| on_miss.prints_usual_text) {
            preprocess::as_usual(&job, &arguments)?
        } else {
            preprocess::both_sides(&job, &arguments)?
        };
        if on_miss.is_some_and(|on_miss| on_miss.lists_gpu_headers) {
            mark_list(&arguments)?;
        }
        return Ok(status);
    }
    if let Some(on_miss) = on_miss.filter(|_| arguments.has(OptionKind::Compile)) {
        // That option was only meant for sccache.
        let args = args.into_iter().filter(|arg| arg != STAY_LOCAL).collect();
        return on_miss::run(on_miss, compiler.as_os_str(), args);
    }
    Err(exec(job.with_arguments(args), Platform::Amd))
}

/// On a hit, sccache keeps the dependency file that the preprocessor has written. hipcc completes that file and removes
/// the mark, unless a signal has ended hipcc while the server went on.
fn mark_list(arguments: &[Argument]) -> Result<()> {
    let source = arguments.paths(OptionKind::Input).pop().unwrap_or_default();
    let Some(file) = Wanted::by(arguments).and_then(|wanted| wanted.file_for(&source)) else {
        return Ok(());
    };
    match fs::map(&file) {
        Ok(list) => write::replace(&file, &dependency_file::marked_unfinished(&list)),
        Err(_) => Ok(()),
    }
}
