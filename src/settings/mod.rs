//! What the user asked for, through variables and the config file. A variable beats the file.

pub mod config;

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::flagset::{self, File, Layers, Platform, Table, site::Flagset};
use crate::os::env;
use crate::text;
use config::Config;

pub const DEFAULT_PROFILE: &str = "compat";
pub const STOCK_PROFILE: &str = "stock";
pub const COMPILE_APPEND: &str = "HIPCC_COMPILE_FLAGS_APPEND";
pub const LINK_APPEND: &str = "HIPCC_LINK_FLAGS_APPEND";

/// Why a value was chosen.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Option(&'static str),
    Variable(&'static str),
    Config { key: &'static str, file: PathBuf },
    Found(&'static str),
}

#[derive(Clone, Debug)]
pub struct Chosen<T> {
    pub value: T,
    pub source: Source,
}

pub struct Settings {
    pub config_file: Option<PathBuf>,
    pub rocm_path: Option<Chosen<PathBuf>>,
    pub hip_path: Option<Chosen<PathBuf>>,
    pub clang_path: Option<Chosen<PathBuf>>,
    pub device_lib_path: Option<Chosen<PathBuf>>,
    pub platform: Option<Platform>,
    pub profile: Chosen<&'static File>,
    pub flagset_name: Option<Chosen<OsString>>,
    pub flagset: Flagset,
    pub disabled: Vec<&'static str>,
    pub device_opt: Option<String>,
    pub targets: Option<Chosen<Vec<OsString>>>,
    pub launcher: Option<Chosen<OsString>>,
    pub cxx_as_hip: bool,
    pub hcc_compat: Option<bool>,
    pub compile_append: Option<OsString>,
    pub link_append: Option<OsString>,
    pub warnings: Vec<String>,
}

impl Settings {
    pub fn load() -> Result<Self> {
        Self::from(variable, Config::find(env::executable().as_deref())?)
    }

    /// `given` looks a setting up by the name of its variable.
    pub fn from(
        given: impl Fn(&'static str) -> Option<Chosen<OsString>>,
        config: Config,
    ) -> Result<Self> {
        let setting = |name, key| given(name).or_else(|| config.get(key));
        let variable = |name| given(name).map(|setting| setting.value);
        let path = |name, key| setting(name, key).map(|setting| setting.map(PathBuf::from));

        let default_profile = || Chosen::found(DEFAULT_PROFILE.into(), "the default");
        let profile = setting("HIPSHIM_PROFILE", "profile").unwrap_or_else(default_profile);
        let flagset_name = setting("HIPSHIM_FLAGSET", "flagset");
        let flagset = flagset_name
            .as_ref()
            .map(|name| name.parse(Flagset::load))
            .transpose()?
            .unwrap_or_default();
        let disabled = setting("HIPSHIM_DISABLE", "disable")
            .map(|list| list.parse(|list| rules_named(list, &flagset)));
        let device_opt = setting("HIPSHIM_DEVICE_OPT", "device_opt")
            .map(|level| level.parse(optimisation_level));
        let targets = setting("HCC_AMDGPU_TARGET", "targets").map(|list| {
            list.map(|list| {
                text::list_items(list.as_bytes())
                    .map(text::word)
                    .collect::<Vec<_>>()
            })
        });
        let mut warnings = Vec::new();

        Ok(Self {
            rocm_path: path("ROCM_PATH", "rocm_path"),
            hip_path: path("HIP_PATH", "hip_path"),
            clang_path: path("HIP_CLANG_PATH", "clang_path"),
            device_lib_path: path("DEVICE_LIB_PATH", "device_lib_path"),
            platform: variable("HIP_PLATFORM").map(|name| platform_named(&name, &mut warnings)),
            profile: Chosen {
                value: profile.parse(|name| flagset::profile_named(&name.to_string_lossy()))?,
                source: profile.source,
            },
            flagset_name,
            flagset,
            disabled: disabled.transpose()?.unwrap_or_default(),
            device_opt: device_opt.transpose()?.flatten(),
            targets: targets.filter(|targets| !targets.value.is_empty()),
            launcher: setting("HIP_CLANG_LAUNCHER", "launcher"),
            cxx_as_hip: variable("HIP_COMPILE_CXX_AS_HIP").is_none_or(|value| value != "0"),
            hcc_compat: variable("HIP_CLANG_HCC_COMPAT_MODE")
                .filter(|on| on == "0" || on == "1")
                .map(|on| on == "1"),
            compile_append: variable(COMPILE_APPEND),
            link_append: variable(LINK_APPEND),
            warnings,
            config_file: config.path,
        })
    }

    /// The installation's table with the pin, the profile, the site's files and the disabled rules applied.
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

pub fn variable(name: &'static str) -> Option<Chosen<OsString>> {
    env::var(name).map(|value| Chosen {
        value,
        source: Source::Variable(name),
    })
}

fn rules_named(list: &OsStr, flagset: &Flagset) -> Result<Vec<&'static str>> {
    let known = || {
        flagset::builtin_files()
            .chain(flagset.files.iter().copied())
            .flat_map(|file| file.rules)
    };
    let rule_named = |name: &[u8]| {
        let found = known().find(|rule| rule.name.as_bytes().eq_ignore_ascii_case(name));
        found.map(|rule| rule.name).ok_or_else(|| {
            let valid = Vec::from_iter(
                known()
                    .map(|rule| rule.name)
                    .collect::<std::collections::BTreeSet<_>>(),
            );
            Error::new(
                format!("there is no rule `{}`", name.escape_ascii()),
                format!("use one of {}", valid.join(", ")),
            )
        })
    };
    text::list_items(list.as_bytes()).map(rule_named).collect()
}

fn optimisation_level(setting: &OsStr) -> Result<Option<String>> {
    let lower = setting.to_string_lossy().to_ascii_lowercase();
    match lower.trim_start_matches('-').trim_start_matches('o') {
        "0" => Ok(None),
        _ if ["off", "false", "no"].contains(&lower.as_str()) => Ok(None),
        level @ ("1" | "2" | "3" | "s" | "z" | "g") => Ok(Some(level.to_owned())),
        _ => Err(Error::new(
            format!("`{}` is no optimisation level", setting.display()),
            "use 1, 2, 3, s, z or g, or 0 to turn it off",
        )),
    }
}

fn platform_named(setting: &OsStr, warnings: &mut Vec<String>) -> Platform {
    let name = setting.to_string_lossy().to_ascii_lowercase();
    Platform::named(&name).unwrap_or_else(|| {
        let platform = if name == "nvcc" {
            Platform::Nvidia
        } else {
            Platform::Amd
        };
        let fault = if name == "nvcc" || name == "hcc" {
            "an old name"
        } else {
            "neither amd nor nvidia"
        };
        warnings.push(format!(
            "HIP_PLATFORM={} is {fault}; using {}",
            setting.display(),
            platform.name()
        ));
        platform
    })
}

impl<T> Chosen<T> {
    pub fn found(value: T, reason: &'static str) -> Self {
        Self {
            value,
            source: Source::Found(reason),
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Chosen<U> {
        Chosen {
            value: convert(self.value),
            source: self.source,
        }
    }
}

impl Chosen<OsString> {
    /// Interprets the value; an error then says where it was set.
    fn parse<T>(&self, interpret: impl FnOnce(&OsStr) -> Result<T>) -> Result<T> {
        interpret(&self.value)
            .map_err(|error| Error::new(format!("{}: {}", self.source, error.cause), error.remedy))
    }
}

impl Source {
    pub fn is_the_users(&self) -> bool {
        !matches!(self, Self::Found(_))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Option(text) | Self::Variable(text) | Self::Found(text) => {
                formatter.write_str(text)
            }
            Self::Config { key, file } => write!(formatter, "{key} in {}", file.display()),
        }
    }
}
