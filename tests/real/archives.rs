//! Static archives of -fgpu-rdc objects, which the clang of ROCm 5.0 to 5.4 cannot link.

use std::os::unix::process::ExitStatusExt;

use crate::support::real::RDC_LINK;
use crate::support::servers::wait_until;
use crate::support::{Sandbox, assert_parts, spawn};

const LINK: &str = "hipcc -Werror --offload-arch=gfx90a -fgpu-rdc";

#[test]
fn every_way_of_naming_an_archive_links_its_gpu_code() {
    let sandbox = Sandbox::tiny();
    sandbox.write("unused.c", "int nowhere(void); int unused(void) { return nowhere(); }\n");
    sandbox.quiet(&format!("{LINK} -c caller.cpp callee.cpp"));
    sandbox.quiet("hipcc -c plain.c unused.c");
    sandbox.shell(
        "mkdir 'li b' && ar rcs 'li b/libmixed.a' plain.o callee.o unused.o && ar rcs libgpu.a callee.o
         ar rcsT 'li b/libthin.a' callee.o plain.o unused.o
         mkdir a b && cp callee.o a/same.o && cp plain.o b/same.o && ar qs libsame.a a/same.o b/same.o
         echo \"'li b/libmixed.a'\" >list.rsp",
    );
    let listing = sandbox.listing("li b");
    let mixed = sandbox.bytes("li b/libmixed.a");
    for inputs in [
        "caller.o 'li b/libmixed.a'",
        "caller.cpp 'li b/libmixed.a'",
        "caller.o libgpu.a plain.o",
        "caller.o 'li b/libthin.a'",
        "caller.o libsame.a",
        "caller.o 'li b/libmixed.a' './li b/libmixed.a'",
        "caller.o @list.rsp",
        "caller.o -Wl,@list.rsp",
        "caller.o -Wl,--whole-archive,libgpu.a,--no-whole-archive plain.o",
    ] {
        sandbox.quiet(&format!("{LINK} {RDC_LINK} {inputs} -o app"));
        sandbox.assert_kernel("app", "caller", "gfx90a");
        sandbox.assert_starts("app");
        sandbox.remove("app");
        assert_parts(&sandbox.listing("tmp"), &[], &["hipshim", " f "]);
    }
    assert_eq!((sandbox.listing("li b"), sandbox.bytes("li b/libmixed.a")), (listing, mixed));
}

/// ROCm 5.4 with `gpu.a`, which has a member in clang's bundle format.
fn with_archive() -> Sandbox {
    let sandbox = Sandbox::mock("5.4");
    sandbox.write("k.o", "__CLANG_OFFLOAD_BUNDLE__");
    sandbox.ok("/usr/bin/ar rcS gpu.a k.o");
    sandbox
}

#[test]
fn only_the_releases_that_need_it_unpack() {
    let sandbox = with_archive();
    assert_parts(&sandbox.call(&format!("{LINK} gpu.a")), &["$W/tmp/", "/k.o"], &["gpu.a"]);
    sandbox.add_rocm("newer", "5.5");
    assert!(sandbox.call(&format!("ROCM_PATH=$W/newer {LINK} gpu.a")).ends_with(" gpu.a"));
}

#[test]
fn what_is_no_archive_is_left_to_the_linker() {
    let sandbox = with_archive();
    sandbox.write("script.a", "GROUP(libm.so)");
    sandbox.write("cut.a", &sandbox.bytes("gpu.a")[..30]);
    assert_parts(&sandbox.call(&format!("{LINK} script.a cut.a missing.a")), &["script.a cut.a missing.a"], &[]);
}

#[test]
fn the_status_is_passed_on_and_nothing_is_left() {
    let sandbox = with_archive();
    assert_eq!(sandbox.run(&format!("MOCK_EXIT=42 {LINK} gpu.a")).status.code(), Some(42));
    assert_eq!(sandbox.listing("tmp"), "");
    sandbox.refused(&format!("TMPDIR=$W/missing {LINK} gpu.a"), &["temporary directory", "TMPDIR"]);
}

#[test]
fn a_signal_ends_the_compiler_and_nothing_is_left() {
    let sandbox = with_archive();
    sandbox.script("rocm/llvm/bin/amdclang++", "echo $$ >pid.new; /bin/mv pid.new pid; exec /bin/sleep 600");
    for signal in [libc::SIGTERM, libc::SIGHUP] {
        // Under nohup, hipcc would otherwise inherit an ignored SIGHUP.
        let link = format!("/usr/bin/env --default-signal $BUILT/{LINK} gpu.a");
        let mut hipcc = spawn(&mut sandbox.command(&link));
        wait_until("the compiler", || sandbox.path("pid").exists());
        sandbox.shell(&format!("kill -{signal} {}", hipcc.id()));
        assert_eq!(hipcc.wait().unwrap().signal(), Some(signal));
        assert!(!sandbox.path(format!("/proc/{}", sandbox.text("pid").trim())).exists());
        assert_eq!(sandbox.listing("tmp"), "");
        sandbox.remove("pid");
    }
}
