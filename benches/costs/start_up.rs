//! One call, in front of a compiler that exits at once.

use crate::support::Sandbox;
use crate::{median, peak_megabytes, seconds};

const ROUNDS: usize = 3000;
const RELEASES: [&str; 2] = ["7.0", "5.2"];
const COMPILER: &str = r#"#include <stdio.h>
int main(int count, char **words) { if (count == 2) puts("clang version 15.0.6"); return 0; }"#;
const FLOOR: &str = r#"#include <unistd.h>
int main(int count, char **words) { words[0] = "$W/instant"; return execv(words[0], words); }"#;

/// AMD's layout of a release, with the default profile and a compiler that exits at once.
pub fn instant_rocm(release: &str) -> Sandbox {
    let sandbox = Sandbox::mock(release).with("HIPSHIM_PROFILE PATH=/usr/bin:/bin");
    for (name, source) in [("instant", COMPILER), ("floor", FLOOR)] {
        sandbox.write(format!("{name}.c"), sandbox.expand(source));
        sandbox.ok(&format!("cc -O2 -static {name}.c -o linked"));
        install(&sandbox, "linked", name);
    }
    sandbox.shell("for driver in rocm/llvm/bin/* rocm/llvm/bin/clang++-15; do ln -f instant $driver; done");
    sandbox
}

/// The kernel maps a file that the linker has just written more slowly than a copy of it, so the
/// floor and each hipcc of hipshim's are timed as copies.
fn install(sandbox: &Sandbox, program: &str, copy: &str) {
    sandbox.ok(&format!("install -D {program} {copy}"));
}

/// A fresh copy lies in larger pieces of the page cache than a file that was read back from disk,
/// as after a restart. That changes what a page fault costs, and not by the same for every build.
fn drop_from_page_cache(sandbox: &Sandbox) {
    sandbox.shell(
        "for program in floor instant */bin/hipcc; do
            sync $program && dd if=$program iflag=nocache count=0 status=none || exit
        done",
    );
}

/// Times two commands in pairs, in alternating order, so that a drift of the machine's speed meets both alike.
fn milliseconds_in_pairs(sandbox: &Sandbox, line: &str, other_line: &str, rounds: usize) -> Vec<(f64, f64)> {
    let mut command = sandbox.command(line);
    let mut other = sandbox.command(other_line);
    let mut pairs = Vec::new();
    for round in 0..rounds {
        if round % 2 == 0 {
            let time = seconds(&mut command);
            pairs.push((time * 1e3, seconds(&mut other) * 1e3));
        } else {
            let other_time = seconds(&mut other);
            pairs.push((seconds(&mut command) * 1e3, other_time * 1e3));
        }
    }
    pairs
}

fn compare_with_floor(sandbox: &Sandbox, line: &str, rounds: usize) -> String {
    let pairs = milliseconds_in_pairs(sandbox, line, &format!("$W/floor {}", arguments()), rounds);
    format!(
        "{:7.3} ms, floor {:.3} ms, ratio {:6.2}, {:.1} MB",
        median(pairs.iter().map(|(time, _)| *time)),
        median(pairs.iter().map(|(_, floor)| *floor)),
        median(pairs.iter().map(|(time, floor)| time / floor)),
        peak_megabytes(sandbox, line),
    )
}

/// The 40 arguments of a usual compile.
fn arguments() -> String {
    let options: String = (0..17).map(|n| format!("-I/project/include/part{n} -DFEATURE_{n}=1 ")).collect();
    format!("{options} --offload-arch=gfx90a -std=c++17 -c kernel.cpp -o kernel.o")
}

pub fn measure() {
    let arguments = arguments();
    for release in RELEASES {
        let sandbox = instant_rocm(release);
        install(&sandbox, "$BUILT/hipcc", "installed/bin/hipcc");
        sandbox.ok("hipshim prefix site --targets gfx90a");
        let installed = format!("$W/installed/bin/hipcc {arguments}");
        let mut lines = vec![
            ("hipconfig --version", "$BUILT/hipconfig --version".to_owned(), ROUNDS),
            ("hipcc", installed.clone(), ROUNDS),
            // A command that chooses its own C++ headers is spared the check of the GCC.
            ("  with -nostdinc++", format!("{installed} -nostdinc++"), ROUNDS),
            ("  through a prefix", format!("ROCM_PATH=$W/site $W/site/bin/hipcc {arguments}"), ROUNDS),
        ];
        if release == "5.2" {
            let with_gcc = format!("HIPSHIM_GCC=/usr/bin/g++ {installed}");
            let runs_gcc = format!("GCC_EXEC_PREFIX=/usr/lib/gcc/ {with_gcc}");
            lines.push(("with HIPSHIM_GCC", with_gcc, ROUNDS));
            lines.push(("  which must be run", runs_gcc, ROUNDS / 30));
            // A cached compile starts this child once.
            lines.push(("ccache --show-config", "/usr/bin/ccache --show-config".to_owned(), ROUNDS / 30));
            let debians = format!("ROCM_PATH=/usr HIP_CLANG_PATH=$W/rocm/llvm/bin /usr/bin/hipcc {arguments}");
            lines.push(("Debian's hipcc", debians, ROUNDS / 30));
        }
        let time_all = |state: &str| {
            println!("  ROCm {release}, programs {state}");
            for (name, line, rounds) in &lines {
                println!("    {name:20} {}", compare_with_floor(&sandbox, line, *rounds));
            }
        };
        time_all("just copied");
        drop_from_page_cache(&sandbox);
        time_all("read from disk");
        let calls = sandbox.calls_before_exec("%file,getdents64", &format!("hipcc {arguments}")).len();
        println!("  ROCm {release} file-system calls before the exec: {calls}");
    }
}

/// How much longer a call takes than with the hipcc that `OTHER_HIPCC` names. Two builds differ by less than the
/// machine drifts between two rows of `measure`, so they are paired with each other.
pub fn beside_another_build() {
    let Ok(other) = std::env::var("OTHER_HIPCC") else {
        println!("  set OTHER_HIPCC to the absolute path of another build's hipcc");
        return;
    };
    let line = format!("$W/installed/bin/hipcc {}", arguments());
    let other_line = format!("$W/installed-other/bin/hipcc {}", arguments());
    for release in RELEASES {
        let sandbox = instant_rocm(release);
        install(&sandbox, "$BUILT/hipcc", "installed/bin/hipcc");
        install(&sandbox, &shell_words::quote(&other), "installed-other/bin/hipcc");
        let time_both = |state: &str| {
            let pairs = milliseconds_in_pairs(&sandbox, &line, &other_line, ROUNDS);
            println!(
                "  ROCm {release}, programs {state:14} {:+.3} ms, on the other build's {:.3} ms",
                median(pairs.iter().map(|(time, other_time)| time - other_time)),
                median(pairs.iter().map(|(_, other_time)| *other_time)),
            );
        };
        time_both("just copied");
        drop_from_page_cache(&sandbox);
        time_both("read from disk");
    }
}
