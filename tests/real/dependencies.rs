//! Lists of dependencies have the headers of every pass.

use std::os::unix::process::ExitStatusExt;

use crate::support::caches::write_gpu_only_source;
use crate::support::dependencies::{assert_dependencies_are_complete, assert_rule_keeps_the_bytes};
use crate::support::servers::wait_until;
use crate::support::split::LIGHT;
use crate::support::{Sandbox, assert_parts, spawn};

#[test]
fn every_form_of_list_has_the_gpus_headers_with_clang_15() {
    assert_dependencies_are_complete(&Sandbox::real(), "");
}

#[test]
fn every_form_of_list_has_the_gpus_headers_with_both_drivers_of_clang_22() {
    for driver in ["", "--offload-new-driver"] {
        assert_dependencies_are_complete(&Sandbox::real().recent(), driver);
    }
}

#[test]
fn the_rule_can_be_left_out_and_does_not_change_the_object() {
    let sandbox = Sandbox::real().recent();
    write_gpu_only_source(&sandbox, 3);
    let build = |variables: &str| {
        sandbox.quiet(&format!("{variables} hipcc {LIGHT} -MD -c gpu.cpp"));
        (sandbox.text("gpu.d").contains("gpu.h"), sandbox.bytes("gpu.o"))
    };
    let (is_listed, object) = build("");
    assert!(is_listed && build("HIPSHIM_DISABLE=gpu-dependencies") == (false, object));
    assert!(!build("HIPSHIM_PROFILE=stock").0);
    assert_parts(&sandbox.quiet(&format!("hipshim explain -- {LIGHT} -MD -c gpu.cpp")), &["gpu-dependencies"], &[]);
}

#[test]
fn an_object_that_records_its_command_shows_nothing_of_the_rule() {
    let sandbox = Sandbox::real();
    write_gpu_only_source(&sandbox, 3);
    for options in ["-MD -frecord-command-line", "-MMD -frecord-command-line", "-MMD -g -grecord-gcc-switches"] {
        assert_rule_keeps_the_bytes(&sandbox, &format!("hipcc {LIGHT} {options}"));
    }
}

#[test]
fn a_record_that_is_asked_for_in_a_roundabout_way_shows_nothing_of_the_rule() {
    let sandbox = Sandbox::real();
    write_gpu_only_source(&sandbox, 3);
    sandbox.write("site.cfg", "-frecord-command-line\n");
    for start in [
        "hipcc -MMD --config ./site.cfg",
        "CCC_OVERRIDE_OPTIONS=#+-frecord-command-line hipcc -MMD",
        "hipcc -MD --cuda-device-only -fembed-bitcode=marker",
        "hipcc -MD --cuda-device-only -Xclang -fembed-bitcode=all",
    ] {
        assert_rule_keeps_the_bytes(&sandbox, &format!("{start} {LIGHT}"));
    }
}

#[test]
fn streams_status_and_signals_stay_the_compilers() {
    let sandbox = Sandbox::mock("7.0").with("HIPSHIM_PROFILE PATH=/usr/bin:/bin");
    let line = "hipcc --offload-arch=gfx90a -MD -c k.cpp";
    sandbox.script("rocm/lib/llvm/bin/amdclang++", "echo out; echo err >&2; eval \"$END\"");
    let outcome = sandbox.with("'END=exit 7'").run(line);
    assert_eq!((outcome.status.code(), &*outcome.stdout, &*outcome.stderr), (Some(7), "out\n", "err\n"));
    assert_eq!(sandbox.with("'END=kill -SEGV $$'").run(line).status.signal(), Some(libc::SIGSEGV));

    let mut hipcc = spawn(&mut sandbox.with("'END=touch started; exec sleep 600'").command(line));
    wait_until("the compiler", || sandbox.path("started").exists());
    sandbox.shell(&format!("kill -TERM {}", hipcc.id()));
    assert_eq!(hipcc.wait().unwrap().signal(), Some(libc::SIGTERM));
}

#[test]
fn clang_22s_gpu_passes_keep_their_options_without_the_gpu_sanitizer() {
    let sandbox = Sandbox::real().recent();
    write_gpu_only_source(&sandbox, 3);
    for sanitizer in ["", "-fsanitize=address"] {
        sandbox.quiet(&format!("hipcc {LIGHT} {sanitizer} -fno-gpu-sanitize -Dscale=wide -c gpu.cpp"));
        sandbox.assert_kernel("gpu.o", "wide", "gfx906 gfx90a");
        assert_eq!(sandbox.holds("gpu.o", "__asan_init"), !sanitizer.is_empty());
    }
}
