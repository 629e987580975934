//! Looks up what is needed to turn a plan into work.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Command, Invocation, Session};
use crate::args::{Argument, OptionKind};
use crate::binary::archive::Archive;
use crate::cache::{Launch, Launcher};
use crate::error::{Error, Result};
use crate::flagset::{Platform, Switch};
use crate::install::{ClangConfig, Llvm};
use crate::jobs::split::{self, kernels};
use crate::jobs::subject::{Pass, Subject};
use crate::jobs::{Shortcuts, Watch, Work};
use crate::listing::{Refusal, safety};
use crate::os::write::Scratch;
use crate::os::{env, fs, output};
use crate::plan::{Mode, Plan};
use crate::settings::{Memory, Settings, Variable};
use crate::store::Store;
use crate::text;

/// The most hipcc runs that may lead to one another before that counts as a loop.
const MAX_DEPTH: u32 = 4;

/// The compiler that a plan is for.
struct Toolchain<'a> {
    compiler: &'a Path,
    llvm: &'a Llvm,
    platform: Platform,
    launcher: Option<Rc<Launcher>>,
    exports_unit_id: bool,
}

impl Session {
    pub fn work(&self, command: &Command) -> Result<Work> {
        let uses_launcher = command.plan.request.uses_launcher;
        let toolchain = Toolchain {
            compiler: &command.compiler.value,
            llvm: &self.install.llvm,
            platform: self.install.platform.value,
            launcher: if uses_launcher {
                self.launcher()?.cloned()
            } else {
                None
            },
            exports_unit_id: self.table.is_on(Switch::ExportsUnitId),
        };
        toolchain.work(&command.plan, &self.settings, &command.archives)
    }
}

/// The work for `hipshim launch`, which needs no ROCm. `words` are the compiler's arguments.
pub fn work_for_compiler(
    compiler: &OsStr,
    words: Vec<OsString>,
    settings: &Settings,
) -> Result<Work> {
    let compiler = env::which(compiler).ok_or_else(|| {
        Error::new(
            format!("there is no compiler `{}`", compiler.display()),
            "give its path, or put it on PATH",
        )
    })?;
    let llvm = Llvm::new(compiler.with_file_name(""), Some(compiler.clone()));
    let arguments = Invocation::here(words)?.for_compiler(&llvm, Platform::Amd);
    let plan = Plan::unchanged(arguments, settings, |option, given| {
        llvm.is_amds() || option == OptionKind::OffloadJobs && llvm.runs_offload_jobs(given)
    })?;
    let launcher = settings
        .launcher
        .as_ref()
        .filter(|_| plan.request.uses_launcher);
    let toolchain = Toolchain {
        compiler: &compiler,
        llvm: &llvm,
        platform: Platform::Amd,
        launcher: launcher.map(Launcher::find).transpose()?.map(Rc::new),
        exports_unit_id: true,
    };
    toolchain.work(&plan, settings, &[])
}

impl Toolchain<'_> {
    fn work(self, plan: &Plan, settings: &Settings, archives: &[Rc<Archive>]) -> Result<Work> {
        let wants_shortcuts = plan.splitting.is_some()
            || self.launcher.is_some()
            || self.preambles(plan, settings).is_some();
        let scratch = (wants_shortcuts || !archives.is_empty()).then(Scratch::choose_path);
        let (mut work, arguments) =
            Work::new(plan, self.compiler, self.platform, archives, scratch);
        work.job.add_variable(
            Variable::Depth.name(),
            next_depth(self.compiler)?.to_string(),
        );
        if let Some(scratch) = work.scratch.as_ref().filter(|_| wants_shortcuts) {
            work.shortcuts = Some(self.shortcuts(plan, settings, arguments, scratch));
        }
        if matches!(plan.request.mode, Mode::Compile | Mode::Link)
            && !plan.request.kinds.has(OptionKind::DryRun)
        {
            let is_split = work.shortcuts.as_ref().and_then(Shortcuts::split).is_some();
            work.watch = watch(plan, settings, is_split);
        }
        Ok(work)
    }

    /// The store, if the command's passes are to use preambles.
    fn preambles(&self, plan: &Plan, settings: &Settings) -> Option<Store> {
        let request = &plan.request;
        let runs_passes = matches!(request.mode, Mode::Compile | Mode::Link)
            && !request.kinds.has(OptionKind::DryRun);
        let is_wanted = settings.uses_preambles
            && self.platform == Platform::Amd
            && request.compiles_hip
            && runs_passes;
        is_wanted.then(|| settings.store()).flatten()
    }

    fn shortcuts(
        self,
        plan: &Plan,
        settings: &Settings,
        arguments: Vec<Argument>,
        scratch: &Path,
    ) -> Shortcuts {
        let config = ClangConfig::read(self.llvm, &arguments);
        let preambles = self.preambles(plan, settings);
        let splitting = (plan.splitting.clone())
            .map(|splitting| split::check_request(&plan.request).map(|()| splitting));
        let is_split = matches!(splitting, Some(Ok(_)));
        let has_kernel = |source: &&OsString| {
            is_split && fs::map(source.as_ref()).is_ok_and(|text| kernels::defines_kernel(&text))
        };
        let sources = plan.request.sources.iter().map(|source| &source.path);
        Shortcuts {
            splitting,
            launch: self.launcher.map(|launcher| {
                let mut launch = Launch::new(
                    launcher,
                    plan,
                    self.llvm,
                    config.files.clone(),
                    self.exports_unit_id,
                );
                launch.preambles.clone_from(&preambles);
                launch
            }),
            store: settings.store(),
            uses_preambles: preambles.is_some(),
            logs_jobs: false,
            obstacle: check_options(arguments.iter().chain(&config.arguments))
                .and(safety::check_environment())
                .err(),
            compiler: self.compiler.into(),
            arguments,
            directory: scratch.join("jobs"),
            links: plan.request.mode == Mode::Link,
            wants_colour: (is_split || preambles.is_some()) && output::stderr_wants_colour(),
            with_kernels: sources.filter(has_kernel).cloned().collect(),
            starters: Vec::from_iter(self.llvm.real_clang()),
            configs: [config.directories, config.files].concat(),
        }
    }
}

fn watch(plan: &Plan, settings: &Settings, is_split: bool) -> Watch {
    let memory = settings.memory.or(is_split.then_some(Memory::Auto));
    if memory.is_none() && settings.stats.is_none() {
        return Watch::default();
    }
    let result = PathBuf::from(plan.request.output.clone().unwrap_or_default());
    let targets = plan.targets.iter().flat_map(|targets| &targets.names);
    let targets = Vec::from_iter(targets.map(|name| name.display().to_string()));
    Watch {
        memory: memory.unwrap_or_default(),
        stats: settings.stats.clone(),
        store: settings.store(),
        whole: Subject {
            file: Some(match &plan.request.sources[..] {
                [source] => source.path.clone().into(),
                [first, ..] if plan.request.output.is_none() => first.path.clone().into(),
                _ => result.clone(),
            }),
            pass: Pass::Whole,
            target: (!targets.is_empty()).then(|| targets.join(",")),
        },
        result,
    }
}

/// The driver acts on some options itself, so no listing shows them.
fn check_options<'a>(mut arguments: impl Iterator<Item = &'a Argument>) -> Result<(), Refusal> {
    let needs_driver = |argument: &&Argument| {
        [Some(argument.kind), argument.forwarded_kind()].contains(&Some(OptionKind::NeedsDriver))
    };
    match arguments.find(needs_driver) {
        Some(option) => Err(safety::needs_driver(text::shown(option.words()))),
        None => Ok(()),
    }
}

/// Counts the hipcc runs that led to this one, to catch a compiler that is a script which calls hipcc.
fn next_depth(compiler: &Path) -> Result<u32> {
    let depth = Variable::next_depth();
    if depth > MAX_DEPTH {
        return Err(Error::new(
            format!("{} leads back to hipshim, in a loop", compiler.display()),
            "set HIP_CLANG_PATH to the directory of the real clang++, and check HIP_CLANG_LAUNCHER",
        ));
    }
    Ok(depth)
}
