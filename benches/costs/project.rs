//! Builds the compilation database `PROJECT` with `HIPSHIM_FAST=1`, beside the plain compiler and ccache alone, and
//! compares every object. Nothing is written in the project's build directory.
//!
//! `SAMPLE=N` takes N entries, evenly spread. `COMMITS` has commits of the Git repository `SOURCE`, which this checks
//! out in turn: the first gets the first build, and each later one a rebuild.

use std::ffi::OsStr;

use serde_json::Value;

use crate::support::Sandbox;
use crate::{cpu_seconds, median};

struct Compiled {
    seconds: f64,
    /// The object, the diagnostics and the dependency file.
    results: (Vec<u8>, String, String),
}

pub fn measure() {
    let Some(database) = std::env::var_os("PROJECT") else {
        println!("  not measured: set PROJECT to the compile_commands.json of a CMake build");
        return;
    };
    let entries = sample_of(&database);
    let sandbox = Sandbox::new();
    let commits = std::env::var("COMMITS").unwrap_or_default();
    let mut commits = commits.split_whitespace();

    check_out(&sandbox, commits.next());
    build(&sandbox, &entries, "first build", "");
    let mut gains = Vec::new();
    for commit in commits {
        check_out(&sandbox, Some(commit));
        gains.push(build(&sandbox, &entries, commit, "ccache"));
    }
    if !gains.is_empty() {
        println!("  the median rebuild takes {:.2} times less than with ccache", median(gains));
    }
    print!("{}", sandbox.quiet("hipshim cache"));
}

fn sample_of(database: &OsStr) -> Vec<Value> {
    let mut entries: Vec<Value> = serde_json::from_slice(&std::fs::read(database).unwrap()).unwrap();
    entries.retain(|entry| ["hipcc ", " -x hip "].iter().any(|sign| entry["command"].as_str().unwrap().contains(sign)));
    entries.sort_by_key(|entry| entry["file"].to_string());
    let count = std::env::var("SAMPLE").map_or(entries.len(), |count| count.parse().unwrap());
    (0..count).map(|number| entries[number * entries.len() / count].clone()).collect()
}

fn check_out(sandbox: &Sandbox, commit: Option<&str>) {
    if let Some(commit) = commit {
        let source = std::env::var("SOURCE").expect("SOURCE names the repository");
        sandbox.ok(&format!("git -C {} checkout --quiet {commit}", shell_words::quote(&source)));
    }
}

/// Returns how many times less CPU time hipshim has taken than the compiler behind `cache`.
fn build(sandbox: &Sandbox, entries: &[Value], name: &str, cache: &str) -> f64 {
    let mut seconds = [0.0; 2];
    let mut differing = 0;
    for entry in entries {
        let reference = compile(sandbox, entry, false, cache);
        let fast = compile(sandbox, entry, true, "");
        // Only hipshim lists the headers of the GPU passes.
        let (object, said, list) = &fast.results;
        let has_all_headers = reference.results.2.split_whitespace().all(|header| list.contains(header));
        let is_same = *object == reference.results.0 && *said == reference.results.1 && has_all_headers;
        println!(
            "    {:6.2} {:6.2} {}{}",
            reference.seconds,
            fast.seconds,
            entry["file"],
            if is_same { "" } else { " DIFFERS" }
        );
        seconds[0] += reference.seconds;
        seconds[1] += fast.seconds;
        differing += usize::from(!is_same);
    }
    let gain = seconds[0] / seconds[1];
    let other = if cache.is_empty() { "plain" } else { cache };
    println!("  {name:12} {other} {:.1} s, fast {:.1} s, {gain:.2} times; {differing} differ", seconds[0], seconds[1]);
    gain
}

fn compile(sandbox: &Sandbox, entry: &Value, is_fast: bool, cache: &str) -> Compiled {
    let directory = shell_words::quote(entry["directory"].as_str().unwrap());
    let mut words = shell_words::split(entry["command"].as_str().unwrap()).unwrap();
    let output = words.iter().position(|word| word == "-o").unwrap();
    words.drain(output..output + 2);
    if words[0].ends_with("hipcc") {
        words[0] = "hipcc".into();
    } else if is_fast {
        words.splice(..0, ["hipshim".into(), "launch".into()]);
    }
    let command = format!("{cache} {} -cuid=same -MD -MF $W/k.d -o $W/k.o", shell_words::join(words));
    let (seconds, said) =
        cpu_seconds(sandbox, &format!("HIPSHIM_FAST={} env -C {directory} {command}", u8::from(is_fast)));
    Compiled { seconds, results: (sandbox.bytes("k.o"), said, sandbox.text("k.d")) }
}
