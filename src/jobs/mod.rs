//! Turns a plan into what runs. `explain`, the trace and the runner all use the same value.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::archive::{Archive, Extraction};
use crate::args::{self, Argument, Arguments, Origin};
use crate::cache::{HiddenInputs, Launcher};
use crate::flagset::Platform;
use crate::os::Job;
use crate::plan::Plan;

/// Everything that hipcc does for one command.
pub struct Work {
    /// The one job that produces the result.
    pub job: Job,
    pub platform: Platform,
    /// Why the launcher does not run this compile, although there is one.
    pub launcher_bypassed: Option<&'static str>,
    /// The temporary directory that the extractions go into.
    pub scratch: Option<PathBuf>,
    /// The files to write before the job starts.
    pub extractions: Vec<Extraction>,
}

/// What is known about the machine, for turning a plan into work.
pub struct Surroundings<'a> {
    pub compiler: &'a Path,
    pub platform: Platform,
    pub launcher: Option<(&'a Launcher, HiddenInputs)>,
    /// The archive for each argument whose origin is `GpuArchive`, in their order.
    pub archives: Vec<Rc<Archive>>,
    /// Chooses a name for the temporary directory.
    pub choose_scratch: fn() -> PathBuf,
}

impl Work {
    pub fn new(plan: &Plan, surroundings: Surroundings) -> Self {
        let Surroundings {
            compiler,
            platform,
            launcher,
            archives,
            choose_scratch,
        } = surroundings;
        let scratch = (!archives.is_empty()).then(choose_scratch);
        let unpacked = scratch
            .as_ref()
            .map(|scratch| unpack(&plan.arguments, archives, scratch));
        let launched =
            launcher.map(|(launcher, hidden)| launcher.wrap(compiler, &plan.arguments, &hidden));
        let launcher_bypassed = launched
            .as_ref()
            .and_then(|job| job.as_ref().err().copied());
        let job = match (launched, &unpacked) {
            (Some(Ok(job)), _) => job,
            (_, Some((arguments, _))) => Job::new(compiler, arguments.words()),
            _ => Job::new(compiler, plan.words().map(|(word, _)| word)),
        };
        let extractions = unpacked
            .map(|(_, extractions)| extractions)
            .unwrap_or_default();
        Self {
            job,
            platform,
            launcher_bypassed,
            scratch,
            extractions,
        }
    }
}

/// Replaces each archive with GPU code by files in `scratch`.
fn unpack(
    planned: &[Argument],
    archives: Vec<Rc<Archive>>,
    scratch: &Path,
) -> (Vec<Argument>, Vec<Extraction>) {
    let mut archives = archives.into_iter();
    let (mut arguments, mut extractions) = (Vec::new(), Vec::<Extraction>::new());
    let mut numbers = std::collections::HashMap::new();
    for argument in planned {
        let is_archive = matches!(argument.origin, Origin::GpuArchive);
        let Some(archive) = is_archive.then(|| archives.next()).flatten() else {
            arguments.push(argument.clone());
            continue;
        };
        // Builds name an archive twice to resolve cycles, but its objects must be linked only once.
        let number = *numbers
            .entry(Rc::as_ptr(&archive))
            .or_insert(extractions.len());
        let mut files = Vec::new();
        if number == extractions.len() {
            extractions.push(Extraction::new(
                archive,
                &scratch.join(format!("archive-{number}")),
            ));
            files.clone_from(&extractions[number].objects);
        }
        files.extend(extractions[number].remainder.clone());
        arguments.extend(args::classify(files, Platform::Amd, Origin::GpuArchive));
    }
    (arguments, extractions)
}
