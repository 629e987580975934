//! ccache starts this program in front of the compiler when it has no answer.

use std::ffi::OsString;

use crate::cache::OnMiss;
use crate::jobs::Work;
use crate::{listing, run};
use base::error::Result;
use base::os::Job;
use wrapper::exec::exec;
use wrapper::flagset::Platform;
use wrapper::plan::GPU_DEPENDENCIES;
use wrapper::settings::config::Config;
use wrapper::settings::{Settings, Variable};
use wrapper::trace::Trace;

/// `command` is the compiler and its arguments.
pub fn run(tasks: OnMiss, command: Vec<OsString>) -> Result<i32> {
    let prepare = |job: &mut Job| {
        job.variables.push((Variable::OnMiss.name(), None));
        if tasks.logs_jobs {
            job.add_variable(listing::LOG_JOBS, "1");
        }
    };
    if !tasks.uses_preamble && !tasks.reuses_code && !tasks.lists_gpu_headers {
        let mut job = Job::new(&command[0], &command[1..]);
        prepare(&mut job);
        return Err(exec(job, Platform::Amd));
    }
    // The settings that count were read before ccache ran, and these variables repeat them.
    let given = |variable| match variable {
        Variable::CacheDirectory | Variable::CacheSize | Variable::Flagset => variable.chosen(),
        Variable::Disable if !tasks.lists_gpu_headers => Some(variable.set_to(GPU_DEPENDENCIES.into())),
        _ => None,
    };
    let mut settings = Settings::from(given, Config::default())?;
    settings.uses_preambles = tasks.uses_preamble;
    settings.reuses_code = tasks.reuses_code;
    let mut work = Work::for_compiler(&command[0], command[1..].to_vec(), settings)?;
    prepare(&mut work.job);
    if let Some(shortcuts) = &mut work.shortcuts {
        shortcuts.logs_jobs = tasks.logs_jobs;
    }
    run::run(work, Trace::Off)
}
