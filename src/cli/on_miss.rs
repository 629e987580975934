//! ccache starts this program in front of the compiler when it has no answer.

use std::ffi::OsString;

use crate::error::Result;
use crate::flagset::Platform;
use crate::os::Job;
use crate::settings::Variable;
use crate::{listing, run};

/// `command` is the compiler and its arguments.
pub fn run(command: Vec<OsString>) -> Result<i32> {
    let mut job = Job::new(&command[0], &command[1..]).with_variable(listing::LOG_JOBS, "1");
    job.variables.push((Variable::OnMiss.name(), None));
    Err(run::exec(job, Platform::Amd))
}
