//! `HIPSHIM_REUSE=1` and `HIPSHIM_FAST=1` with the real clang.

use crate::support::fast::{
    Counted, assert_as_plain, assert_device_link_is_reused, assert_fails_as_plain, assert_rebuilds_are_fast_and_plain,
    counted, results_of, seed,
};
use crate::support::split::{LIGHT, PRELUDE};
use crate::support::sweep::cases::shuffled;
use crate::support::toolchain::NEW_DRIVER;
use crate::support::{Sandbox, assert_parts};

const SOURCE: &str = "#include <cstddef>\n#include \"h.h\"\n__global__ void k(int *x) { *x *= FACTOR; }\nvoid run() { k<<<1, 1>>>(0); }\n";

/// The back end warns of this call.
const WARNS: &str = "#define FACTOR 3\n__attribute__((warning(\"slow\"))) void slow();\nvoid call() { slow(); }";

fn project(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new().with(settings).with("CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime");
    write_header(&sandbox, "#define FACTOR 3");
    sandbox.write("k.cpp", SOURCE);
    sandbox
}

fn write_header(sandbox: &Sandbox, text: &str) {
    sandbox.write("h.h", format!("{PRELUDE}{text}\n"));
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
        (project("HIPSHIM_FAST=1"), compile("-ffast-math")),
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
    assert_rebuilds_are_fast_and_plain(&Sandbox::real(), &["-O3", "-O0 -g"]);
}

#[test]
fn a_device_link_is_reused_with_both_drivers() {
    assert_device_link_is_reused(&Sandbox::real(), "");
    assert_device_link_is_reused(&Sandbox::real().recent(), &format!("{NEW_DRIVER} -nogpulib"));
}

#[test]
fn what_a_back_end_says_is_said_on_a_hit_too() {
    let sandbox = project("HIPSHIM_FAST=1");
    for options in
        ["", "-Rpass-analysis=kernel-resource-usage", "-Wno-attribute-warning", "-w", "-fno-caret-diagnostics"]
    {
        write_header(&sandbox, WARNS);
        assert_eq!(assert_as_plain(&sandbox, &compile(options), 2).misses, 0, "{options}");
        write_header(&sandbox, &format!("\n\n{WARNS}"));
        assert_as_plain(&sandbox, &compile(options), 1);
    }
    assert_parts(&results_of(&sandbox, &compile("")).stderr, &["slow"], &[]);
    assert_fails_as_plain(&sandbox, &compile("-Werror"));
}

#[test]
fn a_back_ends_warning_outlasts_an_edit_below_it_and_follows_its_pragma() {
    let sandbox = project("HIPSHIM_FAST=1");
    write_header(&sandbox, &format!("{WARNS}{}", "\n".repeat(20)));
    assert_as_plain(&sandbox, &compile(""), 2);
    write_header(&sandbox, &format!("{WARNS}{}int unused();", "\n".repeat(20)));
    assert_eq!(assert_as_plain(&sandbox, &compile(""), 1).misses, 0);

    // No diagnostic names the header that gains the pragma.
    for options in ["", "-MMD"] {
        let compile = compile(&format!("-include other.h {options}"));
        sandbox.write("other.h", "");
        assert_as_plain(&sandbox, &compile, 2);
        sandbox.write("other.h", "#pragma clang diagnostic ignored \"-Wattribute-warning\"\n");
        assert_as_plain(&sandbox, &compile, 1);
    }

    // The host's IR differs from that above, so it is first stored while the pragma is there.
    let warns = WARNS.replace("call", "another");
    write_header(&sandbox, &format!("#pragma clang diagnostic ignored \"-Wattribute-warning\"\n{warns}"));
    assert_as_plain(&sandbox, &compile("-Werror"), 2);
    write_header(&sandbox, &format!("\n{warns}"));
    assert_fails_as_plain(&sandbox, &compile("-Werror"));
}

#[test]
fn a_pragma_in_a_system_header_is_followed_whichever_way_it_turns_a_warning() {
    for sandbox in [project("HIPSHIM_FAST=1"), project("HIPSHIM_REUSE=1").recent()] {
        write_header(&sandbox, &format!("#include <system.h>\n{WARNS}"));
        let write_pragma = |level: &str| {
            sandbox.write("system/system.h", format!("#pragma clang diagnostic {level} \"-Wattribute-warning\"\n"));
        };
        let warning_on = compile("-isystem system -MMD");
        let warning_off = format!("{warning_on} -Wno-attribute-warning");

        sandbox.write("system/system.h", "");
        assert_as_plain(&sandbox, &warning_on, 1);
        assert_as_plain(&sandbox, &warning_off, 1);
        write_pragma("ignored");
        assert_as_plain(&sandbox, &warning_on, 1);
        assert_eq!(assert_as_plain(&sandbox, &warning_off, 1).misses, 0);
        write_pragma("error");
        assert_fails_as_plain(&sandbox, &warning_off);
        assert_fails_as_plain(&sandbox, &format!("{warning_on} -Wno-everything"));
    }
}

#[test]
fn a_file_that_inline_assembly_reads_is_never_stale() {
    let host = "asm(\".pushsection .rodata\\n.incbin \\\"data\\\"\\n.popsection\");";
    let gpu = "__global__ void reads() { asm volatile(\".incbin \\\"data\\\"\"); }";
    for (sandbox, text, options) in
        [(project("HIPSHIM_FAST=1"), host, ""), (project("HIPSHIM_FAST=1"), gpu, "-fgpu-rdc")]
    {
        write_header(&sandbox, &format!("#define FACTOR 3\n{text}"));
        for data in ["old data", "new data"] {
            sandbox.write("data", data);
            sandbox.ok(&format!("hipcc {LIGHT} {options} -shared -fPIC k.cpp -o k.so"));
            assert!(sandbox.holds("k.so", data), "{text}");
        }
    }
}

#[test]
fn under_fast_a_file_without_kernels_fails_and_warns_as_the_plain_compile_does() {
    let sandbox = project("HIPSHIM_FAST=1");
    sandbox.write("k.cpp", "int one = 1;\n");
    assert_eq!(assert_as_plain(&sandbox, &compile(""), 1).misses, 2);
    sandbox.write("k.cpp", "int whole = 0.5;\n");
    assert_as_plain(&sandbox, &compile(""), 1);
    for error in ["#ifdef __HIP_DEVICE_COMPILE__\n#error on a GPU\n#endif\n", "int broken =\n"] {
        sandbox.write("k.cpp", error);
        assert_fails_as_plain(&sandbox, &compile(""));
    }
}

#[test]
fn each_single_setting_overrides_fast_and_stats_count_the_hits() {
    let sandbox = project("HIPSHIM_FAST=1");
    let explained = |settings: &str| sandbox.with(settings).quiet(&compile("").replace("hipcc", "hipshim explain --"));
    let sections = ["\nJobs\n", "\nPreambles\n", "\nReuse\n"];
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
        for step in 0..15 {
            let pick = |choices: &[&'static str]| shuffled(choices.to_vec(), seed.wrapping_add(step))[0];
            match pick(&["header", "source", "options"]) {
                "header" => write_header(&sandbox, pick(&HEADERS)),
                "source" => sandbox.write("k.cpp", [SOURCE, pick(&ENDINGS)].concat()),
                _ => options = pick(&OPTIONS),
            }
            assert_as_plain(&sandbox, &compile(&format!("{driver} {options}")), 1);
        }
        assert!(counted(&sandbox).hits > 0);
    }
}
