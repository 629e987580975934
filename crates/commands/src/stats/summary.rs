//! Adds the lines of a build up, by file and by target. Times are in seconds, and memory in bytes.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use speedups::SpeedUp;
use speedups::jobs::subject::JobKind;
use speedups::jobs::traits::Trait;
use speedups::run::stats::{Hit, StatsLine};

/// What stands for the target of a job that has none.
pub const HOST: &str = "host";
pub const OTHER: &str = "other";

#[derive(Clone, Default, Serialize)]
pub struct Cost {
    pub name: String,
    pub jobs: usize,
    pub wall: f64,
    pub cpu: f64,
    pub longest: f64,
    pub peak: u64,
    /// The CPU times of parsing and of code generation, for the jobs in which they could be told apart.
    pub parse: f64,
    pub codegen: f64,
    /// How many jobs each cache has answered.
    pub hits: BTreeMap<Hit, usize>,
}

/// Why reuse has last missed for a file.
#[derive(Serialize)]
pub struct FileMiss {
    pub source: String,
    pub why: String,
}

#[derive(Serialize)]
pub struct Summary {
    pub jobs: usize,
    pub files: usize,
    pub wall: f64,
    pub cpu: f64,
    pub waited: f64,
    pub killed: usize,
    #[serde(rename = "with_preamble")]
    pub with_pch: usize,
    /// How many jobs have reused code.
    pub reused: usize,
    /// The CPU time that both have saved, less what they have cost.
    pub saved: f64,
    pub saved_by_pch: f64,
    pub parse: f64,
    pub codegen: f64,
    pub hits: BTreeMap<Hit, usize>,
    pub misses: Vec<Reason>,
    pub missed_files: Vec<FileMiss>,
    #[serde(skip)]
    pub wall_by_trait: BTreeMap<Trait, f64>,
    pub unreadable_lines: usize,
    pub slowest: Vec<Cost>,
    pub largest: Vec<Cost>,
    pub targets: Vec<Cost>,
    pub not_split: Vec<Reason>,
    pub declined: Vec<Reason>,
    pub advice: Vec<String>,
}

#[derive(Serialize)]
pub struct Reason {
    pub why: String,
    pub files: usize,
}

/// For each reason, the files that it has held for.
type Reasons = HashMap<String, HashSet<String>>;

#[derive(Default)]
pub struct Tally {
    all: Cost,
    waited: f64,
    killed: usize,
    with_pch: usize,
    reused: usize,
    saved: f64,
    saved_by_pch: f64,
    wall_by_trait: BTreeMap<Trait, f64>,
    last_misses: HashMap<String, String>,
    files: HashMap<String, Cost>,
    targets: HashMap<String, Cost>,
    not_split: Reasons,
    declined: Reasons,
}

impl Cost {
    fn add(&mut self, line: &StatsLine) {
        self.jobs += 1;
        self.wall += line.wall;
        self.cpu += line.cpu;
        self.longest = self.longest.max(line.wall);
        self.peak = self.peak.max(line.peak);
        if let Some(parse) = line.parse {
            self.parse += parse;
            self.codegen += (line.cpu - parse).max(0.0);
        }
        if let Some(hit) = line.hit {
            *self.hits.entry(hit).or_default() += 1;
        }
    }
}

impl Tally {
    pub fn add(&mut self, line: &StatsLine) {
        self.all.add(line);
        self.waited += line.waited;
        self.killed += usize::from(line.was_killed());
        self.with_pch += usize::from(line.speed_ups.contains(&SpeedUp::Pch));
        self.reused += usize::from(line.speed_ups.contains(&SpeedUp::Reuse));
        self.saved += line.saved;
        self.saved_by_pch += line.saved_by_pch;
        // What makes a command slow does so in its GPU jobs.
        for kind in line.traits.iter().filter(|_| line.pass != JobKind::Host) {
            *self.wall_by_trait.entry(*kind).or_default() += line.wall;
        }
        // The link of one file's GPU code misses whenever its pass has, and the pass has the better reason.
        if let Some(why) = &line.miss
            && (line.pass != JobKind::Link || !self.last_misses.contains_key(&line.source))
        {
            self.last_misses.insert(line.source.clone(), why.clone());
        }
        self.files.entry(line.source.clone()).or_default().add(line);
        let target = match &line.target {
            Some(gpu) => gpu,
            None if line.pass == JobKind::Host => HOST,
            None => OTHER,
        };
        self.targets.entry(target.into()).or_default().add(line);
        let add = |reasons: &mut Reasons, why: &String| {
            let files = reasons.entry(why.clone()).or_default();
            files.insert(line.source.clone());
        };
        // A command without GPU code has nothing to split.
        if let Some(why) = line.not_split.as_ref().filter(|_| target != OTHER) {
            add(&mut self.not_split, why);
        }
        for why in &line.declined {
            add(&mut self.declined, why);
        }
    }

    pub fn summary(self, unreadable_lines: usize) -> Summary {
        let slowest = slowest_first(self.files);
        let mut largest = slowest.clone();
        largest.sort_by_key(|cost| std::cmp::Reverse(cost.peak));
        let mut misses = Reasons::new();
        let mut missed_files = Vec::new();
        for file in &slowest {
            if let Some(why) = self.last_misses.get(&file.name) {
                misses.entry(why.clone()).or_default().insert(file.name.clone());
                missed_files.push(FileMiss { source: file.name.clone(), why: why.clone() });
            }
        }
        Summary {
            jobs: self.all.jobs,
            files: slowest.len(),
            wall: self.all.wall,
            cpu: self.all.cpu,
            waited: self.waited,
            killed: self.killed,
            with_pch: self.with_pch,
            reused: self.reused,
            saved: self.saved,
            saved_by_pch: self.saved_by_pch,
            parse: self.all.parse,
            codegen: self.all.codegen,
            hits: self.all.hits,
            misses: commonest_first(misses),
            missed_files,
            wall_by_trait: self.wall_by_trait,
            unreadable_lines,
            slowest,
            largest,
            targets: slowest_first(self.targets),
            not_split: commonest_first(self.not_split),
            declined: commonest_first(self.declined),
            advice: Vec::new(),
        }
    }
}

impl Summary {
    pub fn percent(&self, wall: f64) -> u32 {
        (100.0 * wall / self.wall).round() as u32
    }
}

fn slowest_first(costs: HashMap<String, Cost>) -> Vec<Cost> {
    let mut costs = Vec::from_iter(costs.into_iter().map(|(name, cost)| Cost { name, ..cost }));
    costs.sort_by(|one, other| other.wall.total_cmp(&one.wall).then(one.name.cmp(&other.name)));
    costs
}

fn commonest_first(reasons: Reasons) -> Vec<Reason> {
    let mut reasons = Vec::from_iter(reasons.into_iter().map(|(why, files)| Reason { why, files: files.len() }));
    reasons.sort_by(|one, other| (other.files, &one.why).cmp(&(one.files, &other.why)));
    reasons
}
