//! Settings, installation and table together: all that planning needs, found once.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::args::{CommandLine, Invocation, Meaning};
use crate::error::{Error, Result};
use crate::flagset::{File, Layers, Platform, Table};
use crate::install::{Install, Layout, RootOptions, Roots};
use crate::launch::cache::Launcher;
use crate::machine::Answers;
use crate::plan::{Plan, Planner};
use crate::settings::{Chosen, Settings};

pub struct Session {
    pub settings: Settings,
    pub install: Install,
    pub table: Table,
    pub answers: Answers,
    launcher: OnceCell<Result<Option<Launcher>>>,
}

/// A plan with the program that is to run it.
pub struct Command<'a> {
    pub launcher: Option<&'a Launcher>,
    pub compiler: Chosen<PathBuf>,
    pub plan: Plan<'a>,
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
            answers: Answers::default(),
            launcher: OnceCell::new(),
        })
    }

    /// The session for a command that runs here.
    pub fn for_line(line: &CommandLine) -> Result<Self> {
        Self::open(
            Settings::load()?,
            &RootOptions::of(&Invocation::new(line, Platform::Amd), Path::new("")),
        )
    }

    /// The release whose policy applies.
    pub fn flagset(&self) -> &'static File {
        self.settings
            .flagset
            .pinned
            .unwrap_or(self.install.roots.release)
    }

    pub fn planner(&self) -> Planner<'_> {
        Planner {
            settings: &self.settings,
            table: &self.table,
            platform: self.install.platform.value,
            machine: self,
        }
    }

    pub fn command(&self, line: &CommandLine) -> Result<Command<'_>> {
        self.refuse_guessed_nvcc(line)?;
        let compiler = self.install.compiler()?;
        let plan = self.planner().plan(line)?;
        let launcher = if plan.shape.launched {
            self.launcher()?
        } else {
            None
        };
        Ok(Command {
            launcher,
            compiler,
            plan,
        })
    }

    pub fn launcher(&self) -> Result<Option<&Launcher>> {
        let found = self.launcher.get_or_init(|| {
            self.settings
                .launcher
                .as_ref()
                .map(Launcher::find)
                .transpose()
        });
        found.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// Someone who names an AMD GPU wants to hear why clang is missing, not what nvcc makes of the name.
    fn refuse_guessed_nvcc(&self, line: &CommandLine) -> Result<()> {
        let platform = &self.install.platform;
        let Err(no_clang) = &self.install.clang else {
            return Ok(());
        };
        let invocation = Invocation::new(line, Platform::Amd);
        let on_line = invocation
            .all(&[Meaning::Target, Meaning::CudaTarget])
            .map(|item| invocation.value(item));
        let in_settings = self
            .settings
            .targets
            .iter()
            .flat_map(|targets| &targets.value)
            .map(OsString::as_os_str);
        let appended = self.settings.compile_append.iter().map(OsString::as_os_str);
        let names_amd = on_line
            .chain(in_settings)
            .chain(appended)
            .any(|text| memchr::memmem::find(text.as_bytes(), b"gfx").is_some());
        if names_amd && !platform.source.is_the_users() {
            Err(no_clang.clone())
        } else {
            Ok(())
        }
    }
}

impl Command<'_> {
    /// The compiler and its arguments, without the launcher.
    pub fn words(&self) -> impl Iterator<Item = &OsStr> {
        [self.compiler.value.as_os_str()]
            .into_iter()
            .chain(self.plan.words.iter().map(|word| word.text.as_os_str()))
    }

    pub fn words_with_launcher(&self) -> impl Iterator<Item = &OsStr> {
        self.launcher
            .map(|launcher| launcher.program.as_os_str())
            .into_iter()
            .chain(self.words())
    }
}
