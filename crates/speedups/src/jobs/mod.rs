//! Turns a plan into what runs, as data. `explain`, the trace and the runner all use the same values.

pub mod graph;
mod requested;
pub mod split;
pub mod subject;
mod unpack;

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use itertools::chain;

use crate::SpeedUp;
use crate::cache::{Compile, Launch};
use crate::helper::Help;
use crate::listing::ask::LIST_JOBS;
use crate::listing::unknown::UnknownWord;
use crate::listing::{ListedJob, Listing, Refusal, Shortcut};
use crate::store::Store;
use base::os::Job;
use binary::archive::Extraction;
use graph::Graph;
pub use requested::Requested;
use subject::Subject;
use wrapper::args::{Argument, Arguments, NEVER_UNUSED, OptionKind};
use wrapper::dependencies::Dependencies;
use wrapper::flagset::Platform;
use wrapper::plan::Splitting;
use wrapper::settings::{Memory, Variable};

/// Makes the driver print the assembly that embeds linked GPU code. It counts the option as unused
/// unless it links that code itself.
const DUMP_SCRIPT: [&str; 3] = [NEVER_UNUSED[0], "-fhip-dump-offload-linker-script", NEVER_UNUSED[1]];

/// Everything that hipcc is to do for one command.
pub struct Work {
    /// The planned command. It defines the result.
    pub job: Job,
    pub platform: Platform,
    /// The lists of dependencies that are to be completed.
    pub dependencies: Option<Dependencies>,
    /// The temporary directory, if the work may need one.
    pub scratch: Option<PathBuf>,
    /// The files to write there before any job starts.
    pub extractions: Vec<Extraction>,
    /// This is `None` unless the user has asked for more than the planned command.
    pub shortcuts: Option<Shortcuts>,
    pub monitoring: Monitoring,
}

/// What is to be measured while the jobs run.
#[derive(Default)]
pub struct Monitoring {
    pub memory: Memory,
    pub stats: Option<PathBuf>,
    /// Where peaks of memory are remembered.
    pub store: Option<Store>,
    /// The command as one job.
    pub whole: Subject,
    /// The output's name as it was given.
    pub result: PathBuf,
}

impl Monitoring {
    pub fn is_on(&self) -> bool {
        self.memory != Memory::Off || self.stats.is_some()
    }
}

/// The faster ways that the user has asked for, with what must be known of the command to take them.
pub struct Shortcuts {
    pub splitting: Requested<Splitting>,
    pub launch: Option<Launch>,
    pub store: Option<Store>,
    pub help: Option<Help>,
    /// The linker that the linker wrapper would run for GPU code, if it can be given another.
    pub wrappers_linker: Option<PathBuf>,
    /// Whether every error and warning must be the plain compile's, in its order.
    pub keeps_diagnostics: bool,
    /// Whether the jobs are to be logged as the driver would log them.
    pub logs_jobs: bool,
    pub lists_gpu_headers: bool,
    /// Why only the driver itself may run the command, as far as is known without a listing.
    pub obstacle: Option<Refusal>,
    pub compiler: PathBuf,
    pub arguments: Vec<Argument>,
    /// What the plan changes in the driver's environment.
    pub variables: Vec<(&'static str, Option<OsString>)>,
    /// The directory for the jobs' temporary files.
    pub directory: PathBuf,
    pub links: bool,
    pub wants_colour: bool,
    /// The sources that almost surely have GPU code.
    pub with_kernels: HashSet<OsString>,
    /// The clang that the compiler starts, if it is not clang itself.
    pub real_clang: Option<PathBuf>,
    /// clang's config files, and the directories in which it looks for them.
    pub configs: Vec<PathBuf>,
}

/// What runs, once the listing is known.
#[derive(Default)]
pub struct Choice {
    /// The whole command, through the launcher if that is safe. It runs unless there is a graph.
    pub job: Job,
    /// Whether the launcher runs this job, or each pass of the graph.
    pub is_launched: bool,
    /// Why it does not, although there is one.
    pub launcher_bypassed: Option<Refusal>,
    pub split: Requested<Graph>,
    /// The jobs one after another, for a command that is to use preambles or reuse, and is neither split nor launched.
    pub sequence: Requested<Graph>,
    /// The arguments of the listed jobs that have no role.
    pub unknown_words: Vec<UnknownWord>,
}

impl Choice {
    pub fn graph(&self) -> Option<&Graph> {
        self.split.granted().or(self.sequence.granted())
    }

    /// Those that the command is given. A job may still find that it cannot use one.
    pub fn speed_ups(&self, work: &Work) -> BTreeSet<SpeedUp> {
        let launch = work.shortcuts.as_ref().and_then(|shortcuts| shortcuts.launch.as_ref());
        let on_misses = work.help().filter(|_| self.is_launched && launch.is_some_and(Launch::leaves_misses_to_us));
        let tasks = || self.graph().into_iter().flat_map(|graph| &graph.steps).filter_map(|step| step.task.as_ref());
        let candidates = [
            (SpeedUp::Split, self.split.granted().is_some()),
            (SpeedUp::Launcher, self.is_launched),
            (
                SpeedUp::Preamble,
                on_misses.is_some_and(|help| help.preambles) || tasks().any(|task| !task.passes.is_empty()),
            ),
            (SpeedUp::Reuse, on_misses.is_some_and(|help| help.reuse) || tasks().any(|task| task.reuses)),
        ];
        candidates.into_iter().filter(|(_, is_on)| *is_on).map(|(speed_up, _)| speed_up).collect()
    }

    /// Why shortcuts that were asked for are not taken, apart from the split itself.
    pub fn declined(&self) -> impl Iterator<Item = &Refusal> {
        let of_graph = self.graph().into_iter().flat_map(|graph| &graph.declined);
        chain!(&self.launcher_bypassed, of_graph, self.sequence.refusal())
    }
}

impl Work {
    pub fn new(job: Job, platform: Platform) -> Self {
        Self {
            job,
            platform,
            dependencies: None,
            scratch: None,
            extractions: Vec::new(),
            shortcuts: None,
            monitoring: Monitoring::default(),
        }
    }

    /// How the command is to be split, if nothing rules that out yet.
    pub fn split(&self) -> Option<&Splitting> {
        self.shortcuts.as_ref()?.splitting.granted()
    }

    pub fn help(&self) -> Option<&Help> {
        self.shortcuts.as_ref()?.help.as_ref()
    }

    /// The job that makes the driver list its jobs, if some shortcut depends on them.
    pub fn probe(&self) -> Option<Job> {
        let shortcuts = self.shortcuts.as_ref()?;
        let is_cached = shortcuts.cache().is_some_and(|cache| cache.obstacle.is_none());
        let is_needed = self.split().is_some() || is_cached || shortcuts.help.is_some();
        if !is_needed || shortcuts.obstacle.is_some() {
            return None;
        }
        let mut probe = self.job.with_arguments(shortcuts.probe_options());
        probe.add_arguments(shortcuts.arguments.words());
        Some(probe)
    }

    /// `listing` is the answer to `probe`, with any reason why its files are not ordinary ones.
    pub fn choose(&self, listing: Option<&Result<Listing, Refusal>>) -> Choice {
        let mut choice = Choice { job: self.job.clone(), ..Choice::default() };
        let Some(shortcuts) = &self.shortcuts else {
            return choice;
        };
        let listing = match listing {
            Some(listing) => listing.as_ref().map_err(Refusal::clone),
            None => Err(shortcuts.obstacle.clone().unwrap_or_default()),
        };
        choice.unknown_words = listing.as_ref().map_or(Vec::new(), |listing| listing.unknown_words());
        if let Some(launch) = &shortcuts.launch {
            match shortcuts.launched(launch, listing.clone()) {
                Ok(mut job) => {
                    job.variables.extend_from_slice(&self.job.variables);
                    choice.job = job;
                    choice.is_launched = true;
                }
                Err(why) => choice.launcher_bypassed = Some(why),
            }
        }
        let launch = shortcuts.launch.as_ref().filter(|_| choice.is_launched);
        choice.split = match (&shortcuts.splitting, &listing) {
            (Requested::No, _) => Requested::No,
            (Requested::Refused(why), _) | (_, Err(why)) => Requested::Refused(why.clone()),
            (Requested::Granted(splitting), Ok(listing)) => split::graph(shortcuts, splitting, listing, launch).into(),
        };
        if shortcuts.help.is_some() && launch.is_none() && choice.graph().is_none() {
            choice.sequence = listing.and_then(|listing| split::sequence(shortcuts, listing)).into();
        }
        choice
    }
}

impl Shortcuts {
    pub fn cache(&self) -> Option<&Launch> {
        self.launch.as_ref().filter(|launch| launch.launcher.is_cache())
    }

    /// The words that go before the command's own in order to list its jobs.
    fn probe_options(&self) -> Vec<&str> {
        let script = DUMP_SCRIPT.into_iter().filter(|_| self.links);
        chain!([LIST_JOBS], script, self.colour_option()).collect()
    }

    /// The jobs write to files, so they must be told if the user's own output is a terminal. The
    /// option comes first, so that the user's own choice wins.
    fn colour_option(&self) -> Option<&'static str> {
        self.wants_colour.then_some("-fcolor-diagnostics")
    }

    /// Makes a job keep its own temporary files with ours, so that they go even if it is stopped.
    fn in_directory(&self, job: Job) -> Job {
        job.with_variable(Variable::TemporaryDirectory.name(), &self.directory)
    }

    /// The whole command as one job of the launcher's.
    fn launched(&self, launch: &Launch, listing: Result<&Listing, Refusal>) -> Result<Job, Refusal> {
        let mut jobs = Vec::new();
        if launch.launcher.is_cache() {
            launch.obstacle.clone().map_or(Ok(()), Err)?;
            let listing = listing?;
            // Without jobs there is no key. The cache then runs the compiler, and reuses nothing.
            let lists_something = !listing.jobs.is_empty() || listing.unknown_line.is_some();
            if lists_something && listing.error().is_none() {
                listing.check_jobs(self.links)?;
                Shortcut::Cache.check(&listing.jobs)?;
                self.check_result_is_the_usual(listing)?;
                jobs.extend(&listing.jobs);
            }
        }
        launch.job(&Compile {
            compiler: &self.compiler,
            arguments: &self.arguments,
            jobs: &jobs,
            is_part: false,
            edits: Vec::new(),
        })
    }

    /// A cache takes the output to be the file after `-o`, or else the source's name with `.o`.
    fn check_result_is_the_usual(&self, listing: &Listing) -> Result<(), Refusal> {
        let mut sources = listing.jobs.iter().filter_map(ListedJob::source);
        let named = self.arguments.last_value(OptionKind::Output);
        let expected = named.map(Into::into).or_else(|| sources.find_map(default_object));
        match listing.results()[..] {
            [result] if Some(result) == expected.as_deref() => Ok(()),
            _ => Err("a cache would not know the names of its outputs".into()),
        }
    }
}

/// The object that a compile of a source gives without `-o`.
pub fn default_object(source: &OsStr) -> Option<PathBuf> {
    Some(Path::new(Path::new(source).file_name()?).with_extension("o"))
}
