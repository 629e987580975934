//! The files that a pass has read, and the dependency file that a hit must leave.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::driver::job::{DEPENDENCY_FILE, DEPENDENCY_TARGET, ONLY_PREPROCESS, SYSTEM_DEPENDENCIES};
use crate::driver::{DriverJob, Role};
use crate::pch::Pch;
use base::os::{Job, fs, process, string, write};
use base::text::{self, os_strings};
use wrapper::dependencies::{self, file as dependency_file};

pub struct FilesRead {
    pub source: PathBuf,
    /// The headers, in the order in which the pass has first met them.
    pub headers: Vec<PathBuf>,
    pub has_system_headers: bool,
}

/// The dependency file of the compile that has generated some code. It is right for any compile that reads the same
/// files.
#[derive(Serialize, Deserialize)]
pub struct StoredDependencies {
    hash_of_files_read: String,
    /// The prerequisites, with their escapes and with a newline between them.
    names: OsString,
}

impl FilesRead {
    pub fn from_log(pass: &DriverJob, log: &[u8], pch: Option<&Pch>) -> Result<Self, Refusal> {
        let has_system_headers = can_log_system_headers(pass);
        let of_pch = pch.map_or(&[][..], |pch| pch.headers(has_system_headers));
        let of_pch = of_pch.iter().map(|name| dependency_file::path_of(text::bytes(name)));
        let logged = dependencies::logged_files(log).filter(|file| !crate::pch::is_own_file(file));
        Self::new(pass, chain(of_pch, logged), has_system_headers)
    }

    /// `job` is a job for this pass that has written a dependency file.
    pub fn from_dependency_file(pass: &DriverJob, job: &Job) -> Result<Self, Refusal> {
        let list = fs::map(job.value_after(DEPENDENCY_FILE).unwrap_or_default().as_ref())?;
        Self::new(
            pass,
            dependency_file::prerequisites(&list).map(dependency_file::path_of),
            job.has(SYSTEM_DEPENDENCIES),
        )
    }

    fn new(pass: &DriverJob, files: impl Iterator<Item = PathBuf>, has_system_headers: bool) -> Result<Self, Refusal> {
        let mut headers = Vec::new();
        for file in files.unique_by(|file| dependency_file::name_of(file)) {
            if dependencies::is_of_toolchain(&file) {
                headers.push(file);
            } else if fs::is_stream(&file) {
                // A pipe cannot be read a second time.
                return Err(Refusal::NotOrdinaryFile(file.display().to_string()));
            } else if fs::is_file(&file) {
                headers.push(file);
            }
        }
        Ok(Self { source: pass.source().unwrap_or_default().into(), headers, has_system_headers })
    }

    fn hash(&self, pass: &DriverJob) -> String {
        // clang also lists some files that options name, such as a sanitizer's ignore list.
        let named = pass.values_of(Role::File).map(Path::new);
        let files = chain!([self.source.as_path()], self.headers.iter().map(PathBuf::as_path), named);
        text::hash(files.map(dependency_file::name_of).chain([vec![u8::from(self.has_system_headers)]]))
    }

    fn may_lack_a_dependency(&self, pass: &DriverJob) -> bool {
        dependencies::may_read_unlogged_file(&self.source, &self.headers, pass.values_of(Role::Macro))
    }
}

/// One option puts the system headers into both the log and the dependency file, and `-MMD` wants them in neither.
pub fn can_log_system_headers(pass: &DriverJob) -> bool {
    pass.dependency_file().is_none() || pass.job.has(SYSTEM_DEPENDENCIES)
}

/// The dependency file that a pass has written, unless another compile that logs the same files could write another.
pub fn as_written(pass: &DriverJob, files: &FilesRead) -> Option<StoredDependencies> {
    let list = fs::map(pass.dependency_file()?.as_ref()).ok().filter(|_| !files.may_lack_a_dependency(pass))?;
    let names = string::owned(bstr::join("\n", dependency_file::prerequisites(&list)));
    Some(StoredDependencies { hash_of_files_read: files.hash(pass), names })
}

/// Returns whether the pass now has its dependency file, or wants none.
pub fn write_stored(pass: &DriverJob, files: &FilesRead, stored: Option<&StoredDependencies>) -> Result<bool, Refusal> {
    let Some(path) = pass.dependency_file() else {
        return Ok(true);
    };
    let is_right = |stored: &&StoredDependencies| {
        stored.hash_of_files_read == files.hash(pass) && !files.may_lack_a_dependency(pass)
    };
    let Some(stored) = stored.filter(is_right) else {
        return Ok(false);
    };
    let names = text::bytes(&stored.names).split(|byte| *byte == b'\n').collect_vec();
    let source = names.iter().position(|name| *name == dependency_file::name_of(&files.source));
    // A file that `__has_include` once found may be gone.
    if source.is_none() || !names.iter().all(|name| fs::exists(&dependency_file::path_of(name))) {
        return Ok(false);
    }
    let targets = pass.options().filter(|option| option.name() == DEPENDENCY_TARGET);
    let rule = dependency_file::rule_for(targets.map(|option| text::bytes(option.value)));
    write::replace(
        path.as_ref(),
        &dependency_file::with_prerequisites(&rule, &names, source.filter(|_| pass.has_phony_targets())),
    )?;
    Ok(true)
}

/// Returns the CPU time that the preprocessor has taken.
pub fn write_by_preprocessing(pass: &DriverJob) -> Result<Duration, Refusal> {
    preprocess(&pass.with_action(&[ONLY_PREPROCESS]))
}

/// Asks the preprocessor for the files that a pass reads, with the system headers. `directory` is for a temporary file.
pub fn with_system_headers(pass: &DriverJob, directory: &Path) -> Result<FilesRead, Refusal> {
    let mut job = pass.with_action(&[ONLY_PREPROCESS]);
    list_all_files(&mut job, &directory.join("all-read"));
    preprocess(&job)?;
    FilesRead::from_dependency_file(pass, &job)
}

fn preprocess(job: &Job) -> Result<Duration, Refusal> {
    let (output, time) = process::timed_output(job)?;
    if output.status.success() { Ok(time) } else { Err(Refusal::SourceChanged) }
}

/// Makes a pass write the names of its source and all its headers to `list`.
pub fn list_all_files(job: &mut Job, list: &Path) {
    job.set_value(DEPENDENCY_FILE, list);
    job.arguments.splice(1..1, os_strings![DEPENDENCY_TARGET, "pass", SYSTEM_DEPENDENCIES]);
}
