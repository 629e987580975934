//! Decides whether the user has asked for a command to be split into jobs.

use super::Rewrite;
use crate::args::{Argument, Arguments, OptionKind};
use crate::error::Result;
use crate::settings::{Jobs, Settings};
use crate::source::{Chosen, Source};

#[derive(Clone, Debug)]
pub struct Splitting {
    pub jobs: Chosen<Jobs>,
    /// Whether a file with no GPU code is spared its GPU jobs.
    pub skips_empty: bool,
}

/// Also returns the removal of each `-parallel-jobs=` that the compiler is not to see.
pub(super) fn choose(
    given: &[Argument],
    settings: &Settings,
    compiler_knows_option: impl Fn() -> bool,
) -> Result<(Option<Splitting>, Vec<Rewrite>)> {
    let setting = settings.jobs.clone().filter(|jobs| jobs.value != Jobs::Off);
    let (splitting, why) = match (setting, given.last_value(OptionKind::ParallelJobs)) {
        (Some(jobs), _) => (
            Some(Splitting {
                jobs,
                skips_empty: settings.skips_empty,
            }),
            "the setting HIPSHIM_JOBS rules",
        ),
        (None, Some(count)) if !compiler_knows_option() => {
            let source = Source::Option("-parallel-jobs=");
            let jobs = Chosen {
                value: Jobs::parse(count).map_err(|error| error.within(&source))?,
                source,
            };
            let splitting = (jobs.value != Jobs::Off).then_some(Splitting {
                jobs,
                skips_empty: false,
            });
            (
                splitting,
                "this compiler does not know the option, so hipshim runs the jobs",
            )
        }
        (None, _) => return Ok((None, Vec::new())),
    };
    let options = given
        .iter()
        .enumerate()
        .filter(|(_, argument)| argument.kind == OptionKind::ParallelJobs);
    Ok((
        splitting,
        options
            .map(|(position, _)| Rewrite::remove(position, why))
            .collect(),
    ))
}
