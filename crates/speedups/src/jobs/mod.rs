//! Turns a plan into what runs, as data. `explain`, the trace and the runner all use the same values.

pub mod graph;
mod requested;
pub mod split;
pub mod subject;
pub mod traits;
mod unpack;

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use itertools::chain;

use crate::Refusal;
use crate::SpeedUp;
use crate::cache::Cache;
use crate::driver::ask::LIST_JOBS;
use crate::driver::unknown::UnknownArgument;
use crate::driver::{DriverJob, DriverJobs, JobChange};
use crate::launcher::{Compile, Launch};
use crate::task::PassSpeedUps;
use base::os::Job;
use binary::archive::Extraction;
use graph::Graph;
pub use requested::Requested;
use subject::Subject;
use wrapper::args::{Argument, Arguments, NEVER_UNUSED, OptionKind};
use wrapper::dependencies::Dependencies;
use wrapper::flagset::Platform;
use wrapper::plan::Splitting;
use wrapper::plan::code_settings::Effects;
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
    pub speed_ups: Option<SpeedUps>,
    pub monitoring: Monitoring,
    pub code_settings: Effects,
    pub traits: Vec<traits::Trait>,
}

/// What is to be measured while the jobs run.
#[derive(Default)]
pub struct Monitoring {
    pub memory: Memory,
    pub stats: Option<PathBuf>,
    /// Where peaks of memory are remembered.
    pub cache: Option<Cache>,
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

/// The speed-ups for one command, and what they must know of it.
pub struct SpeedUps {
    pub asked: Asked,
    pub command: CommandFacts,
    pub cache: Option<Cache>,
}

/// What the user has asked for.
pub struct Asked {
    pub splitting: Requested<Splitting>,
    pub launch: Option<Launch>,
    pub for_passes: Option<PassSpeedUps>,
    /// Whether every error and warning must be the plain compile's, in its order.
    pub keeps_diagnostics: bool,
    /// Whether hipcc may say that a speed-up is off.
    pub gives_notes: bool,
    /// Whether the jobs are to be logged as the driver would log them.
    pub logs_jobs: bool,
}

/// What is known of a command before the driver has listed its jobs.
pub struct CommandFacts {
    pub compiler: PathBuf,
    pub arguments: Vec<Argument>,
    /// What the plan changes in the driver's environment.
    pub variables: Vec<(&'static str, Option<OsString>)>,
    /// The directory for the jobs' temporary files.
    pub directory: PathBuf,
    pub links: bool,
    pub lists_gpu_headers: bool,
    pub wants_colour: bool,
    /// The sources that almost surely have GPU code.
    pub with_kernels: HashSet<OsString>,
    /// Why only the driver itself may run the command.
    pub obstacle: Option<Refusal>,
    /// Why hipshim's cache cannot serve its jobs.
    pub cache_obstacle: Option<Refusal>,
    pub toolchain: ToolchainFiles,
}

pub struct ToolchainFiles {
    /// The clang that the compiler starts, if the compiler is not clang itself.
    pub real_clang: Option<PathBuf>,
    /// The linker that the linker wrapper would run for GPU code, if the wrapper can be given another.
    pub wrappers_linker: Option<PathBuf>,
    /// clang's config files, and the directories in which it looks for them.
    pub configs: Vec<PathBuf>,
}

/// What runs, once the driver has listed its jobs.
#[derive(Default)]
pub struct Choice {
    /// The whole command, through the launcher if that is safe. It runs unless there is a graph.
    pub job: Job,
    /// Whether the launcher runs this job, or each pass of the graph.
    pub is_launched: bool,
    /// Why it does not, although there is one.
    pub launcher_bypassed: Option<Refusal>,
    pub split: Requested<Graph>,
    /// The jobs one after another, for a command that is to use precompiled headers or reuse, and is neither split nor
    /// launched.
    pub sequence: Requested<Graph>,
    /// The arguments of the listed jobs that have no role.
    pub unknown_arguments: Vec<UnknownArgument>,
}

impl Choice {
    pub fn graph(&self) -> Option<&Graph> {
        self.split.granted().or(self.sequence.granted())
    }

    /// Those that the command is given. A job may still find that it cannot use one.
    pub fn speed_ups(&self, work: &Work) -> BTreeSet<SpeedUp> {
        let on_misses =
            work.for_passes().filter(|_| self.is_launched && work.launch().is_some_and(Launch::leaves_misses_to_us));
        let tasks = || self.graph().into_iter().flat_map(|graph| &graph.steps).filter_map(|step| step.task.as_ref());
        let candidates = [
            (SpeedUp::Split, self.split.granted().is_some()),
            (SpeedUp::Launcher, self.is_launched),
            (
                SpeedUp::Pch,
                on_misses.is_some_and(|for_passes| for_passes.pch) || tasks().any(|task| task.speed_ups.pch),
            ),
            (
                SpeedUp::Reuse,
                on_misses.is_some_and(|for_passes| for_passes.reuse) || tasks().any(|task| task.speed_ups.reuse),
            ),
        ];
        candidates.into_iter().filter(|(_, is_on)| *is_on).map(|(speed_up, _)| speed_up).collect()
    }

    /// Whether a job of the command will check a ThinLTO link.
    pub fn checks_thin_lto(&self) -> bool {
        let steps = self.graph().into_iter().flat_map(|graph| &graph.steps);
        steps.filter_map(|step| step.task.as_ref()).any(|task| task.speed_ups.incremental_link)
    }

    /// Why speed-ups that were asked for are not taken, apart from the split itself.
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
            speed_ups: None,
            monitoring: Monitoring::default(),
            code_settings: Effects::default(),
            traits: Vec::new(),
        }
    }

    /// How the command is to be split, if nothing rules that out yet.
    pub fn split(&self) -> Option<&Splitting> {
        self.speed_ups.as_ref()?.asked.splitting.granted()
    }

    pub fn launch(&self) -> Option<&Launch> {
        self.speed_ups.as_ref()?.asked.launch.as_ref()
    }

    pub fn for_passes(&self) -> Option<&PassSpeedUps> {
        self.speed_ups.as_ref()?.asked.for_passes.as_ref()
    }

    /// The job that makes the driver list its jobs, if some speed-up depends on them.
    pub fn probe(&self) -> Option<Job> {
        let speed_ups = self.speed_ups.as_ref()?;
        let is_cached = speed_ups.asked.compiler_cache().is_some_and(|cache| cache.obstacle.is_none());
        let is_needed = self.split().is_some() || is_cached || speed_ups.asked.for_passes.is_some();
        if !is_needed || speed_ups.command.obstacle.is_some() {
            return None;
        }
        let mut probe = self.job.with_arguments(speed_ups.command.probe_options());
        probe.add_arguments(speed_ups.command.arguments.args());
        Some(probe)
    }

    /// `driver_jobs` is the answer to `probe`, with any reason why its files are not ordinary ones.
    pub fn choose(&self, driver_jobs: Option<&Result<DriverJobs, Refusal>>) -> Choice {
        let mut choice = Choice { job: self.job.clone(), ..Choice::default() };
        let Some(speed_ups) = &self.speed_ups else {
            return choice;
        };
        let driver_jobs = match driver_jobs {
            Some(driver_jobs) => driver_jobs.as_ref().map_err(Refusal::clone),
            None => Err(speed_ups.command.obstacle.clone().unwrap_or_default()),
        };
        choice.unknown_arguments =
            driver_jobs.as_ref().map_or(Vec::new(), |driver_jobs| driver_jobs.unknown_arguments());
        if let Some(launch) = &speed_ups.asked.launch {
            match speed_ups.command.launched(launch, driver_jobs.clone()) {
                Ok(mut job) => {
                    job.variables.extend_from_slice(&self.job.variables);
                    choice.job = job;
                    choice.is_launched = true;
                }
                Err(why) => choice.launcher_bypassed = Some(why),
            }
        }
        let launch = speed_ups.asked.launch.as_ref().filter(|_| choice.is_launched);
        choice.split = match (&speed_ups.asked.splitting, &driver_jobs) {
            (Requested::No, _) => Requested::No,
            (Requested::Refused(why), _) | (_, Err(why)) => Requested::Refused(why.clone()),
            (Requested::Granted(splitting), Ok(driver_jobs)) => {
                split::graph(speed_ups, splitting, driver_jobs, launch).into()
            }
        };
        if speed_ups.asked.for_passes.is_some() && launch.is_none() && choice.graph().is_none() {
            choice.sequence = driver_jobs.and_then(|driver_jobs| split::sequence(speed_ups, driver_jobs)).into();
        }
        choice
    }
}

impl Asked {
    /// The launcher, if it is ccache or sccache.
    pub fn compiler_cache(&self) -> Option<&Launch> {
        self.launch.as_ref().filter(|launch| launch.launcher.is_cache())
    }
}

impl CommandFacts {
    /// The arguments that go before the command's own in order to list its jobs.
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
    fn launched(&self, launch: &Launch, driver_jobs: Result<&DriverJobs, Refusal>) -> Result<Job, Refusal> {
        let mut jobs = Vec::new();
        if launch.launcher.is_cache() {
            launch.obstacle.clone().map_or(Ok(()), Err)?;
            let driver_jobs = driver_jobs?;
            // Without jobs there is no key. The cache then runs the compiler, and reuses nothing.
            let lists_something = !driver_jobs.jobs.is_empty() || driver_jobs.unknown_line.is_some();
            if lists_something && driver_jobs.error().is_none() {
                driver_jobs.check_jobs(self.links)?;
                JobChange::Cache.check(&driver_jobs.jobs)?;
                self.check_result_is_the_usual(driver_jobs)?;
                jobs.extend(&driver_jobs.jobs);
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
    fn check_result_is_the_usual(&self, driver_jobs: &DriverJobs) -> Result<(), Refusal> {
        let mut sources = driver_jobs.jobs.iter().filter_map(DriverJob::source);
        let named = self.arguments.last_value(OptionKind::Output);
        let expected = named.map(Into::into).or_else(|| sources.find_map(default_object));
        match driver_jobs.results()[..] {
            [result] if Some(result) == expected.as_deref() => Ok(()),
            _ => Err(Refusal::UnusualOutputs),
        }
    }
}

/// The object that a compile of a source gives without `-o`.
pub fn default_object(source: &OsStr) -> Option<PathBuf> {
    Some(Path::new(Path::new(source).file_name()?).with_extension("o"))
}
