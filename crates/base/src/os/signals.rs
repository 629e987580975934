//! Signals, for the cases in which hipshim must outlive a child in order to clean up.

use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr;
use std::time::Duration;

use super::family::Process;
use super::usage::{self, Usage};

/// The signals with which people and build tools end a process.
const FATAL: [c_int; 7] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

/// The status that a shell reports for SIGKILL.
pub const KILLED: c_int = 128 + libc::SIGKILL;

#[derive(Clone, Copy)]
pub struct Signal(c_int);

/// While this value lives, signals that would end the process are held back.
pub struct HeldSignals {
    held: libc::sigset_t,
    pub(super) callers_mask: libc::sigset_t,
    callers_child_handler: libc::sighandler_t,
}

impl HeldSignals {
    pub fn hold() -> Self {
        Self::hold_only(FATAL.into_iter())
    }

    /// Holds signals in a process that waits for jobs of its own. The jobserver's thread needs
    /// SIGUSR1, so that one is not held.
    pub fn hold_for_jobs() -> Self {
        Self::hold_only(FATAL.into_iter().filter(|&signal| signal != libc::SIGUSR1))
    }

    fn hold_only(fatal: impl Iterator<Item = c_int>) -> Self {
        let fatal = fatal.filter(|&signal| !is_ignored(signal));
        let held = signal_set(fatal.chain([libc::SIGCHLD]));
        let mut callers_mask = signal_set([]);
        // SAFETY: Both sets are initialised.
        let callers_child_handler = unsafe {
            libc::sigprocmask(libc::SIG_BLOCK, &held, &mut callers_mask);
            // If SIGCHLD were ignored, the kernel would discard the statuses of children.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL)
        };
        Self { held, callers_mask, callers_child_handler }
    }

    /// Runs `child` in a copy of this process that has the caller's signal settings. `child` either execs or
    /// returns an exit status. If this process is killed outright, the copy gets SIGTERM and can still clean up.
    pub fn fork(&self, child: impl FnOnce() -> c_int) -> io::Result<Forked<'_>> {
        // A signal that is already waiting must end the copy before it starts any work.
        let waiting = self.wait(Some(Duration::ZERO));
        // SAFETY: hipshim has one thread here, so the copy may do anything.
        match unsafe { libc::fork() } {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: Neither call touches memory.
            0 => unsafe {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
                if let Some(signal) = waiting {
                    self.defer(signal);
                }
                self.release();
                libc::_exit(child())
            },
            process => Ok(Forked { signals: self, process: process as u32 }),
        }
    }

    /// Forks, and waits for the copy to end.
    pub fn supervise(&self, child: impl FnOnce() -> c_int) -> io::Result<ExitStatus> {
        let copy = self.fork(child)?;
        loop {
            if let Some((status, _)) = copy.wait(None)? {
                return Ok(status);
            }
        }
    }

    /// Sleeps until a child ends or the time is up. If a fatal signal comes first, it is returned.
    pub fn wait(&self, limit: Option<Duration>) -> Option<Signal> {
        let limit =
            limit.map(|limit| libc::timespec { tv_sec: limit.as_secs() as _, tv_nsec: limit.subsec_nanos() as _ });
        let limit = limit.as_ref().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: The set is initialised, and the limit is null or points to a live local variable.
        let signal = unsafe { libc::sigtimedwait(&self.held, ptr::null_mut(), limit) };
        (signal > 0 && signal != libc::SIGCHLD).then_some(Signal(signal))
    }

    /// Makes a signal that `wait` has returned take effect once the signals are no longer held.
    pub fn defer(&self, Signal(signal): Signal) {
        // SAFETY: raise touches no memory.
        unsafe { libc::raise(signal) };
    }

    fn release(&self) {
        // SAFETY: The set is initialised.
        unsafe {
            libc::signal(libc::SIGCHLD, self.callers_child_handler);
            libc::sigprocmask(libc::SIG_SETMASK, &self.callers_mask, ptr::null_mut());
        }
    }
}

/// A copy of this process.
pub struct Forked<'a> {
    signals: &'a HeldSignals,
    pub process: u32,
}

impl Forked<'_> {
    /// Sleeps until the copy ends, the time is up or a signal comes. The signal is passed on.
    pub fn wait(&self, limit: Option<Duration>) -> io::Result<Option<(ExitStatus, Usage)>> {
        if let Some(Signal(signal)) = self.signals.wait(limit) {
            let signal = if signal == libc::SIGUSR1 { libc::SIGTERM } else { signal };
            // amdclang++ passes no signal on to the clang that it has started. The descendants get SIGTERM, since a
            // script's background jobs ignore SIGINT, and could not be found once the script has ended.
            for Process(process) in Process(self.process).with_descendants() {
                let signal = if process == self.process { signal } else { libc::SIGTERM };
                // SAFETY: kill touches no memory.
                unsafe { libc::kill(process as libc::pid_t, signal) };
            }
        }
        usage::reap(self.process)
    }
}

impl From<Signal> for ExitStatus {
    fn from(Signal(signal): Signal) -> Self {
        Self::from_raw(signal)
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        self.release();
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: All zeros is a valid `sigaction`, and with a null action the call changes nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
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
    if let Some(signal) = status.signal() {
        // SAFETY: Neither call touches memory.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    as_exit_code(status)
}

/// A status as a shell would report it.
pub fn as_exit_code(status: ExitStatus) -> c_int {
    status.code().unwrap_or(128 + status.signal().unwrap_or(0))
}

/// Whether a signal has ended a process, or the last command of a script.
pub fn was_signalled(status: ExitStatus) -> bool {
    as_exit_code(status) > 128
}

/// Whether SIGKILL has ended a process, or the last command of a script.
pub fn was_killed(status: ExitStatus) -> bool {
    as_exit_code(status) == KILLED
}

/// The status of a program that has reported an error.
pub fn failure() -> ExitStatus {
    ExitStatus::from_raw(1 << 8)
}
