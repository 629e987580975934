//! The difference between two builds, as text.

use anstyle::Style;
use itertools::Itertools;

use super::Difference;
use crate::binary::comparison::{Change, KernelChange, TargetChange};
use crate::commands::figures::Column;
use crate::commands::report::{ADDED, NOTICE, REMOVED, Report, row};
use crate::text;

pub(super) fn report(difference: &Difference) -> Report {
    let (mut report, mut one_sided) = (Report::default(), Vec::new());
    for file in &difference.files {
        if file.change != Change::Changed {
            let (style, word) = label(file.change);
            one_sided.push(row![word, file.path].styled(style));
            continue;
        }
        report.heading(&file.path);
        report.line(match file.comparison.host_differs {
            true => "The host code differs.",
            false => "The host code is the same.",
        });
        if file.comparison.targets.is_empty() {
            report.line("No GPU code differs.");
        }
        for target in &file.comparison.targets {
            describe_target(target, &mut report);
        }
    }
    report.section("Files on one side only", one_sided);
    let [other, same] =
        [difference.files.len(), difference.same_files].map(|count| text::counted(count, "file"));
    report.heading(match difference.files.is_empty() {
        true => format!("The code is the same, in {same}."),
        false => format!("The code differs in {other}, and is the same in {same}."),
    });
    report
}

fn describe_target(target: &TargetChange, report: &mut Report) {
    let (name, (_, word)) = (&target.target, label(target.change));
    if target.change != Change::Changed {
        let kernels = text::counted(target.kernels.len(), "kernel");
        return report.line(format!("{name}: {word}, with {kernels}"));
    }
    report.line(
        match target.kernels.is_empty() && target.functions.is_empty() {
            true => format!("{name}: {word}, in its data or in code that cannot be read"),
            false => format!("{name}: {word}"),
        },
    );
    for kernel in &target.kernels {
        let (_, word) = label(kernel.change);
        report.line(format!("  {word} kernel {}", kernel.name));
        report.line(format!("    {}", figures(kernel)));
    }
    for function in &target.functions {
        report.line(format!("  changed function {function}"));
    }
}

fn figures(kernel: &KernelChange) -> String {
    let of_column = |column: Column| {
        let figure = match (&kernel.old, &kernel.new) {
            (Some(old), Some(new)) => {
                let (from, to) = (column.shown(old), column.shown(new));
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
