//! Runs clang's driver with `-###`. Nothing else in hipshim does.

use std::ffi::OsString;
use std::path::Path;

use super::{Listing, Refusal};
use base::error::{Error, Result};
use base::os::children::Log;
use base::os::signals::HeldSignals;
use base::os::write::Scratch;
use base::os::{Job, children, fs};
use wrapper::settings::Variable;

pub const LIST_JOBS: &str = "-###";
/// What to do about a command whose jobs cannot be listed.
pub const REMEDY: &str = "give arguments that build, from the directory that they build in";

/// What the driver prints for a command that has `-###`. Its jobs keep their temporary files in
/// `directory`, which must exist.
pub fn printed(probe: &Job, directory: &Path, signals: &HeldSignals) -> Result<Vec<u8>, Refusal> {
    let cannot = format!("{} cannot list its jobs", probe.program.display());
    let mut probe = probe.clone();
    probe.add_variable(Variable::TemporaryDirectory.name(), directory);
    let ended = children::run_to_end(&probe, &Log(directory.join("listing")), signals)
        .map_err(|error| format!("{cannot}: {error}"))?;
    // A wrapper script may have joined the two streams.
    let text = [ended.stdout, ended.stderr].concat();
    if ended.status.success() || Listing::parse(&text, directory).error().is_some() { Ok(text) } else { Err(cannot) }
}

impl Listing {
    /// The listing of a command that is not going to run. The driver's errors are part of it.
    pub fn of(mut command: Job) -> Result<Self> {
        command.arguments.insert(0, LIST_JOBS.into());
        let signals = HeldSignals::hold();
        let scratch = Scratch::new()?;
        let text = printed(&command, scratch.path(), &signals);
        let text = text.map_err(|cause| Error::new(cause, REMEDY))?;
        Ok(Self::parse(&text, scratch.path()))
    }

    /// The listing for an empty HIP source, which needs no ROCm.
    pub fn of_empty_source(compiler: &Path, option: Option<OsString>) -> Result<Self> {
        let words = ["-nogpuinc", "-nogpulib", "-x", "hip", "-c", fs::EMPTY_FILE];
        let words = words.into_iter().map(OsString::from).chain(option);
        Self::of(Job::new(compiler, words))
    }
}
