//! ccache starts this program in front of the compiler when it has no answer.

use std::ffi::OsString;

use crate::cache::OnMiss;
use crate::error::Result;
use crate::flagset::Platform;
use crate::os::Job;
use crate::plan::GPU_DEPENDENCIES;
use crate::run::trace::Trace;
use crate::settings::config::Config;
use crate::settings::{Settings, Variable};
use crate::{listing, run, session};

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
        return Err(run::exec(job, Platform::Amd));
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
    let mut work = session::work_for_compiler(&command[0], command[1..].to_vec(), &settings)?;
    prepare(&mut work.job);
    if let Some(shortcuts) = &mut work.shortcuts {
        shortcuts.logs_jobs = tasks.logs_jobs;
    }
    run::run(work, Trace::Off)
}
