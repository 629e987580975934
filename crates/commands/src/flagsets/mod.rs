//! `hipshim flagsets` shows the tables themselves. None of this needs a ROCm.

mod reference;
pub(super) mod rule_text;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::report::{ADDED, NOTICE, REMOVED, Report, row};
use base::error::Result;
use base::os::output;
use base::text;
use rule_text::{Verb, changes, conditions, effect, evidence};
use wrapper::flagset::builtin::{PROFILES, RELEASES};
use wrapper::flagset::site::Flagset;
use wrapper::flagset::{self, Layer, Layers, Platform, Switch, Table};
use wrapper::settings::STOCK_PROFILE;

#[derive(clap::Subcommand)]
pub enum FlagsetsCommand {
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

pub fn run(action: &FlagsetsCommand) -> Result<()> {
    match action {
        FlagsetsCommand::List => list(),
        FlagsetsCommand::Show { release, view } => show(&view.table(release)?),
        FlagsetsCommand::Diff { old, new, view } => diff(&view.table(old)?, &view.table(new)?),
        FlagsetsCommand::Check { file } => check(file),
        FlagsetsCommand::Reference => output::stdout(reference::markdown()),
    }
}

fn list() -> Result<()> {
    let mut report = Report::default();
    let releases = RELEASES.iter().map(|file| row![file.name, evidence(file), file.note]);
    report.section("Releases", releases);
    let profiles = PROFILES.iter().map(|file| row![file.name, file.note]);
    report.section("Profiles", profiles);
    report.print()
}

fn show(TitledTable { title, base, table }: &TitledTable) -> Result<()> {
    let mut report = Report::default();
    report.heading(title);
    report.line(base.note);
    report.heading("Rules");
    report.table(table.rules.iter().flat_map(|rule| {
        let first = row![rule.name, effect(rule)].styled(ADDED);
        [first, row!["", conditions(rule)], row!["", rule.definition.why]]
    }));
    report.heading("Behaviour");
    let switches = Switch::ALL.iter().filter(|&&switch| table.is_on(switch));
    report.table(switches.map(|switch| row![switch.name(), switch.meaning()]));
    report.print()
}

fn diff(old: &TitledTable, new: &TitledTable) -> Result<()> {
    let mut report = Report::default();
    let mut rows = Vec::new();
    report.heading(format!("From {} to {}", old.title, new.title));
    for change in changes(&old.table, &new.table) {
        let style = match change.verb {
            Verb::Added => ADDED,
            Verb::Removed => REMOVED,
            Verb::Changed | Verb::TurnedOn | Verb::TurnedOff => NOTICE,
        };
        let mut lead = (change.verb.name(), change.name);
        for line in change.details {
            let (verb, name) = std::mem::take(&mut lead);
            rows.push(row![verb, name, line].styled(style));
        }
    }
    if rows.is_empty() {
        report.line("There are no differences.");
    }
    report.table(rows);
    report.print()
}

fn check(file: &Path) -> Result<()> {
    let Flagset { pinned, files } = Flagset::load(Path::new(".").join(file).as_os_str())?;
    let rules = text::counted(files.iter().map(|file| file.rules.len()).sum(), "rule");
    let base = pinned.map_or("the installed release", |release| release.name);
    let file = file.display();
    output::stdout(format!("{file} is valid: {rules} on top of {base}\n"))
}

/// The table of a release, or of a site's file on top of one.
struct TitledTable {
    title: String,
    base: &'static Layer,
    table: Table,
}

impl View {
    /// A site's file that extends no release is shown on top of the newest.
    fn table(&self, name: &OsStr) -> Result<TitledTable> {
        let flagset = Flagset::load(name)?;
        let base = flagset.pinned.unwrap_or(&RELEASES[RELEASES.len() - 1]);
        let platform = if self.nvidia { Platform::Nvidia } else { Platform::Amd };
        let table = Table::new(Layers {
            profile: flagset::profile_named(&self.profile)?.name,
            site: &flagset.files,
            ..Layers::of(base, platform)
        });
        let mut title = format!("{} ({})", base.name, evidence(base));
        if flagset::site::is_path(name) {
            title = format!("{} on {title}", name.display());
        }
        Ok(TitledTable { title, base, table })
    }
}
