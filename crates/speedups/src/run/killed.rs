//! A job that SIGKILL has ended, which is how the kernel frees memory.

use std::process::Output;

use bstr::ByteSlice;

use crate::jobs::subject::{JobKind, Subject};
use base::os::signals;
use base::text;

/// What clang's driver and the linker wrapper say when it has happened to a job of theirs.
const SAID_BY_DRIVER: &str = "unable to execute command: Killed";

pub fn is_cause_of(ended: &Output) -> bool {
    signals::was_killed(ended.status) || !ended.status.success() && ended.stderr.contains_str(SAID_BY_DRIVER)
}

pub fn message(subject: &Subject, peak: u64, was_retried: bool) -> String {
    let file = subject.file.clone().unwrap_or_default();
    let target = match (&subject.target, subject.pass) {
        (Some(target), _) => format!(" for {target}"),
        (None, JobKind::Host) => " for the host".into(),
        (None, _) => String::new(),
    };
    let again = was_retried.then_some(", and again when it ran alone");
    let again = again.unwrap_or("");
    let file = file.display();
    let peak = text::size(peak);
    format!(
        "hipcc: error: the job on {file}{target} was killed by signal 9{again}, most likely for lack of memory: it \
         had reached {peak}; give the build more memory, or divide the file\n"
    )
}
