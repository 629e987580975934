//! `hipshim compare` shows what the compiler's own jobs get through hipcc, and what they get without it.

use std::collections::BTreeSet;
use std::ffi::OsString;

use super::explain;
use super::report::cmake_text;
use crate::args::{Argument, OptionKind, Origin};
use crate::commands::migrate::additions::{self, Addition, Role};
use crate::commands::migrate::effects::{self, Effects};
use crate::commands::report::{HEADING, NOTICE, PLAIN, Report, row};
use crate::error::{Error, Result};
use crate::flagset::{Block, Kind, Platform};
use crate::os::fs;
use crate::session::{Command, Invocation, Session};
use crate::settings::Settings;
use crate::text;

#[derive(clap::Args)]
pub struct Options {
    /// hipcc's arguments
    #[arg(last = true, required = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

pub fn run(options: Options) -> Result<()> {
    let (session, invocation) = explain::read(options.arguments, Settings::for_plain_commands)?;
    let command = session.command(invocation.clone())?;
    if session.install.platform.value != Platform::Amd {
        return Err(Error::new(
            "compare needs clang, and the platform is nvidia",
            "use hipshim explain",
        ));
    }
    let through_hipcc = Effects::of(&command, |_| true)?;
    let (without, kept) = baseline(&session, &command)?;

    let mut report = Report::default();
    report.heading("Differences");
    let paths = if kept.is_empty() {
        String::new()
    } else {
        format!(
            ", and the rules that it fails without ({})",
            Vec::from_iter(kept).join(", ")
        )
    };
    report.line(&format!(
        "\"Without\" is {} with your arguments, the language and the targets{paths}.",
        command.compiler.value.display()
    ));
    let differences = through_hipcc.differences(&without);
    let rows = differences.iter().map(|difference| {
        row(
            PLAIN,
            [
                difference.job,
                difference.one.as_deref().unwrap_or("-"),
                difference.other.as_deref().unwrap_or("-"),
            ],
        )
    });
    match differences.is_empty() {
        true => report.line("There are none."),
        false => report.table(&Vec::from_iter(
            [row(HEADING, ["job", "through hipcc", "without"])]
                .into_iter()
                .chain(rows),
        )),
    }
    let default_target = effects::default_target(&command);
    add_flags(
        &mut report,
        &session,
        &command,
        invocation,
        default_target.clone(),
    )?;
    report.heading("The whole command");
    report.line(&text::shown(
        command.words().chain(default_target.as_deref()),
    ));
    report.section(
        "Warnings",
        command
            .plan
            .warnings
            .iter()
            .map(|warning| row(NOTICE, [warning])),
    );
    report.print()
}

/// The effects of the command with as little as possible added, and the rules that it still needs.
fn baseline(session: &Session, command: &Command) -> Result<(Effects, BTreeSet<&'static str>)> {
    let rule_of = |argument: &Argument| session.table.rule(argument.origin.added_by()?);
    // Without the language and the targets, there would be no GPU compile to compare with.
    let is_essential = |argument: &Argument| match argument.origin {
        Origin::Rule(_) => {
            [OptionKind::Language, OptionKind::Target].contains(&argument.kind)
                || rule_of(argument).is_some_and(|rule| rule.blocks.contains(&Block::InPlace))
        }
        Origin::Variable(_) => argument.kind == OptionKind::Target,
        Origin::User | Origin::Rewritten | Origin::GpuArchive => true,
    };
    let with = |rules: &BTreeSet<&str>| {
        Effects::of(command, |argument| {
            is_essential(argument)
                || rule_of(argument).is_some_and(|rule| rules.contains(rule.name))
        })
    };
    if let Ok(effects) = with(&BTreeSet::new()) {
        return Ok((effects, BTreeSet::new()));
    }
    let optional = command
        .plan
        .arguments
        .iter()
        .filter(|argument| !is_essential(argument))
        .filter_map(rule_of);
    let mut kept = BTreeSet::from_iter(
        optional
            .filter(|rule| rule.kind == Kind::Toolchain)
            .map(|rule| rule.name),
    );
    for name in kept.clone() {
        kept.remove(name);
        if with(&kept).is_err() {
            kept.insert(name);
        }
    }
    Ok((with(&kept)?, kept))
}

/// Gives the flags of a compile and those of a link apart, so that each list can be pasted into a build.
fn add_flags(
    report: &mut Report,
    session: &Session,
    command: &Command,
    invocation: Invocation,
    default_target: Option<OsString>,
) -> Result<()> {
    let request = &command.plan.request;
    let target = default_target.map(Addition::of_default_target);
    let additions_to = |mut invocation: Invocation, word: &str| -> Result<Vec<Addition>> {
        invocation
            .arguments
            .extend(Invocation::here(vec![word.into()])?.arguments);
        let planned = session.command(invocation)?;
        let target = target.clone().filter(|_| planned.plan.targets.is_some());
        Ok(target
            .into_iter()
            .chain(additions::of(&planned.plan, session))
            .collect())
    };
    let mut lists = Vec::new();
    if request.compiles_source() {
        lists.push(("compile", additions_to(invocation.clone(), "-c")?));
    }
    if request.links {
        let mut link = invocation;
        link.arguments.retain(|argument| {
            argument.kind != OptionKind::Language
                && !request
                    .sources
                    .iter()
                    .any(|source| source.path == argument.word)
        });
        lists.push(("link", additions_to(link, fs::EMPTY_FILE)?));
    }
    for (stage, additions) in lists {
        let (markers, flags): (Vec<_>, Vec<_>) = additions
            .iter()
            .partition(|addition| addition.role == Role::Language);
        let words =
            |list: &[&Addition]| text::shown(list.iter().flat_map(|addition| &addition.words));
        report.heading(&format!("Flags to add for parity, to a {stage}"));
        report.line(&if flags.is_empty() {
            "There are none.".into()
        } else {
            words(&flags)
        });
        report.section(
            &format!("The same for CMake's target_{stage}_options"),
            (!flags.is_empty()).then(|| {
                row(
                    PLAIN,
                    [
                        &Vec::from_iter(flags.iter().map(|flag| cmake_text::option(&flag.words)))
                            .join(" "),
                    ],
                )
            }),
        );
        let markers = BTreeSet::from_iter(markers.into_iter().map(|marker| words(&[marker])));
        let place = |marker: &str| {
            format!(
                "directly before each {} source, and never before an object",
                if marker.ends_with(" c") { "C" } else { "HIP" }
            )
        };
        report.section(
            "Languages",
            markers
                .iter()
                .map(|marker| row(PLAIN, [marker, &place(marker)])),
        );
    }
    Ok(())
}
