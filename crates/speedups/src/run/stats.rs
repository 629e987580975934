//! The line that each job adds to the file of `HIPSHIM_STATS`.

use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use crate::SpeedUp;
use crate::jobs::subject::{JobKind, Subject};
use crate::jobs::{Choice, Monitoring, Requested};
use crate::savings::{Note, Savings};
use base::os::children::Usage;
use base::os::{fs, output, signals, write};
use wrapper::settings::Variable;

/// Times are in seconds.
#[derive(Serialize, Deserialize)]
pub struct StatsLine {
    pub source: String,
    pub pass: JobKind,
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
    pub shortcuts: Vec<SpeedUp>,
    /// Why the command was not split, if it was not.
    pub not_split: Option<String>,
    /// Why further shortcuts that were asked for were not taken.
    pub declined: Vec<String>,
    /// The CPU time that preambles and reused code have saved it. It is below zero for a job that has only paid.
    #[serde(default)]
    pub saved: f64,
}

impl StatsLine {
    pub fn was_killed(&self) -> bool {
        self.status == signals::KILLED
    }
}

/// The reason in `not_split` if nobody has asked for a split.
pub const NOT_ASKED: &str = "HIPSHIM_JOBS is not set";

/// Which shortcuts a job takes, and why it does not take others.
#[derive(Clone)]
pub struct Decisions {
    pub not_split: Option<String>,
    pub is_launched: bool,
    pub savings: Savings,
    pub declined: Vec<String>,
}

impl Decisions {
    /// Adds what the job has said of itself in a file.
    pub fn add_notes(&mut self, file: &Path) {
        for note in Note::all_in(file) {
            self.savings.add(&note.savings);
            self.declined.extend(note.declined);
        }
    }

    /// Those that all of a command's jobs share.
    pub fn of(choice: &Choice) -> Self {
        Self {
            not_split: match &choice.split {
                Requested::No => Some(NOT_ASKED.into()),
                Requested::Refused(why) => Some(why.clone()),
                Requested::Granted(_) => None,
            },
            is_launched: choice.is_launched,
            savings: Savings::default(),
            declined: choice.declined().cloned().collect(),
        }
    }
}

/// A job's times so far.
pub struct Stopwatch {
    /// Since 1970.
    start: Duration,
    started: Instant,
    waited: Duration,
}

impl Stopwatch {
    pub fn start(waited: Duration) -> Self {
        Self { start: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), started: Instant::now(), waited }
    }

    pub fn line(&self, subject: &Subject, decisions: Decisions, usage: Usage, status: ExitStatus) -> StatsLine {
        let seconds = |time: Duration| time.as_micros() as f64 / 1e6;
        let source = subject.file.as_deref().map(fs::absolute);
        let shortcuts = [
            decisions.not_split.is_none().then_some(SpeedUp::Split),
            decisions.is_launched.then_some(SpeedUp::Launcher),
            (decisions.savings.preambles.uses > 0).then_some(SpeedUp::Preamble),
            (decisions.savings.reuse.uses > 0).then_some(SpeedUp::Reuse),
        ];
        StatsLine {
            source: source.unwrap_or_default().display().to_string(),
            pass: subject.pass,
            target: subject.target.clone(),
            start: seconds(self.start),
            wall: seconds(self.started.elapsed()),
            cpu: seconds(usage.cpu),
            peak: usage.peak,
            waited: seconds(self.waited),
            status: signals::as_exit_code(status),
            shortcuts: shortcuts.into_iter().flatten().collect(),
            saved: decisions.savings.net_seconds(),
            not_split: decisions.not_split,
            declined: decisions.declined,
        }
    }
}

pub struct Recorder<'a>(Option<&'a Path>);

impl<'a> Recorder<'a> {
    pub fn new(monitoring: &'a Monitoring) -> Self {
        let file = monitoring.stats.as_deref();
        // The process that started this one counts it as a job of its own.
        Self(file.filter(|_| !Variable::InSlot.is_set()))
    }

    /// A file that cannot be written gets one warning, and the build goes on.
    pub fn add(&mut self, line: impl FnOnce() -> StatsLine) {
        let Some(file) = self.0 else { return };
        let json = serde_json::to_vec(&line()).map_err(Into::into);
        if let Err(error) = json.and_then(|json| write::append_line(file, &json)) {
            let file = file.display();
            let name = Variable::Stats.name();
            let remedy = format!("set {name} to a file that you can write");
            output::warn("hipcc", [format!("cannot add to {file}: {error}; {remedy}")]);
            self.0 = None;
        }
    }
}
