//! `hipshim compare` shows what the compiler's own jobs get through hipcc, and what they get without it.

use std::collections::BTreeSet;
use std::ffi::OsString;

use itertools::{Itertools, chain};

use super::explain;
use super::report::cmake_text;
use crate::additions::{self, Addition, Role};
use crate::job_options::{self, JobOptions};
use crate::report::{HEADING, Report, row};
use base::error::Result;
use base::os::fs;
use base::text;
use wrapper::args::{self, Argument, OptionKind, Origin};
use wrapper::flagset::{Block, Kind, Platform};
use wrapper::session::{Command, Invocation, Session};
use wrapper::settings::Settings;

#[derive(clap::Args)]
pub struct Options {
    /// hipcc's arguments
    #[arg(last = true, required = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

pub fn run(options: Options) -> Result<()> {
    let (session, invocation) = explain::read(options.arguments, Settings::for_plain_commands)?;
    let command = session.command(invocation.clone())?;
    job_options::require_clang(&session, "compare")?;
    let through_hipcc = JobOptions::of(&command, |_| true)?;
    let (without, kept) = baseline(&session, &command)?;

    let mut report = Report::default();
    report.heading("Differences");
    let rules = match kept.iter().join(", ") {
        none if none.is_empty() => none,
        names => format!(", and the rules that it fails without ({names})"),
    };
    report.line(format!(
        "\"Without\" is {} with your arguments, the language and the targets{rules}.",
        command.compiler.value.display()
    ));
    let differences = through_hipcc.differences(&without);
    if differences.is_empty() {
        report.line("There are none.");
    } else {
        let heading = row!["job", "through hipcc", "without"].styled(HEADING);
        let rows = differences.iter().map(|[job, one, other]| row![job, one, other]);
        report.table(chain([heading], rows));
    }
    let target = job_options::default_target(&command);
    add_flags(&mut report, &session, &command, invocation, target.clone())?;
    report.heading("The whole command");
    report.line(text::shown(command.args().chain(target.as_deref())));
    report.warnings(&command.plan.warnings);
    report.print()
}

/// The options of the command's jobs with as little as possible added, and the rules that it still needs.
fn baseline(session: &Session, command: &Command) -> Result<(JobOptions, BTreeSet<&'static str>)> {
    let rule_of = |argument: &Argument| session.rule_of(argument);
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
        JobOptions::of(command, |argument| {
            is_essential(argument) || rule_of(argument).is_some_and(|rule| rules.contains(rule.name))
        })
    };
    if let Ok(options) = with(&BTreeSet::new()) {
        return Ok((options, BTreeSet::new()));
    }
    let optional = command.plan.arguments.iter().filter(|argument| !is_essential(argument));
    let needed = optional.filter_map(rule_of).filter(|rule| rule.kind == Kind::Toolchain);
    let mut kept = BTreeSet::from_iter(needed.map(|rule| rule.name));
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
    mut invocation: Invocation,
    default_target: Option<OsString>,
) -> Result<()> {
    let request = &command.plan.request;
    let target = default_target.map(Addition::of_default_target);
    let additions_to = |mut invocation: Invocation, arg: &str| -> Result<Vec<Addition>> {
        invocation.arguments.extend(args::classify([arg], Platform::Amd, Origin::User));
        let plan = session.command(invocation)?.plan;
        let target = target.clone().filter(|_| plan.targets.is_some());
        Ok(chain(target, additions::of(&plan, session)).collect())
    };
    if request.compiles_source() {
        add_stage(report, "compile", additions_to(invocation.clone(), "-c")?);
    }
    if request.links {
        let is_source = |arg: &OsString| request.sources.iter().any(|source| source.path == *arg);
        invocation.arguments.retain(|argument| argument.kind != OptionKind::Language && !is_source(&argument.arg));
        add_stage(report, "link", additions_to(invocation, fs::EMPTY_FILE)?);
    }
    Ok(())
}

fn add_stage(report: &mut Report, stage: &str, mut flags: Vec<Addition>) {
    let markers = flags.extract_if(.., |addition| addition.role == Role::Language);
    let markers = BTreeSet::from_iter(markers.map(|marker| text::shown(marker.args)));
    report.heading(format!("Flags to add for parity, to a {stage}"));
    if flags.is_empty() {
        report.line("There are none.");
    } else {
        report.line(text::shown(flags.iter().flat_map(|flag| &flag.args)));
        let mut options = flags.iter().map(|flag| cmake_text::option(&flag.args));
        let title = format!("The same for CMake's target_{stage}_options");
        report.section(title, [row![options.join(" ")]]);
    }
    let with_place = |marker: &String| {
        let language = if marker.ends_with(" c") { "C" } else { "HIP" };
        let place = format!("directly before each {language} source, and never before an object");
        row![marker, place]
    };
    report.section("Languages", markers.iter().map(with_place));
}
