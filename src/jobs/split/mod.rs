//! Splits a command into the jobs that clang would run one after another. The planned command
//! defines the result, so whatever is not fully understood here is left to the ordinary exec.

mod bundling;
mod dependencies;
mod edges;
mod host_first;
pub mod kernels;
mod piece_check;
mod pieces;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::graph::{Graph, Step};
use super::listing::{Listing, Tool};
use crate::args::{Argument, NEVER_UNUSED, OptionKind};
use crate::cache::{HiddenInputs, Launcher};
use crate::os::Job;
use crate::plan::{Mode, Request, Splitting};
use crate::settings::Variable;
use pieces::Pieces;

/// Why a command is not split. It completes the sentence "The command is not split, because …".
pub type Refusal = String;

/// Runs a job that has `-###`.
pub type Lister = fn(&Job) -> Result<Listing, Refusal>;

/// Makes the driver print the assembly that embeds linked GPU code. It counts the option as unused
/// unless it links that code itself.
const DUMP_SCRIPT: [&str; 3] = [
    NEVER_UNUSED[0],
    "-fhip-dump-offload-linker-script",
    NEVER_UNUSED[1],
];

/// All that is needed to turn the driver's list of jobs into a graph.
pub struct Split {
    pub splitting: Splitting,
    pub(super) compiler: PathBuf,
    pub(super) arguments: Vec<Argument>,
    /// The directory for every temporary file of the split.
    pub(super) directory: PathBuf,
    pub(super) links: bool,
    pub(super) target_count: usize,
    pub(super) depth: u32,
    pub(super) wants_colour: bool,
    /// The sources that almost surely have GPU code.
    pub(super) with_kernels: HashSet<OsString>,
    pub(super) launcher: Option<(Rc<Launcher>, HiddenInputs)>,
}

/// Rules a split out on the evidence of the command line alone.
#[cold]
pub(super) fn check_request(request: &Request, arguments: &[Argument]) -> Result<(), Refusal> {
    let has_gpu_jobs = match request.mode {
        Mode::Compile => request.compiles_hip && !request.host_only,
        Mode::Link => request.compiles_hip || request.rdc,
        Mode::Query | Mode::Preprocess | Mode::Check => false,
    };
    if !has_gpu_jobs || request.kinds.has(OptionKind::DryRun) {
        return Err("it generates no GPU code".into());
    }
    if request.result_is_on_stdout() || request.sources.iter().any(|source| source.path == "-") {
        return Err("it uses standard input or output".into());
    }
    let prevents_split = |argument: &&Argument| {
        [Some(argument.kind), argument.forwarded_kind()]
            .iter()
            .flatten()
            .any(|kind| matches!(kind, OptionKind::SideFiles | OptionKind::NeedsDriver))
    };
    match arguments.iter().find(prevents_split) {
        Some(option) => Err(format!(
            "only the compiler's own driver can honour {}",
            crate::text::shown(option.words())
        )),
        None => Ok(()),
    }
}

impl Split {
    /// The job that makes the driver list its jobs for some arguments. They will name files in
    /// `directory`.
    fn probe<'a>(&self, arguments: impl Iterator<Item = &'a Argument>) -> Job {
        let mut job = Job::new(&self.compiler, ["-###"]);
        job.arguments.extend(
            DUMP_SCRIPT
                .iter()
                .filter(|_| self.links)
                .map(OsString::from),
        );
        job.arguments.extend(self.colour_option());
        job.arguments
            .extend(arguments.flat_map(Argument::words).map(OsString::from));
        self.in_directory(job)
            .with_variable(Variable::Depth.name(), self.depth.to_string())
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn graph(&self, list: Lister) -> Result<Graph, Refusal> {
        let listing = list(
            &self.probe(
                self.arguments
                    .iter()
                    .filter(|argument| argument.kind != OptionKind::OffloadJobs),
            ),
        )?;
        self.check_listing(&listing)?;
        let mut steps = edges::steps_of(&listing, self)?;
        let is_result =
            |file: &&PathBuf| !file.starts_with(self.directory.parent().unwrap_or(&self.directory));
        let results = steps
            .iter()
            .flat_map(|step| &step.outputs)
            .filter(is_result)
            .cloned()
            .collect();

        let merges = dependencies::separate(&mut steps, &listing, &self.directory)?;
        let host_compiles = host_first::candidates(&steps, &listing, self);
        let mut steps = match &self.launcher {
            Some((launcher, hidden)) => Pieces::new(&listing, self, launcher, hidden, list)?
                .replace(steps, host_compiles.first())?,
            None => steps,
        };
        for host in host_compiles {
            steps = host.move_ahead(steps, self);
        }
        steps.extend(merges);
        Ok(Graph {
            steps,
            diagnostics: listing.diagnostics,
            results,
        })
    }

    fn check_listing(&self, listing: &Listing) -> Result<(), Refusal> {
        if let Some(error) = listing.error() {
            return Err(format!("the compiler rejects it: {error}"));
        }
        if let Some(line) = &listing.unknown_line {
            return Err(format!(
                "the compiler's list of jobs has the unknown line `{line}`"
            ));
        }
        let Some((_, before_last)) = listing.jobs.split_last() else {
            return Err("the compiler lists no jobs".into());
        };
        // The last job of a link is the system's linker, whatever its name.
        let checked = if self.links {
            before_last
        } else {
            &listing.jobs
        };
        match checked.iter().find(|listed| listed.tool == Tool::Other) {
            Some(unknown) => Err(format!(
                "the compiler would run {}, which hipshim does not know",
                unknown.job.program.display()
            )),
            None => Ok(()),
        }
    }

    /// The jobs write to files, so they must be told if the user's own output is a terminal. The
    /// option comes first, so that the user's own choice wins.
    fn colour_option(&self) -> Option<OsString> {
        self.wants_colour.then(|| "-fcolor-diagnostics".into())
    }

    /// Makes a job keep its own temporary files with ours, so that they go even if it is stopped.
    fn in_directory(&self, job: Job) -> Job {
        job.with_variable(Variable::TemporaryDirectory.name(), &self.directory)
    }
}

/// The number of the step that writes a file.
fn writer_of(steps: &[Step], file: &Path) -> Option<usize> {
    steps
        .iter()
        .position(|step| step.outputs.iter().any(|output| output == file))
}
