//! The difference between two builds, as text.

use anstyle::Style;

use super::{Difference, KernelChange, TargetChange};
use crate::binary::comparison::Change;
use crate::commands::figures::Column;
use crate::commands::report::{ADDED, NOTICE, REMOVED, Report, row};
use crate::text;

pub(super) fn report(difference: &Difference) -> Report {
    let mut report = Report::default();
    let (changed, one_sided): (Vec<_>, Vec<_>) = difference
        .files
        .iter()
        .partition(|file| file.change == Change::Changed);
    for file in changed {
        report.heading(&file.path);
        report.line(if file.host_differs {
            "The host code differs."
        } else {
            "The host code is the same."
        });
        if file.targets.is_empty() {
            report.line("No GPU code differs.");
        }
        file.targets
            .iter()
            .for_each(|target| describe_target(target, &mut report));
    }
    let one_sided = one_sided.iter().map(|file| {
        let (style, word) = label(file.change);
        row(style, [word, &file.path])
    });
    report.section("Files on one side only", one_sided);
    report.heading(&match (
        difference.files.len(),
        text::counted(difference.same_files, "file"),
    ) {
        (0, same) => format!("The code is the same, in {same}."),
        (count, same) => format!(
            "The code differs in {}, and is the same in {same}.",
            text::counted(count, "file")
        ),
    });
    report
}

fn describe_target(target: &TargetChange, report: &mut Report) {
    let (name, (_, word)) = (&target.target, label(target.change));
    if target.change != Change::Changed {
        return report.line(&format!(
            "{name}: {word}, with {}",
            text::counted(target.kernels.len(), "kernel")
        ));
    }
    let is_in_data = target.kernels.is_empty() && target.functions.is_empty();
    report.line(&format!(
        "{name}: {word}{}",
        if is_in_data {
            ", in its data or in code that cannot be read"
        } else {
            ""
        }
    ));
    for kernel in &target.kernels {
        report.line(&format!(
            "  {} kernel {}",
            label(kernel.change).1,
            kernel.name
        ));
        report.line(&format!("    {}", figures(kernel)));
    }
    for function in &target.functions {
        report.line(&format!("  changed function {function}"));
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
    let figures = Vec::from_iter(Column::all().filter_map(of_column));
    if figures.is_empty() {
        "other instructions, with the same figures".into()
    } else {
        figures.join(", ")
    }
}

fn label(change: Change) -> (Style, &'static str) {
    match change {
        Change::Added => (ADDED, "added"),
        Change::Removed => (REMOVED, "removed"),
        Change::Changed => (NOTICE, "changed"),
    }
}
