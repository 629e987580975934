//! Runs one job of a graph with a preamble, or answers it from the store. It does so in a process of its own, which
//! the scheduler treats like the job itself. Whatever goes wrong, that process becomes the job as it was listed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Output;

use serde::{Deserialize, Serialize};

use crate::listing::{ListedJob, words};
use crate::preamble::{self, Compiler};
use crate::reuse;
use crate::savings::Note;
use crate::store::Store;
use base::error::{Error, Result};
use base::os::write::{self, Scratch};
use base::os::{Job, env, fs, output, signals, string};
use base::text::{self, words};
use wrapper::args::NEVER_UNUSED;
use wrapper::exec::exec;
use wrapper::flagset::Platform;
use wrapper::flagset::site::Flagset;
use wrapper::settings::Variable;

/// The linker wrapper passes the value on to the driver that links GPU code.
const FOR_GPU_DRIVER: &str = "--device-compiler=";
const CHOOSE_LINKER: &str = "--ld-path=";

/// What the user wants done for a command's jobs.
#[derive(Clone)]
pub struct Help {
    pub store: Store,
    pub preambles: bool,
    pub reuse: bool,
}

/// What is to be done for one job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    store: Store,
    /// The directory of the command's temporary files.
    #[serde(with = "string::any_path")]
    directory: PathBuf,
    site_flagset: Option<OsString>,
    program: OsString,
    /// The words of all passes of the job's source, if they are to share a preamble.
    pub passes: Vec<Vec<OsString>>,
    pub reuses: bool,
    /// Whether the pass makes bitcode that the user gets as it is.
    pub gives_bitcode: bool,
    /// For a linker wrapper, the linker that hipshim is to stand in front of.
    pub wrappers_linker: Option<OsString>,
}

pub fn words_of(job: &Job) -> Vec<OsString> {
    job.words().map(OsString::from).collect()
}

impl Task {
    pub fn new(store: Store, directory: &Path) -> Self {
        Self {
            store,
            directory: directory.into(),
            site_flagset: words::site_file().map(Into::into),
            program: OsString::new(),
            passes: Vec::new(),
            reuses: false,
            gives_bitcode: false,
            wrappers_linker: None,
        }
    }

    /// The job that carries this task out, which is left for it in `file`.
    pub fn around(&self, mut job: Job, file: &Path) -> Job {
        let program = self.wrappers_linker.clone().unwrap_or_else(|| job.program.clone().into());
        let bytes = rmp_serde::to_vec(&Self { program, ..self.clone() });
        let is_written = bytes.is_ok_and(|bytes| write::file(file, bytes).is_ok());
        // An upgrade may have replaced this program since it has started.
        let Some(hipshim) = env::executable().filter(|program| is_written && fs::is_file(program)) else {
            return job;
        };
        if self.wrappers_linker.is_some() {
            // The driver tells by its name which kind of linker it has.
            let link = self.directory.join("ld.lld");
            if write::symlink(hipshim, &link).is_ok() || fs::exists(&link) {
                // The driver has no use for a linker when its target is SPIR-V, and would warn of that.
                let options = words![NEVER_UNUSED[0], text::concat(CHOOSE_LINKER, link), NEVER_UNUSED[1]];
                job.arguments.splice(..0, options.iter().map(|option| text::concat(FOR_GPU_DRIVER, option)));
            }
        } else {
            job.program = hipshim;
        }
        job.with_variable(Variable::Task.name(), file)
    }

    pub fn listed_passes(&self) -> Vec<ListedJob> {
        self.passes.iter().map(|words| ListedJob::new(Job::new(&words[0], &words[1..]))).collect()
    }
}

/// Carries out the task in `file` for a job with these arguments.
pub fn run(file: &Path, arguments: Vec<OsString>) -> Result<i32> {
    let task: Option<Task> = fs::map(file).ok().and_then(|bytes| rmp_serde::from_slice(&bytes).ok());
    let Some(task) = task else {
        let name = Variable::Task.name();
        return Err(Error::new(format!("{name} names no task of hipcc's"), format!("unset {name}")));
    };
    if let Some(flagset) = task.site_flagset.as_ref().and_then(|file| Flagset::load(file).ok()) {
        words::add_site(&flagset);
    }
    let mut job = Job::new(&task.program, arguments);
    job.variables.push((Variable::Task.name(), None));
    let listed = ListedJob::new(job);

    let mut note = Note::default();
    let ended = help(&task, &listed, &mut note);
    note.report(&task.store);
    let Some(ended) = ended else {
        return Err(exec(listed.job, Platform::Amd));
    };
    output::stderr(ended.stderr);
    output::stdout(ended.stdout)?;
    Ok(signals::end_like(ended.status))
}

/// There is no result if the job is still to run as it was listed.
fn help(task: &Task, listed: &ListedJob, note: &mut Note) -> Option<Output> {
    let scratch = Scratch::inside(&task.directory).ok()?;
    if !listed.is_compiler() {
        return reuse::link(listed, &task.store, note);
    }
    let mut compiler = Compiler::new(listed);
    if !task.passes.is_empty() {
        compiler.preamble = preamble::choose(listed, &task.listed_passes(), &task.store, &task.directory, note);
    }
    if task.reuses {
        reuse::pass(&mut compiler, task.gives_bitcode, &task.store, scratch.path(), note)
    } else {
        compiler.run_with_preamble(&listed.job, &task.store, note).map(|(ended, _)| ended)
    }
}
