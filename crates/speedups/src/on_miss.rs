//! Runs the compiler for a cache that has missed. The cache may have rewritten the command, so its jobs are listed
//! anew.

use std::ffi::{OsStr, OsString};

use crate::jobs::Work;
use crate::launcher::OnMiss;
use crate::report::JobReport;
use crate::{driver, preprocess, run};
use base::error::Result;
use base::os::Job;
use wrapper::args::{self, Arguments, OptionKind, Origin};
use wrapper::exec::exec;
use wrapper::flagset::Platform;
use wrapper::settings::Variable;
use wrapper::trace::Trace;

/// ccache puts this program before both its preprocessor and its compiler.
pub fn as_prefix(on_miss: OnMiss, compiler: &OsStr, args: Vec<OsString>) -> Result<i32> {
    let arguments = args::classify(args.iter(), Platform::Amd, Origin::User);
    if !arguments.has(OptionKind::Preprocess) {
        return run(on_miss, compiler, args);
    }
    let mut job = Job::bare(compiler);
    job.variables.push((Variable::OnMiss.name(), None));
    preprocess::as_usual(&job, &arguments)
}

pub fn run(on_miss: OnMiss, compiler: &OsStr, arguments: Vec<OsString>) -> Result<i32> {
    JobReport { launcher_missed: true, ..JobReport::default() }.send();
    let prepare = |job: &mut Job| {
        job.variables.push((Variable::OnMiss.name(), None));
        if on_miss.is_for_stand_in {
            job.variables.push((Variable::StandsInFor.name(), None));
        }
        if on_miss.logs_jobs {
            job.add_variable(driver::LOG_JOBS, "1");
        }
    };
    if !on_miss.uses_pch && !on_miss.reuses_code && !on_miss.lists_gpu_headers {
        let mut job = Job::new(compiler, arguments);
        prepare(&mut job);
        return Err(exec(job, Platform::Amd));
    }
    let mut work = Work::for_miss(compiler, arguments, on_miss)?;
    prepare(&mut work.job);
    run::run(work, Trace::Off)
}
