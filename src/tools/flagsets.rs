//! `hipshim flagsets`: the tables themselves. None of this needs a ROCm.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::reference;
use super::terminal::{ADDED, NOTICE, PLAIN, Page, REMOVED, row};
use crate::error::{Error, Result};
use crate::flagset::site::Flagset;
use crate::flagset::{self, Evidence, Fact, File, Layers, Platform, Rule, Switch, Table, builtin};
use crate::os::output;
use crate::settings::STOCK_PROFILE;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the releases and the profiles
    List,
    /// Show the rules of a release, or of a site's file
    Show {
        release: OsString,
        #[command(flatten)]
        view: View,
    },
    /// Show what changes from one release, or site's file, to another
    Diff {
        #[arg(value_name = "A")]
        old: OsString,
        #[arg(value_name = "B")]
        new: OsString,
        #[command(flatten)]
        view: View,
    },
    /// Check a site's flagset file
    Check { file: PathBuf },
    /// Print the flag reference as Markdown
    Reference,
}

#[derive(clap::Args)]
pub struct View {
    /// Include this profile's rules
    #[arg(long, default_value = STOCK_PROFILE)]
    profile: String,
    /// Show the rules for nvcc instead
    #[arg(long)]
    nvidia: bool,
}

pub fn run(action: &Action) -> Result<()> {
    let mut page = Page::default();
    match action {
        Action::List => {
            page.heading("Releases");
            page.table(&Vec::from_iter(
                builtin::RELEASES
                    .iter()
                    .map(|file| row(PLAIN, [file.name, evidence(file), file.note])),
            ));
            page.heading("Profiles");
            page.table(&Vec::from_iter(
                builtin::PROFILES
                    .iter()
                    .map(|file| row(PLAIN, [file.name, file.note])),
            ));
        }
        Action::Show { release, view } => {
            let (base, table) = view.table(release)?;
            page.heading(&format!("{} ({})", title(release, base), evidence(base)));
            page.line(base.note);
            page.heading("Rules");
            page.table(&Vec::from_iter(table.rules.iter().flat_map(|rule| {
                [
                    row(ADDED, [rule.name, &effect(rule)]),
                    row(PLAIN, ["", &conditions(rule)]),
                    row(PLAIN, ["", rule.why]),
                ]
            })));
            page.heading("Behaviour");
            let switches = Switch::ALL.iter().filter(|&&switch| table.is_on(switch));
            page.table(&Vec::from_iter(
                switches.map(|switch| row(PLAIN, [switch.name(), switch.meaning()])),
            ));
        }
        Action::Diff { old, new, view } => {
            let ((old_base, old_table), (new_base, new_table)) =
                (view.table(old)?, view.table(new)?);
            let (old, new) = (title(old, old_base), title(new, new_base));
            page.heading(&format!(
                "From {old} ({}) to {new} ({})",
                evidence(old_base),
                evidence(new_base)
            ));
            let rows = changes(&old_table, &new_table).into_iter().map(
                |Change {
                     verb,
                     name,
                     details,
                 }| {
                    let style = [("added", ADDED), ("removed", REMOVED)]
                        .iter()
                        .find(|pair| pair.0 == verb)
                        .map_or(NOTICE, |pair| pair.1);
                    let lines = details.into_iter().enumerate();
                    lines.map(move |(index, line)| {
                        row(
                            style,
                            if index == 0 {
                                [verb, name, &line]
                            } else {
                                ["", "", &line]
                            },
                        )
                    })
                },
            );
            match Vec::from_iter(rows.flatten()) {
                rows if rows.is_empty() => page.line("There are no differences."),
                rows => page.table(&rows),
            }
        }
        Action::Check { file } => {
            let flagset = Flagset::load(Path::new(".").join(file).as_os_str())?;
            let rules: usize = flagset.files.iter().map(|file| file.rules.len()).sum();
            let base = flagset
                .pinned
                .map_or("the installed release", |release| release.name);
            return output::stdout(format!(
                "{} is valid: {rules} rule(s) on top of {base}\n",
                file.display()
            ));
        }
        Action::Reference => return output::stdout(reference::markdown()),
    }
    page.print()
}

impl View {
    /// A site's file that extends no release is shown on top of the newest.
    fn table(&self, name: &OsStr) -> Result<(&'static File, Table)> {
        let flagset = Flagset::load(name)?;
        let release = flagset
            .pinned
            .or(builtin::RELEASES.last())
            .ok_or_else(|| Error::new("no tables", "rebuild hipshim"))?;
        let platform = if self.nvidia {
            Platform::Nvidia
        } else {
            Platform::Amd
        };
        let profile = flagset::profile_named(&self.profile)?.name;
        Ok((
            release,
            Table::new(Layers {
                profile,
                site: &flagset.files,
                ..Layers::of(release, platform)
            }),
        ))
    }
}

fn title(given: &OsStr, base: &File) -> String {
    if flagset::site::is_path(given) {
        format!("{} on {}", given.display(), base.name)
    } else {
        base.name.to_owned()
    }
}

pub fn evidence(file: &File) -> &'static str {
    file.evidence.map_or("", Evidence::name)
}

pub struct Change {
    pub verb: &'static str,
    pub name: &'static str,
    pub details: Vec<String>,
}

pub fn changes(old: &Table, new: &Table) -> Vec<Change> {
    let find = |table: &Table, name| table.rules.iter().find(|rule| rule.name == name).copied();
    let change = |verb, rule: &Rule, details| Change {
        verb,
        name: rule.name,
        details,
    };
    let removed = old
        .rules
        .iter()
        .filter(|rule| find(new, rule.name).is_none());
    let mut changes: Vec<_> = removed
        .map(|rule| change("removed", rule, vec![effect(rule), conditions(rule)]))
        .collect();
    for rule in &new.rules {
        let Some(before) = find(old, rule.name) else {
            changes.push(change(
                "added",
                rule,
                vec![effect(rule), conditions(rule), rule.why.into()],
            ));
            continue;
        };
        let mut details = vec![effect(rule)];
        for describe in [effect, conditions]
            .into_iter()
            .filter(|describe| describe(&before) != describe(rule))
        {
            details.extend([
                format!("was: {}", describe(&before)),
                format!("now: {}", describe(rule)),
            ]);
        }
        if details.len() > 1 {
            details.push(rule.why.into());
            changes.push(change("changed", rule, details));
        }
    }
    for &switch in Switch::ALL
        .iter()
        .filter(|&&switch| old.is_on(switch) != new.is_on(switch))
    {
        let verb = if new.is_on(switch) {
            "turned on"
        } else {
            "turned off"
        };
        changes.push(Change {
            verb,
            name: switch.name(),
            details: vec![switch.meaning().into()],
        });
    }
    changes
}

pub fn effect(rule: &Rule) -> String {
    match (rule.flags, rule.warning) {
        ([], Some(warning)) => format!("warns: {warning}"),
        ([], None) => "nothing".into(),
        (flags, _) => flags.join(" "),
    }
}

pub fn conditions(rule: &Rule) -> String {
    let facts = |facts: &[Fact]| facts.iter().map(|fact| fact.name()).collect::<Vec<_>>();
    let blocks = rule
        .blocks
        .iter()
        .map(|block| block.name())
        .filter(|_| !rule.flags.is_empty() || rule.warning.is_none());
    let clauses = [
        ("in", blocks.collect::<Vec<_>>().join(", ")),
        ("for", rule.trigger.join(" or ")),
        ("when", facts(rule.when).join(" and ")),
        ("unless", facts(rule.unless).join(" or ")),
        ("unless given", rule.unless_given.join(" or ")),
    ];
    let stated = clauses
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(lead, text)| format!("{lead} {text}"));
    stated.collect::<Vec<_>>().join("; ")
}
