//! The rows that say what was found and why. `explain` and `doctor` show the same ones.

use std::path::PathBuf;

use itertools::Itertools;

use crate::flagsets::rule_text::evidence;
use crate::report::{Row, row};
use base::text;
use wrapper::plan::TargetsInUse;
use wrapper::session::Session;
use wrapper::settings::{Chosen, Variable};

pub fn rows(session: &Session) -> Vec<Row> {
    let install = &session.install;
    let settings = &session.settings;
    let roots = &install.roots;
    let platform = &install.platform;
    let mut rows = vec![path_row("ROCm root", &roots.rocm), path_row("HIP root", &roots.hip)];
    if let Some((major, minor)) = roots.rocm_version {
        let version = format!("{major}.{minor}");
        rows.push(row!["ROCm version", version, "the root's .info/version"]);
    } else if roots.release.version != roots.release.hip_version {
        rows.push(row!["ROCm version", roots.release.name, "HIP's version"]);
    }
    let version = &roots.version;
    let layout = install.layout.description();
    rows.push(row!["HIP version", version, version.file.display()]);
    rows.push(row!["layout", layout, "the root's directories"]);
    rows.push(row!["platform", platform.value.name(), platform.source]);

    let flagset = session.flagset();
    let profile = &settings.profile;
    let setting = settings.given(Variable::Flagset).iter().map(|set| &set.source).join("");
    let source = settings.flagset.pinned.map_or("the installed release", |_| &setting);
    let name = format!("{} ({})", flagset.name, evidence(flagset));
    rows.push(row!["flagset", name, source]);
    for file in &settings.flagset.files {
        rows.push(row!["site flagset", file.name, setting]);
    }
    rows.push(row!["profile", profile.value.name, profile.source]);
    if !settings.disabled.is_empty() {
        let source = "HIPSHIM_DISABLE or the config file";
        rows.push(row!["disabled", settings.disabled.join(", "), source]);
    }
    rows
}

/// The GCC that clang is told of, if there is one.
pub fn gcc_row(session: &Session) -> Option<Row> {
    let gcc = session.install.gcc().ok()??;
    Some(path_row("GCC", &gcc.map(|gcc| gcc.0)))
}

pub fn path_row(name: &str, path: &Chosen<PathBuf>) -> Row {
    row![name, path.value.display(), path.source]
}

pub fn targets_row(targets: &TargetsInUse) -> Row {
    match &targets.names[..] {
        [] => row!["targets", "none", targets.source],
        names => row!["targets", text::shown(names), targets.source],
    }
}
