//! Options and headers that suit only one side, with the real clang.

use crate::support::one_sided::{
    assert_both_sides_have_the_same_macros, assert_instrumentation_reaches_the_host,
    assert_options_for_the_gpu_alone_reach_it, assert_the_cxx_library_works_in_kernels,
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
fn both_sides_have_the_same_macros() {
    assert_both_sides_have_the_same_macros(&Sandbox::new());
}

#[test]
fn the_librarys_assertions_build_in_kernels_and_report_on_the_host_through_each_speed_up() {
    let (_server, sandbox) = Server::sccache(&Sandbox::new());
    let code = "#include <array>\n__global__ void k(std::array<int, 2> a, int *x) { *x = a[*x]; }\n\
                int main(int count, char **) { return std::array<int, 2>()[count + 3]; }\n";
    sandbox.write("k.cpp", [PRELUDE, code].concat());
    let compile = format!("hipcc {LIGHT} -std=c++17 -Werror -pedantic -Wp,-D_GLIBCXX_ASSERTIONS -cuid=same -c k.cpp");
    sandbox.quiet(&format!("HIP_CLANG_LAUNCHER=none HIPSHIM_GCC=g++-11 {compile}"));
    sandbox.quiet(&format!("HIP_CLANG_LAUNCHER=none CCC_OVERRIDE_OPTIONS=#+-D_GLIBCXX_ASSERTIONS {compile}"));
    sandbox.quiet(&format!("HIP_CLANG_LAUNCHER=none {compile}"));
    let plain = sandbox.bytes("k.o");
    for way in ["", "HIP_CLANG_LAUNCHER=ccache", "HIP_CLANG_LAUNCHER=ccache HIPSHIM_FAST=1", "HIPSHIM_FAST=1"] {
        sandbox.quiet(&format!("{way} {compile}"));
        assert!(sandbox.bytes("k.o") == plain, "{way}");
    }
    sandbox.quiet("hipcc k.o -o app");
    assert_parts(&sandbox.run("$W/app").stderr, &["Assertion '__n < this->size()' failed"], &[]);
}
