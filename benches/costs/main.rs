//! What hipshim costs, beside the C floor and Debian's hipcc. Arguments name the parts to run.
#![allow(clippy::disallowed_methods, clippy::disallowed_macros, reason = "the rule is for the product")]

mod builds;
mod database;
mod debug_builds;
mod freshness;
mod memory;
mod project;
mod rebuilds;
mod remote;
mod scale;
mod split;
mod start_up;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

const PARTS: [(&str, fn()); 19] = [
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
    ("small-kernels", rebuilds::small_kernels),
    ("remote", remote::measure),
    ("debug-build", debug_builds::compiles),
    ("relink", debug_builds::relink),
    ("memory", memory::measure),
    ("configure", builds::configure),
    ("cached-build", builds::cached_build),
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
    let (seconds, status, said) = timed(sandbox, line);
    assert_eq!(status, 0, "{line}\n{said}");
    (seconds, said)
}

/// The same with the command's wait status, for a command that may fail.
#[allow(clippy::zombie_processes, reason = "wait4 reaps the child")]
fn timed(sandbox: &support::Sandbox, line: &str) -> (f64, i32, String) {
    let mut child = support::spawn(sandbox.command(line).stdout(Stdio::null()));
    let mut said = String::new();
    child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
    let mut status = 0;
    // SAFETY: All zeros is a valid `rusage`, and the pointers are to live local variables.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    let seconds = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    (seconds[0] + seconds[1], status, said)
}

/// `CLANG=21` or `CLANG=23` chooses one of the test roots. `MOUNT` names a directory that it must see, such as a
/// project's.
fn with_chosen_clang(sandbox: support::Sandbox) -> support::Sandbox {
    let toolchain = match std::env::var("CLANG").as_deref() {
        Ok("21") => support::toolchain::CLANG_21,
        Ok("23") => support::toolchain::CLANG_23,
        Ok(other) => panic!("there is no root for CLANG={other}"),
        Err(_) => return sandbox,
    };
    let inside = toolchain.around(&sandbox);
    std::env::var("MOUNT").map_or(inside.clone(), |directory| inside.mounting(&directory, &directory))
}

/// Does the work for each item, on two threads as `make -j2` would, and returns the results in order.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(usize, &T) -> R + Sync) -> Vec<R> {
    let next = std::sync::Mutex::new(items.iter().enumerate());
    let take = || next.lock().unwrap().next();
    let worker = || Vec::from_iter(std::iter::from_fn(take).map(|(number, item)| (number, work(number, item))));
    let mut results = std::thread::scope(|scope| {
        let other = scope.spawn(worker);
        let mut results = worker();
        results.extend(other.join().unwrap());
        results
    });
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}

fn peak_megabytes(sandbox: &support::Sandbox, line: &str) -> f64 {
    let said = sandbox.entered_through("/usr/bin/time -f %M").ok(line).stderr;
    said.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
}
