//! Commands that a speed-up could get wrong, with the old offload driver of clang 15 and the new one of clang 22.

use crate::support::caches::{assert_caches_follow_the_gpu_side, ccache_hits, write_gpu_only_source};
use crate::support::split::{LIGHT, PRELUDE, Sources, assert_split_equals_whole};
use crate::support::toolchain::NEW_DRIVER;
use crate::support::{Sandbox, assert_parts};

const SPLIT: &str = "HIPSHIM_JOBS=2";
const CACHED: &str = "HIP_CLANG_LAUNCHER=ccache";
const BOTH: &str = "HIPSHIM_JOBS=2 HIP_CLANG_LAUNCHER=ccache";

fn old() -> Sandbox {
    let sandbox = Sandbox::new().with("CCACHE_SLOPPINESS=include_file_ctime HOME=$W/home");
    write_gpu_only_source(&sandbox, 3);
    sandbox.write("bad.cpp", "int broken = missing;\n");
    sandbox.write("plain.cpp", "int main() {}\n");
    sandbox
}

/// The status of a shell script, and the files that it leaves in a directory with copies of the sources.
fn outcome(sandbox: &Sandbox, variables: &str, script: &str) -> (Option<i32>, String) {
    sandbox.shell("rm -rf out; mkdir out; cp -p *.cpp *.h out");
    let script = script.replace("hipcc", &format!("{variables} hipcc {LIGHT} -cuid=same"));
    let status = sandbox.run(&format!("sh -c {}", shell_words::quote(&format!("cd out; {script}")))).status;
    let files =
        sandbox.shell("cd out; find . ! -type d -printf '%p %y\\n' | sort; find . -type f | sort | xargs cksum");
    (status.code(), files.stdout)
}

#[track_caller]
fn assert_as_plain(sandbox: &Sandbox, ways: &[&str], script: &str) {
    let plain = outcome(sandbox, "", script);
    for way in ways {
        assert_eq!(outcome(sandbox, way, script), plain, "{way} {script}");
    }
}

#[test]
fn the_new_driver_splits_to_the_same_outputs() {
    assert_split_equals_whole(&Sandbox::real().recent(), NEW_DRIVER, None, Sources::Sample);
}

#[test]
fn caches_follow_the_gpu_side_with_the_new_driver() {
    assert_caches_follow_the_gpu_side(&Sandbox::real().recent(), NEW_DRIVER);
}

#[test]
fn a_fat_lto_object_links_with_its_gpu_code() {
    let sandbox = old().recent();
    for lto in ["-flto", "-flto=thin"] {
        assert_as_plain(&sandbox, &[SPLIT], &format!("hipcc {lto} -ffat-lto-objects -fPIC -c gpu.cpp"));
        sandbox.quiet("clang++-22 -fuse-ld=lld -flto -ffat-lto-objects -shared out/gpu.o -o lib.so");
        sandbox.assert_kernel("lib.so", "scale", "gfx906 gfx90a");
    }
}

#[test]
fn an_input_that_names_a_descriptor_is_read_as_clang_reads_it() {
    for script in [
        "hipcc -I. -x hip -c /dev/stdin -o k.o <gpu.cpp",
        "ln -s /dev/fd/0 in.cpp; hipcc -I. -c in.cpp <gpu.cpp",
        "hipcc -include /dev/stdin -I. -c plain.cpp <gpu.cpp",
    ] {
        assert_as_plain(&old(), &[SPLIT, CACHED], script);
    }
}

#[test]
fn outputs_and_failures_leave_what_clang_leaves() {
    for script in [
        "echo older >real.o; ln -s real.o k.o; hipcc -c gpu.cpp -o k.o",
        "hipcc -c gpu.cpp bad.cpp",
        "hipcc -c bad.cpp gpu.cpp",
        "echo older >bad.o; hipcc -MMD -c bad.cpp",
        "echo older >app; hipcc gpu.cpp bad.cpp -o app",
        "hipcc --cuda-device-only -S gpu.cpp",
        "hipcc --genco -c gpu.cpp",
    ] {
        assert_as_plain(&old(), &[SPLIT, BOTH], script);
    }
}

#[test]
fn optimisation_records_are_there_after_a_second_compile() {
    assert_as_plain(&old(), &[CACHED, CACHED], "hipcc -fsave-optimization-record -c gpu.cpp");
}

#[test]
fn an_option_that_a_gpu_pass_alone_would_reject_compiles() {
    assert_as_plain(&old().recent(), &[BOTH], "hipcc -mcmodel=large -mlarge-data-threshold=65536 -c gpu.cpp");
}

#[test]
fn every_target_gets_its_whole_report_of_resources() {
    let line = format!("hipcc {LIGHT} -Rpass-analysis=kernel-resource-usage -c gpu.cpp");
    let sandbox = old().recent();
    let plain = sandbox.ok(&line).stderr;
    assert_eq!(plain.matches("Occupancy").count(), 2, "{plain}");
    assert_eq!(sandbox.ok(&format!("{SPLIT} {line}")).stderr, plain);
}

#[test]
fn a_change_that_only_the_drivers_jobs_or_a_tool_sees_is_a_miss() {
    let compile = "hipcc -c gpu.cpp";
    let sandbox = old();
    let recent = old().recent();
    for edits in ["", "#+-O0", "#x-O3", "#+-Dscale=other"] {
        assert_as_plain(&sandbox.with_variable("CCC_OVERRIDE_OPTIONS", edits), &[CACHED], compile);
    }
    let newer_ccache = "HIP_CLANG_LAUNCHER=$TOOLS/cmake4/bin/ccache";
    for version in ["2", "3"] {
        let sandbox = recent.with(&format!("COMPRESSED_BUNDLE_FORMAT_VERSION={version}"));
        assert_as_plain(&sandbox, &[CACHED, newer_ccache], &format!("{compile} --offload-compress"));
    }
}

#[test]
fn a_gpu_header_is_followed_whoever_chooses_the_driver_or_compression() {
    let recent = || old().recent();
    let scripted = recent().with("HIP_CLANG_PATH=$W/bin");
    let configured = recent();
    scripted.script("bin/clang++", &format!("exec clang++-22 {NEW_DRIVER} \"$@\""));
    configured.write("configs/clang++.cfg", "--offload-compress\n");
    for (sandbox, options) in [
        (scripted, ""),
        (configured, "--config-user-dir=$W/configs"),
        (recent().with("OFFLOAD_BUNDLER_COMPRESS=1"), ""),
    ] {
        for factor in [3, 55] {
            write_gpu_only_source(&sandbox, factor);
            let ways = [CACHED, "HIP_CLANG_LAUNCHER=$TOOLS/cmake4/bin/ccache"];
            assert_as_plain(&sandbox, &ways, &format!("hipcc {options} -c gpu.cpp"));
        }
    }
}

#[test]
fn the_jobs_are_listed_once_and_not_at_all_for_a_hit_where_nothing_changed() {
    let sandbox = old().recent().with(BOTH);
    sandbox.mkdir("configs");
    sandbox.shell("sleep 0.1");
    let listings = || {
        let line = format!("hipcc {LIGHT} --config-user-dir=$W/configs -c gpu.cpp");
        sandbox.entered_through("/usr/bin/strace -f -o trace -e trace=execve").quiet(&line);
        sandbox.text("trace").matches("\"-###\"").count()
    };
    assert_eq!([listings(), listings()], [1, 0]);
    assert_eq!(ccache_hits(&sandbox), 3);
    sandbox.write("configs/clang++.cfg", "-Dscale=renamed\n");
    assert_eq!(listings(), 1);
    sandbox.assert_kernel("gpu.o", "renamed", "gfx906 gfx90a");
}

#[test]
fn hipcc_behind_launch_and_a_cache_compiles() {
    let sandbox = old().with("HIPSHIM_JOBS=auto HIP_CLANG_LAUNCHER=ccache MAKEFLAGS=-j1");
    sandbox.quiet(&format!("timeout 300 hipshim launch hipcc {LIGHT} -x hip -c gpu.cpp"));
    sandbox.assert_kernel("gpu.o", "scale", "gfx906 gfx90a");
}

/// The flags of CMake's build types, of Debian's and Fedora's packaging, and of PyTorch, Kokkos and ggml.
const ORDINARY_FLAGS: [&str; 9] = [
    "-g -std=gnu++17 -MD -MT k.o -MF k.d",
    "-O3 -DNDEBUG -fPIC",
    "-O2 -g -DNDEBUG -fPIE -fvisibility=hidden -fvisibility-inlines-hidden",
    "-Os -DNDEBUG -pthread",
    "-g -O2 -ffile-prefix-map=/build=. -flto=auto -ffat-lto-objects -fstack-protector-strong -fstack-clash-protection \
     -Wformat -Werror=format-security -fcf-protection -Wdate-time -D_FORTIFY_SOURCE=2",
    "-O2 -flto=thin -fexceptions -g -grecord-gcc-switches -pipe -Wall -Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3 -m64 \
     -march=x86-64 -mtune=generic -fasynchronous-unwind-tables -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer",
    "-isystem /torch -fPIC -DUSE_ROCM=1 -D__HIP_NO_HALF_OPERATORS__=1 -fno-gpu-rdc -std=c++17 -munsafe-fp-atomics",
    "-fno-gpu-rdc -xhip -std=c++20 -fopenmp -march=native -Wall -Wextra -pedantic",
    "-O3 -std=gnu++17 -Wmissing-noreturn -Wcast-qual -ffast-math -fno-finite-math-only --gpu-max-threads-per-block=1024",
];

#[test]
fn ordinary_builds_still_split_and_skip() {
    for sandbox in [old(), old().recent()] {
        sandbox.write("host.cpp", format!("{PRELUDE}#ifdef __gfx90a__\n#error the second GPU pass has run\n#endif\n"));
        for flags in ORDINARY_FLAGS {
            sandbox.ok(&format!("{SPLIT} hipcc {LIGHT} {flags} -c host.cpp"));
        }
    }
}

#[test]
fn doctor_tries_the_split_and_the_cache() {
    let report = Sandbox::new().with(BOTH).quiet("HCC_AMDGPU_TARGET=gfx90a hipshim doctor --quick");
    assert_parts(&report, &["was split into jobs", "went through /usr/bin/ccache"], &[]);
}

#[test]
fn a_program_without_a_table_of_sections_still_shows_its_targets() {
    let sandbox = Sandbox::real();
    sandbox.quiet("hipcc --offload-arch=gfx90a k.cpp -o app");
    sandbox.quiet("llvm-objcopy-15 --strip-sections app");
    assert_parts(&sandbox.quiet("hipshim inspect --require gfx90a app"), &["Runs on gfx90a"], &[]);
}

#[test]
fn a_config_file_of_another_user_is_obeyed_only_if_it_is_named() {
    let sandbox = Sandbox::mock("7.0").with("PATH=/usr/bin:/bin");
    sandbox.install("own/bin");
    sandbox.write("own/etc/hipshim.toml", "targets = 'gfx908'\n");
    sandbox.shell("if [ $(id -u) != 0 ]; then as=sudo; fi; $as chown 54321 own/etc/hipshim.toml");
    sandbox.refused("own/bin/hipcc -c a.cpp", &["hipshim.toml belongs to user 54321", "HIPSHIM_CONFIG"]);
    assert_parts(&sandbox.call("HIPSHIM_CONFIG=own/etc/hipshim.toml own/bin/hipcc -c a.cpp"), &["gfx908"], &[]);
}
