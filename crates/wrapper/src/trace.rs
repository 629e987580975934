//! Shows each job as it starts, for `HIPCC_VERBOSE`.

use std::ffi::OsString;

use crate::settings::Variable;
use base::error::Result;
use base::os::{Job, output};
use base::text;

/// Where the lines go.
#[derive(Clone, Copy, PartialEq)]
pub enum Trace {
    Off,
    Stdout,
    Stderr,
}

impl Trace {
    pub fn show(self, job: &Job) -> Result<()> {
        log::debug!("running {}", text::shown(job.args()));
        if self == Self::Off {
            return Ok(());
        }
        let variables = variable_changes(job);
        if !variables.is_empty() {
            self.line("hipcc-env: ", &text::shell_line(variables))?;
        }
        self.line("hipcc-cmd: ", &text::shell_line(job.args()))
    }

    pub fn line(self, lead: &str, text: &[u8]) -> Result<()> {
        let line = [lead.as_bytes(), text, b"\n"].concat();
        match self {
            Self::Off => {}
            Self::Stdout => output::stdout(line)?,
            Self::Stderr => output::stderr(line),
        }
        Ok(())
    }
}

/// A job's changes to the environment, as arguments of `env`. The counter that guards against loops
/// is left out, since every job has it.
pub fn variable_changes(job: &Job) -> Vec<OsString> {
    let changes = job.variables.iter().filter(|(name, _)| *name != Variable::Depth.name());
    let arg = |(name, value): &(&str, Option<OsString>)| match value {
        Some(value) => text::concat(&format!("{name}="), value),
        None => format!("--unset={name}").into(),
    };
    changes.map(arg).collect()
}
