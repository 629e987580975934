//! Checks of ccache and sccache that every real clang must pass.

use super::Sandbox;
use super::servers::{Server, sccache_hits};
use super::split::{LIGHT, PRELUDE};

const GPU_ONLY_SOURCE: &str = r#"
#ifdef __gfx90a__
#include "gpu.h"
#else
#define FACTOR 0
#endif
extern "C" __global__ void scale(int *x) { *x *= FACTOR; }
void run() { scale<<<1, 1>>>(0); }
"#;

const OPENMP_SOURCE: &str = r#"
#ifndef __AMDGCN__
#define FACTOR 0
#else
#include "gpu.h"
#endif
void scale(int *x) {
#pragma omp target map(x[0 : 1])
  *x *= FACTOR;
}
"#;

/// Writes `gpu.cpp`, which takes its factor from a header that only one target includes.
pub fn write_gpu_only_source(sandbox: &Sandbox, factor: u32) {
    sandbox.write("gpu.cpp", [PRELUDE, GPU_ONLY_SOURCE].concat());
    sandbox.write("gpu.h", format!("#define FACTOR {factor}\n"));
    // A cache's direct mode ignores files that were written a moment ago.
    sandbox.shell(&format!("touch -d '{factor} hours ago' gpu.cpp gpu.h"));
}

/// `extra` is added to every command.
pub fn assert_caches_follow_the_gpu_side(sandbox: &Sandbox, extra: &str) {
    let ccache = sandbox.with("HIP_CLANG_LAUNCHER=ccache CCACHE_SLOPPINESS=include_file_ctime");
    let (_server, sccache) = Server::sccache(sandbox);
    let hits = || ccache_hits(&ccache) + sccache_hits(&sccache);
    for factor in [3, 55] {
        write_gpu_only_source(sandbox, factor);
        for options in ["-c -MD", "-c -fgpu-rdc", "-c --genco"] {
            let line = format!("hipcc {LIGHT} {extra} {options} -cuid=same gpu.cpp -o k.o");
            let build = |sandbox: &Sandbox, jobs: u32| {
                sandbox.quiet(&format!("HIPSHIM_JOBS={jobs} {line}"));
                let object = sandbox.bytes("k.o");
                sandbox.remove("k.o");
                object
            };
            let uncached = build(sandbox, 0);
            for (name, cached) in [("ccache", &ccache), ("sccache", &sccache)] {
                for jobs in [0, 2] {
                    let case = format!("{name}, {jobs} jobs, factor {factor}: {line}");
                    assert!(build(cached, jobs) == uncached, "stale with {case}");
                    let before = hits();
                    assert!(build(cached, jobs) == uncached, "a wrong hit with {case}");
                    // Up to clang 17, ccache's own preprocessing of this line fails, and it only compiles.
                    let may_miss = (name, jobs, options) == ("ccache", 0, "-c --genco");
                    assert!(may_miss || hits() > before, "no hit with {case}");
                }
            }
        }
    }
}

/// `targets` are the options that make OpenMP offload.
pub fn assert_caches_follow_openmps_gpu_side(sandbox: &Sandbox, targets: &str) {
    let ccache = sandbox.with("HIP_CLANG_LAUNCHER=ccache");
    let (_server, sccache) = Server::sccache(sandbox);
    sandbox.write("omp.c", OPENMP_SOURCE);
    let line = format!("hipcc -fopenmp {targets} -nogpulib -c omp.c");
    let objects = [3, 55].map(|factor| {
        write_gpu_only_source(sandbox, factor);
        let [uncached, cached @ ..] = [sandbox, &ccache, &sccache].map(|sandbox| {
            sandbox.quiet(&line);
            sandbox.bytes("omp.o")
        });
        let are_fresh = cached.iter().all(|object| *object == uncached);
        assert!(are_fresh, "stale with factor {factor}: {line}");
        uncached
    });
    assert!(objects[0] != objects[1], "no GPU code from {line}");
}

pub fn ccache_hits(sandbox: &Sandbox) -> u64 {
    ccache_count(sandbox, "direct_cache_hit") + ccache_count(sandbox, "preprocessed_cache_hit")
}

pub fn ccache_count(sandbox: &Sandbox, counter: &str) -> u64 {
    let stats = sandbox.quiet("ccache --print-stats");
    stats.lines().find_map(|line| line.strip_prefix(counter)?.strip_prefix('\t')?.parse().ok()).unwrap()
}

/// A cache's direct mode checks the headers, but not the files that they embed.
pub fn assert_caches_follow_embedded_files(sandbox: &Sandbox, extra: &str) {
    let ccache = sandbox.with("HIP_CLANG_LAUNCHER=ccache CCACHE_SLOPPINESS=include_file_ctime");
    let (_server, sccache) = Server::sccache(sandbox);
    sandbox.write("embeds.h", "#ifdef SIDE\n__attribute__((device))\n#endif\nchar data[] = {\n#embed \"data\"\n};\n");
    sandbox.write("embeds.cpp", "#include \"embeds.h\"\n");
    sandbox.write("plain.cpp", "int /* This is no directive. */ embedded;\n");
    sandbox.shell("touch -d '1 hour ago' embeds.* plain.cpp");
    // sccache also distrusts a file whose status has changed in this very second.
    std::thread::sleep(std::time::Duration::from_secs(1));
    let hipcc = format!("hipcc -w -nogpuinc -nogpulib --offload-arch=gfx90a {extra} -o k.o -c");
    for cached in [&ccache, &sccache] {
        for options in ["-DSIDE -MD", "-DSIDE --genco", "-x c++"] {
            for data in ["the first data", "the later data"] {
                sandbox.write("data", data);
                cached.quiet(&format!("{hipcc} {options} embeds.cpp"));
                assert!(sandbox.holds("k.o", data), "stale with {options}");
            }
        }
    }
    for _ in 0..2 {
        ccache.quiet(&format!("{hipcc} plain.cpp"));
    }
    assert_eq!(ccache_count(&ccache, "direct_cache_hit"), 1);
}
