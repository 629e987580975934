//! Carries out the steps of a graph that need no other program.

use std::path::{Path, PathBuf};

use crate::Refusal;
use crate::jobs::graph::{Action, Graph, Step};
use base::error::{Error, Result};
use base::os::{Job, fs, write};
use binary::host_object;
use wrapper::dependencies::file as dependency_file;

/// What is left to do for a step.
pub enum Progress {
    Done,
    /// The file has no GPU code.
    Skipped,
    /// A job is to run, which can use up to this many slots.
    Run(Job, usize),
    GiveUp(Refusal),
}

pub fn begin(step: &Step) -> Result<Progress> {
    if let Some(host_object) = &step.only_for
        && !binary::has_gpu_code(&read(host_object)?)
    {
        return Ok(Progress::Skipped);
    }
    let contents = match &step.action {
        Action::Run(job) | Action::RunDriver { job, .. } => {
            return Ok(Progress::Run(job.clone(), 1));
        }
        Action::RunWide(job, width) => return Ok(Progress::Run(job.clone(), *width)),
        Action::Write(bytes) => bytes.clone(),
        Action::Embed { section, otherwise } => match embed(step, *section)? {
            Some(object) => object,
            None => return Ok(Progress::Run(otherwise.clone(), 1)),
        },
        // An object without GPU code leaves this file empty, and the host's object will not use it.
        Action::TakeCodeObject { ids } => {
            let object = read(&step.inputs[0])?;
            match host_object::only_code_object(&object, ids) {
                _ if !binary::has_gpu_code(&object) => Vec::new(),
                Some(code) => code,
                None => {
                    return Ok(Progress::GiveUp(Refusal::UnexpectedBundle(ids.join(" and "))));
                }
            }
        }
        Action::MergeDependencies { has_phony_targets, .. } => merge_dependencies(&step.inputs, *has_phony_targets)?,
    };
    // If this fails, an older output must not pass for the new one.
    let output = &step.outputs[0];
    write::replace(output, &contents).inspect_err(|_| write::remove_regular_file(output))?;
    Ok(Progress::Done)
}

/// A pass must give bare code, since a later step bundles it.
pub fn has_made_bundle(step: &Step) -> bool {
    read(&step.outputs[0]).is_ok_and(|code| binary::bundle::is_bundle(&code))
}

/// clang writes the dependency file of a compile that fails, too.
pub fn keep_dependencies(graph: &Graph, failed: &Step) {
    for step in &graph.steps {
        if let Action::MergeDependencies { from_driver, .. } = &step.action
            && let Some(part) = from_driver.iter().find(|part| failed.outputs.contains(part))
            && let Ok(part) = read(part)
        {
            // The compile's own error is the one to report.
            let _ = write::replace(&step.outputs[0], &part);
        }
    }
}

fn merge_dependencies(parts: &[PathBuf], has_phony_targets: bool) -> Result<Vec<u8>> {
    // A skipped compile has written no file.
    let others = parts[1..].iter().filter(|part| fs::exists(part));
    let others = others.map(|part| read(part)).collect::<Result<Vec<_>>>()?;
    let first = read(&parts[0])?;
    Ok(dependency_file::merge(&first, &others, has_phony_targets))
}

/// The finished object, unless the host side must be compiled again.
fn embed(step: &Step, section: Option<&str>) -> Result<Option<Vec<u8>>> {
    let draft = read(&step.inputs[0])?;
    if !binary::has_gpu_code(&draft) {
        return Ok(Some(draft.to_vec()));
    }
    let payload = read(&step.inputs[1])?;
    Ok(section.and_then(|section| host_object::fill_section(&draft, section, &payload)))
}

fn read(path: &Path) -> Result<fs::Mapped> {
    fs::map(path).map_err(Error::file("read", path))
}
