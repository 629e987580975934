//! The time and memory that child processes have used.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

/// A child's status, if it has ended.
pub(super) fn reap(process: u32) -> io::Result<Option<(ExitStatus, Usage)>> {
    // SAFETY: All zeros is a valid `rusage`, and the pointers are to live local variables.
    unsafe {
        let mut status = 0;
        let mut usage = std::mem::zeroed();
        match libc::wait4(process as _, &mut status, libc::WNOHANG, &mut usage) {
            ..0 => Err(io::Error::last_os_error()),
            0 => Ok(None),
            _ => Ok(Some((ExitStatus::from_raw(status), Usage::of(usage)))),
        }
    }
}

/// The CPU time of all the children that this process has waited for.
pub fn children_time() -> Duration {
    // SAFETY: All zeros is a valid `rusage`, and the pointer is to a live local variable.
    Usage::of(unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    })
    .cpu
}

/// What a job has used, together with the programs that it has waited for.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub cpu: Duration,
    /// The most memory that any one of them has held, in bytes.
    pub peak: u64,
}

impl Usage {
    fn of(usage: libc::rusage) -> Self {
        let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        Self { cpu: time(usage.ru_utime) + time(usage.ru_stime), peak: usage.ru_maxrss as u64 * 1024 }
    }
}
