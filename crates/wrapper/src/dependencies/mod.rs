//! clang lists only the headers that the host pass reads, so Make and Ninja keep an object after a change to one
//! that only GPU code includes. hipcc waits for such a compile, and adds the headers that the GPU passes have logged.

pub mod file;
mod records;
mod wanted;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::Itertools;

use crate::args::{Argument, Arguments, Language, OptionKind};
use crate::exec::exec;
use crate::flagset::Platform;
use crate::install::Llvm;
use crate::plan::{Mode, Plan};
use crate::settings::Variable;
use base::error::{Error, Result};
use base::os::signals::{self, HeldSignals};
use base::os::transcript::Transcript;
use base::os::{Job, fs, output, process, string, write};
pub use wanted::Wanted;

const LOG_FILE_VARIABLE: &str = "CC_PRINT_HEADERS_FILE";
const LOG_FILE_OPTION: [&str; 3] = ["-Xclang", "-header-include-file", "-Xclang"];
const LOG_SYSTEM_HEADERS: [&str; 2] = ["-Xclang", "-sys-header-deps"];
const PREPROCESS_FOR_GPUS: [&str; 5] =
    ["-E", "--cuda-device-only", "--no-gpu-bundle-output", "-Qunused-arguments", "-w"];

/// The lists of one command, with all that is needed to complete them.
pub struct Dependencies {
    wanted: Wanted,
    pub sources: Vec<PathBuf>,
    /// The compiler in its environment, with no arguments.
    compiler: Job,
    arguments: Vec<Argument>,
    /// Whether the compile itself can log the headers. One log would not tell several sources apart.
    logs_as_it_compiles: bool,
    /// Newer clangs write no list for GPU code alone.
    is_device_only: bool,
}

impl Dependencies {
    pub fn of(plan: &Plan, compiler: &Path, llvm: &Llvm) -> Option<Self> {
        let request = &plan.request;
        if !plan.lists_gpu_headers {
            return None;
        }
        let hip_sources = request.sources.iter().filter(|source| source.language == Language::Hip);
        let has_users_log = Variable::LogsHeaders.is_set() || Variable::HeaderLogFormat.is_set();
        let wanted = Wanted::by(&plan.arguments)?;
        let may_log = !has_users_log && !records::would_show_log(plan, llvm, &wanted);
        Some(Self {
            wanted,
            sources: hip_sources.map(|source| source.path.clone().into()).collect(),
            compiler: Job { variables: plan.job_variables(), ..Job::bare(compiler) },
            arguments: plan.arguments.clone(),
            logs_as_it_compiles: request.sources.len() == 1 && request.mode != Mode::Preprocess && may_log,
            is_device_only: request.device_only,
        })
    }

    /// Runs the compiler and completes its lists.
    pub fn compile(&self, mut job: Job) -> Result<i32> {
        if !self.logs_as_it_compiles {
            let mut headers = BTreeMap::new();
            for source in &self.sources {
                headers.insert(source.as_path(), self.preprocess_for_gpus(source)?);
            }
            return self.complete_after(job, |source| Ok(headers[source].clone()));
        }
        let log = Transcript::new().map_err(cannot_complete)?;
        if self.wanted.has_system_headers {
            // A variable leaves the command as it is, and so also the ID that clang derives from it.
            job.add_variable(Variable::LogsHeaders.name(), "1");
            job.add_variable(LOG_FILE_VARIABLE, log.path());
        } else {
            // With that variable, clang would put the system's headers into its own list too.
            job.add_arguments(LOG_FILE_OPTION);
            job.add_arguments([log.pass_down().map_err(cannot_complete)?]);
        }
        self.complete_after(job, |_| headers_in(&log))
    }

    /// The same for a job that logs nothing. `headers_of` gives the headers of a source's GPU passes.
    pub fn complete_after(&self, job: Job, headers_of: impl Fn(&Path) -> Result<Vec<PathBuf>>) -> Result<i32> {
        let files = Vec::from_iter(self.sources.iter().filter_map(|source| self.wanted.file_for(source)));
        if self.is_device_only {
            for file in &files {
                write::remove_regular_file(file);
            }
        }
        let prints_lists = self.wanted.is_only_result && files.is_empty();
        let stdout = prints_lists.then(Transcript::new).transpose().map_err(cannot_complete)?;
        let status = HeldSignals::hold().supervise(|| {
            let error = match stdout.as_ref().map_or(Ok(()), Transcript::take_stdout) {
                Ok(()) => exec(job, Platform::Amd),
                Err(error) => cannot_complete(error),
            };
            output::error("hipcc", &error);
            1
        });
        let status = status.map_err(cannot_complete)?;
        if let Some(stdout) = stdout {
            let mut lists = stdout.read().map_err(cannot_complete)?;
            for source in self.sources.iter().filter(|_| status.success()) {
                lists = self.completed(lists, source, &headers_of(source)?);
            }
            output::stdout(lists)?;
        } else if status.success() {
            for source in &self.sources {
                self.complete_file_of(source, &headers_of)?;
            }
        }
        Ok(signals::end_like(status))
    }

    /// Finds the headers of a source's GPU passes by a run of their own.
    pub fn preprocess_for_gpus(&self, source: &Path) -> Result<Vec<PathBuf>> {
        let log = Transcript::new().map_err(cannot_complete)?;
        let mut job = self.gpu_preprocessor(source);
        job.add_arguments(LOG_FILE_OPTION);
        job.add_arguments([log.path()]);
        // A pass that fails has still logged what it has read, and the compile is there to report its error.
        process::output(&job).map_err(cannot_complete)?;
        headers_in(&log)
    }

    /// The command that only preprocesses one source for each GPU.
    pub fn gpu_preprocessor(&self, source: &Path) -> Job {
        use OptionKind::{BothSides, Check, Compile, HostOnly, Input, Output};
        let mut arguments = self.arguments.without(&OptionKind::FOR_DEPENDENCIES);
        arguments = arguments.without(&[Output, Compile, Check, HostOnly, BothSides]);
        arguments.retain(|argument| argument.kind != Input || argument.word == source.as_os_str());
        let mut job = self.compiler.with_arguments(arguments.words());
        job.add_arguments(PREPROCESS_FOR_GPUS);
        if self.wanted.has_system_headers {
            job.add_arguments(LOG_SYSTEM_HEADERS);
        }
        for users_log in [Variable::LogsHeaders, Variable::HeaderLogFormat] {
            job.variables.push((users_log.name(), None));
        }
        job
    }

    fn complete_file_of(&self, source: &Path, headers_of: impl Fn(&Path) -> Result<Vec<PathBuf>>) -> Result<()> {
        let Some(path) = self.wanted.file_for(source).filter(|path| !fs::is_stream(path)) else {
            return Ok(());
        };
        let written = fs::map(&path).map(|list| list.to_vec()).unwrap_or_default();
        let completed = self.completed(written.clone(), source, &headers_of(source)?);
        if completed == written {
            return Ok(());
        }
        write::replace(&path, &completed)
    }

    fn completed(&self, mut lists: Vec<u8>, source: &Path, headers: &[PathBuf]) -> Vec<u8> {
        if self.is_device_only && !file::has_rule_for(&lists, source) {
            lists.extend(self.wanted.bare_rule(source));
        }
        file::add_to_rule_for(&lists, source, headers, self.wanted.has_phony_targets)
    }
}

/// The log has a path on each line, escaped as in a C string. A line marker can make it name what is no file.
fn headers_in(log: &Transcript) -> Result<Vec<PathBuf>> {
    let text = log.read().map_err(cannot_complete)?;
    let path_in = |line: &[u8]| -> OsString { string::owned(line.replace("\\\"", "\"").replace("\\\\", "\\")) };
    let paths = text.lines().unique().map(path_in).map(PathBuf::from);
    Ok(paths.filter(|path| fs::is_file(path)).collect())
}

fn cannot_complete(error: io::Error) -> Error {
    Error::new(
        format!("cannot list the headers of the GPU passes: {error}"),
        "check that /proc is mounted, or set HIPSHIM_DISABLE=gpu-dependencies",
    )
}
