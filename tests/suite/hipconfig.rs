//! hipconfig's answers, and hipcc's own queries.

use crate::support::{Sandbox, assert_parts};

#[test]
fn answers_come_in_the_order_asked_in_every_spelling() {
    let sandbox = Sandbox::mock("6.2");
    for flags in ["-P -n -c -P", "-PncP", "-platform --n --comp --P"] {
        assert_eq!(sandbox.quiet(&format!("hipconfig {flags}")), "amd\nclangamd", "{flags}");
    }
    assert_eq!(sandbox.quiet("hipconfig --cxx_config"), sandbox.quiet("hipconfig -C"));
    assert_parts(&sandbox.quiet("hipconfig --help"), &["--hipclangpath", "Examples"], &[]);
}

#[test]
fn only_the_report_starts_a_program() {
    let sandbox = Sandbox::mock("6.2");
    sandbox.script("rocm/lib/llvm/bin/amdclang++", "echo >ran; echo the banner");
    sandbox.quiet("HIP_PLATFORM=hcc hipconfig -p -R -C -c -P -r -l -v");
    assert!(!sandbox.path("ran").exists() && !sandbox.path("enumerated").exists());
    let report = sandbox.quiet("hipconfig");
    assert!(report.starts_with("HIP version: 6.2.41134-0a1b2c3d\n"));
    assert_parts(
        &report,
        &["ROCM_PATH          :$W/rocm\n", "the banner", "hip-clang-ldflags", "HIPSHIM_PROFILE=stock"],
        &[],
    );
    assert!(Sandbox::mock("5.7").quiet("hipconfig --check").starts_with("HIP version  : 5.7."));
}

#[test]
fn it_answers_without_a_compiler() {
    let sandbox = Sandbox::mock("6.2").with("CUDA_PATH=$W/gone");
    sandbox.remove("rocm/lib/llvm");
    assert_eq!(sandbox.quiet("hipconfig -P -l"), "amd$W/rocm/lib/llvm/bin");
    assert_eq!(sandbox.quiet("hipcc --short-version"), "6.2.41134-0a1b2c3d\n");
}

#[test]
fn old_releases_report_the_stated_compiler() {
    assert_eq!(Sandbox::mock("6.0").quiet("HIP_COMPILER=amdclang++ hipconfig -c"), "amdclang++");
    assert_eq!(Sandbox::mock("6.2").quiet("HIP_COMPILER=amdclang++ hipconfig -c"), "clang");
}

#[test]
fn the_trace_has_paths_then_arguments_then_the_command() {
    let sandbox = Sandbox::mock("6.2");
    let trace = sandbox.quiet("HIPCC_VERBOSE=1 hipcc --hipcc-verbose=7 -c 'a b.c'");
    assert!(trace.starts_with("HIP_PATH=$W/rocm\nHIP_PLATFORM=amd\nHIP_COMPILER=clang\nHIP_RUNTIME=rocclr\n"));
    assert!(trace.ends_with(
        "DEVICE_LIB_PATH=$W/rocm/amdgcn/bitcode\nhipcc-args: --hipcc-verbose=7 -c 'a b.c'\n\
         hipcc-cmd: $W/rocm/lib/llvm/bin/amdclang++ -O3 -c -x c 'a b.c'\n"
    ));
    assert_eq!(sandbox.quiet("HIPCC_VERBOSE=7 hipcc --hipcc-verbose=0 -c a.c"), "");
    assert_parts(&sandbox.ok("HIPSHIM_LOG=debug hipcc -c a.c").stderr, &["running $W/rocm"], &[]);
}

#[test]
fn help_needs_no_rocm() {
    let help = Sandbox::new().quiet("ROCM_PATH=/nonexistent hipcc --hipcc-help");
    assert_parts(&help, &["--genco", "--hipcc-explain", "HIPSHIM_PROFILE", "HIP_CLANG_LAUNCHER"], &[]);
}

#[test]
fn the_newline_follows_the_answer_in_any_order() {
    let sandbox = Sandbox::mock("6.2");
    for flags in ["-p -n", "-n -p", "-np", "--newline --path"] {
        assert_eq!(sandbox.quiet(&format!("hipconfig {flags}")), "$W/rocm\n", "{flags}");
    }
}

#[test]
fn the_report_lists_the_runtimes_variables() {
    let report = Sandbox::mock("6.2").quiet("HSA_OVERRIDE_GFX_VERSION=10.3.0 hipconfig --full");
    assert_parts(&report, &["\nHSA_OVERRIDE_GFX_VERSION=10.3.0\n"], &[]);
}
