//! The tables of flags, which are built in from `flagsets/` or read from a site's file.

mod rule;
mod schema;
pub mod site;
mod table;
pub mod template;
mod vocabulary;

pub use rule::Rule;
pub use table::{Layers, Table};
pub use vocabulary::{
    ArgForm, ArgReader, ArgRole, ArgumentFact, Block, CommandValue, Evidence, Fact, Feature, FileFact, InstallFact,
    InstallValue, Kind, Placeholder, Platform, RequestFact, Switch,
};

use base::error::{Error, Result};

pub use builtin::RELEASES;

pub mod builtin {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/builtin.rs"));
}

type List<T> = &'static [T];

/// One flagset file. It holds only what differs from the file that it extends.
#[derive(Debug)]
pub struct Layer {
    pub name: &'static str,
    /// The first release that it applies to. It is zero for a profile, a layout or a site's file.
    pub version: (u32, u32),
    /// HIP's number in that release. From ROCm 10.0 on, it is not ROCm's.
    pub hip_version: (u32, u32),
    pub extends: Option<&'static str>,
    pub evidence: Option<Evidence>,
    pub note: &'static str,
    pub remove: List<&'static str>,
    pub switches: List<(Switch, bool)>,
    pub rules: List<RuleEdit>,
    pub words: List<Words>,
}

/// Arguments of the jobs that clang's driver runs, which have one role and one form.
#[derive(Debug)]
pub struct Words {
    pub of: ArgReader,
    pub role: ArgRole,
    pub form: ArgForm,
    pub names: List<&'static str>,
}

/// A rule as one file defines it. What it leaves out stays as it was.
#[derive(Debug)]
pub struct RuleEdit {
    /// The name of the layer that has this definition.
    pub layer: &'static str,
    pub name: &'static str,
    pub why: &'static str,
    pub after: Option<&'static str>,
    pub platform: Option<Platform>,
    pub kind: Option<Kind>,
    pub flags: Option<List<&'static str>>,
    pub warning: Option<&'static str>,
    pub blocks: Option<List<Block>>,
    pub when: Option<List<Fact>>,
    pub unless: Option<List<Fact>>,
    pub trigger: Option<List<&'static str>>,
    pub items: Option<List<&'static str>>,
    pub unless_given: Option<List<&'static str>>,
    /// The first and the last major version of clang that the rule is for.
    pub clang: Option<(u32, u32)>,
    pub moves: Option<bool>,
}

pub fn names(files: &[Layer]) -> String {
    let names = Vec::from_iter(files.iter().map(|file| file.name));
    names.join(", ")
}

/// The newest table that is not newer than this version.
pub fn release_for(version: (u32, u32)) -> Option<&'static Layer> {
    RELEASES.iter().rfind(|release| release.version <= version)
}

/// The same for HIP's version.
pub fn release_for_hip(version: (u32, u32)) -> Option<&'static Layer> {
    RELEASES.iter().rfind(|file| file.hip_version <= version)
}

/// The release that a user wrote as `6.1`, `6.1.2` or `rocm-6.1.2`.
pub fn release_named(name: &str) -> Result<&'static Layer> {
    let lower = name.trim().to_ascii_lowercase();
    let number = lower.strip_prefix("rocm-").unwrap_or(&lower);
    let is_patch = |rest: &str| rest.strip_prefix('.').is_some_and(|n| n.parse::<u32>().is_ok());
    let is_named = |release: &&Layer| number == release.name || number.strip_prefix(release.name).is_some_and(is_patch);
    RELEASES.iter().find(is_named).ok_or_else(|| {
        let remedy =
            format!("use one of {}, or the path of a flagset file, which ends in .toml or has a /", names(RELEASES));
        let cause = format!("there is no table for the release `{name}`");
        Error::new(cause, remedy)
    })
}

pub fn profile_named(name: &str) -> Result<&'static Layer> {
    let is_named = |profile: &&Layer| profile.name.eq_ignore_ascii_case(name.trim());
    builtin::PROFILES.iter().find(is_named).ok_or_else(|| {
        let remedy = format!("use one of {}", names(builtin::PROFILES));
        Error::new(format!("there is no profile `{name}`"), remedy)
    })
}

pub fn builtin_layers() -> impl Iterator<Item = &'static Layer> {
    use builtin::{LAYOUTS, NVIDIA, PROFILES};
    [RELEASES, PROFILES, LAYOUTS, NVIDIA].into_iter().flatten()
}

/// Whether a switch is on in a release. Discovery needs this before there is a table.
pub fn switch_in(release: &Layer, switch: Switch) -> bool {
    let files = RELEASES.iter().filter(|file| file.version <= release.version);
    let mut changes = files.flat_map(|file| file.switches);
    changes.rfind(|(set, _)| *set == switch) == Some(&(switch, true))
}
