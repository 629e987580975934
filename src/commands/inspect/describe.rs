//! What `inspect` has found, as text.

use std::collections::BTreeMap;

use super::inventory::Code;
use super::selection::{self, Located};
use super::{File, Inspection};
use crate::binary::contents::Form;
use crate::commands::figures::Column;
use crate::commands::report::{ADDED, HEADING, NOTICE, PLAIN, REMOVED, Report, row};
use crate::os::output;
use crate::text;

const MOST_TEMPLATES: usize = 10;
/// With less room than this beside the figures, a kernel's name gets a line of its own.
const LEAST_ROOM: usize = 40;

/// `order` puts the kernels of all files and targets into one table.
pub(super) fn report(inspection: &Inspection, order: Option<Column>) -> Report {
    let (mut report, files) = (Report::default(), &inspection.files[..]);
    for file in files {
        describe_file(file, &mut report);
        let kernels = Vec::from_iter(
            selection::kernels(std::slice::from_ref(file)).filter(|_| order.is_none()),
        );
        for kernels in kernels.chunk_by(|one, next| one.target == next.target) {
            report.heading(&format!(
                "Kernels of {} for {}",
                file.path, kernels[0].target
            ));
            list_kernels(kernels, |located| located.kernel.name.clone(), &mut report);
        }
    }
    if let Some(column) = order {
        let mut kernels = Vec::from_iter(selection::kernels(files));
        kernels.sort_by_key(|located| selection::rank(column, &located.kernel.details));
        report.heading(&format!("Kernels by {}", column.heading()));
        let label = |Located {
                         file,
                         target,
                         kernel,
                     }: &Located| match files {
            [_] => format!("{target} {}", kernel.name),
            _ => format!("{target} {} in {file}", kernel.name),
        };
        list_kernels(&kernels, label, &mut report);
    }
    for package in &inspection.packages {
        report.heading(&package.path);
        let (with, without) = (
            package.files - package.without_gpu_code,
            package.without_gpu_code,
        );
        report.line(&format!(
            "It has {} with GPU code, and {without} without.",
            text::counted(with, "file")
        ));
    }
    describe_sizes(inspection, &mut report);
    report.section(
        "Extracted",
        inspection
            .extracted
            .iter()
            .map(|one| row(PLAIN, [&one.path, &format!("from {}", one.from)])),
    );
    match inspection.violations.as_deref() {
        Some([]) if inspection.is_complete => report.heading("Every kernel is within the limits."),
        None | Some([]) => {}
        Some(violations) => {
            report.heading("Kernels that break a limit");
            for one in violations {
                report.line(&format!(
                    "{}: {}, for {} in {}",
                    one.why, one.name, one.target, one.file
                ));
            }
        }
    }
    report
}

fn describe_file(file: &File, report: &mut Report) {
    let inventory = &file.inventory;
    report.heading(&file.path);
    if !inventory.targets.is_empty() {
        let size = if inventory.compressed_bytes > 0 {
            "unpacked bytes"
        } else {
            "bytes"
        };
        let rows = inventory.targets.iter().map(|code| {
            row(
                PLAIN,
                [
                    &code.target,
                    &code.bytes.to_string(),
                    &code.count.to_string(),
                    &form_of(code),
                ],
            )
        });
        report.table(&Vec::from_iter(
            [row(HEADING, ["target", size, "units", "form"])]
                .into_iter()
                .chain(rows),
        ));
    } else if !inventory.needed_libraries.is_empty() {
        report.line(&format!(
            "It has no GPU code of its own. It needs {}.",
            inventory.needed_libraries.join(", ")
        ));
    } else if !inventory.is_out_of_reach() {
        report.line("It has no GPU code.");
    }
    if inventory.compressed_bytes > 0 {
        report.line(&format!(
            "The compressed code takes {} bytes in the file.",
            inventory.compressed_bytes
        ));
    }
    if !inventory.kpack_archives.is_empty() {
        let archives = inventory.kpack_archives.join(", ");
        report.line(&format!(
            "Its GPU code was moved to .kpack archives, which hipshim cannot read: {archives}"
        ));
    }
    for name in &inventory.bitcode_objects {
        report.line(&format!(
            "{name} is LLVM bitcode, whose GPU code hipshim cannot read; inspect the linked file."
        ));
    }
    let verdicts = file.verdicts.iter().map(|verdict| {
        let (style, lead) = match verdict.runs {
            Some(true) => (ADDED, "Runs on"),
            Some(false) if !inventory.needed_libraries.is_empty() => {
                (NOTICE, "Cannot be judged for")
            }
            Some(false) => (REMOVED, "Does not run on"),
            None => (NOTICE, "May or may not run on"),
        };
        row(
            style,
            [&format!("{lead} {}: {}.", verdict.gpu, verdict.why)],
        )
    });
    report.table(&Vec::from_iter(verdicts));
}

/// On a terminal, a name that is too long loses its middle.
fn list_kernels(kernels: &[Located], label: impl Fn(&Located) -> String, report: &mut Report) {
    let widths = Vec::from_iter(Column::all().map(|column| {
        let figures = kernels
            .iter()
            .map(|located| column.shown(&located.kernel.details).len());
        figures.max().unwrap_or(0).max(column.heading().len())
    }));
    let in_columns = |cell: &dyn Fn(Column) -> String| {
        String::from_iter(
            Column::all()
                .zip(&widths)
                .map(|(column, &width)| format!("{:width$}  ", cell(column))),
        )
    };
    let heading = in_columns(&|column| column.heading().into());
    let width = output::terminal_width()
        .unwrap_or(usize::MAX)
        .saturating_sub(2);
    let room = width.saturating_sub(heading.len());
    report.line(&format!("{heading}kernel"));
    for located in kernels {
        let (figures, name) = (
            in_columns(&|column| column.shown(&located.kernel.details)),
            label(located),
        );
        if room >= LEAST_ROOM || name.len() <= room {
            report.line(&(figures + &shortened(name, room)));
        } else {
            report.line(figures.trim_end());
            report.line(&format!("  {}", shortened(name, width.saturating_sub(2))));
        }
    }
    if kernels
        .iter()
        .any(|located| located.kernel.details.dynamic_stack)
    {
        report.line("A + marks a dynamic stack, whose size is known only at run time.");
    }
}

fn shortened(name: String, room: usize) -> String {
    let length = if name.len() <= room {
        return name;
    } else {
        name.chars().count()
    };
    let (start, end) = (room * 2 / 3, (room / 3).saturating_sub(3));
    String::from_iter(
        name.chars()
            .take(start)
            .chain("...".chars())
            .chain(name.chars().skip(length.saturating_sub(end))),
    )
}

fn describe_sizes(inspection: &Inspection, report: &mut Report) {
    let mut sizes = BTreeMap::<&str, u64>::new();
    for code in inspection
        .files
        .iter()
        .flat_map(|file| &file.inventory.targets)
    {
        let size = sizes.entry(&code.target).or_default();
        *size = size.saturating_add(code.bytes);
    }
    if inspection.files.len() > 1 {
        report.section(
            "GPU code by target",
            sizes
                .iter()
                .map(|(target, &size)| row(PLAIN, [&text::size(size), target])),
        );
    }
    // The list of kernels says it all unless some template has several instances.
    let templates = &inspection.templates;
    if !inspection.packages.is_empty()
        || templates
            .iter()
            .any(|template| template.kernels > sizes.len())
    {
        let rows = templates.iter().take(MOST_TEMPLATES);
        report.section(
            "Largest kernel templates",
            rows.map(|one| {
                row(
                    PLAIN,
                    [
                        &text::size(one.bytes),
                        &text::counted(one.kernels, "kernel"),
                        &one.name,
                    ],
                )
            }),
        );
    }
}

fn form_of(code: &Code) -> String {
    let form = match code.form {
        Form::CodeObject(version) => format!("code object version {version}"),
        Form::Bitcode => "LLVM bitcode, still to be linked".into(),
        Form::Spirv => "SPIR-V, compiled for the GPU when the program loads".into(),
        Form::Other => "unknown".into(),
    };
    if code.compressed {
        format!("{form}, compressed")
    } else {
        form
    }
}
