//! What the user asked for, through variables and the config file. A variable beats the file.

pub mod config;
mod source;
mod values;
mod variables;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

pub use source::{Chosen, Source};
pub use values::{Jobs, Memory};
pub use variables::{Role, ValueType, Variable};

use crate::error::Result;
use crate::flagset::site::Flagset;
use crate::flagset::{self, Layer, Layers, Platform, Table};
use crate::os::env;
use crate::store::Store;
use crate::text;
use config::Config;

pub const DEFAULT_PROFILE: &str = "compat";
pub const STOCK_PROFILE: &str = "stock";

/// This value switches off a launcher that the config file names.
const NO_LAUNCHER: &str = "none";

const DEFAULT_CACHE_SIZE: u64 = 2 << 30;

pub struct Settings {
    pub config: Config,
    pub rocm_path: Option<Chosen<PathBuf>>,
    pub hip_path: Option<Chosen<PathBuf>>,
    pub clang_path: Option<Chosen<PathBuf>>,
    pub device_lib_path: Option<Chosen<PathBuf>>,
    pub platform: Option<Platform>,
    pub profile: Chosen<&'static Layer>,
    pub flagset_name: Option<Chosen<OsString>>,
    pub flagset: Flagset,
    pub disabled: Vec<&'static str>,
    pub device_opt: Option<String>,
    pub targets: Option<Chosen<Vec<OsString>>>,
    pub launcher: Option<Chosen<OsString>>,
    pub jobs: Option<Chosen<Jobs>>,
    pub skips_empty: bool,
    /// The store's directory. There is none for a user without a home.
    pub cache_directory: Option<PathBuf>,
    pub cache_size: u64,
    pub uses_preambles: bool,
    pub memory: Option<Memory>,
    pub stats: Option<PathBuf>,
    pub compresses: Option<Source>,
    pub gcc: Option<Chosen<OsString>>,
    pub rpath: bool,
    pub cxx_as_hip: bool,
    pub hcc_compat: Option<bool>,
    pub compile_append: Option<OsString>,
    pub link_append: Option<OsString>,
    pub warnings: Vec<String>,
}

impl Settings {
    /// The settings of this process.
    pub fn load() -> Result<Self> {
        Self::from(
            Variable::chosen,
            Config::find(env::executable().as_deref())?,
        )
    }

    /// `given` supplies the values that beat the config file.
    pub fn from(
        given: impl Fn(Variable) -> Option<Chosen<OsString>>,
        config: Config,
    ) -> Result<Self> {
        let setting = |variable| given(variable).or_else(|| config.get(variable));
        let value = |variable| setting(variable).map(|setting| setting.value);
        let path = |variable| setting(variable).map(|setting| setting.map(PathBuf::from));

        let default_profile = || Chosen::found(DEFAULT_PROFILE.into(), "the default");
        let profile = setting(Variable::Profile).unwrap_or_else(default_profile);
        let profile_layer = parse(&profile, |name| {
            flagset::profile_named(&name.to_string_lossy())
        })?;
        let flagset_name = setting(Variable::Flagset);
        let flagset = parse_or_default(flagset_name.clone(), Flagset::load)?;
        let targets = setting(Variable::Targets).map(|list| list.map(|list| text::list(&list)));
        let platform = value(Variable::Platform).map(|name| values::platform(&name));

        Ok(Self {
            rocm_path: path(Variable::RocmPath),
            hip_path: path(Variable::HipPath),
            clang_path: path(Variable::ClangPath),
            device_lib_path: path(Variable::DeviceLibPath),
            platform: platform.as_ref().map(|(platform, _)| *platform),
            profile: profile.map(|_| profile_layer),
            disabled: parse_or_default(setting(Variable::Disable), |list| {
                values::rule_names(list, &flagset)
            })?,
            flagset_name,
            flagset,
            device_opt: parse_or_default(setting(Variable::DeviceOpt), values::optimisation_level)?,
            targets: targets.filter(|targets| !targets.value.is_empty()),
            launcher: setting(Variable::Launcher)
                .filter(|launcher| !launcher.value.eq_ignore_ascii_case(NO_LAUNCHER)),
            jobs: setting(Variable::Jobs)
                .map(|jobs| parse(&jobs, Jobs::parse).map(|value| jobs.map(|_| value)))
                .transpose()?,
            skips_empty: setting(Variable::SkipEmpty)
                .map_or(Ok(true), |skips| parse(&skips, values::switch))?,
            cache_directory: value(Variable::CacheDirectory)
                .map(PathBuf::from)
                .or_else(default_cache_directory),
            cache_size: setting(Variable::CacheSize)
                .map_or(Ok(DEFAULT_CACHE_SIZE), |size| parse(&size, values::size))?,
            uses_preambles: parse_or_default(setting(Variable::Preambles), values::switch)?,
            memory: parse_or_default(setting(Variable::Memory), |value| {
                Memory::parse(value).map(Some)
            })?,
            stats: value(Variable::Stats).map(PathBuf::from),
            compresses: parse_or_default(setting(Variable::Compress), values::switch)?
                .then(|| setting(Variable::Compress).map(|setting| setting.source))
                .flatten(),
            gcc: setting(Variable::Gcc),
            rpath: parse_or_default(setting(Variable::Rpath), values::switch)?,
            cxx_as_hip: value(Variable::CxxAsHip).is_none_or(|value| value != "0"),
            hcc_compat: value(Variable::HccCompat)
                .filter(|on| on == "0" || on == "1")
                .map(|on| on == "1"),
            compile_append: value(Variable::CompileAppend),
            link_append: value(Variable::LinkAppend),
            warnings: Vec::from_iter(platform.and_then(|(_, warning)| warning)),
            config,
        })
    }

    /// The same settings for a tool that needs only the compiler's own command.
    pub fn for_plain_commands(self) -> Self {
        Self {
            launcher: None,
            jobs: None,
            uses_preambles: false,
            memory: None,
            stats: None,
            ..self
        }
    }

    pub fn store(&self) -> Option<Store> {
        Some(Store {
            root: crate::os::fs::absolute(self.cache_directory.as_ref()?),
            limit: self.cache_size,
        })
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
        table
            .rules
            .retain(|rule| !self.disabled.contains(&rule.name));
        table
    }
}

fn default_cache_directory() -> Option<PathBuf> {
    // The XDG specification says to ignore a relative path.
    let caches = Variable::UserCaches
        .path()
        .filter(|path| path.is_absolute());
    Some(
        caches
            .or_else(|| Some(Variable::Home.path()?.join(".cache")))?
            .join("hipshim"),
    )
}

/// Interprets a setting. An error says where the value was set.
fn parse<T>(setting: &Chosen<OsString>, interpret: impl FnOnce(&OsStr) -> Result<T>) -> Result<T> {
    interpret(&setting.value).map_err(|error| error.within(&setting.source))
}

fn parse_or_default<T: Default>(
    setting: Option<Chosen<OsString>>,
    interpret: impl FnOnce(&OsStr) -> Result<T>,
) -> Result<T> {
    setting.map_or_else(|| Ok(T::default()), |setting| parse(&setting, interpret))
}
