//! One call, in front of a compiler that exits at once. `OTHER_BUILDS` may name the directories of
//! other builds of hipshim, with colons between them, to be measured in the same run.

use crate::support::Sandbox;
use crate::{median, peak_megabytes, seconds};

const ROUNDS: usize = 3000;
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
        "for program in floor instant installed*/bin/* site*/bin/hipcc; do
            sync $program && dd if=$program iflag=nocache count=0 status=none || exit
        done",
    );
}

/// Times a command and the floor in pairs, in alternating order.
fn compare(sandbox: &Sandbox, line: &str, floor: &str, rounds: usize) -> String {
    let mut command = sandbox.command(line);
    let mut floor = sandbox.command(floor);
    let pair = |round| {
        if round % 2 == 0 {
            (seconds(&mut command), seconds(&mut floor))
        } else {
            let floors = seconds(&mut floor);
            (seconds(&mut command), floors)
        }
    };
    let pairs: Vec<_> = (0..rounds).map(pair).collect();
    format!(
        "{:7.3} ms, floor {:.3} ms, ratio {:6.2}, {:.1} MB",
        median(pairs.iter().map(|pair| pair.0 * 1e3)),
        median(pairs.iter().map(|pair| pair.1 * 1e3)),
        median(pairs.iter().map(|pair| pair.0 / pair.1)),
        peak_megabytes(sandbox, line),
    )
}

pub fn measure() {
    let options: String = (0..17).map(|n| format!("-I/project/include/part{n} -DFEATURE_{n}=1 ")).collect();
    let arguments = format!("{options} --offload-arch=gfx90a -std=c++17 -c kernel.cpp -o kernel.o");
    for release in ["7.0", "5.2"] {
        let sandbox = instant_rocm(release);
        let mut lines = vec![("hipconfig --version".to_owned(), "$BUILT/hipconfig --version".to_owned(), ROUNDS)];
        let others = std::env::var("OTHER_BUILDS").unwrap_or_default();
        for (number, build) in ["$BUILT"].into_iter().chain(others.split_terminator(':')).enumerate() {
            let copy = format!("installed{number}/bin/hipcc");
            install(&sandbox, &format!("{build}/hipcc"), &copy);
            sandbox.ok(&format!("{build}/hipshim prefix site{number} --targets gfx90a"));
            let through_prefix = format!("ROCM_PATH=$W/site{number} $W/site{number}/bin/hipcc {arguments}");
            let installed = format!("$W/{copy} {arguments}");
            // A command that chooses its own C++ headers is spared the check of the GCC.
            let without_gcc_check = format!("{installed} -nostdinc++");
            lines.push((format!("{build}/hipcc"), installed, ROUNDS));
            lines.push(("  with -nostdinc++".into(), without_gcc_check, ROUNDS));
            lines.push(("  through a prefix".into(), through_prefix, ROUNDS));
        }
        if release == "5.2" {
            let debians = format!("ROCM_PATH=/usr HIP_CLANG_PATH=$W/rocm/llvm/bin /usr/bin/hipcc {arguments}");
            let with_gcc = format!("HIPSHIM_GCC=/usr/bin/g++ $W/installed0/bin/hipcc {arguments}");
            let runs_gcc = format!("GCC_EXEC_PREFIX=/usr/lib/gcc/ {with_gcc}");
            lines.push(("with HIPSHIM_GCC".into(), with_gcc, ROUNDS));
            lines.push(("  which must be run".into(), runs_gcc, ROUNDS / 30));
            // A cached compile starts this child once.
            let ccaches = "/usr/bin/ccache --show-config".to_owned();
            lines.push(("ccache --show-config".into(), ccaches, ROUNDS / 30));
            lines.push(("Debian's hipcc".into(), debians, ROUNDS / 30));
        }
        let floor = format!("$W/floor {arguments}");
        let time_all = |state: &str| {
            println!("  ROCm {release}, programs {state}");
            for (name, line, rounds) in &lines {
                println!("    {name:20} {}", compare(&sandbox, line, &floor, *rounds));
            }
        };
        time_all("just copied");
        drop_from_page_cache(&sandbox);
        time_all("read from disk");
        let calls = sandbox.calls_before_exec("%file,getdents64", &format!("hipcc {arguments}")).len();
        println!("  ROCm {release} file-system calls before the exec: {calls}");
    }
}
