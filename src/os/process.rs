//! Starting programs. None goes through a shell.

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};
use std::ptr;

use crate::text;

/// The words of C's `argv`.
///
/// # Safety
/// `argv` must point to `argc` C strings.
pub unsafe fn arguments(argc: c_int, argv: *const *const c_char) -> Vec<OsString> {
    // SAFETY: the caller's promise.
    (0..argc as usize)
        .map(|index| text::word(unsafe { CStr::from_ptr(*argv.add(index)) }.to_bytes()))
        .collect()
}

/// Becomes the program in the first word; returns only on failure. `Command::exec` would reset SIGPIPE,
/// and would hand a file that is no program to `sh`.
pub fn exec<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> io::Error {
    let (mut strings, mut starts) = (Vec::new(), Vec::new());
    for word in words.into_iter().map(OsStr::as_bytes) {
        if word.contains(&0) {
            return io::Error::new(io::ErrorKind::InvalidInput, "an argument has a NUL in it");
        }
        starts.push(strings.len());
        strings.extend_from_slice(word);
        strings.push(0);
    }
    let pointers: Vec<_> = starts
        .iter()
        .map(|&start| strings[start..].as_ptr().cast())
        .chain([ptr::null()])
        .collect();
    // SAFETY: `pointers` is a null-ended list of C strings that `strings` keeps alive.
    unsafe { libc::execv(pointers[0], pointers.as_ptr()) };
    io::Error::last_os_error()
}

/// Runs a program to its end, with no input, and collects what it prints.
pub fn output(
    program: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> io::Result<Output> {
    Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
}

/// What a program prints on standard output, if it succeeds.
pub fn answer(
    program: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Option<String> {
    let output = output(program, arguments)
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

const HELD: [c_int; 8] = [
    libc::SIGCHLD,
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
];

/// While this lives, signals that would end the process wait, so that it can clean up first.
pub struct HeldSignals {
    callers_mask: libc::sigset_t,
}

impl HeldSignals {
    pub fn hold() -> Self {
        let mut callers_mask = signal_set(&[]);
        // SAFETY: both sets are initialised.
        unsafe { libc::sigprocmask(libc::SIG_BLOCK, &signal_set(&HELD), &mut callers_mask) };
        Self { callers_mask }
    }

    /// Runs `child` in a copy of this process that has the caller's signal settings, passes signals on
    /// to it, and waits for it. `child` execs, or returns an exit status.
    pub fn supervise(&self, child: impl FnOnce() -> c_int) -> io::Result<ExitStatus> {
        // SAFETY: hipshim has one thread, so the copy may do anything; every pointer is to a live local.
        unsafe {
            // An ignored SIGCHLD would discard the child's status.
            let callers_handler = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            let pid = libc::fork();
            if pid < 0 {
                return Err(io::Error::last_os_error());
            }
            if pid == 0 {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::signal(libc::SIGCHLD, callers_handler);
                self.release();
                libc::_exit(child());
            }
            let (mut signal, mut status) = (0, 0);
            while libc::waitpid(pid, &mut status, libc::WNOHANG) == 0 {
                if libc::sigwait(&signal_set(&HELD), &mut signal) == 0 && signal != libc::SIGCHLD {
                    libc::kill(pid, signal);
                }
            }
            Ok(ExitStatus::from_raw(status))
        }
    }

    fn release(&self) {
        // SAFETY: the set is initialised.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.callers_mask, ptr::null_mut()) };
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        self.release();
    }
}

fn signal_set(signals: &[c_int]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// Ends as a child did: by its signal, or else by returning its exit status.
pub fn end_like(status: ExitStatus) -> c_int {
    let Some(signal) = status.signal() else {
        return status.code().unwrap_or(1);
    };
    // SAFETY: neither call touches memory.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    128 + signal
}
