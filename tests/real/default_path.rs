//! hipcc on the machine as it is: beside Debian's HIP, under strace, and in front of the real clang's parser.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "hipcc --offload-arch=gfx90a -c a.cpp";

#[test]
fn the_chosen_headers_win_outside_stock() {
    assert!(std::path::Path::new("/usr/include/hip").exists(), "scripts/test installs Debian's HIP headers");
    let sandbox = Sandbox::mock("6.2");
    assert!(sandbox.flags(&format!("HIPSHIM_PROFILE=compat {COMPILE}")).ends_with("a.cpp -isystem $W/rocm/include"));
    assert_parts(&sandbox.flags(COMPILE), &[], &["-isystem"]);
}

#[test]
fn a_rewritten_file_never_outgrows_the_kernel() {
    let sandbox = Sandbox::real();
    let padding = format!("-I{}\n", "d/".repeat(40)).repeat(90_000);
    sandbox.write("big", format!("-E -dM '-DSPACED=a \"b\"' plain.c {padding} -DLAST=1"));
    assert_parts(&sandbox.quiet("hipcc -I '' @big"), &["#define SPACED a \"b\"", "#define LAST 1"], &["__cplusplus"]);
    assert_eq!(sandbox.listing("tmp"), "");
}

#[test]
fn generated_files_split_as_the_real_clang_splits_them() {
    let sandbox = Sandbox::real();
    let config = Config { cases: 60, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Config::default() };
    let contents = "[ab#$'\"\\\\ \t\r\n\u{e9}\u{b}]{0,40}";
    let outcome = TestRunner::new(config).run(&contents, |text| {
        // clang names each argument as a missing input. A pipe makes hipcc pass the arguments as it split them.
        sandbox.write("words", &text);
        let direct = sandbox.run("clang++-15 -fsyntax-only @words").stderr;
        let split = sandbox.run("/bin/sh -c 'cat words | hipcc -fsyntax-only @/dev/stdin'").stderr;
        let inputs = |said: &str| {
            said.split("error: ").skip(1).map(|part| part.rsplit_once('\n').unwrap().0.to_owned()).collect::<Vec<_>>()
        };
        prop_assert!(!inputs(&direct).is_empty());
        prop_assert_eq!(inputs(&split), inputs(&direct));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn an_empty_environment_finds_the_systems_rocm() {
    let sandbox = Sandbox::real();
    sandbox.quiet("/usr/bin/env -i $BUILT/hipcc --offload-arch=gfx90a -c k.cpp");
    sandbox.assert_kernel("k.o", "scale", "gfx90a");
}

#[test]
fn every_release_needs_few_paths_looked_up() {
    for (release, _) in crate::support::mock::RECORDED {
        let sandbox = Sandbox::mock(release).with("HIPSHIM_PROFILE");
        for arguments in ["-c a.cpp", "a.o"] {
            let calls = sandbox.calls_before_exec("%file", &format!("hipcc --offload-arch=gfx90a {arguments}"));
            assert!((1..=40).contains(&calls.len()), "{release}: {calls:#?}");
        }
    }
}

#[test]
fn few_file_calls_and_no_child_come_before_the_exec() {
    for release in ["5.7", "6.2", "7.1"] {
        let sandbox = Sandbox::mock(release).with("HIPSHIM_PROFILE");
        let calls = sandbox.calls_before_exec("%file,%desc,%process", "hipcc --offload-arch=gfx90a -c a.cpp");
        assert!((1..=50).contains(&calls.len()), "{release}: {calls:#?}");
        assert_parts(&calls.concat(), &[], &["clone", "fork"]);
    }
}

#[test]
fn colour_is_only_for_a_terminal_that_wants_it() {
    let sandbox = Sandbox::new().with("TERM=xterm");
    let on_terminal = "script -qec '$BUILT/hipshim flagsets diff 6.1 6.2' /dev/null";
    assert!(sandbox.quiet(on_terminal).contains('\x1b'));
    assert_parts(&sandbox.quiet(&format!("NO_COLOR=1 {on_terminal}")), &["inline-all"], &["\x1b"]);
}
