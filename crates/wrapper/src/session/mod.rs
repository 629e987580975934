//! Joins the settings, the installation and the table of rules, and prepares commands with them.

mod machine;
mod queries;
mod rdc_objects;

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::chain;

use crate::args::{self, Argument, Arguments, CommandLine, OptionKind, Origin};
use crate::flagset::{Block, Layer, Layers, Platform, Rule, Table};
use crate::install::{Feature, Install, Layout, Llvm, RootOptions, Roots};
use crate::launcher::Launcher;
use crate::plan::{Mode, Plan, Planner};
use crate::settings::{Chosen, Settings};
use base::error::{Error, Result};
use base::os::{Job, fs};
use base::text;
use binary::archive::Archive;
use machine::RealMachine;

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
    with_empty_args: Option<CommandLine>,
    /// The working directory, which is empty for this process's own.
    pub directory: PathBuf,
}

/// A plan, with the compiler that it is for.
pub struct Command {
    pub compiler: Chosen<PathBuf>,
    pub plan: Plan,
    /// The working directory, which is empty for this process's own.
    pub directory: PathBuf,
    /// The archives whose members must be taken out for the link, one for each such argument.
    pub archives: Vec<Rc<Archive>>,
}

impl Invocation {
    pub fn read(args: Vec<OsString>, directory: &Path) -> Result<Self> {
        let line = CommandLine::read(args, directory)?;
        let with_empty_args = line.has_empty_args().then(|| line.clone());
        Ok(Self {
            arguments: args::classify(line, Platform::Amd, Origin::User),
            with_empty_args,
            directory: directory.to_owned(),
        })
    }

    /// The arguments as one compiler reads them. That is known only once they have led to a root, so
    /// in two rare cases they are grouped anew: for nvcc, and when a response file has an empty argument.
    pub fn for_compiler(self, llvm: &Llvm, platform: Platform) -> Vec<Argument> {
        let line = match (self.with_empty_args, platform) {
            (None, Platform::Amd) => return self.arguments,
            (None, Platform::Nvidia) => CommandLine::of(self.arguments),
            (Some(line), _) => as_read_by(llvm, line),
        };
        args::classify(line, platform, Origin::User)
    }

    pub fn here(args: Vec<OsString>) -> Result<Self> {
        Self::read(args, Path::new(""))
    }

    pub fn root_options(&self) -> RootOptions {
        RootOptions::of(&self.arguments, &self.directory)
    }
}

impl Session {
    pub fn open(mut settings: Settings, options: &RootOptions) -> Result<Self> {
        let roots = Roots::find(&settings, options)?;
        let layout = Layout::of(&roots.rocm.value);
        let installed = roots.release;
        let table_for =
            |platform| settings.table(Layers { layout: layout.flagset(), ..Layers::of(installed, platform) });
        let mut table = table_for(Platform::Amd);
        let install = Install::complete(roots, layout, &settings, &table);
        if install.platform.value != Platform::Amd {
            table = table_for(install.platform.value);
        }
        settings.for_compiler(&install.llvm);
        let Chosen { value, source } = &install.roots.hip;
        let version = &install.roots.version;
        log::debug!("HIP {version} in {} ({source})", value.display());
        Ok(Self { settings, install, table, launcher: OnceCell::new() })
    }

    /// The session of this process, for a command that names no root.
    pub fn current() -> Result<Self> {
        Self::open(Settings::load()?, &RootOptions::default())
    }

    /// The release whose policy applies.
    pub fn flagset(&self) -> &'static Layer {
        let pinned = self.settings.flagset.pinned;
        pinned.unwrap_or(self.install.roots.release)
    }

    /// The rule that has added an argument.
    pub fn rule_of(&self, argument: &Argument) -> Option<&Rule> {
        self.table.rule(argument.origin.added_by()?)
    }

    pub fn launcher(&self) -> Result<Option<&Rc<Launcher>>> {
        let found = self.launcher.get_or_init(|| Launcher::of(&self.settings));
        found.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    pub fn command(&self, invocation: Invocation) -> Result<Command> {
        let compiler = self.install.compiler()?;
        let directory = invocation.directory.clone();
        let machine = RealMachine::new(self, &directory);
        let arguments = invocation.for_compiler(&self.install.llvm, self.install.platform.value);
        let plan = self.planner(&machine).plan(arguments)?;
        self.refuse_guessed_nvcc(&plan)?;
        self.check_installation(&plan)?;

        let archives = plan.arguments.iter().filter(|argument| argument.is_gpu_archive());
        let archives = Vec::from_iter(archives.filter_map(|archive| machine.archive(archive.arg.as_ref())));
        Ok(Command { compiler, plan, directory, archives })
    }

    /// The command for an empty input, with some options before it.
    pub fn command_for_empty_file(&self, options: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Command> {
        let args = chain(options.into_iter().map(Into::into), [fs::EMPTY_FILE.into()]);
        self.command(Invocation::here(args.collect())?)
    }

    /// One block of flags, as the arguments shape it.
    pub fn flags(&self, invocation: Invocation, block: Block) -> Result<Vec<OsString>> {
        let directory = invocation.directory.clone();
        let machine = RealMachine::new(self, &directory);
        let arguments = invocation.for_compiler(&self.install.llvm, self.install.platform.value);
        self.planner(&machine).block(arguments, block)
    }

    fn planner<'a>(&'a self, machine: &'a RealMachine) -> Planner<'a> {
        Planner { settings: &self.settings, table: &self.table, platform: self.install.platform.value, machine }
    }

    /// Reports problems that would otherwise only make a rule add nothing.
    fn check_installation(&self, plan: &Plan) -> Result<()> {
        let request = &plan.request;
        let on_amd = self.install.is_amd();
        if on_amd && request.mode == Mode::Link {
            self.install.check_runtime_is_unpacked()?;
        }
        let uses_gcc =
            (request.compiles_cxx || request.mode == Mode::Link) && !request.kinds.has(OptionKind::CxxLibrary);
        if on_amd && uses_gcc {
            self.install.gcc()?;
        }
        Ok(())
    }

    /// Someone who names an AMD GPU needs to know why clang is missing, and not what nvcc makes of
    /// the name.
    fn refuse_guessed_nvcc(&self, plan: &Plan) -> Result<()> {
        let Err(no_clang) = &self.install.clang else {
            return Ok(());
        };
        let from_setting = self.settings.targets.iter().flat_map(|list| &list.value);
        let named = plan.arguments.named_targets();
        let names_amd_gpu = chain(&named, from_setting).any(|name| text::starts_with(name, "gfx"));
        if names_amd_gpu && !self.install.platform.source.is_set_by_user() {
            return Err(no_clang.clone());
        }
        Ok(())
    }
}

fn as_read_by(llvm: &Llvm, line: CommandLine) -> CommandLine {
    if line.has_empty_args() && !llvm.has(Feature::KeepsEmptyArgs) { line.without_empty_args() } else { line }
}

impl Command {
    /// The compiler and its arguments, without any launcher.
    pub fn args(&self) -> impl Iterator<Item = &OsStr> {
        let arguments = self.plan.args().map(|(arg, _)| arg);
        chain([self.compiler.value.as_os_str()], arguments)
    }

    /// A job that runs the compiler in the command's directory.
    pub fn job(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Job {
        let mut job = Job::new(&self.compiler.value, arguments);
        job.directory.clone_from(&self.directory);
        job.variables = self.plan.job_variables();
        job
    }
}
