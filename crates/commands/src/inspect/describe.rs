//! What `inspect` has found, as text.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};

use super::inventory::Code;
use super::selection::{self, Located};
use super::{InspectedFile, Inspection};
use crate::figures::Column;
use crate::report::{ADDED, HEADING, NOTICE, REMOVED, Report, row};
use base::os::output;
use base::text;
use binary::contents::CodeForm;
use binary::target_id::TargetId;

const MOST_TEMPLATES: usize = 10;
/// With less room than this beside the figures, a kernel's name gets a line of its own.
const LEAST_ROOM: usize = 40;

/// The answer to `--require` for all files together, which a long report would bury.
pub(super) fn conclude(inspection: &Inspection, gpus: &[TargetId], report: &mut Report) {
    let total = inspection.files.len();
    let files = text::counted(total, "file");
    for gpu in gpus.iter().map(TargetId::to_string) {
        let verdicts = || inspection.files.iter().flat_map(|file| &file.verdicts).filter(|verdict| verdict.gpu == gpu);
        let failing = verdicts().filter(|verdict| verdict.runs == Some(false)).count();
        let is_known = inspection.is_complete && verdicts().all(|verdict| verdict.runs.is_some());
        report.heading(if failing > 0 {
            format!("Verdict for {gpu}: no, for {failing} of {files}.")
        } else if !is_known {
            format!("Verdict for {gpu}: it cannot be told.")
        } else if inspection.has_package_without_code() {
            format!("Verdict for {gpu}: no, since a package has no GPU code.")
        } else {
            format!("Verdict for {gpu}: yes, for {files}.")
        });
    }
}

/// `order` puts the kernels of all files and targets into one table.
pub(super) fn report(inspection: &Inspection, order: Option<Column>) -> Report {
    let mut report = Report::default();
    let files = &inspection.files[..];
    for file in files {
        describe_file(file, &mut report);
        let kernels = selection::kernels(std::slice::from_ref(file)).filter(|_| order.is_none());
        for kernels in kernels.collect_vec().chunk_by(|one, next| one.target == next.target) {
            report.heading(format!("Kernels of {} for {}", file.path, kernels[0].target));
            list_kernels(kernels, |located| located.kernel.name.clone(), &mut report);
        }
    }
    if let Some(column) = order {
        let mut kernels = Vec::from_iter(selection::kernels(files));
        kernels.sort_by_key(|located| selection::rank(column, &located.kernel.details));
        report.heading(format!("Kernels by {}", column.heading()));
        let label = |located: &Located| match files {
            [_] => format!("{} {}", located.target, located.kernel.name),
            _ => format!("{} {} in {}", located.target, located.kernel.name, located.file),
        };
        list_kernels(&kernels, label, &mut report);
    }
    for package in &inspection.packages {
        let without = package.without_gpu_code;
        let with = text::counted(package.files - without, "file");
        report.heading(&package.path);
        report.line(format!("It has {with} with GPU code, and {without} without."));
    }
    describe_sizes(inspection, &mut report);
    let extracted = inspection.extracted.iter().map(|code| row![code.path, format!("from {}", code.from)]);
    report.section("Extracted", extracted);
    match inspection.violations.as_deref() {
        Some([]) if inspection.is_complete => report.heading("Every kernel is within the limits."),
        None | Some([]) => {}
        Some(violations) => {
            report.heading("Kernels that break a limit");
            for one in violations {
                let why = &one.why;
                let name = &one.name;
                let target = &one.target;
                let file = &one.file;
                report.line(format!("{why}: {name}, for {target} in {file}"));
            }
        }
    }
    report
}

fn describe_file(file: &InspectedFile, report: &mut Report) {
    let inventory = &file.inventory;
    let compressed = file.inventory.compressed_bytes;
    let libraries = inventory.needed_libraries.join(", ");
    report.heading(&file.path);
    if !inventory.targets.is_empty() {
        let size = match compressed {
            0 => "bytes",
            _ => "unpacked bytes",
        };
        let heading = row!["target", size, "units", "form"].styled(HEADING);
        let row = |code: &Code| row![code.target, code.bytes, code.count, form_of(code)];
        report.table(chain([heading], inventory.targets.iter().map(row)));
    } else if !libraries.is_empty() {
        report.line(format!("It has no GPU code of its own. It needs {libraries}."));
    } else if !inventory.is_out_of_reach() {
        report.line("It has no GPU code.");
    }
    if compressed > 0 {
        report.line(format!("The compressed code takes {compressed} bytes in the file."));
    }
    if !inventory.kpack_archives.is_empty() {
        let archives = inventory.kpack_archives.join(", ");
        report.line(format!("Its GPU code was moved to .kpack archives, which hipshim cannot read: {archives}"));
    }
    for name in &inventory.bitcode_objects {
        report.line(format!("{name} is LLVM bitcode, whose GPU code hipshim cannot read; inspect the linked file."));
    }
    report.table(file.verdicts.iter().map(|verdict| {
        let (style, lead) = match verdict.runs {
            Some(true) => (ADDED, "Runs on"),
            Some(false) if !libraries.is_empty() => (NOTICE, "Cannot be judged for"),
            Some(false) => (REMOVED, "Does not run on"),
            None => (NOTICE, "May or may not run on"),
        };
        row![format!("{lead} {}: {}.", verdict.gpu, verdict.why)].styled(style)
    }));
}

/// On a terminal, a name that is too long loses its middle.
fn list_kernels(kernels: &[Located], label: impl Fn(&Located) -> String, report: &mut Report) {
    let widths = Vec::from_iter(Column::all().map(|column| {
        let figures = kernels.iter().map(|located| column.shown(&located.kernel.details).len());
        figures.max().unwrap_or(0).max(column.heading().len())
    }));
    let in_columns = |cell: &dyn Fn(Column) -> String| {
        let cells = Column::all().map(cell).zip(&widths);
        String::from_iter(cells.map(|(text, &width)| format!("{text:width$}  ")))
    };
    let heading = in_columns(&|column| column.heading().into());
    let width = output::terminal_width().saturating_sub(2);
    let room = width.saturating_sub(heading.len());
    report.line(format!("{heading}kernel"));
    for located in kernels {
        let figures = in_columns(&|column| column.shown(&located.kernel.details));
        let name = label(located);
        if room >= LEAST_ROOM || name.len() <= room {
            report.line(&(figures + &shortened(name, room)));
        } else {
            report.line(figures.trim_end());
            report.line(format!("  {}", shortened(name, width.saturating_sub(2))));
        }
    }
    if kernels.iter().any(|located| located.kernel.details.dynamic_stack) {
        report.line("A + marks a dynamic stack, whose size is known only at run time.");
    }
}

fn shortened(name: String, room: usize) -> String {
    if name.len() <= room {
        return name;
    }
    let start = room * 2 / 3;
    let end = (room / 3).saturating_sub(3);
    let start = name.chars().take(start);
    let end = name.chars().tail(end);
    chain!(start, "...".chars(), end).collect()
}

fn describe_sizes(inspection: &Inspection, report: &mut Report) {
    let files = &inspection.files;
    let templates = &inspection.templates;
    let mut sizes = BTreeMap::<&str, u64>::new();
    for code in files.iter().flat_map(|file| &file.inventory.targets) {
        let size = sizes.entry(&code.target).or_default();
        *size = size.saturating_add(code.bytes);
    }
    if files.len() > 1 {
        let rows = sizes.iter().map(|(target, &size)| row![text::size(size), target]);
        report.section("GPU code by target", rows);
    }
    // The list of kernels says it all unless some template has several instances.
    if !inspection.packages.is_empty() || templates.iter().any(|template| template.kernels > sizes.len()) {
        let rows = templates.iter().take(MOST_TEMPLATES).map(|template| {
            let count = text::counted(template.kernels, "kernel");
            row![text::size(template.bytes), count, template.name]
        });
        report.section("Largest kernel templates", rows);
    }
}

fn form_of(code: &Code) -> String {
    let form: String = match code.form {
        CodeForm::CodeObject(version) => format!("code object version {version}"),
        CodeForm::Bitcode => "LLVM bitcode, still to be linked".into(),
        CodeForm::Spirv => "SPIR-V, compiled for the GPU when the program loads".into(),
        CodeForm::Other => "unknown".into(),
    };
    form + if code.compressed { ", compressed" } else { "" }
}
