//! The line that each job adds to the file of `HIPSHIM_STATS`.

use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant, SystemTime};

use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use crate::jobs::subject::{JobKind, Subject};
use crate::jobs::traits::Trait;
use crate::jobs::{Choice, Monitoring, Requested, Work};
use crate::report::JobReport;
use crate::{Refusal, SpeedUp};
use base::os::usage::Usage;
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
    #[serde(rename = "shortcuts")]
    pub speed_ups: Vec<SpeedUp>,
    /// Why the command was not split, if it was not.
    pub not_split: Option<String>,
    /// Why further speed-ups that were asked for were not taken.
    pub declined: Vec<String>,
    /// The CPU time that precompiled headers and reused code have saved it. It is below zero for a job that has only
    /// paid.
    #[serde(default)]
    pub saved: f64,
    /// The part of `saved` that is due to precompiled headers.
    #[serde(default)]
    pub saved_by_pch: f64,
    /// The part of `cpu` that went on parsing, where that could be measured.
    #[serde(default)]
    pub parse: Option<f64>,
    #[serde(default)]
    pub hit: Option<Hit>,
    /// Why reuse has found no code.
    #[serde(default)]
    pub miss: Option<String>,
    #[serde(default)]
    pub traits: Vec<Trait>,
}

impl StatsLine {
    pub fn was_killed(&self) -> bool {
        self.status == signals::KILLED
    }
}

/// Which cache has answered for a job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hit {
    Ccache,
    Sccache,
    Local,
    Remote,
}

impl Hit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ccache => "ccache",
            Self::Sccache => "sccache",
            Self::Local => "the local cache",
            Self::Remote => "the remote cache",
        }
    }
}

/// Which speed-ups a job gets, and why it does not get others.
#[derive(Clone)]
pub struct Decisions {
    pub not_split: Option<Refusal>,
    pub is_launched: bool,
    /// The cache that has answered for the job, unless the job reports a miss.
    cache_in_use: Option<Hit>,
    declined: Vec<Refusal>,
    traits: Vec<Trait>,
    /// The job's own report of its hits and misses.
    pub report: JobReport,
}

impl Decisions {
    /// The decisions that all of a command's jobs share.
    pub fn of(work: &Work, choice: &Choice) -> Self {
        let launch = work.launch().filter(|launch| launch.leaves_misses_to_us());
        Self {
            not_split: match &choice.split {
                Requested::No => Some(Refusal::SplitNotRequested),
                Requested::Refused(why) => Some(why.clone()),
                Requested::Granted(_) => None,
            },
            is_launched: choice.is_launched,
            cache_in_use: launch.map(|launch| if launch.launcher.has_server() { Hit::Sccache } else { Hit::Ccache }),
            declined: choice.declined().cloned().collect(),
            traits: work.traits.clone(),
            report: JobReport::default(),
        }
    }

    fn hit(&self) -> Option<Hit> {
        let savings = &self.report.savings;
        if savings.remote_hits > 0 {
            Some(Hit::Remote)
        } else if savings.reuse.uses > 0 {
            Some(Hit::Local)
        } else {
            self.cache_in_use.filter(|_| self.is_launched && !self.report.launcher_missed)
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
        let savings = &decisions.report.savings;
        let speed_ups = [
            decisions.not_split.is_none().then_some(SpeedUp::Split),
            decisions.is_launched.then_some(SpeedUp::Launcher),
            (savings.pch.uses > 0).then_some(SpeedUp::Pch),
            (savings.reuse.uses > 0).then_some(SpeedUp::Reuse),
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
            speed_ups: speed_ups.into_iter().flatten().collect(),
            saved: savings.pch.net_seconds() + savings.reuse.net_seconds(),
            saved_by_pch: savings.pch.net_seconds(),
            parse: decisions.report.parse_time.map(seconds),
            hit: decisions.hit().filter(|_| status.success()),
            miss: decisions.report.miss.as_ref().map(ToString::to_string),
            not_split: decisions.not_split.as_ref().map(ToString::to_string),
            declined: chain(&decisions.declined, &decisions.report.declined)
                .unique()
                .map(ToString::to_string)
                .collect(),
            traits: decisions.traits,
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
