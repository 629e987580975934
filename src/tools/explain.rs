//! `hipshim explain`: the planned command, and the reason for each word in it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde_json::{Value, json};

use super::terminal::{ADDED, NOTICE, PLAIN, Page, REMOVED, Row, row};
use crate::args::CommandLine;
use crate::error::Result;
use crate::flagset::Evidence;
use crate::os::output;
use crate::plan::{Origin, Word};
use crate::session::{Command, Session};
use crate::settings::Chosen;
use crate::text;

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON, for tools
    #[arg(long, conflicts_with = "command")]
    json: bool,
    /// Print only the compiler's command, quoted for a shell
    #[arg(long)]
    command: bool,
    /// hipcc's arguments
    #[arg(last = true, required = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

pub fn run(options: Options) -> Result<()> {
    let line = CommandLine::read(options.arguments, Path::new(""))?;
    let session = Session::for_line(&line)?;
    let command = session.command(&line)?;
    if options.json {
        output::stdout(format!("{:#}\n", to_json(&session, &command)))
    } else if options.command {
        for archive in command
            .plan
            .words
            .iter()
            .filter(|word| matches!(word.origin, Origin::GpuArchive))
        {
            let advice = "pass the objects in it instead, as hipcc does";
            output::warn(
                "hipshim",
                format!(
                    "this clang finds no GPU code in {}; {advice}",
                    archive.text.display()
                ),
            );
        }
        output::stdout([text::shell_line(command.words()), vec![b'\n']].concat())
    } else {
        print(&session, &command)
    }
}

pub fn print(session: &Session, command: &Command) -> Result<()> {
    let plan = &command.plan;
    let mut page = Page::default();
    page.heading("Command");
    page.line(&text::shown(command.words_with_launcher()));

    page.heading("Chosen");
    let mut chosen = installation_rows(session);
    chosen.push(path_row("compiler", &command.compiler));
    chosen.extend(plan.targets.as_ref().map(targets_row));
    if let Some((launcher, setting)) = command.launcher.zip(session.settings.launcher.as_ref()) {
        chosen.push(path_row(
            "launcher",
            &Chosen {
                value: launcher.program.clone(),
                source: setting.source.clone(),
            },
        ));
    }
    page.table(&chosen);

    let added: Vec<_> = plan
        .words
        .chunk_by(|one, next| one.origin.is_same_addition(next.origin))
        .filter_map(added_row)
        .collect();
    let changed = plan.changes.iter().map(|change| {
        let result = if change.to.is_empty() {
            "dropped".into()
        } else {
            format!("became {}", text::shown(&change.to))
        };
        row(REMOVED, [&text::shown(&change.from), &result, change.why])
    });
    let inlined = plan
        .inlined
        .iter()
        .map(|(file, why)| row(REMOVED, [&text::shown([file]), "became its words", why]));
    let warnings = plan.warnings.iter().map(|warning| row(NOTICE, [warning]));
    let sections = [
        ("Added", added),
        ("Rewritten or dropped", changed.chain(inlined).collect()),
        ("Warnings", warnings.collect()),
    ];
    for (title, rows) in sections.iter().filter(|(_, rows)| !rows.is_empty()) {
        page.heading(title);
        page.table(rows);
    }
    page.print()
}

pub fn path_row(name: &str, path: &Chosen<std::path::PathBuf>) -> Row {
    row(
        PLAIN,
        [
            name,
            &path.value.display().to_string(),
            &path.source.to_string(),
        ],
    )
}

pub fn targets_row(targets: &Chosen<Vec<OsString>>) -> Row {
    let names = if targets.value.is_empty() {
        "none".into()
    } else {
        text::shown(&targets.value)
    };
    row(PLAIN, ["targets", &names, &targets.source.to_string()])
}

/// What was found and why; `doctor` shows the same.
pub fn installation_rows(session: &Session) -> Vec<Row> {
    let (install, settings) = (&session.install, &session.settings);
    let roots = &install.roots;
    let flagset = session.flagset();
    let evidence = super::flagsets::evidence(flagset);
    let pin = settings
        .flagset_name
        .as_ref()
        .map(|name| name.source.to_string())
        .unwrap_or_default();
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
        row(
            PLAIN,
            [
                "flagset",
                &format!("{} ({evidence})", flagset.name),
                if settings.flagset.pinned.is_some() {
                    &pin
                } else {
                    "the installed release"
                },
            ],
        ),
    ];
    rows.extend(
        settings
            .flagset
            .files
            .iter()
            .map(|file| row(PLAIN, ["site flagset", file.name, &pin])),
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

fn added_row(words: &[Word]) -> Option<Row> {
    let flags = || text::shown(words.iter().map(|word| &word.text));
    match words[0].origin {
        Origin::Rule(rule) => Some(row(ADDED, [&flags(), rule.name, rule.file, rule.why])),
        Origin::Variable(name) => Some(row(ADDED, [&flags(), name, "", "The variable's words."])),
        Origin::User | Origin::Rewritten | Origin::GpuArchive => None,
    }
}

fn to_json(session: &Session, command: &Command) -> Value {
    let (install, plan) = (&session.install, &command.plan);
    let path = |path: &Chosen<std::path::PathBuf>| json!({"path": path.value.to_string_lossy(), "source": path.source.to_string()});
    let changes = plan
        .changes
        .iter()
        .map(|change| json!({"from": strings(&change.from), "to": strings(&change.to), "why": change.why}));
    let inlined = plan
        .inlined
        .iter()
        .map(|(file, why)| json!({"file": file.to_string_lossy(), "why": why}));
    json!({
        "command": strings(command.words()),
        "launcher": command.launcher.map(|launcher| launcher.program.to_string_lossy()),
        "compiler": path(&command.compiler),
        "rocm": path(&install.roots.rocm),
        "hip": path(&install.roots.hip),
        "hip_version": install.roots.version.to_string(),
        "platform": install.platform.value.name(),
        "release": install.roots.release.name,
        "flagset": session.flagset().name,
        "evidence": session.flagset().evidence.map(Evidence::name),
        "profile": session.settings.profile.value.name,
        "targets": plan.targets.as_ref().map(|targets| json!({"names": strings(&targets.value), "source": targets.source.to_string()})),
        "words": Value::from_iter(plan.words.iter().map(word_json)),
        "changes": Value::from_iter(changes),
        "inlined": Value::from_iter(inlined),
        "warnings": plan.warnings,
    })
}

fn word_json(word: &Word) -> Value {
    let text = word.text.to_string_lossy();
    let mut entry = match word.origin {
        Origin::User => json!({"text": text, "origin": "user"}),
        Origin::Rewritten => json!({"text": text, "origin": "rewritten"}),
        Origin::GpuArchive => json!({"text": text, "origin": "archive"}),
        Origin::Variable(name) => json!({"text": text, "origin": "variable", "variable": name}),
        Origin::Rule(rule) => {
            json!({"text": text, "origin": "rule", "rule": rule.name, "release": rule.file, "why": rule.why})
        }
    };
    if word.text.to_str().is_none() {
        entry["bytes"] = word.text.as_bytes().into();
    }
    entry
}

fn strings(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Value {
    words
        .into_iter()
        .map(|word| word.as_ref().to_string_lossy().into_owned())
        .collect()
}
