//! Looks up what is needed to turn a plan into work.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::{Itertools, chain};

use crate::cache::Launch;
use crate::helper::Help;
use crate::jobs::split::{self, kernels};
use crate::jobs::subject::{JobKind, Subject};
use crate::jobs::{Monitoring, Requested, Shortcuts, Work};
use crate::listing::{Refusal, safety, words};
use crate::store::Store;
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
use wrapper::plan::{Mode, Plan, Request};
use wrapper::session::{Command, Invocation, Session};
use wrapper::settings::{Memory, Settings};

/// The compiler that a plan is for.
struct Toolchain<'a> {
    compiler: &'a Path,
    llvm: &'a Llvm,
    platform: Platform,
    /// The launcher, if it is to run this command.
    launcher: Option<Rc<Launcher>>,
    exports_unit_id: bool,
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
            exports_unit_id: session.table.is_on(Switch::ExportsUnitId),
        };
        toolchain.work(&command.plan, &session.settings, &command.archives)
    }

    /// The work for `hipshim launch`, which needs no ROCm. `words` are the compiler's arguments.
    pub fn for_compiler(compiler: &OsStr, words: Vec<OsString>, mut settings: Settings) -> Result<Work> {
        let Some(compiler) = env::which(compiler) else {
            let cause = format!("there is no compiler `{}`", compiler.display());
            return Err(Error::new(cause, "give its path, or put it on PATH"));
        };
        let llvm = Llvm::new(compiler.with_file_name(""), Some(compiler.clone()));
        let arguments = Invocation::here(words)?.for_compiler(&llvm, Platform::Amd);
        settings.for_compiler(&llvm);
        let settings = &settings;
        let launcher = Launcher::of(settings)?;
        let plan = Plan::for_clang(arguments, settings, &llvm, launcher.as_deref())?;
        let launcher = launcher.filter(|_| plan.request.uses_launcher);
        let toolchain =
            Toolchain { compiler: &compiler, llvm: &llvm, platform: Platform::Amd, launcher, exports_unit_id: true };
        toolchain.work(&plan, settings, &[])
    }
}

impl Toolchain<'_> {
    fn work(&self, plan: &Plan, settings: &Settings, archives: &[Rc<Archive>]) -> Result<Work> {
        let request = &plan.request;
        words::add_site(&settings.flagset);
        let help = self.help_wanted(request, settings);
        let wants_shortcuts = plan.splitting.is_some() || self.launcher.is_some() || help.is_some();

        let (job, dependencies) = exec::prepare(self.compiler, plan, self.llvm, settings)?;
        let mut work = Work::new(job, self.platform);
        work.dependencies = dependencies;
        if wants_shortcuts || !archives.is_empty() {
            let scratch = Scratch::choose_path();
            let arguments = work.unpack(&plan.arguments, archives, &scratch);
            work.shortcuts = wants_shortcuts.then(|| self.shortcuts(plan, settings, arguments, help, &scratch));
            work.scratch = Some(scratch);
        }
        if request.runs_jobs() {
            work.monitoring = monitoring(plan, settings, work.split().is_some());
        }
        Ok(work)
    }

    fn help_wanted(&self, request: &Request, settings: &Settings) -> Option<Help> {
        let links_gpu_code = request.mode == Mode::Link && request.rdc;
        let preambles = settings.uses_preambles && request.compiles_hip;
        let reuse = settings.reuses_code && (request.compiles_hip || links_gpu_code);
        if self.platform != Platform::Amd || !request.runs_jobs() || !preambles && !reuse {
            return None;
        }
        Some(Help { store: Store::of(settings)?, preambles, reuse })
    }

    fn shortcuts(
        &self,
        plan: &Plan,
        settings: &Settings,
        arguments: Vec<Argument>,
        help: Option<Help>,
        scratch: &Path,
    ) -> Shortcuts {
        let config = ClangConfig::read(self.llvm, &arguments);
        let splitting = match &plan.splitting {
            Some(splitting) => split::check_request(&plan.request).map(|()| splitting.clone()).into(),
            None => Requested::No,
        };
        let is_split = splitting.granted().is_some();
        let has_kernel =
            |source: &&OsString| is_split && fs::map(source.as_ref()).is_ok_and(|text| kernels::defines_kernel(&text));
        let sources = plan.request.sources.iter().map(|source| &source.path);
        let checked = check_options(chain(&arguments, &config.arguments));
        let lists_gpu_headers = plan.lists_gpu_headers && Wanted::by(&arguments).is_some();
        let launch =
            |launcher| Launch::new(launcher, plan, self.llvm, config.files.clone(), help.clone(), self.exports_unit_id);
        let wrappers_linker = self.llvm.tool("ld.lld").filter(|_| self.llvm.has(Feature::WrapperTakesOptions));
        Shortcuts {
            splitting,
            launch: self.launcher.clone().map(launch),
            store: Store::of(settings),
            wrappers_linker,
            keeps_diagnostics: settings.keeps_diagnostics,
            logs_jobs: false,
            lists_gpu_headers,
            obstacle: checked.and(safety::check_environment()).err(),
            compiler: self.compiler.into(),
            arguments,
            variables: plan.job_variables(),
            directory: scratch.join("jobs"),
            links: plan.request.mode == Mode::Link,
            wants_colour: (is_split || help.is_some()) && output::stderr_wants_colour(),
            with_kernels: sources.filter(has_kernel).cloned().collect(),
            real_clang: self.llvm.real_clang(),
            configs: [config.directories, config.files].concat(),
            help,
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
        store: Store::of(settings),
        whole: Subject {
            file: Some(file),
            pass: JobKind::Whole,
            target: Some(targets).filter(|targets| !targets.is_empty()),
        },
        result,
    }
}

/// The driver acts on some options itself, so no listing shows them.
fn check_options<'a>(mut arguments: impl Iterator<Item = &'a Argument>) -> Result<(), Refusal> {
    match arguments.find(|argument| argument.is_or_forwards(OptionKind::NeedsDriver)) {
        Some(option) => Err(safety::needs_driver(text::shown(option.words()))),
        None => Ok(()),
    }
}
