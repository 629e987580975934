//! `hipshim inspect` shows the GPU code in files, and whether it runs on a GPU.

mod inventory;

use std::path::PathBuf;

use serde::Serialize;

use self::inventory::{Code, Inventory, Verdict};
use crate::binary::contents::{Depth, Form};
use crate::binary::target_id::{SPIRV, TargetId};
use crate::commands::Answer;
use crate::commands::report::{ADDED, HEADING, NOTICE, PLAIN, REMOVED, Report, print_json, row};
use crate::error::{Error, Result};
use crate::install::gpus;
use crate::os::output;
use crate::text;

#[derive(clap::Args)]
pub struct Options {
    /// List each kernel, with its registers, LDS and scratch
    #[arg(long)]
    kernels: bool,
    /// Check for this GPU, such as gfx90a:xnack+, instead of this machine's
    #[arg(long, value_name = "TARGET")]
    require: Vec<String>,
    /// Print JSON, for tools
    #[arg(long)]
    json: bool,
    /// Objects, archives, executables, shared libraries or code objects
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Inspection {
    files: Vec<File>,
}

#[derive(Serialize)]
struct File {
    path: String,
    #[serde(flatten)]
    inventory: Inventory,
    verdicts: Vec<Verdict>,
}

pub fn run(options: &Options) -> Result<Answer> {
    let is_required = !options.require.is_empty();
    let gpus = if is_required {
        required(&options.require)?
    } else {
        gpus::with_features()?
    };
    let depth = if options.kernels {
        Depth::Code
    } else {
        Depth::Targets
    };
    let (mut files, mut answer) = (Vec::new(), Answer::Yes);
    for path in &options.files {
        match Inventory::of(path, depth) {
            Ok(inventory) => {
                let judged = if is_required || !inventory.targets.is_empty() {
                    &gpus[..]
                } else {
                    &[]
                };
                let verdicts = gpus_verdicts(&inventory, judged);
                files.push(File {
                    path: path.display().to_string(),
                    inventory,
                    verdicts,
                });
            }
            Err(error) => {
                output::error("hipshim", &error);
                answer = Answer::Trouble;
            }
        }
    }
    for verdict in files.iter().flat_map(|file| &file.verdicts) {
        answer = answer.max(verdict.runs.map_or(Answer::Trouble, Answer::from));
    }
    if options.json {
        print_json(&Inspection { files })?;
    } else {
        let mut report = Report::default();
        files.iter().for_each(|file| describe(file, &mut report));
        report.print()?;
    }
    Ok(answer)
}

fn required(lists: &[String]) -> Result<Vec<TargetId>> {
    let parse = |name: &str| {
        let gpu = TargetId::parse(name)
            .filter(|gpu| gpu.processor.starts_with("gfx") || gpu.processor == SPIRV);
        let is_known = |gpu: &TargetId| {
            gpu.features
                .keys()
                .all(|feature| feature == "xnack" || feature == "sramecc")
        };
        gpu.filter(is_known).ok_or_else(|| {
            Error::new(
                format!("--require names `{name}`, which is not a GPU target"),
                "write one such as gfx90a or gfx90a:sramecc+:xnack-",
            )
        })
    };
    // An empty value is kept, so that it is refused.
    let names = lists.iter().flat_map(|list| {
        Some(text::list(list.as_ref()))
            .filter(|names| !names.is_empty())
            .unwrap_or(vec![list.into()])
    });
    names.map(|name| parse(&name.to_string_lossy())).collect()
}

/// The runtime leaves xnack off unless it is asked for, so that is assumed of a GPU that does not say.
fn gpus_verdicts(inventory: &Inventory, gpus: &[TargetId]) -> Vec<Verdict> {
    let verdict = |gpu: &TargetId| {
        let mut assumed = gpu.clone();
        assumed.features.entry("xnack".into()).or_insert(false);
        Verdict {
            gpu: gpu.to_string(),
            ..inventory.verdict(&assumed)
        }
    };
    gpus.iter().map(verdict).collect()
}

fn describe(file: &File, report: &mut Report) {
    let inventory = &file.inventory;
    report.heading(&file.path);
    if !inventory.targets.is_empty() {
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
            [row(HEADING, ["target", "bytes", "units", "form"])]
                .into_iter()
                .chain(rows),
        ));
    } else if !inventory.is_out_of_reach() {
        report.line("It has no GPU code.");
    }
    if !inventory.kpack_archives.is_empty() {
        report.line(&format!(
            "Its GPU code was moved to .kpack archives, which hipshim cannot read: {}",
            inventory.kpack_archives.join(", ")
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
            Some(false) => (REMOVED, "Does not run on"),
            None => (NOTICE, "May or may not run on"),
        };
        row(
            style,
            [&format!("{lead} {}: {}.", verdict.gpu, verdict.why)],
        )
    });
    report.table(&Vec::from_iter(verdicts));

    for (code, kernels) in inventory
        .targets
        .iter()
        .filter_map(|code| Some((code, code.kernels.as_ref()?)))
    {
        let rows = kernels.iter().map(|kernel| {
            let used = &kernel.details;
            let numbers = [
                used.vgprs,
                used.agprs,
                used.sgprs,
                used.lds_bytes,
                used.scratch_bytes,
            ]
            .map(|number| number.to_string());
            (
                PLAIN,
                numbers.into_iter().chain([kernel.name.clone()]).collect(),
            )
        });
        let header = (!kernels.is_empty()).then(|| {
            row(
                HEADING,
                ["VGPRs", "AGPRs", "SGPRs", "LDS", "scratch", "kernel"],
            )
        });
        report.section(
            &format!("Kernels of {} for {}", file.path, code.target),
            header.into_iter().chain(rows),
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
