//! Runs a pass as far as its unoptimised IR, and says which files it has read.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::{Duration, SystemTime};

use crate::listing::ListedJob;
use crate::listing::job::{
    DEPENDENCY_FILE, DEPENDENCY_TARGET, EMIT_UNOPTIMISED_IR, ONLY_PREPROCESS, OUTPUT, SYSTEM_DEPENDENCIES,
};
use crate::preamble::Compiler;
use crate::savings::Note;
use crate::store::Store;
use base::os::{Job, fs, process};
use base::text::words;
use wrapper::dependencies::file as dependency_file;

/// What a front end has left.
pub struct FrontEnd {
    pub ir: PathBuf,
    pub ended: Output,
    pub started: SystemTime,
    pub time: Duration,
    /// Where the files that it has read are listed, unless the user has asked for a dependency file.
    own_list: PathBuf,
}

impl FrontEnd {
    pub fn run(compiler: &mut Compiler, store: &Store, directory: &Path, note: &mut Note) -> Option<Self> {
        let ir = directory.join("pass.ll");
        let own_list = directory.join("read-by-front-end");
        let mut job = with_action(compiler.listed, &EMIT_UNOPTIMISED_IR);
        job.set_value(OUTPUT, &ir);
        if compiler.listed.dependency_file().is_none() {
            list_files_read(&mut job, &own_list);
        }
        let started = SystemTime::now();
        let (ended, time) = compiler.run(&job, store, note)?;
        ended.status.success().then_some(Self { ir, ended, started, time, own_list })
    }

    /// The source and all its headers.
    pub fn files_read(&self, listed: &ListedJob, note: &mut Note) -> Option<Vec<PathBuf>> {
        let Some(users_list) = listed.dependency_file() else {
            return files_in(&self.own_list);
        };
        if listed.job.has(SYSTEM_DEPENDENCIES) {
            return files_in(users_list.as_ref());
        }
        // The list of `-MMD` lacks the system's headers, and a pass can write only one list.
        let mut job = with_action(listed, &[ONLY_PREPROCESS]);
        list_files_read(&mut job, &self.own_list);
        let (ended, time) = process::timed_output(&job).ok()?;
        note.savings.reuse.spent += time;
        if ended.status.success() { files_in(&self.own_list) } else { None }
    }
}

fn with_action(listed: &ListedJob, action: &[&str]) -> Job {
    let mut job = listed.without(|option| option.is_action());
    job.arguments.splice(1..1, action.iter().map(OsString::from));
    job
}

/// Makes a pass write the names of its source and all its headers to `list`.
pub fn list_files_read(job: &mut Job, list: &Path) {
    job.set_value(DEPENDENCY_FILE, list);
    job.arguments.splice(1..1, words![DEPENDENCY_TARGET, "pass", SYSTEM_DEPENDENCIES]);
}

pub fn files_in(list: &Path) -> Option<Vec<PathBuf>> {
    let list = fs::map(list).ok()?;
    Some(dependency_file::prerequisites(&list).map(dependency_file::path_of).collect())
}
