//! Signals, for the cases in which hipshim must outlive a child in order to clean up.

use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr;

/// The signals with which people and build tools end a process.
const FATAL: [c_int; 7] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
];

/// While this value lives, signals that would end the process are held back.
pub struct HeldSignals {
    held: libc::sigset_t,
    callers_mask: libc::sigset_t,
}

impl HeldSignals {
    pub fn hold() -> Self {
        let held = signal_set(FATAL.into_iter().chain([libc::SIGCHLD]));
        let mut callers_mask = signal_set([]);
        // SAFETY: Both sets are initialised.
        unsafe { libc::sigprocmask(libc::SIG_BLOCK, &held, &mut callers_mask) };
        Self { held, callers_mask }
    }

    /// Runs `child` in a copy of this process that has the caller's signal settings. It passes
    /// signals on to the copy, and waits for it. `child` either execs or returns an exit status.
    pub fn supervise(&self, child: impl FnOnce() -> c_int) -> io::Result<ExitStatus> {
        // SAFETY: hipshim has one thread here, so the copy may do anything. Every pointer is to a
        // live local variable.
        unsafe {
            // If SIGCHLD were ignored, the kernel would discard the child's status.
            let callers_handler = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            let pid = libc::fork();
            if pid < 0 {
                return Err(io::Error::last_os_error());
            }
            if pid == 0 {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
                libc::signal(libc::SIGCHLD, callers_handler);
                self.release();
                libc::_exit(child());
            }
            let (mut signal, mut status) = (0, 0);
            while libc::waitpid(pid, &mut status, libc::WNOHANG) == 0 {
                if libc::sigwait(&self.held, &mut signal) == 0 && signal != libc::SIGCHLD {
                    libc::kill(pid, signal);
                }
            }
            Ok(ExitStatus::from_raw(status))
        }
    }

    fn release(&self) {
        // SAFETY: The set is initialised.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.callers_mask, ptr::null_mut()) };
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        self.release();
    }
}

fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// Ends this process by the signal that ended a child. If none did, it returns the child's status.
pub fn end_like(status: ExitStatus) -> c_int {
    let Some(signal) = status.signal() else {
        return status.code().unwrap_or(1);
    };
    // SAFETY: Neither call touches memory.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    128 + signal
}
