//! Looks up what is needed to turn a plan into work.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::{Itertools, chain};

use crate::Refusal;
use crate::cache::Cache;
use crate::cache::remote::Location;
use crate::driver::{roles, safety};
use crate::jobs::split::{self, kernels};
use crate::jobs::subject::{JobKind, Subject};
use crate::jobs::traits;
use crate::jobs::{Asked, CommandFacts, Monitoring, Requested, SpeedUps, ToolchainFiles, Work};
use crate::launcher::{Launch, OnMiss};
use crate::task::PassSpeedUps;
use base::error::{Error, Result};
use base::os::write::Scratch;
use base::os::{env, fs, output};
use base::text;
use binary::archive::Archive;
use wrapper::args::{Argument, OptionKind};
use wrapper::dependencies::Wanted;
use wrapper::exec;
use wrapper::flagset::{Platform, Switch};
use wrapper::install::{ClangConfig, Feature, Llvm};
use wrapper::launcher::Launcher;
use wrapper::plan::{Mode, Plan};
use wrapper::session::{Command, Invocation, Session};
use wrapper::settings::{Jobs, Memory, Settings};

/// The compiler that a plan is for.
struct Toolchain<'a> {
    compiler: &'a Path,
    llvm: &'a Llvm,
    platform: Platform,
    /// The launcher, if it is to run this command.
    launcher: Option<Rc<Launcher>>,
    exports_cuid: bool,
}

/// Whether the settings ask for a launcher or any other speed-up.
pub fn is_asked_for(settings: &Settings) -> bool {
    let splits = settings.jobs.as_ref().is_some_and(|jobs| jobs.value != Jobs::Off);
    splits || settings.launcher.is_some() || settings.uses_pch || settings.reuses_code
}

/// Whether hipcc has more to do for a command than to become the compiler and to complete its dependency files.
#[inline] // A plain call then touches no page of this crate.
pub fn is_needed(command: &Command, settings: &Settings) -> bool {
    let request = &command.plan.request;
    let measures_jobs = settings.memory.is_some() || settings.stats.is_some();
    command.plan.splitting.is_some()
        || request.uses_launcher
        || command.plan.links_incrementally
        || !command.archives.is_empty()
        || request.runs_jobs() && (settings.uses_pch || settings.reuses_code || measures_jobs)
}

impl Work {
    /// The work for a command that hipcc has planned.
    pub fn of(session: &Session, command: &Command) -> Result<Self> {
        let launcher = if command.plan.request.uses_launcher { session.launcher()?.cloned() } else { None };
        let toolchain = Toolchain {
            compiler: &command.compiler.value,
            llvm: &session.install.llvm,
            platform: session.install.platform.value,
            launcher,
            exports_cuid: session.table.is_on(Switch::ExportsCuid),
        };
        toolchain.work(&command.plan, &session.settings, &command.archives)
    }

    /// The work for `hipshim launch`, which needs no ROCm. `args` are the compiler's arguments.
    pub fn for_compiler(compiler: &OsStr, args: Vec<OsString>, mut settings: Settings) -> Result<Work> {
        let (compiler, llvm, arguments) = read_command(compiler, args)?;
        settings.for_compiler(&llvm);
        let settings = &settings;
        let launcher = Launcher::of(settings)?;
        let plan = Plan::for_clang(arguments, settings, &llvm, launcher.as_deref())?;
        let launcher = launcher.filter(|_| plan.request.uses_launcher);
        let toolchain =
            Toolchain { compiler: &compiler, llvm: &llvm, platform: Platform::Amd, launcher, exports_cuid: true };
        toolchain.work(&plan, settings, &[])
    }

    /// The work for a command that a cache runs on a miss. The hipcc before that cache has planned the command and
    /// chosen its speed-ups, so the settings only say where the caches and the site's flagset are.
    pub(crate) fn for_miss(compiler: &OsStr, args: Vec<OsString>, on_miss: OnMiss) -> Result<Work> {
        let (compiler, llvm, arguments) = read_command(compiler, args)?;
        let plan = Plan::as_given(arguments, on_miss.lists_gpu_headers);
        let settings = Settings::load()?;
        let toolchain =
            Toolchain { compiler: &compiler, llvm: &llvm, platform: Platform::Amd, launcher: None, exports_cuid: true };
        let asked = Asked {
            splitting: Requested::No,
            launch: None,
            for_passes: toolchain.pass_speed_ups(&plan, &settings, on_miss.uses_pch, on_miss.reuses_code)?,
            keeps_diagnostics: false,
            // The cache stores whatever is printed.
            gives_notes: false,
            logs_jobs: on_miss.logs_jobs,
        };
        toolchain.work_for(asked, &plan, &settings, &[])
    }
}

/// Finds the compiler of a command that is meant for clang itself, and reads its arguments.
fn read_command(compiler: &OsStr, args: Vec<OsString>) -> Result<(PathBuf, Llvm, Vec<Argument>)> {
    let Some(compiler) = env::which(compiler) else {
        let cause = format!("there is no compiler `{}`", compiler.display());
        return Err(Error::new(cause, "give its path, or put it on PATH"));
    };
    let llvm = Llvm::new(compiler.with_file_name(""), Some(compiler.clone()));
    let arguments = Invocation::here(args)?.for_compiler(&llvm, Platform::Amd);
    Ok((compiler, llvm, arguments))
}

impl Toolchain<'_> {
    fn work(&self, plan: &Plan, settings: &Settings, archives: &[Rc<Archive>]) -> Result<Work> {
        let mut work = self.work_for(self.asked(plan, settings)?, plan, settings, archives)?;
        work.code_settings = plan.code_settings.clone();
        work.traits = traits::of(plan, settings);
        if plan.request.runs_jobs() {
            work.monitoring = monitoring(plan, settings, work.split().is_some());
        }
        Ok(work)
    }

    fn asked(&self, plan: &Plan, settings: &Settings) -> Result<Asked> {
        let for_passes = self.pass_speed_ups(plan, settings, settings.uses_pch, settings.reuses_code)?;
        let splitting = match &plan.splitting {
            Some(splitting) => split::check_request(&plan.request).map(|()| splitting.clone()).into(),
            None => Requested::No,
        };
        let launch = self.launcher.clone().map(|launcher| {
            let mut launch = Launch::new(launcher, plan, self.llvm, for_passes.clone(), self.exports_cuid);
            launch.counts_misses = settings.stats.is_some();
            launch
        });
        Ok(Asked {
            splitting,
            launch,
            for_passes,
            keeps_diagnostics: settings.keeps_diagnostics,
            gives_notes: settings.gives_notes,
            logs_jobs: false,
        })
    }

    fn work_for(&self, asked: Asked, plan: &Plan, settings: &Settings, archives: &[Rc<Archive>]) -> Result<Work> {
        roles::add_site(&settings.flagset);
        let wants_speed_ups = plan.splitting.is_some() || asked.launch.is_some() || asked.for_passes.is_some();
        let (job, dependencies) = exec::prepare(self.compiler, plan, self.llvm, settings)?;
        let mut work = Work::new(job, self.platform);
        work.dependencies = dependencies;
        if wants_speed_ups || !archives.is_empty() {
            let scratch = Scratch::choose_path();
            let arguments = work.unpack(&plan.arguments, archives, &scratch);
            if wants_speed_ups {
                let command = self.facts(plan, &asked, arguments, &scratch);
                work.speed_ups = Some(SpeedUps { asked, command, cache: Cache::of(settings) });
            }
            work.scratch = Some(scratch);
        }
        Ok(work)
    }

    fn pass_speed_ups(&self, plan: &Plan, settings: &Settings, pch: bool, reuse: bool) -> Result<Option<PassSpeedUps>> {
        let request = &plan.request;
        let links_gpu_code = request.mode == Mode::Link && request.rdc;
        let pch = pch && request.compiles_hip;
        let reuse = reuse && (request.compiles_hip || links_gpu_code);
        let incremental_link = plan.links_incrementally;
        if self.platform != Platform::Amd || !request.runs_jobs() || !(pch || reuse || incremental_link) {
            return Ok(None);
        }
        let remote = if reuse { Location::of(settings)? } else { None };
        // An incremental link must be checked even where nothing can be cached.
        let cache = Cache::of(settings).or_else(|| incremental_link.then(Cache::nowhere));
        Ok(cache.map(|cache| PassSpeedUps { pch, reuse, incremental_link, cache, remote }))
    }

    fn facts(&self, plan: &Plan, asked: &Asked, arguments: Vec<Argument>, scratch: &Path) -> CommandFacts {
        let config = ClangConfig::read(self.llvm, &arguments);
        let for_passes = &asked.for_passes;
        let is_split = asked.splitting.granted().is_some();
        let has_kernel =
            |source: &&OsString| is_split && fs::map(source.as_ref()).is_ok_and(|text| kernels::defines_kernel(&text));
        let sources = plan.request.sources.iter().map(|source| &source.path);
        CommandFacts {
            compiler: self.compiler.into(),
            variables: plan.job_variables(),
            directory: scratch.join("jobs"),
            links: plan.request.mode == Mode::Link,
            lists_gpu_headers: plan.lists_gpu_headers && Wanted::by(&arguments).is_some(),
            wants_colour: (is_split || for_passes.is_some()) && output::stderr_wants_colour(),
            with_kernels: sources.filter(has_kernel).cloned().collect(),
            obstacle: check_options(chain(&arguments, &config.arguments)).and(safety::check_environment()).err(),
            cache_obstacle: for_passes
                .as_ref()
                .and_then(|wanted| wanted.cache.open().and_then(|()| wanted.cache.check_all()).err()),
            toolchain: ToolchainFiles {
                real_clang: self.llvm.real_clang(),
                wrappers_linker: self.llvm.tool("ld.lld").filter(|_| self.llvm.has(Feature::WrapperTakesOptions)),
                configs: [config.directories, config.files].concat(),
            },
            arguments,
        }
    }
}

fn monitoring(plan: &Plan, settings: &Settings, is_split: bool) -> Monitoring {
    let memory = settings.memory.or(is_split.then_some(Memory::Auto));
    if memory.is_none() && settings.stats.is_none() {
        return Monitoring::default();
    }
    let result = PathBuf::from(plan.request.output.clone().unwrap_or_default());
    let file = match (&plan.request.sources[..], &plan.request.output) {
        ([source], _) | ([source, ..], None) => source.path.clone().into(),
        _ => result.clone(),
    };
    let targets = plan.targets.iter().flat_map(|targets| &targets.names);
    let targets = targets.map(|name| name.display()).join(",");
    Monitoring {
        memory: memory.unwrap_or_default(),
        stats: settings.stats.clone(),
        cache: Cache::of(settings),
        whole: Subject {
            file: Some(file),
            pass: JobKind::Whole,
            target: Some(targets).filter(|targets| !targets.is_empty()),
        },
        result,
    }
}

/// The driver acts on some options itself, so `-###` does not show them.
fn check_options<'a>(mut arguments: impl Iterator<Item = &'a Argument>) -> Result<(), Refusal> {
    match arguments.find(|argument| argument.is_or_forwards(OptionKind::NeedsDriver)) {
        Some(option) => Err(safety::needs_driver(text::shown(option.args()))),
        None => Ok(()),
    }
}
