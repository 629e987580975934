//! This process's variables and its place in the system.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::fs;

/// Only `settings::Variable` calls this, so that its table lists every variable that is read.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name)
}

pub fn all() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os()
}

/// The running executable, with symlinks resolved.
pub fn executable() -> Option<PathBuf> {
    std::env::current_exe().ok()
}

pub fn executable_id() -> Option<fs::FileId> {
    fs::id(Path::new("/proc/self/exe"))
}

/// It is empty if the directory has been removed.
pub fn working_directory() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}

/// Only `hipshim`'s own commands do this, in order to see a command as its build would.
pub fn change_directory(directory: &Path) -> std::io::Result<()> {
    std::env::set_current_dir(directory)
}

pub fn temporary_directory() -> PathBuf {
    std::env::temp_dir()
}

/// Where the shell would find a program.
pub fn which(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(program).ok()
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The numbers of the cores that this process may use.
pub fn core_numbers() -> Vec<usize> {
    let allowed = rustix::thread::sched_getaffinity(None).ok();
    let is_allowed = |core: &usize| allowed.is_none_or(|allowed| allowed.is_set(*core));
    let numbers = 0..rustix::thread::CpuSet::MAX_CPU;
    numbers.filter(is_allowed).take(cores()).collect()
}

pub const ROOT_USER: u32 = 0;

pub fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// This differs between machines, and after each restart.
pub fn boot_id() -> String {
    kernel_value("random/boot_id")
}

pub fn host_name() -> String {
    kernel_value("hostname")
}

/// The kernel's name, release and version.
pub fn kernel() -> String {
    let parts = ["ostype", "osrelease", "version"].map(kernel_value);
    parts.join(" ")
}

fn kernel_value(name: &str) -> String {
    let text = fs::read_text(&Path::new("/proc/sys/kernel").join(name));
    text.unwrap_or_default().trim().to_owned()
}

/// The milliseconds since the machine has started. All processes share this clock, and nobody can set it.
pub fn uptime() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}
