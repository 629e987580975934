//! Turns a plan into what runs. `explain`, the trace and the runner all use the same value.

pub mod graph;
pub mod listing;
pub mod split;
mod unpack;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::archive::{Archive, Extraction};
use crate::args::Arguments;
use crate::cache::{HiddenInputs, Launcher};
use crate::flagset::Platform;
use crate::os::Job;
use crate::plan::{Mode, Plan};
use crate::settings::Variable;
use split::{Refusal, Split};

/// Everything that hipcc does for one command.
pub struct Work {
    /// The one job that defines the result. It runs unless the command is split.
    pub job: Job,
    pub platform: Platform,
    /// Why the launcher does not run this job, although there is one.
    pub launcher_bypassed: Option<&'static str>,
    /// This is `None` unless the user has asked for splitting.
    pub split: Option<Result<Split, Refusal>>,
    /// The temporary directory, if the work needs one.
    pub scratch: Option<PathBuf>,
    /// The files to write there before any job starts.
    pub extractions: Vec<Extraction>,
}

/// What must be known about the machine in order to turn a plan into work.
pub struct Surroundings<'a> {
    pub compiler: &'a Path,
    pub platform: Platform,
    pub launcher: Option<(Rc<Launcher>, HiddenInputs)>,
    /// The archive for each argument whose origin is `GpuArchive`, in their order.
    pub archives: Vec<Rc<Archive>>,
    /// Chooses a name for the temporary directory.
    pub choose_scratch: fn() -> PathBuf,
    pub wants_colour: fn() -> bool,
    /// Whether a source is sure to have a kernel. It gives no answer for one that is not a regular file.
    pub has_kernel: fn(&OsStr) -> Option<bool>,
    /// How many hipcc runs have led to the compiler, this one included.
    pub depth: u32,
}

impl Work {
    pub fn new(plan: &Plan, surroundings: Surroundings) -> Self {
        let Surroundings {
            compiler,
            platform,
            launcher,
            archives,
            ..
        } = &surroundings;
        let splits = plan
            .splitting
            .as_ref()
            .map(|_| split::check_request(&plan.request, &plan.arguments));
        let needs_scratch = !archives.is_empty() || matches!(splits, Some(Ok(())));
        let scratch = needs_scratch.then(surroundings.choose_scratch);
        let (unpacked, extractions) = scratch
            .as_ref()
            .map(|scratch| unpack::archives(&plan.arguments, archives, scratch))
            .unwrap_or_default();

        let launched = launcher
            .as_ref()
            .map(|(launcher, hidden)| launcher.wrap(compiler, &plan.arguments, hidden));
        let launcher_bypassed = launched
            .as_ref()
            .and_then(|job| job.as_ref().err().copied());
        let job = match launched {
            Some(Ok(job)) => job,
            _ if archives.is_empty() => Job::new(compiler, plan.words().map(|(word, _)| word)),
            _ => Job::new(compiler, unpacked.words()),
        };
        let job = job.with_variable(Variable::Depth.name(), surroundings.depth.to_string());
        let split = splits
            .zip(plan.splitting.clone())
            .map(|(allowed, splitting)| {
                allowed?;
                let mut with_kernels = std::collections::HashSet::new();
                for source in &plan.request.sources {
                    let has_kernel = (surroundings.has_kernel)(&source.path);
                    if has_kernel
                        .ok_or_else(|| format!("{} is not a regular file", source.path.display()))?
                    {
                        with_kernels.insert(source.path.clone());
                    }
                }
                Ok(Split {
                    splitting,
                    compiler: compiler.to_path_buf(),
                    arguments: unpacked,
                    directory: scratch.clone().unwrap_or_default().join("jobs"),
                    links: plan.request.mode == Mode::Link,
                    target_count: plan
                        .targets
                        .as_ref()
                        .map_or(1, |targets| targets.names.len()),
                    wants_colour: (surroundings.wants_colour)(),
                    with_kernels,
                    launcher: launcher.clone(),
                    depth: surroundings.depth,
                })
            });
        Self {
            job,
            platform: *platform,
            launcher_bypassed,
            split,
            scratch,
            extractions,
        }
    }
}
