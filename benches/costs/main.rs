//! What hipshim costs, beside the C floor and Debian's hipcc. Arguments name the parts to run.
#![allow(clippy::disallowed_methods, clippy::disallowed_macros, reason = "the rule is for the product")]

mod builds;
mod freshness;
mod memory;
mod project;
mod rebuilds;
mod scale;
mod split;
mod start_up;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::Instant;

const PARTS: [(&str, fn()); 16] = [
    ("start-up", start_up::measure),
    ("other-build", start_up::beside_another_build),
    ("response-files", scale::response_files),
    ("databases", scale::databases),
    ("inspect", scale::inspect),
    ("kernels", scale::kernels),
    ("stats", scale::stats),
    ("freshness", freshness::measure),
    ("split", split::measure),
    ("rebuilds", rebuilds::measure),
    ("whole-build", rebuilds::whole_build),
    ("project", project::measure),
    ("memory", memory::measure),
    ("configure", builds::configure),
    ("cached-build", builds::cached_build),
    ("device-opt", builds::device_opt),
];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let names = PARTS.map(|(name, _)| name);
    assert!(chosen.iter().all(|name| names.contains(&name.as_str())), "the parts are {names:?}");
    for (name, measure) in PARTS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
    {
        println!("\n{name}");
        measure();
    }
}

/// From start to exit.
fn seconds(command: &mut Command) -> f64 {
    command.stdin(Stdio::inherit()).stdout(Stdio::null()).stderr(Stdio::null());
    let start = Instant::now();
    assert!(command.status().unwrap().success(), "{command:?}");
    start.elapsed().as_secs_f64()
}

fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// `ROUNDS` in the environment trades steadiness for time.
fn rounds(usual: usize) -> std::ops::Range<usize> {
    0..std::env::var("ROUNDS").map_or(usual, |count| count.parse().unwrap())
}

/// The CPU time of a command and of all that it starts, and what it has printed on standard error.
fn cpu_seconds(sandbox: &support::Sandbox, line: &str) -> (f64, String) {
    let timed = sandbox.entered_through("/usr/bin/time -o $W/time -f %U+%S");
    let said = timed.ok(line).stderr;
    let times = sandbox.text("time");
    let parts = times.trim().split('+');
    (parts.map(|part| part.parse::<f64>().unwrap()).sum(), said)
}

fn peak_megabytes(sandbox: &support::Sandbox, line: &str) -> f64 {
    let said = sandbox.entered_through("/usr/bin/time -f %M").ok(line).stderr;
    said.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
}
