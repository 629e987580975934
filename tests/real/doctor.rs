//! `hipshim doctor`, with the real clang and CMake.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_parts};

const CLANG: &str = "/usr/lib/llvm-15/bin/clang++";

/// The exit status of `doctor --json`, and its report.
fn report(sandbox: &Sandbox, arguments: &str) -> (i32, Value) {
    let outcome = sandbox.run(&format!("hipshim doctor --json {arguments}"));
    (outcome.status.code().unwrap(), serde_json::from_str(&outcome.stdout).expect(&outcome.stderr))
}

/// clang 15 behind a script that adds options to every command, as on Nix.
fn with_script_that_adds(options: &str) -> Sandbox {
    let sandbox = Sandbox::real().with("HIP_CLANG_PATH=$W/wrapped/bin HCC_AMDGPU_TARGET=gfx90a");
    sandbox.script("wrapped/bin/clang++", &format!("exec {CLANG} {options} \"$@\""));
    sandbox.link("wrapped/lib", "/usr/lib/llvm-15/lib");
    sandbox
}

#[test]
fn a_working_installation_passes_and_each_speed_up_is_tried() {
    let sandbox = Sandbox::real().with("HCC_AMDGPU_TARGET=gfx90a");
    let (status, report) = report(&sandbox, "-- -ffast-math -c my.cpp -o my.o");
    assert_eq!((status, &report["failures"]), (0, &json!([])));
    let found = ["clang++", "5.2 (recorded)", "gfx90a", "PATH picks hipshim's", "both from clang 15", "holds GPU code"];
    assert_parts(&report.to_string(), &found, &["\"warning\""]);

    let trials = report["trials"].as_array().unwrap();
    assert_eq!(trials.len(), 6);
    assert!(trials.iter().all(|trial| trial["same_as_plain"] == true), "{trials:#?}");
    assert_eq!(trials[0]["speed_ups"], json!(["split", "launcher", "preamble", "reuse"]));
    assert_eq!(trials[5]["options"], "-ffast-math");
    assert_eq!(sandbox.listing("tmp"), "");
}

#[test]
fn what_is_doubtful_gets_a_warning() {
    let line = "PATH=/usr/bin HSA_PATH=/gone HIPSHIM_FLAGSET=6.1 HIPSHIM_JOB=auto hipshim doctor --quick";
    let warnings = ["HSA_PATH is stale", "/usr/bin/hipcc, which is not", "no GPU was found", "is inferred"];
    let said = Sandbox::real().quiet(line);
    assert_parts(&said, &warnings, &[]);
    assert!(said.lines().any(|line| line.contains("HIPSHIM_JOB ") && line.contains("HIPSHIM_JOBS")), "{said}");
}

#[test]
fn it_fails_with_a_remedy_when_a_build_would() {
    let sandbox = Sandbox::real();
    sandbox.write("newer/ocml.bc", "BC clang version 19.1.0");
    sandbox.add_rocm("hollow", "7.0");
    for (variables, cause) in [
        ("ROCM_PATH=/gone", "ROCM_PATH names /gone"),
        ("HCC_AMDGPU_TARGET=gfx9999", "gfx9999"),
        ("DEVICE_LIB_PATH=$W/newer", "are from clang 19"),
        ("HIP_CLANG_LAUNCHER=no-such-cache", "no-such-cache"),
        ("ROCM_PATH=$W/hollow MOCK_LOG=$W/log", "no program with GPU code"),
    ] {
        let outcome = sandbox.run(&format!("{variables} hipshim doctor"));
        assert_eq!(outcome.status.code(), Some(1), "{variables}");
        assert_parts(&outcome.stdout, &["FAILED", cause, "remedy: "], &[]);
    }
}

#[test]
fn the_lines_for_an_unknown_argument_turn_the_speed_ups_on() {
    let sandbox = Sandbox::real().with("HCC_AMDGPU_TARGET=gfx90a");
    let options = "-Xclang -fno-bitfield-type-align";
    let (_, report) = report(&sandbox, &format!("--quick -- -nogpuinc {options}"));
    let [trial] = &report["trials"].as_array().unwrap()[..] else {
        panic!("{report:#}");
    };
    assert_eq!(trial["unknown_words"], json!(["-fno-bitfield-type-align"]), "{trial:#}");
    sandbox.write("site.toml", trial["flagset_tables"][0].as_str().unwrap());

    let explain = format!("HIP_CLANG_LAUNCHER=ccache hipshim explain -- {options} -c k.cpp");
    assert_parts(&sandbox.quiet(&explain), &["bypassed"], &[]);
    assert_parts(&sandbox.quiet(&format!("HIPSHIM_FLAGSET=site.toml {explain}")), &["ccache"], &["bypassed"]);
}

#[test]
fn an_option_that_a_script_adds_is_named_with_a_line_that_cures_it() {
    let sandbox = with_script_that_adds("-fcf-protection=full");
    let (status, report) = report(&sandbox, "");
    assert_eq!(status, 1);
    assert_parts(report["failures"][0]["cause"].as_str().unwrap(), &["adds -fcf-protection=full"], &[]);
    let cure = report["failures"][0]["remedy"].as_str().unwrap().split('\'').nth(1).unwrap();
    sandbox.with_variable("HIPCC_COMPILE_FLAGS_APPEND", cure).quiet("hipcc -c k.cpp");
    sandbox.assert_kernel("k.o", "scale", "gfx90a");
    assert_parts(&sandbox.quiet("objdump -d k.o"), &["endbr64"], &[]);
}

#[test]
fn a_build_that_names_another_hipcc_is_told_what_to_change() {
    let sandbox = Sandbox::real().with("HCC_AMDGPU_TARGET=gfx90a HIPSHIM_FAST=1");
    let entry = |command: &str| json!({"directory": sandbox.root, "file": "k.cpp", "command": command});
    let commands = ["/usr/bin/hipcc -c k.cpp", "ccache hipcc -c k.cpp", "hipcc -c unit.cpp", "g++ -c plain.c"];
    sandbox.write("compile_commands.json", Value::from_iter(commands.map(entry)).to_string());
    let outcome = sandbox.run("hipshim doctor .");
    assert_eq!(outcome.status.code(), Some(1));
    let said = ["2 of 3 HIP compiles", "straight to /usr/bin/hipcc", "split, launcher, PCH, reuse", "hipshim prefix"];
    assert_parts(&outcome.stdout, &said, &[]);

    let outcome = sandbox.run("hipshim doctor tmp");
    assert_eq!(outcome.status.code(), Some(2));
    assert_parts(&outcome.stderr, &["has no compile_commands.json", "remedy: "], &[]);
}

#[test]
fn the_change_that_is_named_brings_cmakes_hip_language_in() {
    for generator in ["Ninja", "'Unix Makefiles'"] {
        let sandbox = Sandbox::real();
        sandbox.quiet("hipshim prefix shim --targets gfx90a");
        sandbox.write_project(
            "project(p HIP)\nset_source_files_properties(k.cpp PROPERTIES LANGUAGE HIP)\nadd_executable(app k.cpp)",
        );
        let options = "--toolchain $W/shim/hip-language.cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON";
        sandbox.ok(&format!("cmake -B build -G {generator} {options}"));
        let (status, before) = report(&sandbox, "build");
        assert_eq!((status, &before["compiles"][0]["through_hipshim"]), (1, &json!(false)), "{before:#}");

        sandbox.shell(before["compiles"][0]["remedy"].as_str().unwrap().strip_prefix("run ").unwrap());
        let (status, after) = report(&sandbox, "build");
        assert_eq!((status, &after["compiles"][0]["speed_ups"]), (0, &json!(["split"])), "{after:#}");
    }
}
