//! Reads the values of settings as people type them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use itertools::Itertools;

use crate::flagset::site::Flagset;
use crate::flagset::{self, Platform};
use base::error::{Error, Result};
use base::text;

const OFF: [&str; 5] = ["0", "off", "false", "no", "none"];
const ON: [&str; 4] = ["1", "on", "true", "yes"];

/// How many of a command's jobs may run at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Jobs {
    /// The command is not split.
    Off,
    Auto,
    AtMost(usize),
}

impl Jobs {
    pub fn parse(setting: &OsStr) -> Result<Self> {
        let lower = setting.to_string_lossy().to_ascii_lowercase();
        match lower.parse() {
            Ok(0) => Ok(Self::Off),
            Ok(count) => Ok(Self::AtMost(count)),
            Err(_) if OFF.contains(&lower.as_str()) => Ok(Self::Off),
            Err(_) if lower == "auto" || ON.contains(&lower.as_str()) => Ok(Self::Auto),
            Err(_) => Err(Error::new(
                format!("`{}` is not a number of jobs", setting.display()),
                "use auto or a whole number, or 0 to turn it off",
            )),
        }
    }
}

impl std::fmt::Display for Jobs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Off => formatter.write_str("0"),
            Self::Auto => formatter.write_str("auto"),
            Self::AtMost(count) => count.fmt(formatter),
        }
    }
}

/// How much memory the jobs of all commands that share a pool may use together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Memory {
    /// As much as the machine and the cgroup have left.
    Auto,
    AtMost(u64),
    #[default]
    Off,
}

impl Memory {
    pub fn parse(setting: &OsStr) -> Result<Self> {
        match switch(setting) {
            Ok(false) => Ok(Self::Off),
            _ if setting.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            Ok(true) => Ok(Self::Auto),
            Err(_) => size(setting)
                .map(Self::AtMost)
                .map_err(|error| Error::new(error.cause, format!("{}; or auto, or off", error.remedy))),
        }
    }
}

pub fn switch(setting: &OsStr) -> Result<bool> {
    let is_among = |args: &[&str]| args.iter().any(|arg| setting.eq_ignore_ascii_case(arg));
    if is_among(&ON) || is_among(&OFF) {
        return Ok(is_among(&ON));
    }
    Err(Error::new(format!("`{}` is neither on nor off", setting.display()), "use 1 or 0"))
}

/// A number of bytes, such as `512M`, `1.5 GiB` or `2g`. Each unit is 1,024 of the one before.
pub fn size(setting: &OsStr) -> Result<u64> {
    let lower = setting.to_string_lossy().to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b'));
    let prefixes = ["", "k", "m", "g", "t"];
    let power = prefixes.iter().position(|known| *known == prefix.unwrap_or(unit));
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number >= 0.0 => Ok((number * 1024f64.powi(power as i32)) as u64),
        _ => Err(Error::new(
            format!("`{}` is not a size", setting.display()),
            "use a number with K, M, G or T after it, such as 2G or 1.5G",
        )),
    }
}

/// A relative path would name another directory for each directory of a build.
pub fn absolute_path(setting: &OsStr) -> Result<PathBuf> {
    let path = PathBuf::from(setting);
    if path.is_relative() {
        return Err(Error::new(format!("`{}` is not an absolute path", path.display()), "start it with /, as in $PWD"));
    }
    Ok(path)
}

pub fn rule_names(list: &OsStr, flagset: &Flagset) -> Result<Vec<&'static str>> {
    let layers = || flagset::builtin_layers().chain(flagset.files.iter().copied());
    let known = || layers().flat_map(|layer| layer.rules).map(|rule| rule.name);
    let find = |name: OsString| {
        let found = known().find(|rule| name.eq_ignore_ascii_case(rule));
        found.ok_or_else(|| {
            let name = name.as_encoded_bytes().escape_ascii();
            let remedy = format!("use one of {}", known().sorted().dedup().join(", "));
            Error::new(format!("there is no rule `{name}`"), remedy)
        })
    };
    text::list(list).into_iter().map(find).collect()
}

/// An optimisation level, such as `2` or `-Os`.
pub fn level(setting: &OsStr) -> Result<Option<String>> {
    let lower = setting.to_string_lossy().to_ascii_lowercase();
    match lower.trim_start_matches('-').trim_start_matches('o') {
        level if level == "0" || OFF.contains(&lower.as_str()) => Ok(None),
        level @ ("1" | "2" | "3" | "s" | "z" | "g") => Ok(Some(level.to_owned())),
        _ => Err(Error::new(
            format!("`{}` is not an optimisation level", setting.display()),
            "use 1, 2, 3, s, z or g, or 0 to turn it off",
        )),
    }
}

/// Returns the platform, and a warning if the setting is not its proper name.
pub fn platform(setting: &OsStr) -> (Platform, Option<String>) {
    let name = setting.to_string_lossy().to_ascii_lowercase();
    let (platform, problem) = match (Platform::named(&name), name.as_str()) {
        (Some(platform), _) => return (platform, None),
        (None, "nvcc") => (Platform::Nvidia, "an old name"),
        (None, "hcc") => (Platform::Amd, "an old name"),
        (None, _) => (Platform::Amd, "neither amd nor nvidia"),
    };
    let setting = setting.display();
    let used = platform.name();
    let warning = format!("HIP_PLATFORM={setting} is {problem}; using {used}");
    (platform, Some(warning))
}
