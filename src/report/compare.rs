//! `hipshim compare`: what the compiler's own jobs get through the wrapper, and without it.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::explain;
use super::layout::{HEADING, PLAIN, Report, row};
use crate::args::{Argument, Arguments, Origin, response};
use crate::error::{Error, Result};
use crate::flagset::{Block, Kind, Placeholder, Platform, Rule};
use crate::os::Job;
use crate::os::write::Scratch;
use crate::os::{fs, process};
use crate::session::{Command, Session};
use crate::settings::Settings;
use crate::source::Source;
use crate::text;

#[derive(clap::Args)]
pub struct Options {
    /// hipcc's arguments
    #[arg(last = true, required = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

/// Each job's options with their values, by the job's name.
type Jobs = BTreeMap<String, Vec<String>>;

pub fn run(options: Options) -> Result<()> {
    let (session, command) = explain::prepare(options.arguments, Settings::for_plain_commands)?;
    if session.install.platform.value != Platform::Amd {
        return Err(Error::new(
            "compare needs clang, and the platform is nvidia",
            "use hipshim explain",
        ));
    }
    let scratch = Scratch::new()?;
    let jobs_with = |keep: &dyn Fn(&Rule) -> bool, variables: bool| {
        let words = command
            .plan
            .arguments
            .iter()
            .filter(|word| match word.origin {
                Origin::Rule(rule) => session.table.rule(rule.name).is_some_and(keep),
                Origin::Variable(_) => variables,
                _ => true,
            });
        jobs(&command.compiler.value, words, scratch.path())
    };
    let wrapped = jobs_with(&|_| true, true)?;
    // Without the language and the targets there would be no GPU compile to compare with.
    let (plain, baseline) = match jobs_with(&is_essential, false) {
        Ok(jobs) => (
            jobs,
            "your arguments, with only the language and the targets added",
        ),
        Err(_) => (
            jobs_with(
                &|rule| is_essential(rule) || rule.kind == Kind::Toolchain,
                false,
            )?,
            "your arguments, with only the language, the targets and the paths that this clang fails without",
        ),
    };

    let mut report = Report::default();
    report.heading("Differences");
    report.line(&format!(
        "\"Without\" is {} with {baseline}.",
        command.compiler.value.display()
    ));
    let mut rows = vec![row(HEADING, ["job", "through hipcc", "without"])];
    for name in wrapped
        .keys()
        .chain(plain.keys().filter(|name| !wrapped.contains_key(*name)))
    {
        let [one, other] =
            [&wrapped, &plain].map(|jobs| jobs.get(name).map_or(&[][..], Vec::as_slice));
        rows.extend(
            differences(one, other)
                .iter()
                .map(|(with, without)| row(PLAIN, [name, with, without])),
        );
    }
    if rows.len() == 1 {
        report.line("There are none.")
    } else {
        report.table(&rows)
    }
    report.heading("Flags to add for parity");
    report.line(&text::shown(parity_flags(&session, &command)));
    report.heading("The whole command");
    report.line(&text::shown(command.words()));
    report.print()
}

fn is_essential(rule: &Rule) -> bool {
    let places = [
        Block::InPlace,
        Block::BeforeHipInput,
        Block::BeforeCInput,
        Block::BeforeOtherInput,
    ];
    rule.repeats_for(Placeholder::Target) || rule.blocks.iter().any(|block| places.contains(block))
}

/// What was added, each rule once, less the targets that the user named anyway.
fn parity_flags<'a>(session: &Session, command: &'a Command) -> Vec<&'a OsStr> {
    let named = command
        .plan
        .targets
        .as_ref()
        .is_some_and(|targets| matches!(targets.source, Source::Option(_)));
    let mut groups: Vec<Vec<&OsStr>> = Vec::new();
    for words in command
        .plan
        .arguments
        .chunk_by(|one, next| one.origin.added_by() == next.origin.added_by())
    {
        let is_added = match words[0]
            .origin
            .added_by()
            .and_then(|name| session.table.rule(name))
        {
            Some(rule) if rule.repeats_for(Placeholder::Target) => !named,
            Some(rule) => !rule.blocks.contains(&Block::BeforeOtherInput),
            None => matches!(words[0].origin, Origin::Variable(_)),
        };
        let group = words.words().collect();
        if is_added && !groups.contains(&group) {
            groups.push(group);
        }
    }
    groups.concat()
}

fn jobs<'a>(
    compiler: &Path,
    words: impl Iterator<Item = &'a Argument>,
    scratch: &Path,
) -> Result<Jobs> {
    let arguments = [OsStr::new("-###")]
        .into_iter()
        .chain(words.flat_map(Argument::words));
    let output = process::output(&Job::new(compiler, arguments).with_variable("TMPDIR", scratch))
        .map_err(Error::file("run", compiler))?;
    let report = String::from_utf8_lossy(&output.stderr);
    // Older clangs exit with 0 after -### even when they report an error.
    let complaint = report
        .lines()
        .filter(|line| !line.starts_with(' '))
        .find_map(|line| Some(line.split_once("error: ")?.1));
    if complaint.is_some() || !output.status.success() {
        let cause = format!(
            "{} rejects the command: {}",
            compiler.display(),
            complaint.unwrap_or(report.trim())
        );
        return Err(Error::new(
            cause,
            "give arguments that build, from the directory that they build in",
        ));
    }
    let mut jobs = Jobs::new();
    for line in report.lines().filter(|line| line.starts_with(" \"")) {
        let words: Vec<_> = response::split(line.as_bytes()).collect();
        if let Some(name) = job_name(&words) {
            jobs.entry(name)
                .or_default()
                .extend(options_of(&words[1..], scratch));
        }
    }
    Ok(jobs)
}

/// `None` for the steps that only move code between files.
fn job_name(words: &[OsString]) -> Option<String> {
    let value = |option: &str| {
        words
            .windows(2)
            .find(|pair| pair[0] == option)
            .map(|pair| pair[1].display().to_string())
    };
    if words.get(1)? == "-cc1" {
        let is_device = value("-triple").is_some_and(|triple| triple.starts_with("amdgcn"));
        return Some(if is_device {
            format!("device {}", value("-target-cpu").unwrap_or_default())
        } else {
            "host".into()
        });
    }
    let program = fs::name(words[0].as_ref());
    (program.ends_with("ld") || program.contains("ld.") || program.contains("lld")).then(|| {
        if words
            .iter()
            .any(|word| word == "elf64_amdgpu" || word == "-flavor")
        {
            "device link"
        } else {
            "link"
        }
        .into()
    })
}

/// Options with their values, less the names that differ from one run to the next.
fn options_of(words: &[OsString], scratch: &Path) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    let mut takes_anything = false;
    for word in words {
        let is_temporary = memchr::memmem::find(
            word.as_encoded_bytes(),
            scratch.as_os_str().as_encoded_bytes(),
        )
        .is_some();
        let text = if is_temporary {
            "<temporary>".into()
        } else {
            text::shown([word])
        };
        match options.last_mut() {
            Some(option)
                if takes_anything
                    || !text.starts_with('-')
                        && option.starts_with('-')
                        && !option.contains([' ', '=']) =>
            {
                option.extend([" ", &text]);
            }
            _ => options.push(text),
        }
        takes_anything = word == "-mllvm";
    }
    // clang derives the unit's ID from the whole command line.
    options.retain(|option| !option.starts_with("-cuid=") && option != "<temporary>");
    options
}

/// What only one side has, with two values of one option in the same row.
fn differences(one: &[String], other: &[String]) -> Vec<(String, String)> {
    let surplus = |of: &[String], over: &[String]| {
        let mut counts = HashMap::<&String, usize>::new();
        over.iter()
            .for_each(|option| *counts.entry(option).or_default() += 1);
        let mut left = Vec::new();
        for option in of {
            match counts.get_mut(option) {
                Some(count @ 1..) => *count -= 1,
                _ if left.contains(option) => {}
                _ => left.push(option.clone()),
            }
        }
        left
    };
    let key = |option: &str| {
        if option.starts_with("-O") {
            "-O"
        } else {
            option.split('=').next().unwrap_or(option)
        }
        .to_owned()
    };
    let mut unmatched = surplus(other, one);
    let mut rows = Vec::new();
    for option in surplus(one, other) {
        let partner = unmatched
            .iter()
            .position(|candidate| key(candidate) == key(&option));
        rows.push((
            option,
            partner.map_or("-".into(), |index| unmatched.remove(index)),
        ));
    }
    rows.extend(unmatched.into_iter().map(|option| ("-".into(), option)));
    rows
}
