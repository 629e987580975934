//! What the memory check costs, and what it gains in a build of light and heavy files.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::seconds;
use crate::split::in_turn;
use crate::support::Sandbox;
use crate::support::listings::COMPILE;

const BUDGET: u64 = 500;

/// A mock compiler's GPU pass. It mostly sleeps, so the build is not limited by this machine's cores.
const BODY: &str = "case $pass$PWD in gfx*heavy*) (head -c 200M /dev/zero; sleep 0.6) | tail -c 200M >/dev/null;; \
                    gfx*) sleep 0.6;; esac";

pub fn measure() {
    let line =
        |memory| format!("HIPSHIM_JOBS=auto HIPSHIM_MEMORY={memory} hipcc --offload-arch=gfx906,gfx90a -c k.cpp");
    let [off, auto] = in_turn(&Sandbox::real(), [line("off"), line("auto")]);
    println!("  a small split compile: off {off:.3} s, auto {auto:.3} s, {:+.1}%", 100.0 * (auto / off - 1.0));

    let sandbox = Sandbox::with_driver_jobs("old").with_variable("BODY", BODY);
    let files = (0..16).map(|number| format!("{}{number}", if number % 8 < 2 { "heavy" } else { "light" }));
    let mut makefile = String::new();
    for name in files {
        sandbox.write(format!("{name}/k.cpp"), sandbox.text("k.cpp"));
        makefile += &format!("all: {name}.done\n{name}.done:\n\tcd {name} && {COMPILE}\n");
    }
    sandbox.write("Makefile", makefile);
    let sandbox = sandbox.with("PATH=$BUILT:/usr/bin:/bin HIPSHIM_JOBS=auto");
    for (memory, jobs) in [("off".into(), 2), ("off".into(), 3), (format!("{BUDGET}M"), 16), (format!("{BUDGET}M"), 16)]
    {
        let (time, peak) = time_and_peak(&sandbox, &format!("HIPSHIM_MEMORY={memory} make -j{jobs}"));
        println!("  HIPSHIM_MEMORY={memory:4} make -j{jobs:<2} {time:5.1} s, {peak} MB at most, of {BUDGET}");
    }
}

/// The peak is that of all the mock compilers together, sampled from outside.
fn time_and_peak(sandbox: &Sandbox, line: &str) -> (f64, u64) {
    let has_ended = AtomicBool::new(false);
    let held = || {
        let statuses = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|process| std::fs::read_to_string(process.path().join("status")).ok());
        let of_tail = |status: String| {
            status.strip_prefix("Name:\ttail\n")?.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<u64>().ok()
        };
        statuses.filter_map(of_tail).sum::<u64>() >> 10
    };
    std::thread::scope(|scope| {
        let sampler = scope.spawn(|| {
            let mut peak = 0;
            while !has_ended.load(Ordering::Relaxed) {
                peak = held().max(peak);
                std::thread::sleep(Duration::from_millis(30));
            }
            peak
        });
        let time = seconds(&mut sandbox.command(line));
        has_ended.store(true, Ordering::Relaxed);
        (time, sampler.join().unwrap())
    })
}
