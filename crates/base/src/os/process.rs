//! Starts jobs. None goes through a shell.

use std::borrow::Cow;
use std::ffi::{CStr, CString, OsString, c_char, c_int};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::ptr::{self, NonNull};
use std::time::Duration;

use itertools::Itertools;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};

use super::{Job, string, usage, write};

/// The kernel's limit for one argument, with its final NUL.
const LONGEST_ARGUMENT: usize = 128 << 10;

/// The strings of C's `argv`.
///
/// # Safety
/// `argv` must point to `argc` C strings.
pub unsafe fn arguments(argc: c_int, argv: *const *const c_char) -> Vec<OsString> {
    // SAFETY: The caller has promised that each pointer is to a C string.
    let arg = |index| unsafe { CStr::from_ptr(*argv.add(index)) };
    (0..argc as usize).map(|index| string::owned(arg(index).to_bytes())).collect()
}

/// Fills each of the descriptors 0 to 2 that the caller has closed. Otherwise the next file that is opened would
/// take its number, and messages would be written into that file. The compiler still finds the descriptor closed.
pub fn reserve_standard_descriptors() {
    // A descriptor that is open only as a path refuses reads and writes, as a closed one does.
    while let Ok(file) = rustix::fs::open("/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
        && file.as_raw_fd() <= libc::STDERR_FILENO
    {
        std::mem::forget(file);
    }
}

/// Replaces this process with the job, and returns only on failure. `Command::exec` is not used
/// because it resets SIGPIPE, and because it hands a file that is no program to `sh`.
pub fn exec(job: &Job) -> io::Error {
    let Err(error) = try_exec(job);
    error
}

fn try_exec(job: &Job) -> io::Result<std::convert::Infallible> {
    let args = job.args().map(|arg| CString::new(arg.as_bytes()).map(Cow::Owned));
    let args: Vec<_> = args.try_collect()?;
    let variables = environment(job)?;
    let [args, variables] = [&args, &variables].map(|strings| {
        let pointers = strings.iter().map(|string| string.as_ptr());
        pointers.chain([ptr::null()]).collect_vec()
    });
    if let Some(file) = &job.memory_file {
        let open = write::memory_file(&file.contents)?;
        pass_down(open.as_raw_fd(), file.descriptor)?;
    }
    if job.directory != Path::new("") {
        std::env::set_current_dir(&job.directory)?;
    }
    // SAFETY: Both lists end with a null pointer, and their strings outlive the call.
    unsafe { libc::execve(args[0], args.as_ptr(), variables.as_ptr()) };
    Err(io::Error::last_os_error())
}

/// Each `NAME=value` that a job starts with.
fn environment(job: &Job) -> io::Result<Vec<Cow<'static, CStr>>> {
    let mut entries = Vec::from_iter(own_environment().map(Cow::Borrowed));
    for (name, value) in &job.variables {
        let start = [name.as_bytes(), b"="].concat();
        entries.retain(|entry| !entry.to_bytes().starts_with(&start));
        if let Some(value) = value {
            entries.push(CString::new([&start, value.as_bytes()].concat())?.into());
        }
    }
    Ok(entries)
}

/// This process's own entries, where C keeps them.
fn own_environment() -> impl Iterator<Item = &'static CStr> {
    unsafe extern "C" {
        static environ: *const *mut c_char;
    }
    // SAFETY: The list holds C strings and ends with a null pointer, and nothing changes this process's environment.
    (0..).map_while(|index| unsafe { NonNull::new(*environ.add(index)).map(|entry| CStr::from_ptr(entry.as_ptr())) })
}

/// Copies an open descriptor to the number `to`, where it survives an exec.
pub(super) fn pass_down(from: c_int, to: c_int) -> io::Result<()> {
    // SAFETY: dup2 touches no memory.
    match unsafe { libc::dup2(from, to) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Whether the kernel would accept a command of this size.
pub fn fits(job: &Job) -> bool {
    let Ok(variables) = environment(job) else {
        return false;
    };
    let variables = variables.iter().map(|entry| entry.count_bytes());
    let lengths = job.args().map(|arg| arg.len()).chain(variables);
    let (longest, total) =
        lengths.fold((0, 0), |(longest, total), length| (length.max(longest), total + length + 1 + size_of::<usize>()));
    // SAFETY: sysconf touches no memory.
    let limit = unsafe { libc::sysconf(libc::_SC_ARG_MAX) } as usize;
    longest < LONGEST_ARGUMENT && total + libc::PATH_MAX as usize <= limit
}

pub(super) fn command(job: &Job) -> io::Result<Command> {
    let mut command = Command::new(&job.program);
    command.args(&job.arguments).stdin(Stdio::null());
    for (name, value) in &job.variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    if job.directory != Path::new("") {
        command.current_dir(&job.directory);
    }
    if let Some(file) = &job.memory_file {
        let open = write::memory_file(&file.contents)?;
        let descriptor = file.descriptor;
        // SAFETY: The closure makes one system call, which is safe after a fork.
        unsafe { command.pre_exec(move || pass_down(open.as_raw_fd(), descriptor)) };
    }
    Ok(command)
}

/// Runs a job to its end, with no input, and collects what it prints.
pub fn output(job: &Job) -> io::Result<Output> {
    command(job)?.output()
}

/// What a job prints on standard output, if it succeeds.
pub fn answer(job: &Job) -> Option<String> {
    let output = output(job).ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The files that the dynamic loader would load for a program. A static one would be asked for its version.
pub fn shared_libraries(program: &Path) -> Vec<PathBuf> {
    let job = Job::new(program, ["--version"]).with_variable("LD_TRACE_LOADED_OBJECTS", "1");
    let libraries = answer(&job).unwrap_or_default();
    let path = |line: &str| Some(line[line.find('/')?..].rsplit_once(" (0x")?.0.into());
    libraries.lines().filter_map(path).collect()
}

/// Runs a job whose result may be thrown away, and measures its CPU time. It cannot read the standard input, so a
/// source that includes that fails here, and keeps its input for the job that counts.
pub fn timed_output(job: &Job) -> io::Result<(Output, Duration)> {
    let before = usage::children_time();
    let output = command(job)?.stdin(unreadable_input()?).output()?;
    Ok((output, usage::children_time() - before))
}

/// Every read from a directory fails.
pub(super) fn unreadable_input() -> io::Result<Stdio> {
    Ok(std::fs::File::open("/")?.into())
}

/// Whether a job succeeds without printing anything, and its CPU time. It is ended as soon as it prints.
pub fn timed_in_silence(job: &Job) -> io::Result<(bool, Duration)> {
    let before = usage::children_time();
    let (mut reader, writer) = io::pipe()?;
    let mut child = command(job)?.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    let has_printed = reader.read_exact(&mut [0]).is_ok();
    if has_printed {
        // Unlike SIGKILL, this lets clang remove its unfinished output.
        kill_process(Pid::from_child(&child), Signal::TERM)?;
        io::copy(&mut reader, &mut io::sink())?;
    }
    let has_succeeded = child.wait()?.success();
    Ok((has_succeeded && !has_printed, usage::children_time() - before))
}
