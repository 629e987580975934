//! Runs a program that opens a named pipe at a known point of its work. It waits there until this process resumes it.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

use super::transcript::Transcript;
use super::{Job, children, process, usage};

pub struct Pausable {
    child: Child,
    pipe: PathBuf,
    /// While the pipe is open for writing, the program waits for its end.
    writer: Option<File>,
    stdout: Transcript,
    stderr: Transcript,
}

impl Pausable {
    /// Makes the named pipe and starts the job, which can read standard input only if `shares_stdin`.
    pub fn start(job: &Job, pipe: &Path, shares_stdin: bool) -> io::Result<Self> {
        mkfifoat(CWD, pipe, Mode::RUSR | Mode::WUSR)?;
        // The output is kept in memory, so a full disk cannot lose a diagnostic.
        let stdout = Transcript::new()?;
        let stderr = Transcript::new()?;
        let mut command = process::command(job)?;
        command.stdout(stdout.for_child()?).stderr(stderr.for_child()?);
        command.stdin(if shares_stdin { Stdio::inherit() } else { process::unreadable_input()? });
        children::end_with_parent(&mut command);
        Ok(Self { child: command.spawn()?, pipe: pipe.into(), writer: None, stdout, stderr })
    }

    /// Waits until the program has paused, and returns its CPU time so far. There is none if it has ended instead.
    pub fn wait_for_pause(&mut self) -> Option<Duration> {
        let has_ended = Arc::new(AtomicBool::new(false));
        let flag = has_ended.clone();
        let pipe = self.pipe.clone();
        let process = Pid::from_child(&self.child);
        // Opening the pipe blocks until it has a reader. If the program ends first, this thread becomes that reader.
        let watcher = std::thread::Builder::new().spawn(move || {
            let _ = waitid(WaitId::Pid(process), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            flag.store(true, Ordering::SeqCst);
            File::options().read(true).custom_flags(libc::O_NONBLOCK).open(pipe)
        });
        // The handle keeps the thread's reader open.
        let _watcher = watcher.ok()?;
        self.writer = File::options().write(true).open(&self.pipe).ok();
        if self.writer.is_none() || has_ended.load(Ordering::SeqCst) {
            return None;
        }
        cpu_time(process)
    }

    pub fn stderr_so_far(&self) -> io::Result<Vec<u8>> {
        self.stderr.read()
    }

    /// Lets the program go on. If it opens the pipe again, it finds an empty file.
    pub fn resume(&mut self) {
        if self.writer.is_none() {
            // A program that waits to open the pipe goes on once the pipe has had a writer.
            self.writer = File::options().read(true).write(true).open(&self.pipe).ok();
        }
        if std::fs::remove_file(&self.pipe).is_ok() {
            // If this fails, the program fails too, and says why.
            let _ = File::create(&self.pipe);
        }
        self.writer = None;
    }

    /// Asks the program to end. Unlike SIGKILL, SIGTERM lets clang remove its unfinished output.
    pub fn terminate(&mut self) {
        // This cannot fail, since nothing has reaped the child yet.
        let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
    }

    /// Waits for the program's end, and returns its CPU time too.
    pub fn finish(mut self) -> io::Result<(Output, Duration)> {
        self.resume();
        let before = usage::children_time();
        let status = self.child.wait()?;
        let output = Output { status, stdout: self.stdout.read()?, stderr: self.stderr.read()? };
        Ok((output, usage::children_time() - before))
    }
}

fn cpu_time(process: Pid) -> Option<Duration> {
    let mut clock = 0;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: Both pointers are to live local variables.
    let is_known = unsafe {
        libc::clock_getcpuclockid(process.as_raw_nonzero().get(), &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    is_known.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
