//! Decides which speed-ups the driver's jobs allow. A speed-up is used only if every argument is known to be safe for
//! it.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;

use itertools::Itertools;

use super::{DriverJob, DriverJobs, JobOption, Role, Tool};
use crate::Refusal;
use base::os::{env, fs};
use base::text;

/// A way to change or leave out listed jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum JobChange {
    /// The GPU passes of a file with no GPU code are left out.
    Skip,
    /// The host pass runs on a placeholder, and the GPU code is put into its object afterwards.
    Patch,
    /// A cache may answer for the whole command.
    Cache,
    /// A cache may answer for each pass.
    CachePasses,
    /// A pass loads the headers at the top of its source precompiled.
    Pch,
    /// hipshim's cache may supply the output of a back end or a GPU link.
    Reuse,
    /// A pass runs as a front end, and then as a back end that starts from IR.
    TwoSteps,
}

/// The starts of the names of variables that make clang's tools write logs or further files.
const VARIABLES_WITH_SIDE_EFFECTS: [&str; 5] =
    ["CC_PRINT_", "CC_LOG_", "FORCE_CLANG_DIAGNOSTICS_CRASH", "LLD_REPRODUCE", "OFFLOAD_BUNDLER_VERBOSE"];

/// The starts of the names of variables that the jobs may read, although `-###` does not show them.
const VARIABLES_OF_TOOLS: [&str; 6] = ["CCC_", "CLANG_", "LLVM_", "LLD_", "OFFLOAD_", "COMPRESSED_BUNDLE_"];

/// The same for variables that a GPU job may warn of, even for a file with no GPU code.
const VARIABLES_WITH_WARNINGS: [&str; 3] = ["CLANG_NO_DEFAULT_CONFIG", "COMPRESSED_BUNDLE_", "OFFLOAD_"];

impl JobChange {
    fn allows(self, role: Role) -> bool {
        use JobChange::*;
        use Role::*;
        match role {
            Code | Diagnostics | BackEndDiagnostics | Plumbing | Macro | SearchPath | Header | Directory
            | BitcodeLibrary => true,
            CodeFromSource | File => self != TwoSteps,
            CodeWithoutPch => self != Pch,
            // A precompiled header loses the headers' `using` declarations, and reading IR changes some debug
            // information.
            DebugInformation | VisitsEverything => !matches!(self, Pch | TwoSteps),
            Sanitizer => !matches!(self, Patch | Pch | TwoSteps),
            CopiesGpuCode => self != Patch,
            CommandRecord => !matches!(self, Cache | CachePasses),
            WarnedOfOnGpu => !matches!(self, Skip | TwoSteps),
            Remarks => matches!(self, Patch | Cache | Reuse),
            Extension => self == Cache,
            JobRecord | SideEffects | ForLlvm | ForDevice | Unknown => false,
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Skip => "skipping the GPU passes",
            Self::Patch => "compiling the host side first",
            Self::Cache => "caching",
            Self::Pch => "precompiling",
            Self::CachePasses => "caching each pass",
            Self::Reuse => "reusing generated code",
            Self::TwoSteps => "compiling in two steps",
        }
    }

    /// The error names the first argument of the jobs that stands in the way.
    pub fn check<'a>(self, jobs: impl IntoIterator<Item = &'a DriverJob>) -> Result<(), Refusal> {
        if self == Self::Skip
            && let [(name, _), ..] = &variables_starting_with(&VARIABLES_WITH_WARNINGS)[..]
        {
            return Err(self.refusal(name.display()));
        }
        let mut options = jobs.into_iter().flat_map(DriverJob::options);
        let unsafe_option = options.find(|option| !self.allows(option.role));
        unsafe_option.map_or(Ok(()), |option| Err(self.refusal(option)))
    }

    pub(crate) fn refusal(self, argument: impl Display) -> Refusal {
        Refusal::NotKnownToBeSafe { argument: argument.to_string(), change: self }
    }
}

impl DriverJobs {
    /// Whether anything but the driver may run these jobs. `links` says that the last job is the
    /// system's linker, which can have any name.
    pub fn check_jobs(&self, links: bool) -> Result<(), Refusal> {
        if let Some(error) = self.error() {
            return Err(Refusal::Rejected(error));
        }
        if let Some(line) = &self.unknown_line {
            return Err(Refusal::UnknownLine(line.clone()));
        }
        let Some((_, before_last)) = self.jobs.split_last() else {
            return Err(Refusal::NoJobs);
        };
        let jobs = if links { before_last } else { &self.jobs };
        if let Some(unknown) = jobs.iter().find(|listed| listed.tool == Tool::Other) {
            return Err(Refusal::UnknownProgram(unknown.job.program.display().to_string()));
        }
        let mut options = jobs.iter().flat_map(DriverJob::options);
        let found = options.find(|option| option.role == Role::SideEffects);
        found.map(needs_driver).map_or(Ok(()), Err)
    }

    /// Whether each input can be read again, and each output be replaced, as a plain file can.
    pub fn check_files(&self) -> Result<(), Refusal> {
        let options = || self.jobs.iter().flat_map(DriverJob::options);
        let is_named_file = |option: &JobOption| {
            matches!(option.role, Role::Header | Role::File | Role::BitcodeLibrary | Role::Extension)
        };
        let sources = self.jobs.iter().filter_map(DriverJob::source);
        let named = options().filter(is_named_file).map(|option| option.value);
        let mut inputs = sources.chain(named);
        let stream = inputs
            .find(|file| *file == "-" || fs::is_stream(file.as_ref()))
            .or_else(|| options().find_map(names_descriptor));

        let dependency_files = self.jobs.iter().filter_map(DriverJob::dependency_file);
        let outputs = self.jobs.iter().flat_map(DriverJob::outputs);
        let special = outputs.chain(dependency_files).find(|file| *file == "-" || !fs::is_replaceable(file.as_ref()));
        match stream.or(special) {
            Some(file) => Err(Refusal::NotOrdinaryFile(file.display().to_string())),
            None => Ok(()),
        }
    }
}

/// An option of unknown meaning may name a file too. Bazel calls the working directory `/proc/self/cwd`, which is none.
fn names_descriptor(option: JobOption<'_>) -> Option<&OsStr> {
    let mut args = option.args.iter().map(OsString::as_os_str);
    args.find(|arg| {
        let has = |start: &&str| text::contains(arg, start);
        !matches!(option.role, Role::Macro | Role::Directory) && fs::DESCRIPTOR_NAMES.iter().any(has)
    })
}

pub fn needs_driver(what: impl Display) -> Refusal {
    Refusal::NeedsDriver(what.to_string())
}

pub fn check_environment() -> Result<(), Refusal> {
    match variables_starting_with(&VARIABLES_WITH_SIDE_EFFECTS).first() {
        Some((name, _)) => Err(needs_driver(name.display())),
        None => Ok(()),
    }
}

/// The name and the value of each variable that can change what the listed jobs make.
pub fn variables_of_tools() -> impl Iterator<Item = OsString> {
    let variables = variables_starting_with(&VARIABLES_OF_TOOLS).into_iter();
    variables.flat_map(|(name, value)| [name, value])
}

fn variables_starting_with(starts: &[&str]) -> Vec<(OsString, OsString)> {
    let found = env::all().filter(|(name, _)| text::starts_with_any(name, starts));
    found.sorted().collect()
}
