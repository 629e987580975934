//! Checks that need one particular Debian root.

use std::collections::BTreeSet;

use crate::support::caches::write_gpu_only_source;
use crate::support::dependencies::assert_rule_keeps_the_bytes;
use crate::support::fast::{assert_headers_precompile, counted, toolchain_headers};
use crate::support::figures::assert_figures_are_clangs;
use crate::support::machine_troubles::assert_takes_a_complete_gcc;
use crate::support::migration::{assert_a_cmake_project_leaves_hipcc, assert_a_make_project_leaves_hipcc};
use crate::support::split::{LIGHT, PRELUDE};
use crate::support::toolchain::{CLANG_15, CLANG_21, CLANG_22, CLANG_23};
use crate::support::{Sandbox, assert_parts};

#[test]
fn a_cache_in_front_follows_the_gpu_side_with_both_offload_drivers() {
    let inside = CLANG_23.enter();
    for driver in CLANG_23.drivers() {
        let line = format!("hipcc {LIGHT} {driver} -cuid=same -c gpu.cpp -o k.o");
        for factor in [3, 55] {
            write_gpu_only_source(&inside, factor);
            inside.quiet(&line);
            let plain = inside.bytes("k.o");
            inside.quiet(&format!("ccache {line}"));
            assert!(inside.bytes("k.o") == plain, "factor {factor}: {line}");
        }
    }
}

#[test]
fn a_spirv_target_beside_a_gpu_keeps_its_bytes_and_draws_no_warning() {
    let inside = CLANG_23.enter();
    write_gpu_only_source(&inside, 3);
    let start = "hipcc -nogpuinc -nogpulib --offload-arch=gfx90a,amdgcnspirv";
    for list in ["-MD", "-MMD"] {
        assert_rule_keeps_the_bytes(&inside, &format!("{start} {list}"));
    }

    let objects = ["", "HIPSHIM_FAST=1", "HIPSHIM_FAST=1"].map(|settings| {
        inside.quiet(&format!("{settings} {start} -cuid=same -c gpu.cpp"));
        inside.bytes("gpu.o")
    });
    assert!(objects.iter().all(|object| *object == objects[0]));
    // These are the passes for the host and the GPU, and the GPU's link.
    assert_eq!(counted(&inside).hits, 3);
}

#[test]
fn the_debug_mode_of_libcxx_stays_on_the_host() {
    let inside = CLANG_21.enter();
    let source = "#include <array>\n\
                  extern \"C\" __global__ void scale(std::array<int, 2> a, int *x) { *x = a[*x]; }\n\
                  int on_host(std::array<int, 2> a, int x) { return a[x]; }\n";
    inside.write("checked.cpp", [PRELUDE, "#define __host__ __attribute__((host))\n", source].concat());
    // The headers of this root's HIP do not compile with this libc++.
    let compile = "hipcc --offload-arch=gfx90a -nogpuinc -stdlib=libc++ -std=c++17 -c checked.cpp \
                   -D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_DEBUG";
    assert!(!inside.run(&format!("HIPSHIM_DISABLE=no-gpu-libcxx-debug-mode {compile}")).status.success());
    inside.quiet(compile);
    inside.assert_kernel("checked.o", "scale", "gfx90a");
    assert_parts(&inside.quiet("nm checked.o"), &["verbose_abort"], &[]);
}

#[test]
fn a_launch_through_ccache_follows_the_gpu_side() {
    let inside = CLANG_23.enter().with("HIP_CLANG_LAUNCHER=ccache HIPSHIM_JOBS=0");
    let objects = [3, 55].map(|factor| {
        write_gpu_only_source(&inside, factor);
        inside.quiet(&format!("hipshim launch clang++-23 -x hip {LIGHT} -c gpu.cpp -o k.o"));
        inside.bytes("k.o")
    });
    assert!(objects[0] != objects[1]);
    assert_parts(&inside.quiet("ccache --print-stats"), &["\ncache_miss\t2\n"], &[]);
}

#[test]
fn projects_leave_hipcc_on_clang_21() {
    assert_a_cmake_project_leaves_hipcc(&CLANG_21.enter());
    assert_a_make_project_leaves_hipcc(&CLANG_21.enter());
}

#[test]
fn compare_looks_into_the_linker_wrappers_arguments() {
    let inside = CLANG_23.enter();
    inside.quiet("hipcc --offload-arch=gfx90a -fgpu-rdc -c k.cpp");
    let page = inside.quiet("hipshim compare -- --offload-arch=gfx90a -fgpu-rdc k.o");
    assert_parts(&page, &["link", "--device-compiler=amdgcn-amd-amdhsa=-O3"], &[]);
}

#[test]
fn the_newest_complete_gcc_is_taken_in_a_root_with_two() {
    for (suite, complete) in [("bookworm", 11), ("trixie", 13)] {
        let inside = Sandbox::real().inside(&format!("$TOOLS/{suite}-two-gccs"));
        assert_takes_a_complete_gcc(&inside, complete);
        let without_any = inside.hiding("/usr/include/c++").run("hipshim doctor --quick").stdout;
        assert_parts(&without_any, &["has no C++ headers", &format!("install g++-{}", complete + 1)], &["cmath"]);
    }
}

#[test]
fn inspect_agrees_with_llvm_on_debians_rocrand() {
    let inside = CLANG_15.enter();
    let library = inside.shell("ls /usr/lib/*-linux-gnu/librocrand.so.*.*").stdout;
    inside.write("fatbin", inside.section(library.trim(), ".hip_fatbin"));
    let listed = inside.quiet("/usr/lib/llvm-15/bin/clang-offload-bundler --list --type=o --input=fatbin");
    let theirs = BTreeSet::from_iter(listed.lines().filter_map(|id| Some(&id[id.find("gfx")?..])));
    let inspected = inside.inspected(&format!("--kernels {library}"));
    let targets = inspected["targets"].as_array().unwrap();
    assert_eq!(BTreeSet::from_iter(targets.iter().map(|code| code["target"].as_str().unwrap())), theirs);
    assert!(theirs.len() > 5 && targets[0]["kernels"].to_string().contains("rocrand"));
}

#[test]
fn an_empty_argument_in_a_response_file_is_read_as_the_compiler_reads_it() {
    for (toolchain, keeps_it) in [(CLANG_22, false), (CLANG_23, true)] {
        let inside = toolchain.enter();
        inside.write("f.rsp", "-c -MD -MT \"\" k.cpp");
        let clang = format!("/usr/lib/llvm-{}/bin/clang++", toolchain.clang);
        assert_eq!(inside.run(&format!("{clang} -### @f.rsp")).stderr.contains("'-MT k.cpp'"), !keeps_it);
        assert_eq!(inside.run("hipcc --offload-arch=gfx90a @f.rsp").status.success(), keeps_it);
        assert!(!keeps_it || inside.gpus_in("k.o") == "gfx90a");
    }
}

#[test]
fn the_versioned_roots_under_opt_come_before_the_distributions() {
    let sandbox = Sandbox::real();
    for (root, release) in
        [("rocm/core-7.14", "7.14"), ("rocm-7.2.0", "7.2"), ("rocm/core-10.0", "7.15"), ("rocm/core-7.9", "7.9")]
    {
        sandbox.add_rocm(&format!("opt/{root}"), release);
    }
    sandbox.write("opt/rocm/core-10.0/.info/version", "10.0.0\n");
    let inside = sandbox.inside("$TOOLS/trixie").mounting("$W/opt", "/opt").with("MOCK_LOG=$W/log");
    let report = inside.run("hipshim doctor --quick").stdout;
    assert_parts(&report, &["/opt/rocm/core-10.0  ROCm 10.0, HIP 7.15.1  used: the newest under /opt", "/usr  "], &[]);
    for root in ["rocm/core-10.0", "rocm/core-7.14", "rocm/core-7.9", "rocm-7.2.0"] {
        assert_eq!(inside.quiet("hipconfig --rocmpath"), format!("/opt/{root}"));
        sandbox.remove(&format!("opt/{root}"));
    }
    assert_eq!(inside.quiet("hipconfig --rocmpath"), "/usr");

    sandbox.add_hip("local/lib/python3.13/dist-packages/_rocm_sdk_core", "7.14");
    let with_wheel = inside.mounting("$W/local", "/usr/local").with("PATH=/mnt:/usr/local/bin:/usr/bin");
    assert!(with_wheel.quiet("hipconfig --path").ends_with("dist-packages/_rocm_sdk_core"));
}

#[test]
fn the_figures_of_kernels_are_clang_23s_on_every_target_that_it_knows() {
    let inside = CLANG_23.enter();
    let listed = inside.ok("clang-23 --target=amdgcn-amd-amdhsa -nogpulib --print-supported-cpus").stderr;
    let targets = Vec::from_iter(listed.split_whitespace().filter(|name| name.starts_with("gfx")));
    assert!(targets.len() > 50, "{listed}");
    assert_figures_are_clangs(&inside, &targets);
}

#[test]
fn each_of_the_toolchains_headers_gives_the_same_bytes_precompiled() {
    assert_headers_precompile(&CLANG_21.enter(), &toolchain_headers(), "-O0 -std=c++20");
}

#[test]
fn the_clash_of_cxx26_with_a_new_gcc_is_named_with_a_line_that_cures_it() {
    let sandbox = CLANG_23.enter();
    let compile = "hipcc --offload-arch=gfx90a -std=c++26 -c k.cpp";
    let cure = "-U__cpp_constexpr -D__cpp_constexpr=202306L";
    let outcome = sandbox.run(compile);
    assert!(!outcome.status.success());
    assert_parts(&outcome.stderr, &["hipcc: warning: ", cure], &[]);
    assert_parts(&sandbox.ok("hipshim doctor --quick").stdout, &[cure], &[]);
    assert_parts(&sandbox.ok(&format!("{compile} {cure}")).stderr, &[], &["hipcc: warning: "]);
    sandbox.assert_kernel("k.o", "scale", "gfx90a");
}
