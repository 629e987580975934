//! `hipshim inspect` shows the GPU code in files, whether it runs on a GPU, and whether it keeps to limits.

mod describe;
mod extraction;
mod gate;
mod inventory;
mod selection;
mod verdict;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::Regex;
use serde::Serialize;

use super::Answer;
use super::figures::Column;
use super::report::print_json;
use crate::package;
use base::error::{Error, Result};
use base::os::output;
use binary::contents::Depth;
use binary::target_id::TargetId;
use extraction::{Extracted, Saved};
use gate::{Gate, Limit, Violation};
use inventory::Inventory;
use selection::Template;
use verdict::Verdict;
use wrapper::install::gpus;

#[derive(clap::Args)]
pub struct Options {
    /// List each kernel, with its registers, memory, spills, occupancy and size
    #[arg(long)]
    kernels: bool,
    /// Check for this GPU, such as gfx90a:xnack+, instead of this machine's
    #[arg(long, value_name = "TARGET")]
    require: Vec<String>,
    /// Show only the kernels whose name or symbol matches this
    #[arg(long = "match", value_name = "REGEX")]
    pattern: Option<Regex>,
    /// List the kernels by this figure, the worst first
    #[arg(long, value_name = "COLUMN", ignore_case = true)]
    sort: Option<Column>,
    /// List only the first N kernels; without --sort, the largest
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Fail if a kernel's figure is above a limit, as in spills=0
    #[arg(long, value_name = "COLUMN=N", value_parser = Limit::parse)]
    max: Vec<Limit>,
    /// Fail if a kernel's figure is below a limit, as in occupancy=4
    #[arg(long, value_name = "COLUMN=N", value_parser = Limit::parse)]
    min: Vec<Limit>,
    /// Write the code objects into this directory
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,
    /// Show the instructions of the kernels that are listed
    #[arg(long, conflicts_with = "json")]
    disassemble: bool,
    /// Print JSON, for tools
    #[arg(long)]
    json: bool,
    /// Objects, archives, programs, libraries or code objects; or directories, wheels or tarballs of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Default, Serialize)]
struct Inspection {
    files: Vec<InspectedFile>,
    packages: Vec<InspectedPackage>,
    templates: Vec<Template>,
    /// This is `None` if no limit is set.
    violations: Option<Vec<Violation>>,
    extracted: Vec<Extracted>,
    /// Whether everything that was asked for could be read.
    #[serde(skip)]
    is_complete: bool,
}

#[derive(Serialize)]
struct InspectedFile {
    path: String,
    #[serde(flatten)]
    inventory: Inventory,
    verdicts: Vec<Verdict>,
}

/// A directory, a wheel or a tarball.
#[derive(Serialize)]
struct InspectedPackage {
    path: String,
    files: usize,
    without_gpu_code: usize,
}

struct Inspector {
    gpus: Vec<TargetId>,
    is_required: bool,
    depth: Depth,
    saved: Option<Saved>,
    found: Inspection,
}

pub fn run(options: &Options) -> Result<Answer> {
    let gate = Gate { max: &options.max, min: &options.min };
    let order = options.sort.or(options.top.map(|_| Column::Bytes));
    let selects = options.pattern.is_some() || options.top.is_some();
    let lists_kernels = options.kernels || order.is_some() || options.disassemble || selects && !gate.is_set();
    let objdump = options.disassemble.then(extraction::objdump).transpose()?;
    let saves = options.disassemble || options.extract.is_some();
    let is_required = !options.require.is_empty();
    let mut reader = Inspector {
        gpus: if is_required { verdict::required(&options.require)? } else { gpus::with_features()? },
        is_required,
        depth: if lists_kernels || gate.is_set() || saves { Depth::Code } else { Depth::Targets },
        saved: saves.then(Saved::new).transpose()?,
        found: Inspection { is_complete: true, ..Inspection::default() },
    };
    for path in &options.paths {
        reader.read(path);
    }
    let mut found = reader.found;
    let saved = reader.saved;
    if let Some(error) = saved.as_ref().and_then(|saved| saved.trouble.clone()) {
        return Err(error);
    }

    if let Some(pattern) = &options.pattern {
        selection::keep_matching(&mut found.files, pattern);
    }
    found.templates = selection::templates(&found.files);
    if gate.is_set() {
        found.violations = Some(gate.violations(&found.files));
        if let Some(error) = gate.lack_of_data(&found.files) {
            found.report(&error);
        }
    }
    if let Some(column) = order {
        selection::sort(&mut found.files, column, options.top.unwrap_or(usize::MAX));
    }
    if let Some((saved, directory)) = saved.as_ref().zip(options.extract.as_ref()) {
        found.extracted = saved.extract(directory, selects.then_some(&found.files))?;
    }
    if lists_kernels {
        selection::fill_in_names(&mut found.files);
    } else {
        let inventories = found.files.iter_mut().map(|file| &mut file.inventory);
        inventories.flat_map(|inventory| &mut inventory.targets).for_each(|code| code.kernels = None);
    }
    if options.json {
        print_json(&found)?;
    } else {
        let mut report = describe::report(&found, order);
        let ends_with_verdict = found.files.len() == 1 && found.packages.is_empty() && reader.depth == Depth::Targets;
        if is_required && !ends_with_verdict {
            describe::conclude(&found, &reader.gpus, &mut report);
        }
        report.print()?;
    }
    if let Some((saved, objdump)) = saved.zip(objdump) {
        saved.disassemble(&found.files, &objdump)?;
    }
    Ok(found.answer(is_required))
}

impl Inspector {
    fn read(&mut self, path: &Path) {
        let mut package = InspectedPackage { path: path.display().to_string(), files: 0, without_gpu_code: 0 };
        let mut add = |file: Result<package::File>| match file.and_then(|file| self.inspect(&file)) {
            Ok(file) => {
                package.files += 1;
                package.without_gpu_code += usize::from(file.is_none());
                self.found.files.extend(file);
            }
            Err(error) => self.found.report(&error),
        };
        if package::visit(path, &mut add) {
            self.found.packages.push(package);
        }
    }

    /// Returns `None` for a file in a package that has no GPU code.
    fn inspect(&mut self, file: &package::File) -> Result<Option<InspectedFile>> {
        let is_in_package = !file.inner_name.is_empty();
        // A package's report says what makes it large, which takes its kernels.
        let depth = if is_in_package { Depth::Code } else { self.depth };
        let mut inventory = Inventory::of(file, depth, &mut |name, image, kernels| {
            if let Some(number) = self.saved.as_mut().map(|saved| saved.add(name, image)) {
                for kernel in kernels.iter_mut() {
                    kernel.saved_as = number;
                }
            }
        })?;
        if is_in_package && !inventory.has_gpu_code() {
            return Ok(None);
        } else if !inventory.is_of_known_format {
            return Err(Error::new(
                format!("{} is not an object, archive, executable, shared library or code object", file.name),
                "name a file that a compiler or a linker has made, or a directory, a wheel or a tarball",
            ));
        }
        let is_judged = self.is_required || !inventory.targets.is_empty();
        let judge = |inventory: &Inventory| {
            let gpus = self.gpus.iter().filter(|_| is_judged);
            gpus.map(|gpu| verdict::of(inventory, gpu)).collect_vec()
        };
        let fails = judge(&inventory).iter().any(|verdict| verdict.runs == Some(false));
        // Only a kernel can tell which of a library's units lacks the target.
        if fails
            && inventory.units.len() > 1
            && depth == Depth::Targets
            && !file.is_archive
            && let Ok(deeper) = Inventory::of(file, Depth::Code, &mut |_, _, kernels| kernels.clear())
        {
            inventory.units = deeper.units;
        }
        Ok(Some(InspectedFile { path: file.name.clone(), verdicts: judge(&inventory), inventory }))
    }
}

impl Inspection {
    fn report(&mut self, error: &Error) {
        output::error("hipshim", error);
        self.is_complete = false;
    }

    fn has_package_without_code(&self) -> bool {
        self.packages.iter().any(|package| package.files == package.without_gpu_code)
    }

    fn answer(&self, is_required: bool) -> Answer {
        let verdicts = || self.files.iter().flat_map(|file| &file.verdicts);
        if !self.is_complete || verdicts().any(|verdict| verdict.runs.is_none()) {
            return Answer::Trouble;
        }
        let lacks_code = is_required && self.has_package_without_code();
        let is_within_limits = self.violations.as_ref().is_none_or(Vec::is_empty);
        (is_within_limits && !lacks_code && verdicts().all(|verdict| verdict.runs == Some(true))).into()
    }
}
