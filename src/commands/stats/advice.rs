//! What a user can do about the figures of a build.

use super::summary::{HOST, OTHER, Reason, Summary};
use crate::run::stats::NOT_ASKED;
use crate::text;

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
    let gpus = Vec::from_iter(
        summary
            .targets
            .iter()
            .filter(|target| is_one_gpu(&target.name)),
    );
    if let [dearest, _, ..] = gpus[..] {
        let (share, name) = (summary.percent(dearest.wall), &dearest.name);
        advice.push(format!("{share}% of the time went on {name}; while you develop, build only for the GPU that you run on"));
    }
    if let Some(file) = summary
        .slowest
        .first()
        .filter(|file| summary.files >= MANY_FILES && is_notable(file.wall))
    {
        let (share, name) = (summary.percent(file.wall), &file.name);
        advice.push(format!("{share}% of the time went on {name}; divide its kernels between files, so that they build side by side"));
    }
    if let Some(file) = summary
        .largest
        .first()
        .filter(|file| file.peak >= NOTABLE_PEAK)
    {
        advice.push(format!(
            "one job of {} needs {}; a machine with less cannot build it at any -j",
            file.name,
            text::size(file.peak)
        ));
    }
    if summary.killed > 0 {
        let count = text::counted(summary.killed, "job");
        advice.push(format!("SIGKILL ended {count}, most likely for lack of memory; set HIPSHIM_MEMORY to what the build may use"));
    }
    for Reason { why, files } in summary.not_split.iter().take(MOST_REASONS) {
        let (count, verb) = (
            text::counted(*files, "file"),
            if *files == 1 { "was" } else { "were" },
        );
        let remedy = if why == NOT_ASKED {
            "; with HIPSHIM_JOBS=auto, each target is a job of its own"
        } else {
            ""
        };
        advice.push(format!("{count} {verb} not split, because {why}{remedy}"));
    }
    for Reason { why, files } in summary.declined.iter().take(MOST_REASONS) {
        advice.push(format!(
            "{} missed a shortcut: {why}",
            text::counted(*files, "file")
        ));
    }
    advice
}
