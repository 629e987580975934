//! Decides which shortcuts a listing allows. Each is taken only if every word is known to be safe for it.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;

use itertools::Itertools;

use super::{ListedJob, ListedOption, Listing, Role, Tool};
use base::os::{env, fs};
use base::text;

/// Why a shortcut is not taken. It completes a sentence such as "The command is not split, because …".
pub type Refusal = String;

/// A way to change or leave out listed jobs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shortcut {
    /// The GPU passes of a file with no GPU code are left out.
    Skip,
    /// The host pass runs on a placeholder, and the GPU code is put into its object afterwards.
    Patch,
    /// A cache may answer for the whole command.
    Cache,
    /// A cache may answer for each pass.
    CachePasses,
    /// A pass loads the headers at the top of its source precompiled.
    Preamble,
    /// The store may answer for a back end or a GPU link.
    Reuse,
    /// A pass runs as a front end, and then as a back end that starts from IR.
    TwoSteps,
}

/// The starts of the names of variables that make clang's tools write logs or further files.
const VARIABLES_WITH_SIDE_EFFECTS: [&str; 5] =
    ["CC_PRINT_", "CC_LOG_", "FORCE_CLANG_DIAGNOSTICS_CRASH", "LLD_REPRODUCE", "OFFLOAD_BUNDLER_VERBOSE"];

/// The starts of the names of variables that the jobs may read, although no listing shows them.
const VARIABLES_OF_TOOLS: [&str; 6] = ["CCC_", "CLANG_", "LLVM_", "LLD_", "OFFLOAD_", "COMPRESSED_BUNDLE_"];

/// The same for variables that a GPU job may warn of, even for a file with no GPU code.
const VARIABLES_WITH_WARNINGS: [&str; 3] = ["CLANG_NO_DEFAULT_CONFIG", "COMPRESSED_BUNDLE_", "OFFLOAD_"];

impl Shortcut {
    fn allows(self, role: Role) -> bool {
        use Role::*;
        use Shortcut::*;
        match role {
            Code | Diagnostics | BackEndDiagnostics | Plumbing | Macro | SearchPath | Header | Directory
            | BitcodeLibrary => true,
            CodeFromSource | File => self != TwoSteps,
            CodeWithoutPreamble => self != Preamble,
            // A preamble loses the headers' `using` declarations, and reading IR changes some debug information.
            DebugInformation | VisitsEverything => !matches!(self, Preamble | TwoSteps),
            Sanitizer => !matches!(self, Patch | Preamble | TwoSteps),
            CopiesGpuCode => self != Patch,
            CommandRecord => !matches!(self, Cache | CachePasses),
            WarnedOfOnGpu => !matches!(self, Skip | TwoSteps),
            Remarks => matches!(self, Patch | Cache | Reuse),
            Extension => self == Cache,
            JobRecord | SideEffects | ForLlvm | ForDevice | Unknown => false,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Skip => "skipping the GPU passes",
            Self::Patch => "compiling the host side first",
            Self::Cache => "caching",
            Self::Preamble => "precompiling",
            Self::CachePasses => "caching each pass",
            Self::Reuse => "reusing generated code",
            Self::TwoSteps => "compiling in two steps",
        }
    }

    /// The error names the first word of the jobs that stands in the way.
    pub fn check<'a>(self, jobs: impl IntoIterator<Item = &'a ListedJob>) -> Result<(), Refusal> {
        let refuse = |word: &dyn Display| Err(format!("{word} is not known to be safe for {}", self.name()));
        if self == Self::Skip
            && let [(name, _), ..] = &variables_starting_with(&VARIABLES_WITH_WARNINGS)[..]
        {
            return refuse(&name.display());
        }
        let mut options = jobs.into_iter().flat_map(ListedJob::options);
        let unsafe_option = options.find(|option| !self.allows(option.role));
        unsafe_option.map_or(Ok(()), |option| refuse(&option))
    }
}

impl Listing {
    /// Whether anything but the driver may run these jobs. `links` says that the last job is the
    /// system's linker, which can have any name.
    pub fn check_jobs(&self, links: bool) -> Result<(), Refusal> {
        if let Some(error) = self.error() {
            return Err(format!("the compiler rejects it: {error}"));
        }
        if let Some(line) = &self.unknown_line {
            return Err(format!("the compiler's list of jobs has the unknown line `{line}`"));
        }
        let Some((_, before_last)) = self.jobs.split_last() else {
            return Err("the compiler lists no jobs".into());
        };
        let jobs = if links { before_last } else { &self.jobs };
        if let Some(unknown) = jobs.iter().find(|listed| listed.tool == Tool::Other) {
            return Err(format!(
                "the compiler would run {}, which hipshim does not know",
                unknown.job.program.display()
            ));
        }
        let mut options = jobs.iter().flat_map(ListedJob::options);
        let found = options.find(|option| option.role == Role::SideEffects);
        found.map(needs_driver).map_or(Ok(()), Err)
    }

    /// Whether each input can be read again, and each output be replaced, as a plain file can.
    pub fn check_files(&self) -> Result<(), Refusal> {
        let options = || self.jobs.iter().flat_map(ListedJob::options);
        let is_named_file = |option: &ListedOption| {
            matches!(option.role, Role::Header | Role::File | Role::BitcodeLibrary | Role::Extension)
        };
        let sources = self.jobs.iter().filter_map(ListedJob::source);
        let named = options().filter(is_named_file).map(|option| option.value);
        let mut inputs = sources.chain(named);
        let stream = inputs
            .find(|file| *file == "-" || fs::is_stream(file.as_ref()))
            .or_else(|| options().find_map(names_descriptor));

        let dependency_files = self.jobs.iter().filter_map(ListedJob::dependency_file);
        let outputs = self.jobs.iter().flat_map(ListedJob::outputs);
        let special = outputs.chain(dependency_files).find(|file| *file == "-" || !fs::is_replaceable(file.as_ref()));
        match stream.or(special) {
            Some(file) => Err(format!("{} is not an ordinary file", file.display())),
            None => Ok(()),
        }
    }
}

/// An option of unknown meaning may name a file too.
fn names_descriptor(option: ListedOption<'_>) -> Option<&OsStr> {
    let mut words = option.words.iter().map(OsString::as_os_str);
    words.find(|word| {
        let has = |start: &&str| text::contains(word, start);
        option.role != Role::Macro && fs::DESCRIPTOR_NAMES.iter().any(has)
    })
}

pub fn needs_driver(what: impl Display) -> Refusal {
    format!("only the compiler's own driver can honour {what}")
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
