//! Options and headers that suit only one side, with the real clang.

use crate::support::one_sided::{
    assert_instrumentation_reaches_the_host, assert_options_for_the_gpu_alone_reach_it,
    assert_the_cxx_library_works_in_kernels,
};
use crate::support::servers::Server;
use crate::support::split::{LIGHT, PRELUDE};
use crate::support::{Sandbox, assert_parts};

#[test]
fn instrumentation_reaches_the_host() {
    assert_instrumentation_reaches_the_host(&Sandbox::real());
}

#[test]
fn the_cxx_library_works_in_kernels() {
    assert_the_cxx_library_works_in_kernels(&Sandbox::real());
}

#[test]
fn options_for_the_gpu_alone_reach_it_or_get_a_warning() {
    let sandbox = Sandbox::real();
    assert_options_for_the_gpu_alone_reach_it(&sandbox);
    let said = sandbox.ok(&format!("hipcc {LIGHT} -### -Xarch_device -mllvm=-inline-threshold=9 -c k.cpp")).stderr;
    assert_parts(&said, &["hipcc: warning: ", "to no job"], &[]);
}

#[test]
fn a_macro_that_is_kept_from_the_gpu_side_stays_so_through_each_speed_up() {
    let (_server, sandbox) = Server::sccache(&Sandbox::new());
    let check = "#if defined(_GLIBCXX_ASSERTIONS) == defined(__HIP_DEVICE_COMPILE__)\n#error\n#endif\n";
    sandbox.write("k.cpp", [PRELUDE, check, "__global__ void k() {}\n"].concat());
    let compile = format!("hipcc {LIGHT} -Wp,-D_GLIBCXX_ASSERTIONS -cuid=same -c k.cpp");
    sandbox.quiet(&format!("HIP_CLANG_LAUNCHER=none {compile}"));
    let plain = sandbox.bytes("k.o");
    for way in ["", "HIP_CLANG_LAUNCHER=ccache", "HIP_CLANG_LAUNCHER=ccache HIPSHIM_FAST=1", "HIPSHIM_FAST=1"] {
        sandbox.quiet(&format!("{way} {compile}"));
        assert!(sandbox.bytes("k.o") == plain, "{way}");
    }
}
