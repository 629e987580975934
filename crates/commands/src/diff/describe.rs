//! The difference between two builds, as text.

use std::collections::BTreeMap;

use anstyle::Style;
use itertools::Itertools;

use super::Difference;
use crate::figures::Column;
use crate::report::{ADDED, NOTICE, REMOVED, Report, row};
use base::text;
use binary::comparison::{Change, KernelChange, TargetChange};

/// Files of which only the host code differs are summed up in a line, with this many of their names.
const HOST_ONLY_NAMES: usize = 3;

pub(super) fn report(difference: &Difference) -> Report {
    let mut report = Report::default();
    let mut one_sided = Vec::new();
    let mut host_only = Vec::new();
    for file in &difference.files {
        let targets = &file.comparison.targets;
        if file.change != Change::Changed {
            let (style, word) = label(file.change);
            one_sided.push(row![word, file.path].styled(style));
        } else if targets.is_empty() && difference.files.len() > 1 {
            host_only.push(file.path.as_str());
        } else {
            report.heading(&file.path);
            report.line(if file.comparison.host_differs {
                "The host code differs."
            } else {
                "The host code is the same."
            });
            describe_targets(targets, &mut report);
        }
    }
    if !host_only.is_empty() {
        let mut names = host_only.iter().take(HOST_ONLY_NAMES).join(", ");
        if host_only.len() > HOST_ONLY_NAMES {
            names += " and others, which --json lists";
        }
        report.heading(format!("Only the host code differs in {}: {names}.", text::counted(host_only.len(), "file")));
    }
    report.section("Files on one side only", one_sided);
    let [other, same] = [difference.files.len(), difference.same_files].map(|count| text::counted(count, "file"));
    report.heading(if difference.files.is_empty() {
        format!("The code is the same, in {same}.")
    } else {
        format!("The code differs in {other}, and is the same in {same}.")
    });
    report
}

/// Each change is told once, under all the targets that have it.
fn describe_targets(targets: &[TargetChange], report: &mut Report) {
    if targets.is_empty() {
        report.line("No GPU code differs.");
    }
    let mut summaries = Vec::new();
    // For each kernel or function, the targets that it has changed for, with its figures there.
    let mut changes = BTreeMap::<String, Vec<(Option<String>, &str)>>::new();
    for target in targets {
        let (_, word) = label(target.change);
        let name = target.target.as_str();
        if target.change != Change::Changed {
            summaries.push((format!("{word}, with {}", text::counted(target.kernels.len(), "kernel")), name));
            continue;
        }
        if target.kernels.is_empty() && target.functions.is_empty() {
            summaries.push((format!("{word}, in its data or in code that cannot be read"), name));
        }
        for kernel in &target.kernels {
            let (_, word) = label(kernel.change);
            changes.entry(format!("{word} kernel {}", kernel.name)).or_default().push((Some(figures(kernel)), name));
        }
        for function in &target.functions {
            changes.entry(format!("changed function {function}")).or_default().push((None, name));
        }
    }
    for (summary, names) in grouped(summaries) {
        report.line(format!("{}: {summary}", names.join(", ")));
    }
    let by_targets = changes.into_iter().map(|change| (change.1.iter().map(|(_, name)| name).join(", "), change));
    for (names, changes) in grouped(by_targets) {
        report.line(format!("{names}: changed"));
        for (change, by_target) in changes {
            report.line(format!("  {change}"));
            let alike = grouped(by_target.into_iter().filter_map(|(figures, name)| Some((figures?, name))));
            for (figures, names) in &alike {
                let lead = if alike.len() > 1 { format!("{}: ", names.join(", ")) } else { String::new() };
                report.line(format!("    {lead}{figures}"));
            }
        }
    }
}

fn grouped<Value>(pairs: impl IntoIterator<Item = (String, Value)>) -> BTreeMap<String, Vec<Value>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

fn figures(kernel: &KernelChange) -> String {
    let of_column = |column: Column| {
        let figure = match (&kernel.old, &kernel.new) {
            (Some(old), Some(new)) => {
                let from = column.shown(old);
                let to = column.shown(new);
                let step = column
                    .of(new)
                    .zip(column.of(old))
                    .map(|(new, old)| format!(" ({:+})", i128::from(new) - i128::from(old)));
                (from != to).then(|| format!("{from} -> {to}{}", step.unwrap_or_default()))?
            }
            (old, new) => column.shown(old.as_ref().or(new.as_ref())?),
        };
        Some(format!("{} {figure}", column.heading()))
    };
    match Column::all().filter_map(of_column).join(", ") {
        none if none.is_empty() => "other instructions, with the same figures".into(),
        figures => figures,
    }
}

fn label(change: Change) -> (Style, &'static str) {
    match change {
        Change::Added => (ADDED, "added"),
        Change::Removed => (REMOVED, "removed"),
        Change::Changed => (NOTICE, "changed"),
    }
}
