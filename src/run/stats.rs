//! The line that each job adds to the file of `HIPSHIM_STATS`.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use crate::jobs::subject::{Pass, Subject};
use crate::os::children::Usage;
use crate::os::{fs, output, signals, write};
use crate::settings::Variable;

/// Times are in seconds.
#[derive(Serialize, Deserialize)]
pub struct Line {
    pub source: String,
    pub pass: Pass,
    pub target: Option<String>,
    /// The time since 1970.
    pub start: f64,
    pub wall: f64,
    pub cpu: f64,
    /// The most memory that it has held, in bytes.
    pub peak: u64,
    /// How long it has waited for a slot or for memory.
    pub waited: f64,
    /// The exit status, as a shell gives it.
    pub status: i32,
    pub shortcuts: Vec<Taken>,
    /// Why the command was not split, if it was not.
    pub not_split: Option<String>,
    /// Why further shortcuts that were asked for were not taken.
    pub declined: Vec<String>,
}

impl Line {
    pub fn was_killed(&self) -> bool {
        self.status == signals::KILLED
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Taken {
    Split,
    Launcher,
    Preamble,
}

/// The reason in `not_split` if nobody has asked for a split.
pub const NOT_ASKED: &str = "HIPSHIM_JOBS is not set";

/// How a job is run.
#[derive(Clone, Default)]
pub struct Way {
    pub shortcuts: Vec<Taken>,
    pub not_split: Option<String>,
    pub declined: Vec<String>,
}

/// A job's times so far.
pub struct Stopwatch {
    start: SystemTime,
    started: Instant,
    waited: Duration,
}

impl Stopwatch {
    pub fn start(waited: Duration) -> Self {
        Self {
            start: SystemTime::now(),
            started: Instant::now(),
            waited,
        }
    }

    pub fn line(&self, subject: &Subject, way: Way, usage: Usage, status: i32) -> Line {
        let seconds = |time: Duration| time.as_micros() as f64 / 1e6;
        let source = subject
            .file
            .as_deref()
            .map(fs::absolute)
            .unwrap_or_default();
        Line {
            source: source.display().to_string(),
            pass: subject.pass,
            target: subject.target.clone(),
            start: seconds(
                self.start
                    .duration_since(SystemTime::UNIX_EPOCH)
                    .unwrap_or_default(),
            ),
            wall: seconds(self.started.elapsed()),
            cpu: seconds(usage.cpu),
            peak: usage.peak,
            waited: seconds(self.waited),
            status,
            shortcuts: way.shortcuts,
            not_split: way.not_split,
            declined: way.declined,
        }
    }
}

pub struct Recorder<'a>(Option<&'a Path>);

impl<'a> Recorder<'a> {
    pub fn new(file: Option<&'a Path>) -> Self {
        // The process that started this one counts it as a job of its own.
        Self(file.filter(|_| !Variable::InSlot.is_set()))
    }

    /// A file that cannot be written gets one warning, and the build goes on.
    pub fn add(&mut self, line: impl FnOnce() -> Line) {
        let Some(file) = self.0 else { return };
        let json = serde_json::to_vec(&line()).map_err(Into::into);
        if let Err(error) = json.and_then(|json| write::append_line(file, &json)) {
            let name = Variable::Stats.name();
            output::warn(
                "hipcc",
                format!(
                    "cannot add to {}: {error}; set {name} to a file that you can write",
                    file.display()
                ),
            );
            self.0 = None;
        }
    }
}
