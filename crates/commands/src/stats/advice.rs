//! What a user can do about the figures of a build.

use itertools::Itertools;

use super::summary::{HOST, OTHER, Reason, Summary};
use base::text;
use speedups::Refusal;
use speedups::jobs::traits::Trait;
use speedups::report::Miss;

/// A share of the time from which something is worth a remark.
const NOTABLE_PERCENT: u32 = 25;
/// The same for parsing, which is a large part of any build.
const NOTABLE_PARSING: f64 = 0.6;
/// A speed-up that has cost this part of the CPU time, and at least a second, is worth turning off.
const NOTABLE_LOSS: f64 = 0.05;
/// With fewer files than this, one of them is bound to have a notable share.
const MANY_FILES: usize = 5;
const NOTABLE_PEAK: u64 = 2 << 30;
const MOST_REASONS: usize = 5;

pub fn for_build(summary: &Summary) -> Vec<String> {
    [on_losses(summary), on_options(summary), on_files(summary), on_refusals(summary)].concat()
}

fn on_losses(summary: &Summary) -> Vec<String> {
    let mut advice = Vec::new();
    let by_reuse = summary.saved - summary.saved_by_pch;
    for (name, saved, setting) in
        [("precompiling headers", summary.saved_by_pch, "HIPSHIM_PCH"), ("reuse", by_reuse, "HIPSHIM_REUSE")]
    {
        if -saved >= (NOTABLE_LOSS * summary.cpu).max(1.0) {
            let time = text::duration(-saved);
            advice.push(format!(
                "{name} cost {time} more than it saved; if builds like this one are usual, turn it off with {setting}=0"
            ));
        }
    }
    advice
}

fn on_options(summary: &Summary) -> Vec<String> {
    let mut advice = Vec::new();
    let share_of = |kind| summary.percent(summary.wall_by_trait.get(&kind).copied().unwrap_or(0.0));
    let share = share_of(Trait::InlinedChecks);
    if share >= NOTABLE_PERCENT {
        advice.push(format!(
            "{share}% of the time went on optimising GPU code that has its assertions on; HIPSHIM_OUTLINE_PRINTF=1 stops the \
             printf of each check from being inlined"
        ));
    }
    let share = share_of(Trait::FullDeviceLink);
    if share >= NOTABLE_PERCENT {
        advice.push(format!(
            "{share}% of the time went on -fgpu-rdc links, which generate all GPU code again; with \
             HIPSHIM_INCREMENTAL_LINK=1, they do so only for the files that changed"
        ));
    }
    let debug_information = Miss::DebugInformation.to_string();
    if let Some(Reason { files, .. }) = summary.misses.iter().find(|reason| reason.why == debug_information)
        && summary.wall_by_trait.contains_key(&Trait::SourceChecksums)
    {
        advice.push(format!(
            "{} missed the cache only because of debug information; -gdwarf-4 leaves out the checksums of sources, so an \
             edit that moves no line can still hit",
            text::counted(*files, "file")
        ));
    }
    let is_one_gpu = |name: &str| ![HOST, OTHER].contains(&name) && !name.contains(',');
    let mut gpus = summary.targets.iter().filter(|target| is_one_gpu(&target.name));
    if let Some((dearest, _)) = gpus.next_tuple() {
        let share = summary.percent(dearest.wall);
        let name = &dearest.name;
        advice.push(format!(
            "{share}% of the time went on {name}; while you develop, build only for the GPU that you run on"
        ));
    } else if let Some(several) = summary.targets.iter().find(|target| target.name.contains(','))
        && summary.percent(several.wall) >= NOTABLE_PERCENT
    {
        let names = &several.name;
        advice.push(format!(
            "each file is compiled once for each of {names}; while you develop, build only for the GPU that you run on"
        ));
    }
    if summary.parse > NOTABLE_PARSING * summary.cpu {
        let share = (100.0 * summary.parse / summary.cpu).round();
        advice.push(format!(
            "{share}% of the CPU time went on parsing; clang's -ftime-trace and ClangBuildAnalyzer show the slowest headers and \
             templates"
        ));
    }
    advice
}

fn on_files(summary: &Summary) -> Vec<String> {
    let mut advice = Vec::new();
    if let Some(file) = summary.slowest.first()
        && summary.files >= MANY_FILES
        && summary.percent(file.wall) >= NOTABLE_PERCENT
    {
        let share = summary.percent(file.wall);
        let name = &file.name;
        advice.push(format!(
            "{share}% of the time went on {name}; divide its kernels between files, so that they build in parallel"
        ));
    }
    if let Some(file) = summary.largest.first().filter(|file| file.peak >= NOTABLE_PEAK) {
        let name = &file.name;
        let peak = text::size(file.peak);
        advice.push(format!("one job of {name} needs {peak}; a machine with less cannot build it at any -j"));
    }
    if summary.killed > 0 {
        let count = text::counted(summary.killed, "job");
        advice.push(format!(
            "SIGKILL ended {count}, most likely for lack of memory; set HIPSHIM_MEMORY to what the build may use"
        ));
    }
    advice
}

fn on_refusals(summary: &Summary) -> Vec<String> {
    let mut advice = Vec::new();
    // The lines of statistics hold each reason as text.
    let not_requested = Refusal::SplitNotRequested.to_string();
    for Reason { why, files } in summary.not_split.iter().take(MOST_REASONS) {
        let count = text::counted(*files, "file");
        let verb = if *files == 1 { "was" } else { "were" };
        let remedy =
            if *why == not_requested { "; with HIPSHIM_JOBS=auto, each target is a job of its own" } else { "" };
        advice.push(format!("{count} {verb} not split, because {why}{remedy}"));
    }
    for Reason { why, files } in summary.declined.iter().take(MOST_REASONS) {
        advice.push(format!("{} went without a speed-up: {why}", text::counted(*files, "file")));
    }
    advice
}
