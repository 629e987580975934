//! Settings, installation and table together: all that planning needs, found once.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::args::{CommandLine, Invocation, Meaning};
use crate::error::{Error, Result};
use crate::flagset::{Fact, File, Layers, Placeholder, Platform, Table};
use crate::install::{Install, Layout, RootOptions, Roots, gpus};
use crate::launch::{archives, cache::Launcher};
use crate::os::{env, fs};
use crate::plan::{Machine, Plan, Planner};
use crate::settings::{Chosen, Settings, Source};

pub struct Session {
    pub settings: Settings,
    pub install: Install,
    pub table: Table,
    gpus: OnceCell<Result<Chosen<Vec<OsString>>>>,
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
            let mut table = Table::new(Layers {
                platform,
                installed,
                pinned: settings.flagset.pinned.unwrap_or(installed),
                layout: layout.flagset(),
                profile: settings.profile.value.name,
                site: &settings.flagset.files,
            });
            table.rules.retain(|rule| !settings.disabled.contains(&rule.name));
            table
        };
        let mut table = table_for(Platform::Amd);
        let install = Install::complete(roots, layout, &settings, &table);
        if install.platform.value != Platform::Amd {
            table = table_for(install.platform.value);
        }
        let roots = &install.roots;
        log::debug!("HIP {} in {} ({})", roots.version, roots.hip.value.display(), roots.hip.source);
        Ok(Self { settings, install, table, gpus: OnceCell::new(), launcher: OnceCell::new() })
    }

    /// The session for a command that runs here.
    pub fn for_line(line: &CommandLine) -> Result<Self> {
        Self::open(Settings::load()?, &RootOptions::of(&Invocation::new(line, Platform::Amd), Path::new("")))
    }

    /// The release whose policy applies.
    pub fn flagset(&self) -> &'static File {
        self.settings.flagset.pinned.unwrap_or(self.install.roots.release)
    }

    pub fn planner(&self) -> Planner<'_> {
        Planner { settings: &self.settings, table: &self.table, platform: self.install.platform.value, machine: self }
    }

    pub fn command(&self, line: &CommandLine) -> Result<Command<'_>> {
        self.refuse_guessed_nvcc(line)?;
        let compiler = self.install.compiler()?;
        let plan = self.planner().plan(line)?;
        let launcher = if plan.shape.launched { self.launcher()? } else { None };
        Ok(Command { launcher, compiler, plan })
    }

    pub fn launcher(&self) -> Result<Option<&Launcher>> {
        let found = self.launcher.get_or_init(|| self.settings.launcher.as_ref().map(Launcher::find).transpose());
        found.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// Someone who names an AMD GPU wants to hear why clang is missing, not what nvcc makes of the name.
    fn refuse_guessed_nvcc(&self, line: &CommandLine) -> Result<()> {
        let platform = &self.install.platform;
        let Err(no_clang) = &self.install.clang else { return Ok(()) };
        let invocation = Invocation::new(line, Platform::Amd);
        let on_line = invocation.all(&[Meaning::Target, Meaning::CudaTarget]).map(|item| invocation.value(item));
        let in_settings = self.settings.targets.iter().flat_map(|targets| &targets.value).map(OsString::as_os_str);
        let appended = self.settings.compile_append.iter().map(OsString::as_os_str);
        let names_amd = on_line.chain(in_settings).chain(appended).any(|text| memchr::memmem::find(text.as_bytes(), b"gfx").is_some());
        if names_amd && !platform.source.is_the_users() { Err(no_clang.clone()) } else { Ok(()) }
    }
}

impl Command<'_> {
    /// The compiler and its arguments, without the launcher.
    pub fn words(&self) -> impl Iterator<Item = &std::ffi::OsStr> {
        [self.compiler.value.as_os_str()].into_iter().chain(self.plan.words.iter().map(|word| word.text.as_os_str()))
    }

    pub fn words_with_launcher(&self) -> impl Iterator<Item = &std::ffi::OsStr> {
        self.launcher.map(|launcher| launcher.program.as_os_str()).into_iter().chain(self.words())
    }
}

impl Machine for Session {
    fn holds(&self, fact: Fact) -> bool {
        let install = &self.install;
        let hip_source = &install.roots.hip.source;
        match fact {
            Fact::CDriver => install.clang.as_ref().is_ok_and(|clang| !fs::name(clang).contains("++")),
            Fact::DistributionClang => install.clang_is_a_distributions(),
            Fact::HipPathGiven => hip_source.is_the_users(),
            Fact::HipLibGiven => {
                env::var("HIP_LIB_PATH").is_some() || matches!(hip_source, Source::Variable(_) | Source::Config { .. })
            }
            Fact::DeviceLibsGiven => install.roots.device_lib_path.is_some(),
            Fact::DeviceLibsFound => install.device_libs().is_some(),
            Fact::DeviceLibsStandard => install.device_libs().is_some_and(|libs| libs.standard),
            Fact::BuiltinsByTriple => install.builtins_dir().is_some(),
            Fact::HeadersShadowed => install.headers_are_shadowed(),
            Fact::RootUnknownToClang => install.root_is_unknown_to_clang(),
            _ => false,
        }
    }

    fn value(&self, placeholder: Placeholder) -> Option<OsString> {
        let install = &self.install;
        let path = match placeholder {
            Placeholder::Rocm => install.roots.rocm.value.clone(),
            Placeholder::Hip => install.roots.hip.value.clone(),
            Placeholder::HipInclude => install.hip_include()?,
            Placeholder::HipLib => install.hip_lib(),
            Placeholder::HipVersion => install.roots.version.numbers().into(),
            Placeholder::Hsa => env::path("HSA_PATH").unwrap_or_else(|| install.roots.rocm.value.join("hsa")),
            Placeholder::Cuda => install.cuda(),
            Placeholder::ResourceDir => install.resource_dir()?.to_owned(),
            Placeholder::BuiltinsDir => install.builtins_dir()?,
            Placeholder::Cpu => std::env::consts::ARCH.into(),
            Placeholder::DeviceLibs => install.device_libs()?.directory.clone(),
            _ => return None,
        };
        Some(path.into())
    }

    fn unit_id(&self, arguments: &[OsString]) -> OsString {
        self.launcher().ok().flatten().map(|launcher| launcher.unit_id(arguments)).unwrap_or_default().into()
    }

    fn gpus(&self) -> Result<Chosen<Vec<OsString>>> {
        self.gpus.get_or_init(|| gpus::detect(&self.install.roots.rocm.value)).clone()
    }

    fn response_files(&self, arguments: Vec<OsString>) -> Result<CommandLine> {
        CommandLine::read(arguments, Path::new(""))
    }

    fn is_gpu_archive(&self, path: &Path) -> bool {
        archives::holds_gpu_code(path)
    }
}
