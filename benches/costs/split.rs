//! Split compiles and links, beside the same commands unsplit.

use std::collections::BTreeMap;

use crate::support::real::RDC_LINK;
use crate::support::toolchain::CLANG_23;
use crate::support::{Sandbox, tools};
use crate::{median, seconds};

const ONE: &str = "--offload-arch=gfx90a -std=c++17";
const TWO: &str = "--offload-arch=gfx906,gfx908 -std=c++17";
const THREE: &str = "--offload-arch=gfx906,gfx908,gfx90a -std=c++17";
const FOUR: &str = "--offload-arch=gfx906,gfx908,gfx90a,gfx1030 -std=c++17";
const KERNEL_FREE: &str = "#include <hip/hip_runtime.h>\n#include <map>\n#include <string>\n\
                           int count(std::map<std::string, int> &all) { return all[\"a\"]++; }\n";

pub fn measure() {
    let sandbox = Sandbox::real();
    sandbox.write("templates.cpp", include_str!("templates.cpp"));
    sandbox.write("host.cpp", KERNEL_FREE);
    // hipcc cannot see these kernels, so the GPU jobs wait for the host's. That is the worst case.
    sandbox.write("hidden.cpp", "#include \"templates.cpp\"\n");
    let compile = format!("hipcc {FOUR} -c templates.cpp");
    let for_link = format!("HIPSHIM_JOBS=auto hipcc {FOUR} -fgpu-rdc -fPIC -c templates.cpp -o rdc.o");
    let link = format!("hipcc {FOUR} {RDC_LINK} -shared rdc.o -o rdc.so");
    sandbox.ok(&for_link);
    for (name, line) in [
        ("four targets", &compile),
        ("their -fgpu-rdc link", &link),
        ("no kernel, four targets", &format!("hipcc {FOUR} -c host.cpp")),
        ("one target", &format!("hipcc {ONE} -c templates.cpp")),
        ("one, kernels in a header", &format!("hipcc {ONE} -c hidden.cpp")),
    ] {
        let [plain, split] = in_turn(&sandbox, [line.clone(), format!("HIPSHIM_JOBS=auto {line}")]);
        let chain = longest_chain(&sandbox, line);
        println!(
            "  {name:24} plain {plain:5.2} s, split {split:5.2} s, {:.2} times; computed longest chain {chain:.2} s",
            plain / split
        );
    }
    third_target(&sandbox);

    if !tools().join("sid").exists() {
        return println!("  --offload-jobs was not measured: scripts/test-toolchains sets up a clang that has it");
    }
    let inside = CLANG_23.around(&sandbox);
    inside.ok(&for_link);
    for (name, line) in [("clang 23, four targets", &compile), ("clang 23, their link", &link)] {
        let lines = [line.clone(), format!("{line} --offload-jobs=2"), format!("HIPSHIM_JOBS=auto {line}")];
        let [plain, own, split] = in_turn(&inside, lines);
        println!(
            "  {name:24} plain {plain:5.2} s, --offload-jobs {own:5.2} s, split {split:5.2} s, {:.2} times",
            plain / split
        );
    }
}

/// Runs the commands in turn, so that a slow moment of the machine meets all of them.
pub fn in_turn<const N: usize>(sandbox: &Sandbox, lines: [String; N]) -> [f64; N] {
    let round = |_| lines.each_ref().map(|line| seconds(&mut sandbox.command(line)));
    let rounds = Vec::from_iter(crate::rounds(7).map(round));
    std::array::from_fn(|index| median(rounds.iter().map(|times| times[index])))
}

fn third_target(sandbox: &Sandbox) {
    sandbox.shell("touch -d '1 hour ago' templates.cpp");
    let round = |number| {
        let cached = format!("HIPSHIM_JOBS=auto HIP_CLANG_LAUNCHER=ccache CCACHE_DIR=$W/cache{number}");
        sandbox.ok(&format!("{cached} hipcc {TWO} -c templates.cpp"));
        [&*cached, ""]
            .map(|variables| seconds(&mut sandbox.command(&format!("{variables} hipcc {THREE} -c templates.cpp"))))
    };
    let rounds = Vec::from_iter(crate::rounds(7).map(round));
    let [warm, plain] = [0, 1].map(|index| median(rounds.iter().map(|times| times[index])));
    println!("  {:24} plain {plain:5.2} s, split {warm:5.2} s, {:.0}%", "a third target, cached", 100.0 * warm / plain);
}

/// Times each of the driver's jobs alone. The chain is the slowest side, plus the jobs that join the sides.
fn longest_chain(sandbox: &Sandbox, line: &str) -> f64 {
    let needs_gpu_code = !line.contains("host.cpp");
    let host_is_first = line.contains("hidden.cpp");
    let mut sides = BTreeMap::<String, f64>::new();
    let mut joining = 0.0;
    let listing = sandbox.ok(&format!("{line} -###")).stderr;
    for job in listing.lines().filter(|line| line.starts_with(" \"")) {
        // clang 15 writes this job's input itself, and only when it really links.
        if job.contains("llvm-mc") {
            break;
        }
        let time = seconds(&mut sandbox.command(job));
        let side = ["\"-target-cpu\" \"", "mcpu="].iter().find_map(|lead| job.split_once(lead)?.1.split('"').next());
        match side {
            Some(cpu) if host_is_first && !cpu.starts_with("gfx") => joining += time,
            Some(cpu) if needs_gpu_code || !cpu.starts_with("gfx") => *sides.entry(cpu.into()).or_default() += time,
            None if needs_gpu_code => joining += time,
            _ => {}
        }
    }
    sides.into_values().fold(0.0, f64::max) + joining
}
