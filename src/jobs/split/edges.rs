//! Makes a step of each listed job, and finds the temporary files that connect them.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::jobs::Shortcuts;
use crate::jobs::graph::{Action, Step};
use crate::jobs::subject::Subject;
use crate::listing::{ListedJob, Listing, Refusal, Role, Tool};
use crate::os::Job;
use crate::os::string;
use crate::text;

/// The suffix of the assembly file that embeds linked GPU code. `-###` names it but does not write it.
const SCRIPT_SUFFIX: &str = "mcin";

/// The steps are the listed jobs, in their order, followed by any that writes the assembly file.
pub(super) fn steps_of(listing: &Listing, shortcuts: &Shortcuts) -> Result<Vec<Step>, Refusal> {
    let mut written = HashSet::new();
    let (mut steps, mut scripts) = (Vec::new(), Vec::new());
    for listed in &listing.jobs {
        let outputs = Vec::from_iter(listed.outputs().into_iter().map(PathBuf::from));
        if let Some(again) = outputs
            .iter()
            .find(|file| !written.insert(file.to_path_buf()))
        {
            return Err(format!("two of its jobs write {}", again.display()));
        }
        let mut inputs = Vec::new();
        for word in &listed.job.arguments {
            match temporaries_in(word, &listing.directory, &written) {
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
        // The driver keeps some files between jobs where the user is, and removes them itself.
        let is_between_jobs = |word: &&OsString| {
            let is_named = |file: &PathBuf| !outputs.contains(file) && is_named_by(word, file);
            !listing.is_temporary(word) && written.iter().any(is_named)
        };
        if let Some(word) = listed.job.arguments.iter().find(is_between_jobs) {
            return Err(format!(
                "one of its jobs reads {}, which another writes",
                word.display()
            ));
        }
        if outputs.is_empty() {
            return Err(format!(
                "the output of {} is not known",
                listed.job.program.display()
            ));
        }
        let mut subject = Subject::of(listed);
        if subject.file.is_none() {
            let is_before = |step: &&Step| step.outputs.iter().any(|file| inputs.contains(file));
            let mut sources = steps
                .iter()
                .filter(is_before)
                .map(|step| &step.subject.file);
            let first = sources
                .next()
                .filter(|first| sources.all(|other| other == *first));
            subject.file = first.cloned().flatten();
        }
        steps.push(Step {
            subject,
            ..Step::new(
                listed.title(),
                action_of(listed, shortcuts)?,
                inputs,
                outputs,
            )
        });
    }
    if scripts.len() > 1 {
        return Err("it embeds more than one bundle".into());
    }
    steps.extend(scripts);
    Ok(steps)
}

fn action_of(listed: &ListedJob, shortcuts: &Shortcuts) -> Result<Action, Refusal> {
    let job = shortcuts.in_directory(without_probe_options(listed, shortcuts)?);
    Ok(match listed.wrapped_targets() {
        count @ 2.. => Action::RunWide(job, count),
        _ => Action::Run(job),
    })
}

/// A job that records the driver's command line would record the words that asked for the listing too.
fn without_probe_options(listed: &ListedJob, shortcuts: &Shortcuts) -> Result<Job, Refusal> {
    let mut job = listed.job.clone();
    let added = text::concat(" ", shortcuts.probe_options().join(OsStr::new(" ")));
    for option in listed
        .options()
        .filter(|option| option.role == Role::CommandRecord)
    {
        let [before, after] =
            text::split_at(option.value.as_encoded_bytes(), added.as_encoded_bytes())[..]
        else {
            return Err(crate::listing::safety::needs_driver(option));
        };
        for word in job
            .arguments
            .iter_mut()
            .filter(|word| *word == option.value)
        {
            *word = string::owned([before, after].concat());
        }
    }
    Ok(job)
}

/// Whether a word is a file's name, or has it as a value.
fn is_named_by(word: &OsStr, file: &Path) -> bool {
    let mut values = word.as_encoded_bytes().split(|byte| b"=,".contains(byte));
    word == file || values.any(|value| string::borrowed(value) == file)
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
