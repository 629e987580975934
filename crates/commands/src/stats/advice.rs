//! What a user can do about the figures of a build.

use itertools::Itertools;

use super::summary::{HOST, OTHER, Reason, Summary};
use base::text;
use speedups::run::stats::NOT_ASKED;

/// A share of the time from which something is worth a remark.
const NOTABLE_PERCENT: u32 = 25;
/// With fewer files than this, one of them is bound to have such a share.
const MANY_FILES: usize = 5;
const NOTABLE_PEAK: u64 = 2 << 30;
const MOST_REASONS: usize = 5;

pub fn for_build(summary: &Summary) -> Vec<String> {
    let mut advice = Vec::new();
    let is_notable = |wall| summary.percent(wall) >= NOTABLE_PERCENT;
    let is_one_gpu = |name: &str| ![HOST, OTHER].contains(&name) && !name.contains(',');
    let mut gpus = summary.targets.iter().filter(|target| is_one_gpu(&target.name));
    if let Some((dearest, _)) = gpus.next_tuple() {
        let share = summary.percent(dearest.wall);
        let name = &dearest.name;
        advice.push(format!(
            "{share}% of the time went on {name}; while you develop, build only for the GPU that you run on"
        ));
    }
    let slowest = summary.slowest.first();
    if let Some(file) = slowest.filter(|file| summary.files >= MANY_FILES && is_notable(file.wall)) {
        let share = summary.percent(file.wall);
        let name = &file.name;
        advice.push(format!(
            "{share}% of the time went on {name}; divide its kernels between files, so that they build side by side"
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
    for Reason { why, files } in summary.not_split.iter().take(MOST_REASONS) {
        let count = text::counted(*files, "file");
        let verb = if *files == 1 { "was" } else { "were" };
        let remedy = if why == NOT_ASKED { "; with HIPSHIM_JOBS=auto, each target is a job of its own" } else { "" };
        advice.push(format!("{count} {verb} not split, because {why}{remedy}"));
    }
    for Reason { why, files } in summary.declined.iter().take(MOST_REASONS) {
        let count = text::counted(*files, "file");
        advice.push(format!("{count} missed a shortcut: {why}"));
    }
    advice
}
