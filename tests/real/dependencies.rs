//! Lists of dependencies have the headers of every pass.

use std::os::unix::process::ExitStatusExt;

use crate::support::caches::write_gpu_only_source;
use crate::support::dependencies::{
    assert_dependencies_are_complete, assert_failures_leave_complete_lists, assert_rule_keeps_the_bytes,
    assert_unlogged_files_are_listed,
};
use crate::support::servers::{Server, wait_until};
use crate::support::split::LIGHT;
use crate::support::toolchain::NEW_DRIVER;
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
fn a_compile_that_sccaches_server_finishes_after_a_signal_has_a_complete_list() {
    let body = r#"case " $* " in *' -### '* | *' -E '*) ;; *' -c '*)
                    touch $W/started; until [ -e $W/go ]; do sleep 0.05; done; $CLANG "$@"; touch $W/done; exit;; esac
                  exec $CLANG "$@""#;
    let (_server, sandbox) = Server::sccache(&Sandbox::new().with_clang_script(body));
    write_gpu_only_source(&sandbox, 3);
    let mut hipcc = spawn(&mut sandbox.command(&format!("hipcc {LIGHT} -MD -MF k.d -c gpu.cpp -o k.o")));
    wait_until("the compiler", || sandbox.path("started").exists());
    sandbox.shell(&format!("kill -TERM {}", hipcc.id()));
    assert_eq!(hipcc.wait().unwrap().signal(), Some(libc::SIGTERM));
    sandbox.write("go", "");
    wait_until("a complete list", || sandbox.path("done").exists() && sandbox.holds("k.d", "gpu.h"));
}

#[test]
fn a_hit_that_sccaches_server_delivers_after_a_signal_is_built_again() {
    let body = r#"case " $* " in *' -MD '*' --verbose '*) if [ -e $W/hold ]; then
                    touch $W/started; while [ -e $W/hold ]; do sleep 0.05; done; fi;; esac
                  exec $CLANG "$@""#;
    let (_server, sandbox) = Server::sccache(&Sandbox::new().with_clang_script(body).with("SCCACHE_DIRECT=false"));
    write_gpu_only_source(&sandbox, 3);
    let compile = format!("hipcc {LIGHT} -MD -MF k.d -c gpu.cpp -o k.o");
    sandbox.write("Makefile", format!("k.o:\n\t{compile}\n-include k.d\n"));
    sandbox.shell("make; rm k.o k.d; touch hold");
    let mut hipcc = spawn(&mut sandbox.command(&compile));
    wait_until("the preprocessor", || sandbox.path("started").exists());
    sandbox.shell(&format!("kill -TERM {}", hipcc.id()));
    assert_eq!(hipcc.wait().unwrap().signal(), Some(libc::SIGTERM));
    sandbox.remove("hold");
    wait_until("the object", || sandbox.path("k.o").exists());
    assert_eq!(sandbox.run("make -q").status.code(), Some(1));
    sandbox.shell("make; make -q");
    assert_parts(&sandbox.text("k.d"), &["gpu.h"], &["hipshim"]);
}

#[test]
fn a_query_that_a_signal_ends_is_repeated_and_one_that_fails_is_not_remembered() {
    let body = r#"case " $* " in *' -Eonly '*) if rm $W/once 2>/dev/null; then echo gpu-pass: gpu.cpp; eval "$END"; fi;; esac
                  exec $CLANG "$@""#;
    let sandbox = Sandbox::new().with_clang_script(body).with("HIP_CLANG_LAUNCHER=env");
    write_gpu_only_source(&sandbox, 3);
    // An answer is remembered only once its files have stopped changing.
    std::thread::sleep(std::time::Duration::from_secs(2));
    for (end, runs) in [("kill -INT $$", 1), ("exit 1", 2)] {
        sandbox.write("once", "");
        for _ in 0..runs {
            sandbox.with_variable("END", end).quiet(&format!("hipcc {LIGHT} -DRUNS={runs} -MD -c gpu.cpp -o k.o"));
        }
        assert!(!sandbox.path("once").exists() && sandbox.holds("k.d", "gpu.h"), "{end}");
    }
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

#[test]
fn files_that_no_log_names_are_listed() {
    assert_unlogged_files_are_listed(&Sandbox::new(), "");
    assert_unlogged_files_are_listed(&Sandbox::new().recent(), NEW_DRIVER);
}

#[test]
fn a_failure_leaves_complete_lists() {
    assert_failures_leave_complete_lists(&Sandbox::new(), "");
    assert_failures_leave_complete_lists(&Sandbox::new().recent(), NEW_DRIVER);
    let (_server, client) = Server::sccache(&Sandbox::new().recent());
    assert_failures_leave_complete_lists(&client, "-MF gpu.d");
}

#[test]
fn a_signal_after_the_compile_leaves_a_complete_list() {
    let sandbox = Sandbox::new().with_clang_script("$CLANG \"$@\"; case $* in *-MD*) kill -TERM $PPID; sleep 9; esac");
    write_gpu_only_source(&sandbox, 3);
    assert_eq!(sandbox.run(&format!("hipcc {LIGHT} -MD -c gpu.cpp")).status.signal(), Some(libc::SIGTERM));
    assert!(sandbox.holds("gpu.d", "gpu.h"));
}

#[test]
fn a_header_that_shadows_a_gpu_only_one_is_listed_behind_sccache() {
    let (_server, client) = Server::sccache(&Sandbox::new().with("SCCACHE_DIRECT=false"));
    write_gpu_only_source(&client, 3);
    client.shell("mkdir a b; mv gpu.h b; sleep 0.1");
    let line = format!("hipcc {LIGHT} -Ia -Ib -MD -c gpu.cpp");
    client.quiet(&line);
    assert!(client.holds("gpu.d", "b/gpu.h"));
    client.write("a/gpu.h", "#define FACTOR 4\n");
    client.quiet(&line);
    assert_parts(&client.text("gpu.d"), &["a/gpu.h"], &["b/gpu.h"]);
}

#[test]
fn lists_are_completed_with_few_descriptors_and_in_a_pid_namespace() {
    let sandbox = Sandbox::new();
    write_gpu_only_source(&sandbox, 3);
    for start in ["ulimit -n 64;", "ulimit -n 64; HIP_CLANG_LAUNCHER=ccache", "unshare -rpf"] {
        for list in ["-MD", "-MMD"] {
            let said = sandbox.shell(&format!("rm -f gpu.d; {start} hipcc {LIGHT} {list} -c gpu.cpp")).stderr;
            assert!(said.is_empty() && sandbox.holds("gpu.d", "gpu.h"), "{start} {list}: {said}");
        }
    }
}

#[test]
fn a_recorded_command_has_nothing_of_the_log() {
    let sandbox = Sandbox::new();
    write_gpu_only_source(&sandbox, 3);
    sandbox.ok(&format!("hipcc {LIGHT} -MMD -MJ fragment.json -c gpu.cpp"));
    sandbox.ok(&format!("bear -- hipcc {LIGHT} -MMD -c gpu.cpp"));
    assert_parts(&sandbox.text("fragment.json"), &["gpu.o"], &["/proc/", "-Eonly"]);
    assert_parts(&sandbox.text("compile_commands.json"), &["gpu.cpp"], &["/proc/", "-Eonly"]);
    assert!(sandbox.holds("gpu.d", "gpu.h"));
}
