//! Runs clang's driver with `-###`. Nothing else in hipshim does.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;

use super::DriverJobs;
use crate::Refusal;
use base::error::{Error, Result};
use base::os::children::Log;
use base::os::signals::HeldSignals;
use base::os::write::Scratch;
use base::os::{Job, children, fs};
use base::text;
use wrapper::args::{self, OUTPUT_PATHS, OptionIndex, OptionKind, Origin};
use wrapper::flagset::Platform;
use wrapper::settings::Variable;

pub const LIST_JOBS: &str = "-###";
/// What to do about a command whose jobs cannot be listed.
pub const REMEDY: &str = "give arguments that build, from the directory that they build in";

/// No file can be below this path. It is taken out of the answer again.
const NOWHERE: &str = "/dev/null/hipshim-query/";

/// What the driver prints for a command that has `-###`. Its jobs keep their temporary files in
/// `directory`, which must exist.
pub fn printed(probe: &Job, directory: &Path, signals: &HeldSignals) -> Result<Vec<u8>, Refusal> {
    let cannot = Refusal::CannotListJobs(probe.program.display().to_string());
    let mut probe = probe.with_arguments(without_users_outputs(&probe.arguments));
    // A cache in the place of clang takes the query for a compile. It must not restore an output that it has guessed.
    probe.add_variable(Variable::CcacheDisable.name(), "1");
    probe.add_variable(Variable::SccacheRecache.name(), "1");
    probe.add_variable(Variable::TemporaryDirectory.name(), directory);
    let ended = children::run_to_end(&probe, &Log(directory.join("listing")), signals)
        .map_err(|error| Refusal::System(format!("{cannot}: {error}")))?;
    // A wrapper script may have joined the two streams.
    let text = [ended.stdout, ended.stderr].concat().replace(NOWHERE, "");
    if ended.status.success() || DriverJobs::parse(&text, directory).error().is_some() { Ok(text) } else { Err(cannot) }
}

/// Puts `NOWHERE` before the name of each output.
fn without_users_outputs(args: &[OsString]) -> Vec<OsString> {
    let arguments = args::classify(args, Platform::Amd, Origin::User);
    let outputs = HashMap::<_, _>::from_iter(OptionIndex::new(&arguments).find(&OUTPUT_PATHS));
    let mut renamed = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        match outputs.get(&position) {
            Some(&path) if path != "-" && argument.kind != OptionKind::Other => {
                renamed.extend(argument.with_value(path, &text::concat(NOWHERE, path)));
            }
            _ => renamed.extend(argument.args().map(OsString::from)),
        }
    }
    renamed
}

impl DriverJobs {
    /// The driver's jobs for a command that is not going to run, with any errors of the driver's.
    pub fn of(mut command: Job) -> Result<Self> {
        command.arguments.insert(0, LIST_JOBS.into());
        let signals = HeldSignals::hold();
        let scratch = Scratch::new()?;
        let text = printed(&command, scratch.path(), &signals);
        let text = text.map_err(|cause| Error::new(cause.to_string(), REMEDY))?;
        Ok(Self::parse(&text, scratch.path()))
    }

    /// The driver's jobs for an empty HIP source, which needs no ROCm.
    pub fn of_empty_source(compiler: &Path, option: Option<OsString>) -> Result<Self> {
        let args = ["-nogpuinc", "-nogpulib", "-x", "hip", "-c", fs::EMPTY_FILE];
        let args = args.into_iter().map(OsString::from).chain(option);
        Self::of(Job::new(compiler, args))
    }
}
