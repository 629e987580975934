//! Builds a real project with `HIPSHIM_FAST=1`, beside the plain compiler, and compares every object. The first of
//! `COMMITS` gets the first build, and each later one a rebuild. Nothing is written in the project's build directory.

use crate::database::{self, Entry};
use crate::support::Sandbox;
use crate::{cpu_seconds, in_parallel, median, with_chosen_clang};

struct Compiled {
    seconds: f64,
    object: Vec<u8>,
    dependencies: String,
}

pub fn measure() {
    let entries = database::entries();
    if entries.is_empty() {
        return;
    }
    let sandbox = with_chosen_clang(Sandbox::new());
    let commits = database::commits();
    if let Some(first) = commits.first() {
        database::check_out(&sandbox, &database::source(), first);
    }
    build(&sandbox, &entries, "first build");
    let mut gains = Vec::new();
    for commit in commits.iter().skip(1) {
        database::check_out(&sandbox, &database::source(), commit);
        gains.push(build(&sandbox, &entries, commit));
    }
    if !gains.is_empty() {
        println!("  the median rebuild is {:.2} times faster", median(gains));
    }
    print!("{}", sandbox.quiet("hipshim cache"));
}

/// Returns how many times less CPU time hipshim has taken than the plain compiler.
fn build(sandbox: &Sandbox, entries: &[Entry], name: &str) -> f64 {
    let results = in_parallel(entries, |number, entry| {
        // Whichever goes second finds the files in memory, so they take turns.
        let mut pair = [number % 2 == 1, number % 2 == 0].map(|is_fast| compile(sandbox, number, entry, is_fast));
        pair.rotate_left(number % 2);
        let [plain, fast] = pair;
        // Only hipshim lists the headers of the GPU passes.
        let has_all_headers = plain.dependencies.split_whitespace().all(|header| fast.dependencies.contains(header));
        let is_same = fast.object == plain.object && has_all_headers;
        println!(
            "    {:6.2} {:6.2} {}{}",
            plain.seconds,
            fast.seconds,
            entry.file,
            if is_same { "" } else { " DIFFERS" }
        );
        (plain.seconds, fast.seconds, is_same)
    });
    let plain: f64 = results.iter().map(|(plain, ..)| plain).sum();
    let fast: f64 = results.iter().map(|(_, fast, _)| fast).sum();
    let differing = results.iter().filter(|(.., is_same)| !is_same).count();
    println!("  {name:12} plain {plain:.1} s, fast {fast:.1} s, {:.2} times; {differing} differ", plain / fast);
    plain / fast
}

fn compile(sandbox: &Sandbox, number: usize, entry: &Entry, is_fast: bool) -> Compiled {
    let outputs = format!("-cuid=same -MD -MF $W/{number}.d -o $W/{number}.o");
    let (seconds, _) =
        cpu_seconds(sandbox, &format!("HIPSHIM_FAST={} {} {outputs}", u8::from(is_fast), entry.line("", is_fast)));
    Compiled {
        seconds,
        object: sandbox.bytes(&format!("{number}.o")),
        dependencies: sandbox.text(&format!("{number}.d")),
    }
}
