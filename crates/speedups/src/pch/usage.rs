//! Uses a precompiled header in a pass, and checks that the pass has given what it would give without.

use std::cell::Cell;
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;
use itertools::Itertools;

use super::cached::{PRECOMPILED_SUFFIX, Ready};
use super::pass::{self, HEADER_NAME};
use super::setbacks::Setbacks;
use super::toolchain;
use crate::Refusal;
use crate::cache::{Cache, PCH};
use crate::driver::DriverJob;
use crate::driver::job::{DEPENDENCY_FILE, SYSTEM_DEPENDENCIES};
use crate::report::JobReport;
use base::os::{Job, fs, write};
use base::text;
use wrapper::dependencies::file as dependency_file;

/// A diagnostic in one of these places, or in a toolchain's header, reads differently with a precompiled header.
const OTHER_PLACES: [&str; 3] = [HEADER_NAME, "<built-in>", "<command line>"];

/// A precompiled header for one pass.
pub struct Pch {
    ready: Ready,
    /// The start of the source that it stands for.
    start: Vec<u8>,
    /// The key under which it is noted that this source does better without.
    key_of_veto: String,
    setbacks: Setbacks,
    cache: Cache,
    is_counted: Cell<bool>,
}

impl Pch {
    pub(super) fn new(ready: Ready, start: Vec<u8>, key_of_veto: String, setbacks: Setbacks, cache: &Cache) -> Self {
        Self { ready, start, key_of_veto, setbacks, cache: cache.clone(), is_counted: Cell::new(false) }
    }

    /// A job that loads the header in place of the start of its source.
    pub fn added_to(&self, job: &Job) -> Job {
        pass::with_pch(job, &self.ready.file, self.start.len())
    }

    /// The headers in it, as a dependency file names them.
    pub fn headers(&self, with_system_headers: bool) -> &[OsString] {
        let precompiled = &self.ready.precompiled;
        if with_system_headers { &precompiled.all_headers } else { &precompiled.own_headers }
    }

    /// Completes the dependency file of a `job` for this pass that has succeeded in `time`, and returns whether its
    /// result can stand.
    pub fn accept(&self, pass: &DriverJob, job: &Job, stderr: &[u8], time: Duration, report: &mut JobReport) -> bool {
        let checked = self.check(pass, stderr).and_then(|()| self.complete_dependency_file(pass, job));
        self.settle(checked, time, report)
    }

    /// The same for a pass that was ended before it wrote a dependency file.
    pub fn accept_diagnostics(&self, pass: &DriverJob, stderr: &[u8], time: Duration, report: &mut JobReport) -> bool {
        self.settle(self.check(pass, stderr), time, report)
    }

    /// Whether a pass that has printed this so far must be repeated without the header, whatever it goes on to do.
    pub fn rejects_early(&self, pass: &DriverJob, stderr: &[u8], time: Duration, report: &mut JobReport) -> bool {
        self.check(pass, stderr).map_err(|why| self.reject(why, time, report)).is_err()
    }

    fn settle(&self, checked: Result<(), Refusal>, time: Duration, report: &mut JobReport) -> bool {
        if let Err(why) = checked {
            self.reject(why, time, report);
            return false;
        }
        if !self.is_counted.replace(true) {
            self.setbacks.end_streak();
            report.savings.pch.uses += 1;
            report.savings.pch.saved += self.ready.precompiled.saving;
        }
        true
    }

    /// Records that the pass has spent `time` for nothing, so that the source does without the header next time.
    fn reject(&self, why: Refusal, time: Duration, report: &mut JobReport) {
        report.savings.pch.spent += time;
        self.cache.write(PCH, &self.key_of_veto, &why);
        self.setbacks.add(&why);
        report.declined.push(why.of_pch());
    }

    fn check(&self, pass: &DriverJob, stderr: &[u8]) -> Result<(), Refusal> {
        let source = fs::map(pass.source().unwrap_or_default().as_ref());
        if !source.is_ok_and(|text| text.starts_with(&self.start)) {
            return Err(Refusal::SourceChanged);
        }
        if stderr.is_empty() {
            return Ok(());
        }
        let headers = self.headers(true).iter().map(|name| dependency_file::path_of(text::bytes(name)));
        let mut places =
            headers.chain(toolchain::directories(pass).map(Into::into)).chain(OTHER_PLACES.map(Into::into));
        if places.any(|place| stderr.contains_str(text::bytes(&place))) {
            Err(Refusal::DiagnosticInPch)
        } else {
            Ok(())
        }
    }

    /// clang lists the precompiled headers in another order, or not at all.
    fn complete_dependency_file(&self, pass: &DriverJob, job: &Job) -> Result<(), Refusal> {
        let Some(path) = job.value_after(DEPENDENCY_FILE).map(Path::new) else {
            return Ok(());
        };
        let written = fs::map(path)?.to_vec();
        let known = HashSet::<_>::from_iter(self.headers(true).iter().map(text::bytes));
        let is_of_pch = |name: &[u8]| {
            let path = dependency_file::path_of(name);
            let is_precompiled =
                path.parent() == self.ready.file.parent() && fs::has_extension(&path, PRECOMPILED_SUFFIX);
            known.contains(name) || pass::is_own_file(&path) || is_precompiled
        };
        let mut names = dependency_file::prerequisites(&written).filter(|name| !is_of_pch(name)).collect_vec();
        let source = dependency_file::name_of(pass.source().unwrap_or_default().as_ref());
        let place = names.iter().position(|name| *name == source).ok_or(Refusal::SourceNotListed)?;

        names.splice(place + 1..place + 1, self.headers(job.has(SYSTEM_DEPENDENCIES)).iter().map(text::bytes));
        let completed =
            dependency_file::with_prerequisites(&written, &names, pass.has_phony_targets().then_some(place));
        Ok(write::file(path, completed)?)
    }
}
