//! All that doctor has found, and its two reports. A key of the JSON may be added, but never renamed or removed.

use std::collections::BTreeSet;
use std::fmt::Display;

use base::error::{Error, Result};
use itertools::{Itertools, chain};
use serde::Serialize;
use serde_json::{Value, json};
use speedups::SpeedUp;

use crate::report::{ADDED, NOTICE, REMOVED, Report, Row, print_json, row};

/// The most lines of the compiler's output to show.
const QUOTED_LINES: usize = 8;

#[derive(Default)]
pub(super) struct Findings {
    pub found: Vec<Row>,
    /// What the compiler prints under `--version`.
    pub banner: Option<String>,
    /// Every ROCm on the machine, if there are several.
    pub installations: Vec<Row>,
    pub trials: Vec<TrialResult>,
    /// The HIP compiles of a build, if one was named.
    pub compiles: Option<Vec<AlikeCompiles>>,
    checks: Vec<Row>,
    pub failures: Vec<Error>,
}

/// What one trial has shown.
#[derive(Default, Serialize)]
pub(super) struct TrialResult {
    pub options: String,
    pub speed_ups: BTreeSet<SpeedUp>,
    /// There is no answer if the plain compile fails, or varies by itself.
    pub same_as_plain: Option<bool>,
    /// Why the other speed-ups are off.
    pub notes: Vec<String>,
    #[serde(rename = "unknown_words")]
    pub unknown_args: Vec<String>,
    /// What a flagset needs in order to know those arguments, if they have passed the check.
    pub flagset_tables: Vec<String>,
}

/// Compiles that go the same way.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct AlikeCompiles {
    pub through_hipshim: bool,
    pub program: String,
    pub speed_ups: BTreeSet<SpeedUp>,
    /// The settings that change their code.
    pub settings: BTreeSet<&'static str>,
    /// Why speed-ups that are asked for are off.
    pub declined: BTreeSet<String>,
    /// The change that would bring them in.
    pub remedy: Option<String>,
    pub count: usize,
}

impl Findings {
    pub fn passed(&mut self, text: impl Display) {
        self.checks.push(row!["ok", text].styled(ADDED));
    }

    pub fn warn(&mut self, text: impl Display) {
        self.checks.push(row!["warning", text].styled(NOTICE));
    }

    pub fn fail(&mut self, cause: impl Into<String>, remedy: impl Into<String>) {
        self.failures.push(Error::new(cause, remedy));
    }

    pub fn print(&self) -> Result<()> {
        let mut report = Report::default();
        report.section("Found", self.found.clone());
        report.section("Installed", self.installations.clone());
        report.section("Speed-ups, when they are turned on", self.trials.iter().flat_map(trial_rows));
        report.section("HIP compiles", self.compiles.iter().flatten().flat_map(group_rows));
        let mut checks = self.checks.clone();
        for failure in &self.failures {
            let leads = chain(["FAILED"], std::iter::repeat(""));
            checks.extend(leads.zip(failure.cause.lines()).map(|(lead, line)| row![lead, line].styled(REMOVED)));
            checks.push(row!["", format!("remedy: {}", failure.remedy)]);
        }
        report.section("Checks", checks);
        let mut tables = self.trials.iter().flat_map(|trial| &trial.flagset_tables).unique().peekable();
        if tables.peek().is_some() {
            report.heading("Add to the file that HIPSHIM_FLAGSET names");
            for line in tables.flat_map(|table| table.lines()) {
                report.line(line);
            }
        }
        report.print()
    }

    pub fn print_json(&self) -> Result<()> {
        let objects = |rows: &[Row], keys: &[&str]| {
            let object = |row: &Row| Value::from_iter(keys.iter().copied().zip(row.cells.clone()));
            rows.iter().map(object).collect_vec()
        };
        let failure = |error: &Error| json!({"cause": error.cause, "remedy": error.remedy});
        print_json(&json!({
            "hipshim_version": env!("CARGO_PKG_VERSION"),
            "ok": self.failures.is_empty(),
            "compiler_version": self.banner,
            "found": objects(&self.found, &["name", "value", "source"]),
            "installed": objects(&self.installations, &["path", "version", "use"]),
            "trials": self.trials,
            "compiles": self.compiles,
            "checks": objects(&self.checks, &["result", "text"]),
            "failures": self.failures.iter().map(failure).collect_vec(),
        }))
    }
}

/// The start of a compiler's diagnostics, for a report.
pub(super) fn quoted(said: &str) -> String {
    let is_message = |line: &&str| !line.starts_with("In file included from");
    said.lines().filter(is_message).take(QUOTED_LINES).join("\n")
}

fn names<'a>(speed_ups: impl IntoIterator<Item = &'a SpeedUp>) -> String {
    let names = speed_ups.into_iter().map(|speed_up| speed_up.name()).join(", ");
    if names.is_empty() { "no speed-up".into() } else { names }
}

fn trial_rows(trial: &TrialResult) -> Vec<Row> {
    let outcome = match trial.same_as_plain {
        Some(true) => format!("{}; the plain compile's bytes", names(&trial.speed_ups)),
        Some(false) => format!("{}; OTHER RESULTS than the plain compile's", names(&trial.speed_ups)),
        None => "not compared".into(),
    };
    let reasons = trial.notes.iter().map(|note| row!["", note]);
    chain([row![trial.options, outcome]], reasons).collect()
}

fn group_rows(group: &AlikeCompiles) -> Vec<Row> {
    let first = if group.through_hipshim {
        let settings = String::from_iter(group.settings.iter().map(|name| format!(", and {name}")));
        row![group.count, format!("through {}, with {}{settings}", group.program, names(&group.speed_ups))]
            .styled(ADDED)
    } else {
        row![group.count, format!("straight to {}, without hipshim", group.program)].styled(REMOVED)
    };
    chain([first], group.declined.iter().map(|why| row!["", why])).collect()
}
