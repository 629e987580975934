//! Asks the preprocessor which files the GPU passes of a source read.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::Itertools;

use super::file;
use crate::args::{Argument, Arguments, Language, OptionKind};
use crate::plan::Plan;
use crate::settings::Variable;
use base::memo::Memo;
use base::os::transcript::Transcript;
use base::os::{Job, process, signals};

const PREPROCESS_FOR_GPUS: [&str; 5] =
    ["-E", "--cuda-device-only", "--no-gpu-bundle-output", "-Qunused-arguments", "-w"];

/// The driver gives `-M` to the host pass alone, so these options go straight to the front end. Each pass then prints
/// its list, and no text.
const PRINT_LIST: [&str; 5] = ["-Eonly", "-dependency-file", "-", "-MT", TARGET];
const TARGET: &str = "gpu-pass";
const LIST_SYSTEM_HEADERS: &str = "-sys-header-deps";
const LIST_MISSING_HEADERS: &str = "-MG";
const FOR_FRONT_END: &str = "-Xclang";

/// A source on standard input finds its headers in the working directory, but a copy of it would not.
const SEARCH_WORKING_DIRECTORY: [&str; 2] = ["-iquote", "."];
pub(super) const STDIN: &str = "-";

pub struct GpuPreprocessor {
    /// The command's HIP sources.
    pub sources: Vec<PathBuf>,
    /// The compiler in its environment, with no arguments.
    compiler: Job,
    pub arguments: Vec<Argument>,
    lists_system_headers: bool,
    stdin: OnceCell<Transcript>,
    answers: Memo<PathBuf, Answer>,
}

#[derive(Clone)]
struct Answer {
    files: Vec<PathBuf>,
    is_complete: bool,
}

impl GpuPreprocessor {
    pub fn new(plan: &Plan, compiler: &Path, lists_system_headers: bool) -> Self {
        let hip_sources = plan.request.sources.iter().filter(|source| source.language == Language::Hip);
        Self {
            sources: hip_sources.map(|source| source.path.clone().into()).collect(),
            compiler: Job { variables: plan.job_variables(), ..Job::bare(compiler) },
            arguments: plan.arguments.clone(),
            lists_system_headers,
            stdin: OnceCell::new(),
            answers: Memo::default(),
        }
    }

    pub(super) fn is_only_input(&self) -> bool {
        self.arguments.of_kinds([OptionKind::Input]).count() == 1
    }

    /// Copies a source on standard input before the compiler uses it up.
    pub(super) fn keep_stdin(&self) -> io::Result<()> {
        if self.sources.iter().any(|source| source == STDIN) {
            let copy = Transcript::of_stdin()?;
            self.stdin.get_or_init(|| copy);
        }
        Ok(())
    }

    /// A pass that fails lists nothing. The compile is there to report its error.
    pub fn files_read(&self, source: &Path) -> Vec<PathBuf> {
        self.answer(source).files
    }

    /// Whether every pass has listed its files.
    pub fn has_listed_all(&self, source: &Path) -> bool {
        self.answer(source).is_complete
    }

    fn answer(&self, source: &Path) -> Answer {
        self.answers.get(source.into(), || {
            let job = self.command(source);
            let mut ended = process::output(&job).ok();
            // Ctrl-C reaches the preprocessor too, although the compile may have written its object by then.
            if ended.as_ref().is_some_and(|ended| signals::was_signalled(ended.status)) {
                ended = process::output(&job).ok();
            }
            let is_complete = ended.as_ref().is_some_and(|ended| ended.status.success());
            let printed = ended.map(|ended| ended.stdout).unwrap_or_default();
            let rules = printed.find_iter(&format!("{TARGET}:")).map(|start| &printed[start..]).collect_vec();
            let paths = rules.into_iter().flat_map(file::prerequisites).unique().map(file::path_of);
            Answer { files: paths.filter(|path| Some(path) != self.copy_of_stdin().as_ref()).collect(), is_complete }
        })
    }

    /// The command has none of the user's outputs on it.
    pub fn command(&self, source: &Path) -> Job {
        use OptionKind::{BothSides, Check, Compile, HostOnly, Input, MissingHeaders, NeedsDriver, Output};
        let mut job = self.compiler.clone();
        let arguments = self.arguments.without(&OptionKind::FOR_DEPENDENCIES);
        for argument in arguments.without(&[Output, Compile, Check, HostOnly, BothSides]) {
            match argument.kind {
                Input if argument.arg != source.as_os_str() => {}
                Input if source == STDIN => {
                    job.arguments.splice(..0, SEARCH_WORKING_DIRECTORY.map(Into::into));
                    job.add_arguments(self.copy_of_stdin());
                }
                NeedsDriver if argument.writes_side_file() => {}
                _ => job.add_arguments(argument.args()),
            }
        }
        job.add_arguments(PREPROCESS_FOR_GPUS);
        let mut for_front_end = PRINT_LIST.to_vec();
        for_front_end.extend(self.lists_system_headers.then_some(LIST_SYSTEM_HEADERS));
        for_front_end.extend(self.arguments.has(MissingHeaders).then_some(LIST_MISSING_HEADERS));
        job.add_arguments(for_front_end.into_iter().flat_map(|option| [FOR_FRONT_END, option]));
        for users_log in [Variable::LogsHeaders, Variable::HeaderLogFormat] {
            job.variables.push((users_log.name(), None));
        }
        job
    }

    fn copy_of_stdin(&self) -> Option<PathBuf> {
        self.stdin.get()?.path().ok()
    }
}
