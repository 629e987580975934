//! clang lists only the headers that the host pass reads, so Make and Ninja keep an object after a change to one
//! that only GPU code includes. hipcc waits for such a compile, and adds the files that the GPU passes have read.

pub mod file;
mod header_log;
mod query;
mod wanted;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use crate::exec::exec;
use crate::flagset::Platform;
use crate::install::Llvm;
use crate::plan::Plan;
use base::error::{Error, Result};
use base::os::signals::{self, HeldSignals};
use base::os::stamp::Stamp;
use base::os::transcript::Transcript;
use base::os::{Job, fs, output, write};
use header_log::HeaderLog;
pub use header_log::{is_of_toolchain, logged_files, may_embed, may_read_unlogged_file};
pub use query::GpuPreprocessor;
pub use wanted::Wanted;

/// The dependency files of one command, with all that is needed to complete them.
pub struct Dependencies {
    wanted: Wanted,
    pub preprocessor: GpuPreprocessor,
    /// This is `None` if the compile cannot log its headers.
    log: Option<HeaderLog>,
    /// Newer clangs write no list for GPU code alone.
    is_device_only: bool,
    /// Whether the lists are all that the compiler prints on standard output.
    prints_lists: bool,
}

/// A dependency file as it is before the compile.
struct OldFile {
    path: PathBuf,
    stamp: Option<Stamp>,
    contents: Option<Vec<u8>>,
}

impl Dependencies {
    pub fn of(plan: &Plan, compiler: &Path, llvm: &Llvm) -> Option<Self> {
        if !plan.lists_gpu_headers {
            return None;
        }
        let wanted = Wanted::by(&plan.arguments)?;
        let preprocessor = GpuPreprocessor::new(plan, compiler, wanted.has_system_headers);
        let has_no_file = preprocessor.sources.iter().all(|source| wanted.file_for(source).is_none());
        Some(Self {
            log: HeaderLog::for_plan(plan, llvm, &wanted),
            is_device_only: plan.request.device_only,
            prints_lists: has_no_file && (wanted.is_only_result || !plan.request.result_is_on_stdout()),
            preprocessor,
            wanted,
        })
    }

    /// Runs the compiler and completes its lists.
    pub fn compile(&self, mut job: Job) -> Result<i32> {
        let ask = |source: &Path| self.preprocessor.files_read(source);
        if let Some(log) = &self.log
            && let Ok(transcript) = log.start(&mut job)
        {
            return self
                .complete_after(job, |source| log.files_read(&transcript, source).unwrap_or_else(|| ask(source)));
        }
        self.complete_after(job, ask)
    }

    /// The same for a job that logs nothing. `gpu_files` gives the files that a source's GPU passes read.
    pub fn complete_after(&self, job: Job, gpu_files: impl Fn(&Path) -> Vec<PathBuf>) -> Result<i32> {
        self.preprocessor.keep_stdin().map_err(cannot_complete)?;
        let sources = &self.preprocessor.sources;
        let old_files = Vec::from_iter(sources.iter().map(|source| self.old_file_of(source)));
        let stdout = self.prints_lists.then(Transcript::new).transpose().map_err(cannot_complete)?;

        // A signal must not end this process between the compiler's last write and ours.
        let signals = HeldSignals::hold();
        let status = signals.supervise(|| {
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
            for source in sources {
                if status.success() || self.start_of_rule(&lists, source).is_some() {
                    lists = self.completed(lists, source, &gpu_files(source));
                }
            }
            output::stdout(lists)?;
        }
        for (source, old) in sources.iter().zip(old_files) {
            if let Some(old) = old {
                self.complete_file(source, old, status, &gpu_files)?;
            }
        }
        drop(signals);
        Ok(signals::end_like(status))
    }

    fn old_file_of(&self, source: &Path) -> Option<OldFile> {
        let path = self.wanted.file_for(source).filter(|path| !fs::is_stream(path))?;
        Some(OldFile { stamp: Stamp::of(&path), contents: contents_of(&path), path })
    }

    fn complete_file(
        &self,
        source: &Path,
        old: OldFile,
        status: ExitStatus,
        gpu_files: impl Fn(&Path) -> Vec<PathBuf>,
    ) -> Result<()> {
        let current = contents_of(&old.path);
        let is_untouched = Stamp::of(&old.path) == old.stamp;
        // Where clang writes no list, a failure does not say which of several sources it has compiled.
        let may_have_compiled = self.is_device_only && self.preprocessor.sources.len() > 1;
        let list = if status.success() {
            let written = if is_untouched && self.is_device_only { None } else { current.clone() };
            self.completed(written.unwrap_or_default(), source, &gpu_files(source))
        } else if is_untouched && !may_have_compiled {
            return Ok(());
        } else {
            // The output may be the old one or a new one, so the list must cover both.
            let start = current.clone().or(old.contents.clone()).unwrap_or_default();
            let list = self.completed(start, source, &gpu_files(source));
            file::merge(&list, old.contents.as_slice(), self.wanted.has_phony_targets)
        };
        let list = file::without_mark(&list);
        if list == current.unwrap_or_default() {
            return Ok(());
        }
        write::replace(&old.path, &list)
    }

    fn completed(&self, mut lists: Vec<u8>, source: &Path, gpu_files: &[PathBuf]) -> Vec<u8> {
        let start = match self.start_of_rule(&lists, source) {
            Some(start) => start,
            None if self.is_device_only => {
                let start = lists.len();
                lists.extend(self.wanted.bare_rule(source));
                start
            }
            None => return lists,
        };
        let rest = lists.split_off(start);
        lists.extend(file::add_paths(&rest, gpu_files, self.wanted.has_phony_targets));
        lists
    }

    /// Only the lists of several sources have to be told apart, and clang does not list a source on standard input.
    fn start_of_rule(&self, lists: &[u8], source: &Path) -> Option<usize> {
        if self.preprocessor.is_only_input() {
            return (!lists.is_empty()).then_some(0);
        }
        file::start_of_rule_for(lists, source)
    }
}

fn contents_of(path: &Path) -> Option<Vec<u8>> {
    fs::map(path).ok().map(|contents| contents.to_vec())
}

fn cannot_complete(error: io::Error) -> Error {
    Error::new(
        format!("cannot list the headers of the GPU passes: {error}"),
        "check that /proc is mounted, or set HIPSHIM_DISABLE=gpu-dependencies",
    )
}
