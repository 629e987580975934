//! The rows that say what was found and why. `explain` and `doctor` show the same ones.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::commands::flagsets::rule_text::evidence;
use crate::commands::report::{PLAIN, Row, row};
use crate::session::Session;
use crate::settings::{Chosen, Source};
use crate::text;

pub fn rows(session: &Session) -> Vec<Row> {
    let (install, settings) = (&session.install, &session.settings);
    let roots = &install.roots;
    let flagset = format!(
        "{} ({})",
        session.flagset().name,
        evidence(session.flagset())
    );
    let flagset_setting = settings
        .flagset_name
        .as_ref()
        .map(|name| name.source.to_string())
        .unwrap_or_default();
    let flagset_source = if settings.flagset.pinned.is_some() {
        &flagset_setting
    } else {
        "the installed release"
    };
    let mut rows = vec![
        path_row("ROCm root", &roots.rocm),
        path_row("HIP root", &roots.hip),
        row(
            PLAIN,
            [
                "HIP version",
                &roots.version.to_string(),
                &roots.version_file.display().to_string(),
            ],
        ),
        row(
            PLAIN,
            [
                "layout",
                install.layout.description(),
                "the root's directories",
            ],
        ),
        row(
            PLAIN,
            [
                "platform",
                install.platform.value.name(),
                &install.platform.source.to_string(),
            ],
        ),
        row(PLAIN, ["flagset", &flagset, flagset_source]),
    ];
    if roots.release.version != roots.release.hip_version {
        let stated = roots
            .rocm_version
            .map(|(major, minor)| format!("{major}.{minor}"));
        let source = if stated.is_some() {
            "the root's .info/version"
        } else {
            "HIP's version"
        };
        rows.insert(
            2,
            row(
                PLAIN,
                [
                    "ROCm version",
                    stated.as_deref().unwrap_or(roots.release.name),
                    source,
                ],
            ),
        );
    }
    rows.extend(
        settings
            .flagset
            .files
            .iter()
            .map(|file| row(PLAIN, ["site flagset", file.name, &flagset_setting])),
    );
    rows.push(row(
        PLAIN,
        [
            "profile",
            settings.profile.value.name,
            &settings.profile.source.to_string(),
        ],
    ));
    if !settings.disabled.is_empty() {
        rows.push(row(
            PLAIN,
            [
                "disabled",
                &settings.disabled.join(", "),
                "HIPSHIM_DISABLE or the config file",
            ],
        ));
    }
    rows
}

/// The GCC that clang is told of, if there is one.
pub fn gcc_row(session: &Session) -> Option<Row> {
    Some(path_row(
        "GCC",
        &session.install.gcc().ok()??.map(|gcc| gcc.directory),
    ))
}

pub fn path_row(name: &str, path: &Chosen<PathBuf>) -> Row {
    row(
        PLAIN,
        [
            name,
            &path.value.display().to_string(),
            &path.source.to_string(),
        ],
    )
}

pub fn targets_row(names: &[OsString], source: &Source) -> Row {
    let names = if names.is_empty() {
        "none".into()
    } else {
        text::shown(names)
    };
    row(PLAIN, ["targets", &names, &source.to_string()])
}
