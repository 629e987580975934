//! Decides whether the user has asked for a command to be split into jobs.

use super::Rewrite;
use crate::args::{Argument, Arguments, OptionKind};
use crate::settings::{Chosen, Jobs, Settings, Source};
use base::error::Result;

/// The options with which some clangs run their jobs in parallel.
const JOB_OPTIONS: [(OptionKind, &str); 2] =
    [(OptionKind::ParallelJobs, "-parallel-jobs="), (OptionKind::OffloadJobs, "--offload-jobs=")];

/// With this value, the build's jobserver sets the limit.
const FROM_JOBSERVER: &str = "jobserver";

#[derive(Clone, Debug)]
pub struct Splitting {
    pub jobs: Chosen<Jobs>,
    /// Whether a file with no GPU code is spared its GPU jobs.
    pub skips_empty: bool,
}

/// Also returns the removal of each option for the number of jobs that the compiler is not to see.
pub(super) fn choose(
    given: &[Argument],
    settings: &Settings,
    compiler_takes: impl Fn(OptionKind) -> bool,
) -> Result<(Option<Splitting>, Vec<Rewrite>)> {
    let setting = settings.jobs.clone().filter(|jobs| jobs.value != Jobs::Off);
    let mut splitting = setting.clone().map(|jobs| Splitting { jobs, skips_empty: settings.skips_empty });
    let mut removals = Vec::new();
    for (kind, name) in JOB_OPTIONS {
        let Some(count) = given.last_value(kind) else {
            continue;
        };
        let why = if setting.is_some() {
            "the setting HIPSHIM_JOBS rules"
        } else if compiler_takes(kind) {
            continue;
        } else {
            let source = Source::Option(name);
            let value = if count == FROM_JOBSERVER {
                Jobs::Auto
            } else {
                Jobs::parse(count).map_err(|error| error.within(&source))?
            };
            let jobs = Chosen { value, source };
            splitting = (value != Jobs::Off).then_some(Splitting { jobs, skips_empty: false });
            "this compiler does not know the option, so hipshim runs the jobs"
        };
        let positions = (0..given.len()).filter(|&position| given[position].kind == kind);
        removals.extend(positions.map(|position| Rewrite::remove(position, why)));
    }
    Ok((splitting, removals))
}
