//! The output of `hipshim explain --json`. A key may be added, but never renamed or removed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;

use itertools::chain;
use serde::Serialize;

use crate::report::print_json;
use base::error::Result;
use base::os::Job;
use base::text;
use speedups::jobs::graph::{self, Graph};
use speedups::jobs::{Choice, Requested};
use wrapper::args::Origin;
use wrapper::flagset::Evidence;
use wrapper::session::{Command, Session};
use wrapper::settings::Chosen;

type Text<'a> = Cow<'a, str>;

#[derive(Serialize)]
struct Explanation<'a> {
    command: Vec<String>,
    launcher: Option<Text<'a>>,
    compiler: ChosenPath<'a>,
    rocm: ChosenPath<'a>,
    hip: ChosenPath<'a>,
    hip_version: String,
    platform: &'static str,
    release: &'static str,
    flagset: &'static str,
    evidence: Option<&'static str>,
    profile: &'static str,
    targets: Option<TargetsEntry>,
    #[serde(rename = "words")]
    args: Vec<Arg<'a>>,
    changes: Vec<ChangeEntry>,
    inlined: Vec<Inlined<'a>>,
    warnings: &'a [String],
    job: JobEntry<'a>,
    split: Option<SplitEntry<'a>>,
    /// Why the launcher, or a change to the listed jobs, is not used.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    declined: Vec<String>,
    /// The precompiled header of each pass, or why it has none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    preambles: BTreeMap<String, String>,
    /// Whether each job may reuse code, or why it may not.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    reuse: BTreeMap<String, String>,
    /// Each setting that is on but has no effect on this command, with the reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    idle_settings: BTreeMap<&'static str, &'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum SplitEntry<'a> {
    Steps(Vec<StepEntry<'a>>),
    RefusedBecause(String),
}

#[derive(Serialize)]
struct StepEntry<'a> {
    title: &'a str,
    /// The positions of the steps that it waits for.
    after: Vec<usize>,
    only_with_gpu_code: bool,
    job: Option<JobEntry<'a>>,
}

#[derive(Serialize)]
struct ChosenPath<'a> {
    path: Text<'a>,
    source: String,
}

#[derive(Serialize)]
struct TargetsEntry {
    names: Vec<String>,
    source: String,
}

#[derive(Serialize)]
struct Arg<'a> {
    text: Text<'a>,
    #[serde(flatten)]
    origin: ArgOrigin,
    /// Only an argument that is not UTF-8 has this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<&'a [u8]>,
}

#[derive(Serialize)]
#[serde(tag = "origin", rename_all = "lowercase")]
enum ArgOrigin {
    User,
    Rewritten,
    Archive,
    Variable { variable: &'static str },
    Rule { rule: &'static str, release: &'static str, why: &'static str },
}

#[derive(Serialize)]
struct ChangeEntry {
    from: Vec<String>,
    to: Vec<String>,
    why: &'static str,
    moved: bool,
}

#[derive(Serialize)]
struct Inlined<'a> {
    file: Text<'a>,
    why: &'static str,
}

#[derive(Serialize)]
struct JobEntry<'a> {
    command: Vec<String>,
    variables: BTreeMap<&'static str, Option<Text<'a>>>,
}

pub fn print(
    session: &Session,
    command: &Command,
    choice: &Choice,
    preambles: Vec<(String, String)>,
    reuse: Vec<(String, String)>,
) -> Result<()> {
    let install = &session.install;
    let plan = &command.plan;
    let changes = plan.changes.iter().map(|change| ChangeEntry {
        from: text::strings(&change.from),
        to: text::strings(&change.to),
        why: change.why,
        moved: change.is_moved,
    });
    let inlined = plan.inlined.iter().map(|(file, why)| Inlined { file: file.to_string_lossy(), why });
    let of_split = choice.split.granted().into_iter().flat_map(|graph| &graph.declined);
    let declined = chain(&choice.launcher_bypassed, of_split);
    print_json(&Explanation {
        command: text::strings(command.args()),
        launcher: choice.is_launched.then(|| choice.job.program.to_string_lossy()),
        compiler: chosen_path(&command.compiler),
        rocm: chosen_path(&install.roots.rocm),
        hip: chosen_path(&install.roots.hip),
        hip_version: install.roots.version.to_string(),
        platform: install.platform.value.name(),
        release: install.roots.release.name,
        flagset: session.flagset().name,
        evidence: session.flagset().evidence.map(Evidence::name),
        profile: session.settings.profile.value.name,
        targets: plan
            .targets
            .as_ref()
            .map(|targets| TargetsEntry { names: text::strings(&targets.names), source: targets.source.to_string() }),
        args: plan.args().map(arg).collect(),
        changes: changes.collect(),
        inlined: inlined.collect(),
        warnings: &plan.warnings,
        job: job_entry(&choice.job),
        split: split_entry(&choice.split),
        preambles: preambles.into_iter().collect(),
        reuse: reuse.into_iter().collect(),
        idle_settings: plan.code_settings.idle.iter().map(|idle| (idle.variable.name(), &*idle.why)).collect(),
        declined: declined.map(ToString::to_string).collect(),
    })
}

fn chosen_path(path: &Chosen<PathBuf>) -> ChosenPath<'_> {
    ChosenPath { path: path.value.to_string_lossy(), source: path.source.to_string() }
}

fn arg((text, origin): (&OsStr, Origin)) -> Arg<'_> {
    let origin = match origin {
        Origin::User => ArgOrigin::User,
        Origin::Rewritten => ArgOrigin::Rewritten,
        Origin::GpuArchive => ArgOrigin::Archive,
        Origin::Variable(variable) => ArgOrigin::Variable { variable },
        Origin::Rule(rule) => ArgOrigin::Rule { rule: rule.name, release: rule.layer, why: rule.why },
    };
    Arg { text: text.to_string_lossy(), origin, bytes: text.to_str().is_none().then_some(text.as_encoded_bytes()) }
}

fn split_entry(split: &Requested<Graph>) -> Option<SplitEntry<'_>> {
    let steps = match split {
        Requested::No => return None,
        Requested::Refused(why) => return Some(SplitEntry::RefusedBecause(why.to_string())),
        Requested::Granted(graph) => &graph.steps,
    };
    let pairs = steps.iter().zip(graph::prerequisites(steps));
    let entries = pairs.map(|(step, after)| StepEntry {
        title: &step.title,
        after,
        only_with_gpu_code: step.only_for.is_some(),
        job: step.job().map(job_entry),
    });
    Some(SplitEntry::Steps(entries.collect()))
}

fn job_entry(job: &Job) -> JobEntry<'_> {
    let variables = job.variables.iter().map(|(name, value)| (*name, value.as_deref().map(OsStr::to_string_lossy)));
    JobEntry { command: text::strings(job.args()), variables: variables.collect() }
}
