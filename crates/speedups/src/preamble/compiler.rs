//! Runs the jobs of one pass, with its preamble wherever that gives what they would give without.

use std::collections::HashSet;
use std::path::Path;
use std::process::Output;
use std::time::Duration;

use bstr::ByteSlice;
use itertools::Itertools;

use super::pass::{self, HEADER_NAME};
use super::stored::{PRECOMPILED_SUFFIX, Ready};
use super::toolchain;
use crate::listing::job::{DEPENDENCY_FILE, SYSTEM_DEPENDENCIES};
use crate::listing::{ListedJob, Refusal};
use crate::savings::Note;
use crate::store::{PREAMBLES, Store};
use base::os::{Job, fs, process, write};
use base::text;
use wrapper::dependencies::file as dependency_file;

/// Besides the toolchain's headers, these are the places that a diagnostic reaches in another way with a preamble.
const OTHER_PLACES: [&str; 3] = [HEADER_NAME, "<built-in>", "<command line>"];

/// A preamble for one pass.
pub struct Preamble {
    pub ready: Ready,
    /// The start of the source that it stands for.
    pub start: Vec<u8>,
    /// The key under which it is noted that this source does better without.
    pub key_of_veto: String,
}

pub struct Compiler<'a> {
    pub listed: &'a ListedJob,
    pub preamble: Option<Preamble>,
    has_used_preamble: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(listed: &'a ListedJob) -> Self {
        Self { listed, preamble: None, has_used_preamble: false }
    }

    /// Runs a job that reads the pass's source, and returns its CPU time too.
    pub fn run(&mut self, job: &Job, store: &Store, note: &mut Note) -> Option<(Output, Duration)> {
        self.run_with_preamble(job, store, note).or_else(|| process::timed_output(job).ok())
    }

    /// There is no result unless the preamble has given that of the plain job.
    pub fn run_with_preamble(&mut self, job: &Job, store: &Store, note: &mut Note) -> Option<(Output, Duration)> {
        let preamble = self.preamble.take()?;
        let (ended, time) =
            process::timed_output(&pass::with_preamble(job, &preamble.ready.file, preamble.start.len())).ok()?;
        let checked = if ended.status.success() {
            let checked = self
                .check(&ended, &preamble)
                .and_then(|()| complete_dependency_file(self.listed, job, &preamble.ready));
            checked.inspect_err(|why| store.write(PREAMBLES, &preamble.key_of_veto, why))
        } else {
            log::debug!("with a preamble: {}", ended.stderr.as_bstr());
            Err("the compile has failed".into())
        };
        if let Err(why) = checked {
            note.declined.push(format!("no preamble: {why}"));
            note.savings.preambles.spent += time;
            return None;
        }
        if !std::mem::replace(&mut self.has_used_preamble, true) {
            note.savings.preambles.uses += 1;
            note.savings.preambles.saved += preamble.ready.precompiled.saving;
        }
        self.preamble = Some(preamble);
        Some((ended, time))
    }

    fn check(&self, ended: &Output, preamble: &Preamble) -> Result<(), Refusal> {
        let source = fs::map(self.listed.source().unwrap_or_default().as_ref());
        if !source.is_ok_and(|text| text.starts_with(&preamble.start)) {
            return Err("the source has changed during the compile".into());
        }
        let headers =
            preamble.ready.precompiled.all_headers.iter().map(|name| dependency_file::path_of(text::bytes(name)));
        let said = &ended.stderr;
        if !said.is_empty() {
            let mut places =
                headers.chain(toolchain::directories(self.listed).map(Into::into)).chain(OTHER_PLACES.map(Into::into));
            if places.any(|place| said.contains_str(text::bytes(&place))) {
                return Err("a diagnostic leads into its preamble".into());
            }
        }
        Ok(())
    }
}

/// clang lists a preamble's headers in another order, or not at all.
fn complete_dependency_file(pass: &ListedJob, job: &Job, ready: &Ready) -> Result<(), Refusal> {
    let Some(path) = job.value_after(DEPENDENCY_FILE).map(Path::new) else {
        return Ok(());
    };
    let written = fs::map(path).map_err(|error| error.to_string())?.to_vec();
    let precompiled = &ready.precompiled;
    let known = HashSet::<_>::from_iter(precompiled.all_headers.iter().map(text::bytes));
    let is_of_preamble = |name: &[u8]| {
        let path = dependency_file::path_of(name);
        let is_precompiled = path.parent() == ready.file.parent() && fs::has_extension(&path, PRECOMPILED_SUFFIX);
        known.contains(name) || name.contains_str(HEADER_NAME) || is_precompiled
    };
    let mut names = dependency_file::prerequisites(&written).filter(|name| !is_of_preamble(name)).collect_vec();
    let source = dependency_file::name_of(pass.source().unwrap_or_default().as_ref());
    let place =
        names.iter().position(|name| *name == source).ok_or("clang has not listed the source as a dependency")?;

    let headers = if job.has(SYSTEM_DEPENDENCIES) { &precompiled.all_headers } else { &precompiled.own_headers };
    names.splice(place + 1..place + 1, headers.iter().map(text::bytes));
    let completed = dependency_file::with_prerequisites(&written, &names, pass.has_phony_targets().then_some(place));
    write::file(path, completed).map_err(|error| error.to_string())
}
