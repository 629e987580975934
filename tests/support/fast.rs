//! Checks that precompiled headers and reuse give the plain compile's bytes, diagnostics and dependencies.

use super::Sandbox;
use super::real::RDC_LINK;
use super::split::PRELUDE;

/// All that a compile to `k.o` leaves.
#[derive(PartialEq)]
pub struct Results {
    status: Option<i32>,
    pub stderr: String,
    pub object: Vec<u8>,
    dependencies: String,
}

/// What the cache has counted for one compile.
#[derive(Debug, PartialEq)]
pub struct Counted {
    pub pch: usize,
    pub hits: usize,
    pub remote_hits: usize,
    pub misses: usize,
}

/// It uses the C++ library on both sides, inline assembly, shared memory and the device libraries.
pub const RICH_KERNEL: &str = r#"#include <hip/hip_runtime.h>
#include <algorithm>
#include <cassert>
#include <iostream>
#include <string>
#include "own.h"
struct Base { __device__ virtual int f() = 0; };
struct Derived : Base { __device__ int f() override { return FACTOR; } };
template <class T> __global__ void run(T *x, Base **base) {
  __shared__ T shared[64];
  shared[threadIdx.x] = sinf(x[threadIdx.x]) * x[1] + std::max(x[0], x[1]);
  __syncthreads();
  *base = new (x) Derived;
  asm volatile("s_nop 0");
  x[0] = shared[3] / x[2];
}
static std::string name = "name";
void launch() { run<float><<<1, 1>>>(nullptr, nullptr); std::cout << name; }
"#;

pub fn results_of(sandbox: &Sandbox, line: &str) -> Results {
    let outcome = sandbox.run(&format!("{line} -MD -MP -MF k.d -o k.o"));
    let take = |name: &str| std::fs::read(sandbox.path(name)).inspect(|_| sandbox.remove(name)).unwrap_or_default();
    Results {
        status: outcome.status.code(),
        stderr: outcome.stderr,
        object: take("k.o"),
        dependencies: sandbox.shorten(&take("k.d")),
    }
}

/// Compiles plainly, and then `times` times with this sandbox's settings. It returns what the last time counted.
#[track_caller]
pub fn assert_as_plain(sandbox: &Sandbox, line: &str, times: usize) -> Counted {
    let plain = results_of(&without_speed_ups(sandbox), line);
    assert_eq!(plain.status, Some(0), "{line}\n{}", plain.stderr);
    assert_results_are(sandbox, &plain, line, times)
}

/// The same for a compile that fails.
#[track_caller]
pub fn assert_fails_as_plain(sandbox: &Sandbox, line: &str) {
    let plain = results_of(&without_speed_ups(sandbox), line);
    assert_eq!(plain.status, Some(1), "{line}");
    assert_results_are(sandbox, &plain, line, 1);
}

pub fn without_speed_ups(sandbox: &Sandbox) -> Sandbox {
    sandbox.with("HIPSHIM_FAST HIPSHIM_PCH HIPSHIM_REUSE HIPSHIM_JOBS=0 HIP_CLANG_LAUNCHER")
}

#[track_caller]
fn assert_results_are(sandbox: &Sandbox, plain: &Results, line: &str, times: usize) -> Counted {
    let mut before = counted(sandbox);
    for time in 0..times {
        before = counted(sandbox);
        let fast = results_of(sandbox, line);
        assert_eq!((fast.status, &fast.stderr), (plain.status, &plain.stderr), "compile {time} of {line}");
        assert_eq!(fast.dependencies, plain.dependencies, "compile {time} of {line}");
        assert!(fast.object == plain.object, "compile {time} of {line} gives other bytes");
    }
    let after = counted(sandbox);
    // A very small cache loses its counts.
    Counted {
        pch: after.pch.saturating_sub(before.pch),
        hits: after.hits.saturating_sub(before.hits),
        remote_hits: after.remote_hits.saturating_sub(before.remote_hits),
        misses: after.misses.saturating_sub(before.misses),
    }
}

pub fn counted(sandbox: &Sandbox) -> Counted {
    let report = sandbox.ok("hipshim cache").stdout;
    let count =
        |name: &str| report.lines().find_map(|line| line.trim().strip_prefix(name)).unwrap().trim().parse().unwrap();
    Counted { pch: count("uses "), hits: count("hits "), remote_hits: count("remote hits "), misses: count("misses ") }
}

/// With the real headers, a rebuild after a needless change generates no code, whatever the options.
pub fn assert_rebuilds_are_fast_and_plain(given: &Sandbox, all_options: &[&str]) {
    given.write("rich.cpp", RICH_KERNEL);
    for options in all_options {
        let sandbox = given.with("HIPSHIM_FAST=1");
        let line = format!("hipcc --offload-arch=gfx90a -std=c++17 -cuid=same {options} -c rich.cpp");
        given.write("own.h", "#define FACTOR 3\n");
        let first = assert_as_plain(&sandbox, &line, 1);
        let explained = sandbox.ok(&line.replacen("hipcc", "hipshim explain --", 1)).stdout;
        let can_reuse = !explained.contains("would parse the source twice");
        assert!(first.misses >= 2 || !can_reuse && (given.clang_version() < 18 || options.contains("-O0")), "{line}");
        given.write("own.h", "#define FACTOR 3\nint unused(int);\n");
        let counted = assert_as_plain(&sandbox, &line, 1);
        // The bitcode of -fgpu-rdc says where its assembly is, so it changes with the header.
        if can_reuse && !options.contains("-fgpu-rdc") {
            let pch = if options.split(' ').any(|word| word == "-g") { 0 } else { 2 };
            assert!(counted.misses == 0 && counted.pch == pch, "{line}: {counted:?}");
        }
        given.write("own.h", "#define FACTOR 4\n");
        assert_as_plain(&sandbox, &line, 1);
        sandbox.ok("hipshim cache --clear");
    }
}

/// An `-fgpu-rdc` link generates no GPU code again after a change to host code.
pub fn assert_device_link_is_reused(given: &Sandbox, driver: &str) {
    let sandbox = given.with("HIPSHIM_REUSE=1");
    let hipcc = format!("hipcc --offload-arch=gfx906,gfx90a {driver}");
    let compile = |source: &str, text: &str| {
        given.write(source, [PRELUDE, text].concat());
        sandbox.quiet(&format!("{hipcc} -nogpuinc -fgpu-rdc -c {source}"));
    };
    let link = format!("{hipcc} {RDC_LINK} caller.o callee.o -o app");
    let caller = "__device__ int far(int);\n__global__ void caller(int *x) { *x = far(*x); }\nint main() {}\n";
    compile("callee.cpp", "__device__ int far(int x) { return x + 41; }\n");
    for (edit, hits) in [("", 0), ("int on_host() { return 1; }\n", 2), ("__global__ void more() {}\n", 0)] {
        compile("caller.cpp", &format!("{caller}{edit}"));
        given.quiet(&link);
        let plain = given.bytes("app");
        let before = counted(&sandbox).hits;
        sandbox.quiet(&link);
        assert_eq!(counted(&sandbox).hits - before, hits, "{edit}");
        assert!(given.bytes("app") == plain, "{edit}");
    }
}

/// Each header alone, and then all together, precompiled for a kernel.
pub fn assert_headers_precompile(given: &Sandbox, headers: &[&str], options: &str) {
    let sandbox = given.with("HIPSHIM_PCH=1");
    let line = format!("hipcc --offload-arch=gfx90a -w -cuid=same {options} -c headers.cpp");
    let mut usable = String::new();
    for header in headers {
        let include = format!("#include <{header}>\n");
        given.write("headers.cpp", format!("{include}__attribute__((global)) void k();\n"));
        // An older library lacks some of them.
        if given.run(&format!("{line} -o k.o")).status.success() {
            assert_eq!(assert_as_plain(&sandbox, &line, 3).pch, 2, "{header}");
            usable += &include;
        }
    }
    assert!(usable.lines().count() * 2 > headers.len(), "{usable}");
    given.write("own.h", "#define FACTOR 3\n");
    given.write("headers.cpp", format!("#include <hip/hip_runtime.h>\n{usable}{RICH_KERNEL}"));
    assert_eq!(assert_as_plain(&sandbox, &line, 3).pch, 2, "{usable}");
}

/// The names in `flagsets/clang/pch-headers.txt`.
pub fn toolchain_headers() -> Vec<&'static str> {
    let lines = include_str!("../../flagsets/clang/pch-headers.txt").lines();
    lines.filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
}

/// A seed that moves with the commit, unless `SEED` names one. A failing test's output shows it.
pub fn seed() -> u64 {
    let commit = std::process::Command::new("git")
        .args(["rev-parse", "--short=12", "HEAD"])
        .current_dir(super::checkout())
        .output();
    let of_commit =
        commit.ok().and_then(|printed| u64::from_str_radix(String::from_utf8_lossy(&printed.stdout).trim(), 16).ok());
    let seed = std::env::var("SEED").map_or(of_commit.unwrap_or(1), |seed| seed.parse().unwrap());
    eprintln!("SEED={seed}");
    seed
}
