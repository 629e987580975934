//! `HIPSHIM_REUSE=1` and `HIPSHIM_FAST=1` with the real clang.

use crate::support::dump::{self, write_header};
use crate::support::fast::{
    Counted, assert_as_plain, assert_device_link_is_reused, assert_fails_as_plain, assert_rebuilds_are_fast_and_plain,
    counted, seed,
};
use crate::support::servers::{Server, sccache_hits};
use crate::support::split::LIGHT;
use crate::support::sweep::cases::shuffled;
use crate::support::toolchain::NEW_DRIVER;
use crate::support::{Sandbox, assert_parts};

const SOURCE: &str = "#include <cstddef>\n#include \"h.h\"\n__global__ void k(int *x) { *x *= FACTOR; }\nvoid run() { k<<<1, 1>>>(0); }\n";

fn project(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new().with(settings).with("CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime");
    write_header(&sandbox, "#define FACTOR 3");
    sandbox.write("k.cpp", SOURCE);
    sandbox
}

fn compile(options: &str) -> String {
    format!("hipcc {LIGHT} -cuid=same {options} -c k.cpp")
}

#[test]
fn no_code_is_generated_twice_however_the_compile_is_run() {
    let launch = compile("").replace("hipcc", "hipshim launch clang++-15 --hip-version=5.2.0 -x hip");
    for (sandbox, line) in [
        (project("HIPSHIM_REUSE=1"), compile("")),
        (project("HIPSHIM_REUSE=1 HIPSHIM_JOBS=2"), compile("-O0")),
        (project("HIPSHIM_REUSE=1 HIP_CLANG_LAUNCHER=ccache"), compile("")),
        (project("HIPSHIM_FAST=1 HIP_CLANG_LAUNCHER=ccache"), compile("")),
        (project("HIPSHIM_FAST=1"), launch),
        (project("HIPSHIM_FAST=1").recent(), compile("-ffast-math")),
        (project("HIPSHIM_REUSE=1").recent(), compile(NEW_DRIVER)),
        (project("HIPSHIM_FAST=1").recent(), compile(NEW_DRIVER)),
    ] {
        // These are the three passes and the two GPU links.
        assert_eq!(assert_as_plain(&sandbox, &line, 1).misses, 5, "{line}");
        write_header(&sandbox, "int unused();\n#define FACTOR 3");
        let Counted { hits, misses, .. } = assert_as_plain(&sandbox, &format!("{line} -DUNUSED -Wall -Inowhere"), 1);
        assert_eq!((hits, misses), (5, 0), "{line}");
        write_header(&sandbox, "#define FACTOR 4");
        assert!(assert_as_plain(&sandbox, &line, 1).misses >= 4, "{line}");
    }
}

#[test]
fn a_kernel_with_the_real_headers_is_rebuilt_to_the_same_bytes() {
    assert_rebuilds_are_fast_and_plain(&Sandbox::real(), &["-O3"]);
}

#[test]
fn a_device_link_is_reused_with_both_drivers() {
    assert_device_link_is_reused(&Sandbox::real(), "");
    assert_device_link_is_reused(&Sandbox::real().recent(), &format!("{NEW_DRIVER} -nogpulib"));
}

#[test]
fn a_miss_parses_once_and_a_hit_is_plain() {
    dump::assert_a_miss_parses_once_and_a_hit_is_plain(&Sandbox::new().recent(), "");
}

#[test]
fn a_hit_leaves_the_plain_dependency_file() {
    dump::assert_a_hit_leaves_the_plain_dependency_file(&Sandbox::new().recent(), NEW_DRIVER);
}

#[test]
fn warnings_are_replayed_and_errors_are_not_hidden() {
    dump::assert_warnings_are_replayed_and_errors_are_not_hidden(&Sandbox::new().recent(), "");
}

#[test]
fn no_pragma_changes_the_exit_status() {
    dump::assert_no_pragma_changes_the_exit_status(&Sandbox::new(), "");
    dump::assert_no_pragma_changes_the_exit_status(&Sandbox::new().recent(), NEW_DRIVER);
}

#[test]
fn assembly_that_reads_a_file_is_never_stale() {
    dump::assert_assembly_that_reads_a_file_is_never_stale(&Sandbox::new(), "");
    dump::assert_assembly_that_reads_a_file_is_never_stale(&Sandbox::new().recent(), NEW_DRIVER);
}

#[test]
fn trouble_at_the_dump_does_no_harm() {
    dump::assert_trouble_at_the_dump_does_no_harm(&Sandbox::new().recent(), "");
}

#[test]
fn a_clang_that_cannot_dump_stands_back_where_it_would_parse_twice() {
    let sandbox = project("HIPSHIM_REUSE=1 HIPSHIM_STATS=$W/stats");
    assert_parts(&sandbox.quiet(&compile("-g").replace("hipcc", "hipshim explain --")), &["cannot dump its IR"], &[]);
    write_header(&sandbox, dump::WARNS);
    assert_as_plain(&sandbox, &compile(""), 1);
    sandbox.remove("stats");
    assert_as_plain(&sandbox, &compile(""), 1);
    let stats = sandbox.text("stats");
    let host = stats.lines().find(|line| line.contains("\"host\"")).unwrap();
    assert_parts(host, &["the back end warns", "\"saved\":0.0,"], &[]);
}

#[test]
fn reuse_stands_back_where_checking_takes_longer_than_generating() {
    let sandbox = project("HIPSHIM_REUSE=1 HIPSHIM_STATS=$W/stats").recent();
    // Each of these bytes is three in the IR, and is only copied by the back end.
    sandbox.write("data", vec![1; 8 << 20]);
    sandbox.write("k.cpp", "extern const char table[] = {\n#embed \"data\"\n};\n");
    assert_eq!(assert_as_plain(&sandbox, &compile("-w --cuda-host-only"), 2).hits, 0);
    assert_parts(&sandbox.text("stats"), &["less time than checking"], &[]);
}

#[test]
fn sccaches_misses_reuse_code() {
    for (driver, jobs) in [("", 0), (NEW_DRIVER, 0), ("", 2)] {
        let (_server, sandbox) = Server::sccache(&project(&format!("HIPSHIM_REUSE=1 HIPSHIM_JOBS={jobs}")).recent());
        assert_as_plain(&sandbox, &compile(driver), 1);
        write_header(&sandbox, "int unused();\n#define FACTOR 3");
        let Counted { hits, misses, .. } = assert_as_plain(&sandbox, &compile(driver), 1);
        assert_eq!((hits, misses, sccache_hits(&sandbox)), (5, 0, 0), "{driver} {jobs}");
        assert_eq!(assert_as_plain(&sandbox, &compile(driver), 1).hits, 0);
        assert!(sccache_hits(&sandbox) > 0);
    }
}

#[test]
fn the_commands_of_bazel_and_pytorch_get_every_speed_up() {
    let sandbox = project("HIPSHIM_FAST=1 PWD=/proc/self/cwd").recent();
    let bazel =
        "--std=c++17 -no-canonical-prefixes -frandom-seed=k.o -iquote . -fno-omit-frame-pointer -fstack-protector -w";
    let pytorch = "-fPIC -D__HIP_PLATFORM_AMD__=1 -DUSE_ROCM=1 -fno-gpu-rdc -fcrash-diagnostics-dir=$W -mllvm -enable-post-misched=0";
    for options in [bazel, pytorch] {
        let counts = assert_as_plain(&sandbox, &compile(options), 2);
        assert_eq!((counts.pch, counts.hits), (3, 5), "{options}");
    }
}

#[test]
fn a_nearly_full_temporary_directory_gives_the_plain_result() {
    let sandbox = project("HIPSHIM_FAST=1").recent();
    let cramped = sandbox.entered_through("/usr/bin/bwrap --dev-bind / / --size 49152 --tmpfs $W/tmp");
    assert_as_plain(&cramped, &compile(""), 2);
}

#[test]
fn a_file_without_kernels_fails_and_warns_as_the_plain_compile_does() {
    let sandbox = project("HIPSHIM_FAST=1");
    sandbox.write("k.cpp", "int one = 1;\n");
    assert_eq!(assert_as_plain(&sandbox, &compile(""), 1).misses, 2);
    sandbox.write("k.cpp", "int whole = 0.5;\n");
    assert_as_plain(&sandbox, &compile(""), 1);
    for error in ["#ifdef __HIP_DEVICE_COMPILE__\n#error on a GPU\n#endif\n", "int broken =\n"] {
        sandbox.write("k.cpp", error);
        assert_fails_as_plain(&sandbox, &compile(""));
        assert!(!sandbox.run(&format!("HIPSHIM_FAST=0 HIPSHIM_JOBS=2 {}", compile(""))).status.success());
    }
}

#[test]
fn each_single_setting_overrides_fast_and_stats_count_the_hits() {
    let sandbox = project("HIPSHIM_FAST=1");
    let explained = |settings: &str| sandbox.with(settings).quiet(&compile("").replace("hipcc", "hipshim explain --"));
    let sections = ["\nJobs\n", "\nPrecompiled headers\n", "\nReuse\n"];
    assert_parts(&explained(""), &sections, &[]);
    for (setting, section) in ["HIPSHIM_JOBS=0", "HIPSHIM_PCH=0", "HIPSHIM_REUSE=0"].into_iter().zip(sections) {
        assert_parts(&explained(setting), &[], &[section]);
    }
    for launcher in ["none", "ccache"] {
        sandbox.quiet(&compile(""));
        sandbox.quiet(&format!("HIP_CLANG_LAUNCHER={launcher} HIPSHIM_STATS=$W/{launcher} {}", compile("")));
        let summary: serde_json::Value =
            serde_json::from_str(&sandbox.quiet(&format!("hipshim stats --json {launcher}"))).unwrap();
        assert!(summary["reused"].as_u64() >= Some(3) && summary["saved"].is_number(), "{summary}");
    }
}

const HEADERS: [&str; 5] = [
    "#define FACTOR 3",
    "int unused();\n#define FACTOR 3",
    "#ifdef __gfx906__\n#define FACTOR 5\n#else\n#define FACTOR 3\n#endif",
    "#ifndef FACTOR\n#define FACTOR __LINE__\n#endif",
    "static __device__ int value = 2;\n#define FACTOR value\nint whole = 0.5;",
];
const ENDINGS: [&str; 4] =
    ["", "// A comment.\n", "int host() { return 2; }\n", "__global__ void more(float *x) { *x = *x * *x + 1; }\n"];
const OPTIONS: [&str; 10] =
    ["", "-O1", "-O0", "-g", "-DUNUSED", "-Wall", "-fPIC", "-ffp-contract=fast", "-fgpu-rdc", "-ffunction-sections"];

#[test]
fn random_edits_are_rebuilt_as_the_plain_compiler_would() {
    let seed = seed();
    for (sandbox, driver) in [(project("HIPSHIM_FAST=1"), ""), (project("HIPSHIM_FAST=1").recent(), NEW_DRIVER)] {
        let mut options = "";
        for step in 0..9 {
            let pick = |choices: &[&'static str]| shuffled(choices.to_vec(), seed.wrapping_add(step))[0];
            match pick(&["header", "source", "options"]) {
                "header" => write_header(&sandbox, pick(&HEADERS)),
                "source" => sandbox.write("k.cpp", [SOURCE, pick(&ENDINGS)].concat()),
                _ => options = pick(&OPTIONS),
            }
            assert_as_plain(&sandbox, &compile(&format!("{driver} {options}")), 1);
        }
        let hits = counted(&sandbox).hits;
        assert!(hits > 0 || assert_as_plain(&sandbox, &compile(driver), 2).hits > 0);
    }
}
