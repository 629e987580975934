//! Graphs of jobs from the recorded listings of both offload drivers, run by mock programs.

use std::os::unix::process::ExitStatusExt;

use crate::support::listings::{COMPILE, DRIVERS};
use crate::support::servers::wait_until;
use crate::support::{Sandbox, assert_parts, spawn};

fn explained(sandbox: &Sandbox) -> String {
    sandbox.quiet(&COMPILE.replace("hipcc", "hipshim explain --"))
}

#[test]
fn each_job_runs_once_after_those_that_it_needs() {
    for (driver, passes) in [
        ("old", "host gfx906 lld gfx90a lld clang-offload-bundler"),
        ("new", "host gfx906 gfx90a llvm-offload-binary clang-linker-wrapper"),
    ] {
        let sandbox = Sandbox::with_driver_jobs(driver);
        sandbox.quiet(&format!("HIPSHIM_JOBS=1 {COMPILE}"));
        assert_eq!(sandbox.take_passes(), passes);
        assert_eq!([sandbox.text("k.o"), sandbox.text("listed"), sandbox.listing("tmp")], ["host\n", "listed\n", ""]);
    }
}

#[test]
fn a_file_without_gpu_code_is_skipped_only_if_every_argument_is_known() {
    for driver in DRIVERS {
        let sandbox = Sandbox::with_driver_jobs(driver).with("HIPSHIM_JOBS=1");
        sandbox.write("k.cpp", "int one = 1;\n");
        sandbox.quiet(COMPILE);
        assert_eq!(sandbox.take_passes(), "host gfx906");

        let unknown = sandbox.with(r#"'EXTRA= "-fnew-in-clang-99"'"#);
        unknown.ok(COMPILE);
        let passes = sandbox.take_passes();
        assert!(passes.starts_with("gfx906") && passes.ends_with("host"), "{passes}");
        assert_parts(&explained(&unknown), &["-fnew-in-clang-99 is not known to be safe"], &["not split"]);
    }
}

#[test]
fn an_argument_with_side_effects_or_a_descriptor_leaves_the_command_to_the_driver() {
    for driver in DRIVERS {
        for word in ["-ftime-trace=k.json", "-fnew-input=/dev/fd/7"] {
            let sandbox = Sandbox::with_driver_jobs(driver).with(&format!(r#"'EXTRA= "{word}"'"#));
            sandbox.ok(COMPILE);
            assert_eq!(sandbox.take_passes(), "whole");
            assert_parts(&explained(&sandbox), &["not split", word], &[]);
        }
    }
}

#[test]
fn an_unknown_argument_keeps_a_compile_from_the_cache() {
    let sandbox = Sandbox::with_driver_jobs("old").with("HIPSHIM_JOBS HIP_CLANG_LAUNCHER=$W/ccache");
    sandbox.script("ccache", "[ $1 = --show-config ] || echo cached >>$W/ran");
    sandbox.quiet(COMPILE);
    assert_eq!(sandbox.take_passes(), "cached");
    let unknown = sandbox.with(r#"'EXTRA= "-fnew-in-clang-99"'"#);
    unknown.ok(COMPILE);
    assert_eq!(sandbox.take_passes(), "whole");
    assert_parts(&explained(&unknown), &["bypassed", "-fnew-in-clang-99"], &[]);
}

#[test]
fn a_pass_that_comes_to_other_jobs_than_were_listed_is_not_used() {
    let sandbox = Sandbox::with_driver_jobs("old").with("HIPSHIM_JOBS=1 HIP_CLANG_LAUNCHER=$W/launcher");
    let other_job = r#"printf '[Logging clang options]\n "clang" "-cc1" "-O0" "k.cpp"\n' >&2"#;
    sandbox.script("launcher", &format!("[ -z \"$CC_PRINT_OPTIONS\" ] || {{ {other_job}; exit; }}; exec \"$@\""));
    sandbox.quiet(COMPILE);
    assert_eq!([sandbox.take_passes(), sandbox.text("listed")], ["whole", "listed\n"]);
}

#[test]
fn the_trace_shows_the_jobs_that_run() {
    let sandbox = Sandbox::with_driver_jobs("old");
    let trace = sandbox.quiet(&format!("HIPCC_VERBOSE=1 {COMPILE}"));
    assert_eq!(trace.matches("hipcc-cmd: $W/tools/").count(), 6, "{trace}");
    assert_parts(&trace, &[], &["amdclang++"]);
}

#[test]
fn what_jobs_print_comes_in_their_order() {
    let sandbox =
        Sandbox::with_driver_jobs("new").with("HIPSHIM_JOBS=3 'BODY=[ $pass != host ] || sleep 0.2; echo $pass'");
    assert!(sandbox.quiet(COMPILE).starts_with("host\ngfx906\ngfx90a\n"));
}

#[test]
fn a_signal_ends_a_query_of_the_driver_that_hangs() {
    let sandbox = Sandbox::with_driver_jobs("old").with("'LISTING=exec sleep 600'");
    let hipcc =
        spawn(&mut sandbox.command(&format!("env --default-signal {}", COMPILE.replace("hipcc", "$BUILT/hipcc"))));
    wait_until("the listing", || sandbox.path("listed").exists());
    sandbox.shell(&format!("kill -INT {}", hipcc.id()));
    let ended = hipcc.wait_with_output().unwrap();
    assert_eq!(ended.status.signal(), Some(libc::SIGINT), "{ended:?}");
    assert_eq!([sandbox.take_passes(), sandbox.listing("tmp")], ["", ""]);
}

#[test]
fn an_object_that_cannot_be_written_whole_is_an_error_and_no_object() {
    let sandbox = Sandbox::with_driver_jobs("old").with("'BODY=ulimit -S -f unlimited; pass=$pass$(seq 9999)'");
    sandbox.write("k.cpp", "");
    sandbox.write("k.o", "older");
    let limited = format!("sh -c 'trap \"\" XFSZ; ulimit -S -f 40; exec $BUILT/{COMPILE}'");
    sandbox.refused(&limited, &["cannot write k.o"]);
    assert_parts(&sandbox.listing("."), &[], &["k.o", "hipshim-tmp"]);
}
