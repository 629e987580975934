//! `hipshim flagsets` shows the tables themselves. None of this needs a ROCm.

mod reference;
pub(super) mod rule_text;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::commands::report::{ADDED, NOTICE, PLAIN, REMOVED, Report, row};
use crate::error::{Error, Result};
use crate::flagset::site::Flagset;
use crate::flagset::{self, Layer, Layers, Platform, Switch, Table, builtin};
use crate::os::output;
use crate::settings::STOCK_PROFILE;
use crate::text;
use rule_text::{Change, Verb, changes, conditions, effect, evidence};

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
    let mut report = Report::default();
    match action {
        Action::List => {
            report.heading("Releases");
            report.table(&Vec::from_iter(
                builtin::RELEASES
                    .iter()
                    .map(|file| row(PLAIN, [file.name, evidence(file), file.note])),
            ));
            report.heading("Profiles");
            report.table(&Vec::from_iter(
                builtin::PROFILES
                    .iter()
                    .map(|file| row(PLAIN, [file.name, file.note])),
            ));
        }
        Action::Show { release, view } => {
            let (base, table) = view.table(release)?;
            report.heading(&format!("{} ({})", title(release, base), evidence(base)));
            report.line(base.note);
            report.heading("Rules");
            report.table(&Vec::from_iter(table.rules.iter().flat_map(|rule| {
                [
                    row(ADDED, [rule.name, &effect(rule)]),
                    row(PLAIN, ["", &conditions(rule)]),
                    row(PLAIN, ["", rule.definition.why]),
                ]
            })));
            report.heading("Behaviour");
            let switches = Switch::ALL.iter().filter(|&&switch| table.is_on(switch));
            report.table(&Vec::from_iter(
                switches.map(|switch| row(PLAIN, [switch.name(), switch.meaning()])),
            ));
        }
        Action::Diff { old, new, view } => {
            let ((old_base, old_table), (new_base, new_table)) =
                (view.table(old)?, view.table(new)?);
            let (old, new) = (title(old, old_base), title(new, new_base));
            report.heading(&format!(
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
                    let style = match verb {
                        Verb::Added => ADDED,
                        Verb::Removed => REMOVED,
                        Verb::Changed | Verb::TurnedOn | Verb::TurnedOff => NOTICE,
                    };
                    let lines = details.into_iter().enumerate();
                    lines.map(move |(index, line)| {
                        row(
                            style,
                            if index == 0 {
                                [verb.name(), name, &line]
                            } else {
                                ["", "", &line]
                            },
                        )
                    })
                },
            );
            match Vec::from_iter(rows.flatten()) {
                rows if rows.is_empty() => report.line("There are no differences."),
                rows => report.table(&rows),
            }
        }
        Action::Check { file } => {
            let flagset = Flagset::load(Path::new(".").join(file).as_os_str())?;
            let rules: usize = flagset.files.iter().map(|file| file.rules.len()).sum();
            let base = flagset
                .pinned
                .map_or("the installed release", |release| release.name);
            return output::stdout(format!(
                "{} is valid: {} on top of {base}\n",
                file.display(),
                text::counted(rules, "rule")
            ));
        }
        Action::Reference => return output::stdout(reference::markdown()),
    }
    report.print()
}

impl View {
    /// A site's file that extends no release is shown on top of the newest.
    fn table(&self, name: &OsStr) -> Result<(&'static Layer, Table)> {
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

fn title(given: &OsStr, base: &Layer) -> String {
    if flagset::site::is_path(given) {
        format!("{} on {}", given.display(), base.name)
    } else {
        base.name.to_owned()
    }
}
