//! hipcc in odd surroundings.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Sandbox, spawn};

const COMPILER: &str = "rocm/lib/llvm/bin/amdclang++";

#[test]
fn bytes_that_are_not_utf8_pass_through() {
    let sandbox = Sandbox::mock("6.0");
    let root = sandbox.path(OsStr::from_bytes(b"r\xffm"));
    let source = OsStr::from_bytes(b"\xe9.cpp");
    let appended = OsStr::from_bytes(b"-D\xfe");
    std::os::unix::fs::symlink("rocm", &root).unwrap();
    let odd = sandbox
        .with_variable("ROCM_PATH", &root)
        .with_variable("HIPCC_COMPILE_FLAGS_APPEND", appended)
        .with_variable("HIP_X", source);
    for line in ["HIPCC_VERBOSE=7 hipcc -c", "hipshim explain --json --", "hipshim explain --"] {
        assert!(odd.finish(odd.command(line).arg(source)).status.success(), "{line}");
    }
    let call = odd.take_call().unwrap();
    for word in [root.join("include").as_os_str(), source, appended] {
        assert!(call.iter().any(|given| given == word), "{word:?}");
    }
    assert_eq!(spawn(&mut odd.command("hipconfig -R")).wait_with_output().unwrap().stdout, root.as_os_str().as_bytes());
    odd.quiet("hipconfig --full");
}

#[test]
fn a_deleted_or_read_only_working_directory_does_not_matter() {
    let sandbox = Sandbox::mock("7.0").with("PATH=/usr/bin:/bin");
    for change in ["rmdir ../here", "chmod 500 ."] {
        sandbox.shell(&format!(
            "mkdir here; cd here; {change}; $BUILT/hipcc -c a.cpp; $BUILT/hipconfig -v; $BUILT/hipshim explain -- a.c"
        ));
        assert!(sandbox.take_call().is_some());
    }
    assert_eq!(sandbox.listing("here"), "");
}

#[test]
fn closed_streams_stay_closed() {
    let sandbox = Sandbox::mock("7.0").with("HIPCC_VERBOSE=7 MOCK_GPUS=");
    sandbox.script(COMPILER, "for fd in 0 1 2; do [ ! -e /proc/$$/fd/$fd ] || exit 9; done; exit 5");
    assert_eq!(sandbox.run("/bin/sh -c 'exec $BUILT/hipcc -c a.cpp <&- >&- 2>&-'").status.code(), Some(5));
    assert_eq!(sandbox.run("/bin/sh -c 'exec $BUILT/hipcc <&- >&- 2>&-'").status.code(), Some(1));
    sandbox.refused("/bin/sh -c '$BUILT/hipconfig -v >/dev/full'", &["standard output"]);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = Sandbox::new();
    for trap in ["", "trap '' PIPE;"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = sandbox.command(&format!("/bin/sh -c \"{trap} exec hipshim flagsets reference\""));
        assert_eq!(sandbox.finish(command.stdout(writer)).stderr, "");
    }
}

#[test]
fn sixty_four_at_once_do_not_meet() {
    let sandbox = Sandbox::mock("7.0");
    let start = |n| spawn(&mut sandbox.command(&format!("MOCK_LOG=$W/log{n} hipcc --offload-arch=gfx{n} -c {n}.cpp")));
    for (n, mut child) in Vec::from_iter((0..64).map(start)).into_iter().enumerate() {
        assert!(child.wait().unwrap().success());
        assert!(
            sandbox.text(&format!("log{n}")).ends_with(&format!("--offload-arch=gfx{n}\0-O3\0-c\0-x\0hip\0{n}.cpp\0"))
        );
    }
}

#[test]
fn a_damaged_version_file_is_named_and_an_untidy_one_is_read() {
    let sandbox = Sandbox::mock("7.0");
    let whole = sandbox.text("rocm/share/hip/version");
    for length in [0, 10, 19, 38, 40, 57] {
        sandbox.write("rocm/share/hip/version", &whole[..length]);
        sandbox.refused("hipcc -c a.cpp", &["$W/rocm/share/hip/version", "HIP_VERSION_"]);
    }
    sandbox
        .write("rocm/share/hip/version", format!("\u{feff}{}", whole.replace('\n', " \r\n\r\n").replace('=', " = ")));
    assert_eq!(sandbox.quiet("hipconfig -v"), "7.0.51831-0a1b2c3d");
}

#[test]
fn a_compiler_that_cannot_run_is_named_and_no_shell_is_tried() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.program(COMPILER, "echo >ran");
    sandbox.refused("hipcc -c a.c", &[COMPILER, "Exec format error"]);
    assert!(!sandbox.path("ran").exists());
    sandbox.ok(&format!("/bin/chmod -x {COMPILER}"));
    sandbox.refused("hipcc -c a.c", &[COMPILER, "chmod +x"]);
}

#[test]
fn an_option_without_its_value_cannot_swallow_an_added_flag() {
    Sandbox::mock("5.2").refused("hipcc a.o -o", &["-o", "needs a value"]);
}

#[test]
fn the_compiler_inherits_the_callers_signal_settings() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.script(COMPILER, "exec /bin/grep -E '^Sig(Ign|Blk)' /proc/self/status");
    for settings in ["--default-signal", "--ignore-signal=PIPE,INT --block-signal=USR1"] {
        let direct = sandbox.quiet(&format!("/usr/bin/env {settings} $W/{COMPILER}"));
        assert_eq!(sandbox.quiet(&format!("/usr/bin/env {settings} $BUILT/hipcc -c a.c")), direct);
    }
}
