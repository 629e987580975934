//! Makes a step of each listed job, and finds the temporary files that connect them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{Refusal, Split};
use crate::jobs::graph::{Action, Step};
use crate::jobs::listing::{ListedJob, Listing, Tool};
use crate::os::string;
use crate::text;

/// The suffix of the assembly file that embeds linked GPU code. `-###` names it but does not write it.
const SCRIPT_SUFFIX: &str = "mcin";

/// The steps are the listed jobs, in their order, followed by any that writes the assembly file.
pub(super) fn steps_of(listing: &Listing, split: &Split) -> Result<Vec<Step>, Refusal> {
    let mut written = HashSet::new();
    let (mut steps, mut scripts) = (Vec::new(), Vec::new());
    for listed in &listing.jobs {
        let outputs = Vec::from_iter(listed.outputs().into_iter().map(PathBuf::from));
        written.extend(outputs.iter().cloned());
        let mut inputs = Vec::new();
        for word in &listed.job.arguments {
            match temporaries_in(word, &split.directory, &written) {
                Some(files) => {
                    inputs.extend(files.into_iter().filter(|file| !outputs.contains(file)))
                }
                None if listed.tool == Tool::Assembler
                    && is_script(word.as_ref())
                    && !listing.script.is_empty() =>
                {
                    // The script names the bundle, so the assembler reads that too.
                    let is_named = |file: &&PathBuf| {
                        text::contains(&listing.script, file.as_os_str().as_encoded_bytes())
                    };
                    let bundle = written
                        .iter()
                        .find(is_named)
                        .ok_or("the assembly that embeds the GPU code names no bundle")?;
                    inputs.extend([word.into(), bundle.clone()]);
                    scripts.push(Step::new(
                        "write the assembly that embeds the bundle",
                        Action::Write(listing.script.clone()),
                        Vec::new(),
                        vec![word.into()],
                    ));
                }
                None => {
                    return Err(format!(
                        "no job writes the temporary file in {}",
                        word.display()
                    ));
                }
            }
        }
        if outputs.is_empty() {
            return Err(format!(
                "the output of {} is not known",
                listed.job.program.display()
            ));
        }
        steps.push(Step::new(
            listed.title(),
            action_of(listed, split),
            inputs,
            outputs,
        ));
    }
    if scripts.len() > 1 {
        return Err("it embeds more than one bundle".into());
    }
    steps.extend(scripts);
    Ok(steps)
}

fn action_of(listed: &ListedJob, split: &Split) -> Action {
    let job = split.in_directory(listed.job.clone());
    match listed.tool {
        Tool::LinkerWrapper if split.target_count > 1 => Action::RunWide(job, split.target_count),
        _ => Action::Run(job),
    }
}

fn is_script(file: &Path) -> bool {
    file.extension()
        .is_some_and(|suffix| suffix == SCRIPT_SUFFIX)
}

/// The temporary files that a word names, each of which ends at a comma or with the word. It returns
/// `None` if one of them is not among the `written` files.
fn temporaries_in(
    word: &OsStr,
    directory: &Path,
    written: &HashSet<PathBuf>,
) -> Option<Vec<PathBuf>> {
    let bytes = word.as_encoded_bytes();
    let starts = memchr::memmem::find_iter(bytes, directory.as_os_str().as_encoded_bytes());
    let file_at = |start: usize| {
        let rest = &bytes[start..];
        let ends = memchr::memchr_iter(b',', rest).chain([rest.len()]);
        ends.map(|end| Path::new(string::borrowed(&rest[..end])))
            .find_map(|file| written.get(file).cloned())
    };
    starts.map(file_at).collect()
}
