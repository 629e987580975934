//! Carries out the steps of a graph that need no other program.

use std::io::Write;
use std::path::Path;

use super::dependency_file;
use crate::binary::host_object;
use crate::error::{Error, Result};
use crate::jobs::graph::{Action, Step};
use crate::os::{Job, fs, write};

/// What is left to do for a step.
pub enum Progress {
    Done,
    /// A job is to run, which can use up to this many slots.
    Run(Job, usize),
}

pub fn begin(step: &Step) -> Result<Progress> {
    let contents = match &step.action {
        Action::Run(job) => return Ok(Progress::Run(job.clone(), 1)),
        Action::RunWide(job, width) => return Ok(Progress::Run(job.clone(), *width)),
        Action::Write(bytes) => bytes.clone(),
        Action::Embed { section, otherwise } => match embed(step, *section)? {
            Some(object) => object,
            None => return Ok(Progress::Run(otherwise.clone(), 1)),
        },
        // An object without GPU code leaves this file empty, and the host's object will not use it.
        Action::TakeCodeObject => match read(&step.inputs[0])? {
            object if !host_object::needs_gpu_code(&object) => Vec::new(),
            object => host_object::only_code_object(&object).ok_or_else(|| {
                Error::new(
                    format!("cannot {}", step.title),
                    "set HIPSHIM_JOBS=0 to compile without splitting",
                )
            })?,
        },
        Action::MergeDependencies { has_phony_targets } => {
            // A skipped compile has written no file.
            let others = step.inputs[1..]
                .iter()
                .filter(|part| fs::exists(part))
                .map(|part| Ok(read(part)?.to_vec()));
            dependency_file::merge(
                &read(&step.inputs[0])?,
                &others.collect::<Result<Vec<_>>>()?,
                *has_phony_targets,
            )
        }
    };
    let output = &step.outputs[0];
    write::replace(output, |file| file.write_all(&contents))
        .map_err(Error::file("write", output))?;
    Ok(Progress::Done)
}

/// The finished object, unless the host side must be compiled again.
fn embed(step: &Step, section: Option<&str>) -> Result<Option<Vec<u8>>> {
    let draft = read(&step.inputs[0])?;
    if !host_object::needs_gpu_code(&draft) {
        return Ok(Some(draft.to_vec()));
    }
    let payload = read(&step.inputs[1])?;
    Ok(section.and_then(|section| host_object::fill_section(&draft, section, &payload)))
}

pub fn needs_gpu_code(host_object: &Path) -> Result<bool> {
    Ok(host_object::needs_gpu_code(&read(host_object)?))
}

fn read(path: &Path) -> Result<fs::Mapped> {
    fs::map(path).map_err(Error::file("read", path))
}
