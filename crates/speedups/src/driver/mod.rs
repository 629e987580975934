//! The jobs that clang's driver lists under `-###`. They show what config files, variables and
//! wrapper scripts have done to a command, so they decide which speed-ups are safe.

pub mod ask;
pub mod expected;
pub mod job;
mod option;
pub mod remembered;
pub mod roles;
pub mod safety;
pub mod triple;
pub mod unknown;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub use job::{DriverJob, Tool};
pub use option::JobOption;
pub use safety::JobChange;
pub use wrapper::flagset::ArgRole as Role;

use bstr::ByteSlice;

use base::os::{Job, string};
use base::text;

pub const INSTALLED_DIRECTORY: &str = "InstalledDir: ";
/// The lines that the driver prints about itself start with these.
const BANNER: [&str; 8] = [
    "Target: ",
    "Thread model: ",
    INSTALLED_DIRECTORY,
    "Build config: ",
    "Configuration file: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
    IN_PROCESS,
];

/// With this variable set, the driver prints each job as it runs it, after `LOG_LINE`.
pub const LOG_JOBS: &str = "CC_PRINT_OPTIONS";
const LOG_LINE: &[u8] = b"[Logging clang options]";
/// The driver reports each edit of `CCC_OVERRIDE_OPTIONS` on a line that starts like this.
const REPORT_OF_EDIT: &[u8] = b"### ";
const IN_PROCESS: &str = " (in-process)";
const LEVELS: [&str; 3] = ["warning: ", "error: ", "note: "];

#[derive(Debug, Default)]
pub struct DriverJobs {
    pub jobs: Vec<DriverJob>,
    /// The directory of the jobs' temporary files.
    pub directory: PathBuf,
    /// The driver's own warnings and errors.
    pub diagnostics: Vec<u8>,
    /// The assembly that `-fhip-dump-offload-linker-script` printed.
    pub script: Vec<u8>,
    /// The first line that is none of the above.
    pub unknown_line: Option<String>,
    /// Whether the clang of the passes can dump its IR, if that has been found out.
    pub can_dump: Option<bool>,
}

impl DriverJobs {
    pub fn parse(mut rest: &[u8], directory: &Path) -> Self {
        let mut driver_jobs = Self { directory: directory.into(), ..Self::default() };
        while !rest.is_empty() {
            if let Some((job, after)) = quoted_job(rest) {
                driver_jobs.jobs.push(job);
                rest = after;
                continue;
            }
            let end = rest.find_byte(b'\n').map_or(rest.len(), |newline| newline + 1);
            driver_jobs.add_line(&rest[..end]);
            rest = &rest[end..];
        }
        driver_jobs
    }

    fn add_line(&mut self, line: &[u8]) {
        let continues_script = line.starts_with(b"  .") || line.ends_with(b":\n");
        if line.starts_with(REPORT_OF_EDIT) {
            self.diagnostics.extend_from_slice(line);
        } else if line.starts_with(b"#") || !self.script.is_empty() && continues_script {
            self.script.extend_from_slice(line);
        } else if LEVELS.iter().any(|level| line.contains_str(level)) {
            self.diagnostics.extend_from_slice(line);
        } else if !is_banner(line) {
            let line = line.to_str_lossy();
            self.unknown_line.get_or_insert(line.trim().into());
        }
    }

    /// Whether an argument names one of the jobs' temporary files.
    pub fn is_temporary(&self, arg: &OsStr) -> bool {
        text::contains(arg, &self.directory)
    }

    /// The outputs that are not temporary.
    pub fn results(&self) -> Vec<&Path> {
        let outputs = self.jobs.iter().flat_map(DriverJob::outputs);
        outputs.filter(|file| !self.is_temporary(file)).map(Path::new).collect()
    }

    /// What the driver would print under `LOG_JOBS` as it ran these jobs.
    pub fn log(&self) -> Vec<u8> {
        let mut log = Vec::new();
        for listed in &self.jobs {
            log.extend([LOG_LINE, b"\n"].concat());
            for arg in listed.job.args() {
                let escaped = text::bytes(arg).replace("\\", "\\\\");
                log.extend([b" \"", &escaped.replace("\"", "\\\"")[..], b"\""].concat());
            }
            log.push(b'\n');
        }
        log
    }

    /// The driver's first error. Older clangs exit with 0 under `-###` even when they report one.
    pub fn error(&self) -> Option<String> {
        let said = String::from_utf8_lossy(&self.diagnostics);
        said.lines().find_map(|line| Some(line.split_once("error: ")?.1.to_owned()))
    }
}

/// Takes the jobs that a driver has logged under `LOG_JOBS` out of what it printed.
pub fn take_logged_jobs(printed: &[u8]) -> (Vec<DriverJob>, Vec<u8>) {
    let mut parts = printed.split_str(LOG_LINE);
    let mut jobs = Vec::new();
    let mut others = parts.next().unwrap_or_default().to_vec();
    for mut rest in parts {
        for lead in ["\n", IN_PROCESS, "\n"] {
            rest = rest.strip_prefix(lead.as_bytes()).unwrap_or(rest);
        }
        let (job, after) = quoted_job(rest).unzip();
        jobs.extend(job);
        others.extend_from_slice(after.unwrap_or(rest));
    }
    (jobs, others)
}

fn is_banner(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
        || line.contains_str("clang version ")
        || BANNER.iter().any(|start| line.starts_with_str(start))
}

/// Reads one job, in which each argument has a blank before it and double quotes around it. An argument may
/// hold a newline.
fn quoted_job(mut rest: &[u8]) -> Option<(DriverJob, &[u8])> {
    let mut args = Vec::<OsString>::new();
    while let Some(inside) = rest.strip_prefix(b" \"") {
        let mut arg = Vec::new();
        let mut bytes = inside.iter();
        loop {
            match *bytes.next()? {
                b'"' => break,
                b'\\' => arg.push(*bytes.next()?),
                byte => arg.push(byte),
            }
        }
        args.push(string::owned(arg));
        rest = bytes.as_slice();
    }
    let (program, arguments) = args.split_first()?;
    let listed = DriverJob::new(Job::new(program, arguments));
    Some((listed, rest.strip_prefix(b"\n")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_keep_quotes_and_newlines_and_other_lines_are_sorted() {
        let text = "Debian clang version 15\nTarget: x\nclang: warning: unused\n# script\nlabel:\n  .incbin \"f\"\n \
                    \"/bin/clang\" \"-cc1\" \"-DA=\\\"\n \\$\" \"\" \"a.cpp\"\n \"/bin/lld-15\" \"-o\" \"out\"\nstray\n";
        let driver_jobs = DriverJobs::parse(text.as_bytes(), "/tmp".as_ref());
        assert_eq!(driver_jobs.jobs[0].job.arguments, ["-cc1", "-DA=\"\n $", "", "a.cpp"]);
        assert_eq!((driver_jobs.jobs[1].tool, driver_jobs.jobs[1].outputs()), (Tool::Linker, vec!["out".as_ref()]));
        assert_eq!(driver_jobs.script, b"# script\nlabel:\n  .incbin \"f\"\n");
        assert_eq!(driver_jobs.diagnostics, b"clang: warning: unused\n");
        assert_eq!(driver_jobs.unknown_line.as_deref(), Some("stray"));
    }
}
