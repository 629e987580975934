//! What the user asked for, through variables and the config file. A variable beats the file.

pub mod config;
mod source;
mod values;
mod variables;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

pub use source::{Chosen, Source};
pub use values::{Jobs, Memory, switch};
pub use variables::{Owner, ValueType, Variable};

use crate::flagset::site::Flagset;
use crate::flagset::{self, Layer, Layers, Platform, Table};
use crate::install::{CompilerKind, Llvm};
use base::error::Result;
use base::os::fs;
use base::text;
use config::Config;

pub const DEFAULT_PROFILE: &str = "compat";
pub const STOCK_PROFILE: &str = "stock";

/// This value switches off a launcher or a remote cache that the config file names.
const NONE: &str = "none";

const DEFAULT_CACHE_SIZE: u64 = 2 << 30;

/// A value as it was typed, if there is one.
pub type Setting = Option<Chosen<OsString>>;

/// A cache that stood in front of this command, and has passed it on.
#[derive(Clone)]
pub struct OuterCache {
    pub program: PathBuf,
    /// The `KEY=VALUE` arguments that ccache had before the compiler's name.
    pub settings: Vec<OsString>,
}

pub struct Settings {
    pub config: Config,
    typed: BTreeMap<Variable, Chosen<OsString>>,
    pub rocm_path: Option<Chosen<PathBuf>>,
    pub hip_path: Option<Chosen<PathBuf>>,
    pub clang_path: Option<Chosen<PathBuf>>,
    pub device_lib_path: Option<Chosen<PathBuf>>,
    pub platform: Option<Platform>,
    pub profile: Chosen<&'static Layer>,
    pub flagset: Flagset,
    pub disabled: Vec<&'static str>,
    pub device_opt: Option<String>,
    pub targets: Option<Chosen<Vec<OsString>>>,
    pub launcher: Option<Chosen<OsString>>,
    pub outer_cache: Option<OuterCache>,
    pub jobs: Option<Chosen<Jobs>>,
    pub skips_empty: bool,
    pub cache_size: u64,
    pub base_dir: Option<PathBuf>,
    /// The remote cache as it was typed, which may include credentials.
    pub remote: Setting,
    pub remote_is_read_only: bool,
    pub outlines_printf: bool,
    pub links_incrementally: bool,
    /// Whether hipcc may print a note of its own, such as that a speed-up is off.
    pub gives_notes: bool,
    pub uses_pch: bool,
    pub reuses_code: bool,
    /// Whether every error and warning must be the plain compile's, as `HIPSHIM_FAST` promises.
    pub keeps_diagnostics: bool,
    pub memory: Option<Memory>,
    pub stats: Option<PathBuf>,
    pub compresses: Option<Source>,
    pub gcc: Option<Chosen<OsString>>,
    pub rpath: bool,
    pub cxx_as_hip: bool,
    pub hcc_compat: Option<bool>,
    pub compile_append: Option<OsString>,
    pub link_append: Option<OsString>,
    /// `CCC_OVERRIDE_OPTIONS`, which is clang's own.
    pub clang_edits: Option<OsString>,
    pub cxx_include_path: Option<OsString>,
    pub warnings: Vec<String>,
}

impl Settings {
    /// The settings of this process.
    pub fn load() -> Result<Self> {
        Self::from(Variable::chosen, Config::current()?)
    }

    /// `given` supplies the values that beat the config file.
    pub fn from(given: impl Fn(Variable) -> Setting, config: Config) -> Result<Self> {
        let setting = |variable| given(variable).or_else(|| config.get(variable));
        let typed =
            BTreeMap::from_iter(Variable::with_keys().filter_map(|variable| Some((variable, setting(variable)?))));
        let setting = |variable: Variable| match variable.describe().key {
            Some(_) => typed.get(&variable).cloned(),
            None => given(variable),
        };
        let value = |variable| setting(variable).map(|setting| setting.value);
        let path = |variable| setting(variable).map(|setting| setting.map(PathBuf::from));

        let switch = |variable| parse(setting(variable), values::switch);
        let is_on = |variable| Ok(switch(variable)?.is_some_and(|switch| switch.value));

        let fast = switch(Variable::Fast)?.filter(|fast| fast.value);
        let is_on_or_fast = |variable| Ok(switch(variable)?.map_or(fast.is_some(), |switch| switch.value));

        let default_profile = || Chosen::found(DEFAULT_PROFILE.into(), "the default");
        let profile = setting(Variable::Profile).unwrap_or_else(default_profile);
        let layer = flagset::profile_named(&profile.value.to_string_lossy());
        let layer = layer.map_err(|error| error.within(&profile.source))?;
        let flagset = parse_value(setting(Variable::Flagset), Flagset::load)?.unwrap_or_default();
        let rule_names = |list: &OsStr| values::rule_names(list, &flagset);
        let targets = setting(Variable::Targets).map(|list| list.map(|list| text::list(&list)));
        let device_opt = parse_value(setting(Variable::DeviceOpt), values::level)?.flatten();
        let platform = value(Variable::Platform).map(|name| values::platform(&name));
        Ok(Self {
            rocm_path: path(Variable::RocmPath),
            hip_path: path(Variable::HipPath),
            clang_path: path(Variable::ClangPath),
            device_lib_path: path(Variable::DeviceLibPath),
            platform: platform.as_ref().map(|(platform, _)| *platform),
            profile: profile.map(|_| layer),
            disabled: parse_value(setting(Variable::Disable), rule_names)?.unwrap_or_default(),
            flagset,
            targets: targets.filter(|targets| !targets.value.is_empty()),
            launcher: setting(Variable::Launcher).filter(|launcher| !launcher.value.eq_ignore_ascii_case(NONE)),
            outer_cache: None,
            jobs: parse(setting(Variable::Jobs), Jobs::parse)?.or(fast.clone().map(|fast| fast.map(|_| Jobs::Auto))),
            skips_empty: switch(Variable::SkipEmpty)?.is_none_or(|switch| switch.value),
            cache_size: parse_value(setting(Variable::CacheSize), values::size)?.unwrap_or(DEFAULT_CACHE_SIZE),
            base_dir: parse_value(setting(Variable::BaseDir), values::absolute_path)?,
            remote: setting(Variable::Remote).filter(|remote| !remote.value.eq_ignore_ascii_case(NONE)),
            remote_is_read_only: is_on(Variable::RemoteReadOnly)?,
            outlines_printf: switch(Variable::OutlinePrintf)?.map_or(device_opt.is_some(), |switch| switch.value),
            links_incrementally: is_on(Variable::IncrementalLink)?,
            device_opt,
            // Below another hipcc, a cache may be storing what is printed.
            gives_notes: !Variable::Depth.is_set(),
            uses_pch: is_on_or_fast(Variable::Pch)?,
            reuses_code: is_on_or_fast(Variable::Reuse)?,
            keeps_diagnostics: fast.is_some(),
            memory: parse_value(setting(Variable::Memory), Memory::parse)?,
            stats: value(Variable::Stats).map(PathBuf::from),
            compresses: switch(Variable::Compress)?.and_then(|on| on.value.then_some(on.source)),
            gcc: setting(Variable::Gcc),
            rpath: is_on(Variable::Rpath)?,
            cxx_as_hip: value(Variable::CxxAsHip).is_none_or(|value| value != "0"),
            hcc_compat: value(Variable::HccCompat).filter(|on| on == "0" || on == "1").map(|on| on == "1"),
            compile_append: value(Variable::CompileAppend),
            link_append: value(Variable::LinkAppend),
            clang_edits: value(Variable::ClangEdits),
            cxx_include_path: value(Variable::CxxIncludePath),
            warnings: Vec::from_iter(platform.and_then(|(_, warning)| warning)),
            config,
            typed,
        })
    }

    /// The cache in front becomes the launcher, unless another is named.
    pub fn behind(mut self, outer_cache: Option<OuterCache>) -> Self {
        if let Some(cache) = &outer_cache {
            let program = cache.program.clone().into();
            self.launcher.get_or_insert(Chosen::found(program, "the cache in front"));
        }
        self.outer_cache = outer_cache;
        self
    }

    /// A compiler that runs a cache itself gets whole commands, so that each result is cached there, and only there.
    pub fn for_compiler(&mut self, llvm: &Llvm) {
        let has_speed_ups = self.launcher.is_some() || self.jobs.is_some() || self.uses_pch || self.reuses_code;
        if has_speed_ups && llvm.kind() == CompilerKind::Cache {
            self.turn_off_speed_ups();
        }
    }

    fn turn_off_speed_ups(&mut self) {
        self.launcher = None;
        self.jobs = None;
        self.uses_pch = false;
        self.reuses_code = false;
    }

    /// `hipshim launch` splits unless it is told not to.
    pub fn for_launch(mut self) -> Self {
        self.jobs.get_or_insert(Chosen::found(Jobs::Auto, "the default of hipshim launch"));
        self
    }

    /// The same settings for a tool that needs only the compiler's own command.
    pub fn for_plain_commands(mut self) -> Self {
        self.turn_off_speed_ups();
        self.memory = None;
        self.stats = None;
        self
    }

    /// There is none for a user without a home.
    pub fn cache_directory(&self) -> Option<PathBuf> {
        let named = self.given(Variable::CacheDirectory).map(|setting| PathBuf::from(&setting.value));
        Some(fs::absolute(&named.or_else(default_cache_directory)?))
    }

    /// A setting that has a config key, as it was typed.
    pub fn given(&self, variable: Variable) -> Option<&Chosen<OsString>> {
        self.typed.get(&variable)
    }

    /// Applies the pinned release, the profile, the site's files and the disabled rules to an
    /// installation's layers.
    pub fn table(&self, installation: Layers) -> Table {
        let mut table = Table::new(Layers {
            pinned: self.flagset.pinned.unwrap_or(installation.installed),
            profile: self.profile.value.name,
            site: &self.flagset.files,
            ..installation
        });
        let rules = &mut table.rules;
        rules.retain(|rule| !self.disabled.contains(&rule.name));
        table
    }
}

fn default_cache_directory() -> Option<PathBuf> {
    // The XDG specification says to ignore a relative path.
    match Variable::UserCaches.path() {
        Some(caches) if caches.is_absolute() => Some(caches.join("hipshim")),
        _ => Some(Variable::Home.path()?.join(".cache/hipshim")),
    }
}

/// Interprets a setting. An error says where the value was set.
fn parse<T>(setting: Setting, read: impl FnOnce(&OsStr) -> Result<T>) -> Result<Option<Chosen<T>>> {
    let Some(Chosen { value, source }) = setting else {
        return Ok(None);
    };
    let value = read(&value).map_err(|error| error.within(&source))?;
    Ok(Some(Chosen { value, source }))
}

fn parse_value<T>(setting: Setting, read: impl FnOnce(&OsStr) -> Result<T>) -> Result<Option<T>> {
    Ok(parse(setting, read)?.map(|chosen| chosen.value))
}
