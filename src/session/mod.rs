//! Joins the settings, the installation and the table of rules, and prepares commands with them.

mod machine;
mod queries;
mod work;

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::archive::Archive;
use crate::args::{self, Argument, Arguments, CommandLine, OptionKind, Origin};
use crate::cache::Launcher;
use crate::error::{Error, Result};
use crate::flagset::{Block, Layer, Layers, Platform, Table};
use crate::install::{Install, Layout, RootOptions, Roots};
use crate::os::Job;
use crate::plan::{Plan, Planner};
use crate::settings::Settings;
use crate::source::Chosen;
use crate::text;
use machine::RealMachine;
pub use work::work_for_compiler;

pub struct Session {
    pub settings: Settings,
    pub install: Install,
    pub table: Table,
    launcher: OnceCell<Result<Option<Rc<Launcher>>>>,
}

/// hipcc's arguments, classified as clang would read them.
#[derive(Clone, Default)]
pub struct Invocation {
    pub arguments: Vec<Argument>,
    /// The working directory, which is empty for this process's own.
    pub directory: PathBuf,
}

/// A plan, with the compiler that it is for.
pub struct Command {
    pub compiler: Chosen<PathBuf>,
    pub plan: Plan,
    archives: Vec<Rc<Archive>>,
}

impl Invocation {
    pub fn read(words: Vec<OsString>, directory: &Path) -> Result<Self> {
        let arguments = args::classify(
            CommandLine::read(words, directory)?,
            Platform::Amd,
            Origin::User,
        );
        Ok(Self {
            arguments,
            directory: directory.to_owned(),
        })
    }

    pub fn here(words: Vec<OsString>) -> Result<Self> {
        Self::read(words, Path::new(""))
    }

    pub fn root_options(&self) -> RootOptions {
        RootOptions::of(&self.arguments, &self.directory)
    }
}

impl Session {
    pub fn open(settings: Settings, options: &RootOptions) -> Result<Self> {
        let roots = Roots::find(&settings, options)?;
        let layout = Layout::of(&roots.rocm.value);
        let installed = roots.release;
        let table_for = |platform| {
            settings.table(Layers {
                layout: layout.flagset(),
                ..Layers::of(installed, platform)
            })
        };
        let mut table = table_for(Platform::Amd);
        let install = Install::complete(roots, layout, &settings, &table);
        if install.platform.value != Platform::Amd {
            table = table_for(install.platform.value);
        }
        let roots = &install.roots;
        log::debug!(
            "HIP {} in {} ({})",
            roots.version,
            roots.hip.value.display(),
            roots.hip.source
        );
        Ok(Self {
            settings,
            install,
            table,
            launcher: OnceCell::new(),
        })
    }

    /// The session of this process, for a command that names no root.
    pub fn current() -> Result<Self> {
        Self::open(Settings::load()?, &RootOptions::default())
    }

    /// The release whose policy applies.
    pub fn flagset(&self) -> &'static Layer {
        self.settings
            .flagset
            .pinned
            .unwrap_or(self.install.roots.release)
    }

    pub fn launcher(&self) -> Result<Option<&Rc<Launcher>>> {
        let found = self.launcher.get_or_init(|| {
            self.settings
                .launcher
                .as_ref()
                .map(|setting| Launcher::find(setting).map(Rc::new))
                .transpose()
        });
        found.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    pub fn command(&self, invocation: Invocation) -> Result<Command> {
        let compiler = self.install.compiler()?;
        let machine = RealMachine::new(self, &invocation.directory);
        let plan = self
            .planner(&machine)
            .plan(self.for_platform(invocation.arguments))?;
        self.refuse_guessed_nvcc(&plan)?;
        let archives = plan
            .arguments
            .iter()
            .filter(|argument| matches!(argument.origin, Origin::GpuArchive));
        let archives = archives
            .filter_map(|argument| machine.archive(argument.word.as_ref()))
            .collect();
        Ok(Command {
            compiler,
            plan,
            archives,
        })
    }

    /// One block of flags, as the arguments shape it.
    pub fn flags(&self, invocation: Invocation, block: Block) -> Result<Vec<OsString>> {
        let machine = RealMachine::new(self, &invocation.directory);
        self.planner(&machine)
            .block(self.for_platform(invocation.arguments), block)
    }

    fn planner<'a>(&'a self, machine: &'a RealMachine) -> Planner<'a> {
        Planner {
            settings: &self.settings,
            table: &self.table,
            platform: self.install.platform.value,
            machine,
            has_launcher: self.settings.launcher.is_some(),
        }
    }

    /// The platform is known only once the arguments have led to a root. nvcc groups some words
    /// differently from clang, so for it they are grouped anew.
    fn for_platform(&self, arguments: Vec<Argument>) -> Vec<Argument> {
        match self.install.platform.value {
            Platform::Amd => arguments,
            Platform::Nvidia => {
                args::classify(CommandLine::of(arguments), Platform::Nvidia, Origin::User)
            }
        }
    }

    /// Someone who names an AMD GPU needs to hear why clang is missing, and not what nvcc makes of
    /// the name.
    fn refuse_guessed_nvcc(&self, plan: &Plan) -> Result<()> {
        let Err(no_clang) = &self.install.clang else {
            return Ok(());
        };
        let mut named = Vec::from_iter(
            plan.arguments
                .of_kinds(OptionKind::TARGETS)
                .flat_map(|option| text::list(option.value())),
        );
        named.extend(
            self.settings
                .targets
                .iter()
                .flat_map(|targets| targets.value.clone()),
        );
        let names_amd_gpu = named.iter().any(|name| text::starts_with(name, "gfx"));
        if names_amd_gpu && !self.install.platform.source.is_set_by_user() {
            return Err(no_clang.clone());
        }
        Ok(())
    }
}

impl Command {
    /// The compiler and its arguments, without any launcher.
    pub fn words(&self) -> impl Iterator<Item = &OsStr> {
        std::iter::once(self.compiler.value.as_os_str())
            .chain(self.plan.words().map(|(word, _)| word))
    }

    /// The same, as a job.
    pub fn plain_job(&self) -> Job {
        Job::new(&self.compiler.value, self.words().skip(1))
    }
}
