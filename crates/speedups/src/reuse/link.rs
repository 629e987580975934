//! Reuses what a GPU linker or a compressing bundler has made from the same files.

use std::ffi::OsString;
use std::path::Path;
use std::process::{ExitStatus, Output};

use super::entry::StoredOutput;
use super::program::Program;
use super::{ASSEMBLY_READS_FILE, READS_FILE};
use crate::listing::{ListedJob, Refusal, Role, Shortcut};
use crate::savings::Note;
use crate::store::Store;
use base::os::{fs, process};
use base::text;
use binary::{bitcode, package};

/// There is no result if the job is still to run.
pub fn link(listed: &ListedJob, store: &Store, note: &mut Note) -> Option<Output> {
    let [output] = listed.outputs()[..] else {
        return None;
    };
    let key = key_of(listed, store).map_err(|why| note.declined.push(format!("no reuse: {why}"))).ok()?;
    let account = &mut note.savings.reuse;
    if let Some((entry, bytes)) = StoredOutput::find(store, &key)
        && entry.restore(&bytes, output.as_ref(), account)
    {
        return Some(Output { status: ExitStatus::default(), stdout: Vec::new(), stderr: Vec::new() });
    }
    let (ended, cost) = process::timed_output(&listed.job).ok()?;
    // What a linker prints may name temporary files, so such a link runs again next time.
    let is_quiet = ended.stdout.is_empty() && ended.stderr.is_empty();
    if ended.status.success() && is_quiet && key_of(listed, store).is_ok_and(|after| after == key) {
        StoredOutput { cost, diagnostics: None }.keep(output.as_ref(), store, &key, account);
    }
    Some(ended)
}

fn key_of(listed: &ListedJob, store: &Store) -> Result<String, Refusal> {
    Shortcut::Reuse.check([listed])?;
    let outputs = listed.outputs();
    let mut parts = Vec::new();
    for option in listed.options() {
        let path = Path::new(option.value);
        match option.role {
            Role::Plumbing if outputs.contains(&option.value) => {}
            // The names of inputs are temporary, and are not in the output.
            Role::Plumbing if fs::is_file(path) => parts.push(hash_of_input(path)?),
            Role::File => parts.push(text::hash([&*fs::map(path).map_err(|error| error.to_string())?]).into()),
            _ => parts.extend_from_slice(option.words),
        }
    }
    Ok(Program::at(&listed.job.program, store)?.key(parts))
}

fn hash_of_input(path: &Path) -> Result<OsString, Refusal> {
    let bytes = fs::map(path).map_err(|error| error.to_string())?;
    // A thin archive or a linker script names further files.
    if !bytes.is_empty() && !package::is_built(&bytes) {
        return Err(format!("{} is not an object", path.display()));
    }
    if READS_FILE.iter().any(|word| bitcode::mentions(&bytes, word)) {
        return Err(ASSEMBLY_READS_FILE.into());
    }
    Ok(text::hash([&*bytes]).into())
}
