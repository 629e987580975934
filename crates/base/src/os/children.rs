//! Runs several jobs at once, and ends them together with whatever they have started.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::family::Process;
use super::signals::HeldSignals;
use super::usage::{Usage, reap};
use super::{Job, process};

/// How long a job gets to remove its own files before it is killed.
const TIME_TO_END: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The files that take what a job prints. They are named after this path.
pub struct Log(pub PathBuf);

impl Log {
    pub fn read(&self, status: ExitStatus) -> io::Result<Output> {
        Ok(Output {
            status,
            stdout: std::fs::read(self.0.with_extension("stdout"))?,
            stderr: std::fs::read(self.0.with_extension("stderr"))?,
        })
    }
}

/// Runs one job, and collects what it prints. A fatal signal ends the job at once, and stays pending until
/// the caller has cleaned up.
pub fn run_to_end(job: &Job, log: &Log, signals: &HeldSignals) -> io::Result<Output> {
    let mut running = Running::start(job, log, signals)?;
    loop {
        if let Some((status, _)) = running.status()? {
            return log.read(status);
        }
        if let Some(signal) = signals.wait(None) {
            signals.defer(signal);
            return Err(io::ErrorKind::Interrupted.into());
        }
    }
}

/// A job that stays in the build's process group, so that Ctrl-Z and a signal to that group reach it. If it still runs
/// when this is dropped, it is ended together with its descendants.
pub struct Running {
    child: Child,
    has_ended: bool,
    /// The processes that have been asked to end. One whose parent has ended could not be found again.
    interrupted: Vec<Process>,
}

impl Running {
    pub fn start(job: &Job, log: &Log, signals: &HeldSignals) -> io::Result<Self> {
        let mut command = process::command(job)?;
        command
            .stdout(File::create(log.0.with_extension("stdout"))?)
            .stderr(File::create(log.0.with_extension("stderr"))?)
            .stdin(Stdio::inherit());
        end_with_parent(&mut command);
        let callers_mask = signals.callers_mask;
        // SAFETY: The system call is safe after a fork, and the set is initialised.
        unsafe {
            command.pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &callers_mask, std::ptr::null_mut());
                Ok(())
            })
        };
        Ok(Self { child: command.spawn()?, has_ended: false, interrupted: Vec::new() })
    }

    /// The job's status, once it has ended.
    pub fn status(&mut self) -> io::Result<Option<(ExitStatus, Usage)>> {
        let ended = reap(self.process())?;
        self.has_ended = ended.is_some();
        Ok(ended)
    }

    pub fn process(&self) -> u32 {
        self.child.id()
    }

    /// Asks the job to end, without waiting for it.
    pub fn interrupt(&mut self) {
        if self.interrupted.is_empty() {
            self.interrupted = Process(self.process()).with_descendants();
            send(Signal::TERM, &self.interrupted);
        }
    }
}

fn send(signal: Signal, processes: &[Process]) {
    for process in processes.iter().filter_map(|process| Pid::from_raw(process.0 as i32)) {
        // This fails only if the process has ended already.
        let _ = kill_process(process, signal);
    }
}

/// Makes a child get SIGTERM if this process is killed outright.
pub(super) fn end_with_parent(command: &mut Command) {
    // SAFETY: The closure makes one system call, which is safe after a fork.
    unsafe { command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?)) };
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.has_ended {
            return;
        }
        self.interrupt();
        let deadline = Instant::now() + TIME_TO_END;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(POLL_INTERVAL);
        }
        for process in &self.interrupted {
            send(Signal::KILL, &process.with_descendants());
        }
        // The job was stopped on purpose, so its status does not matter.
        let _ = self.child.wait();
    }
}
