//! The CUID tells apart every pair of compiles that clang's own would, and depends on nothing more.

use crate::support::caches::ccache_hits;
use crate::support::real::RDC_LINK;
use crate::support::split::{LIGHT, PRELUDE};
use crate::support::toolchain::NEW_DRIVER;
use crate::support::{Sandbox, assert_parts};

const SOURCE: &str = "#include \"config.h\"\ntemplate <class T> static __global__ void own(T *x) { *x = MARK; }\n\
                      __attribute__((used)) static void run() { own<const char *><<<1, 1>>>(0); }\n";
const WAYS: [&str; 5] = [
    "",
    "HIPSHIM_PROFILE=stock",
    "HIPSHIM_FAST=1",
    "HIP_CLANG_LAUNCHER=ccache",
    "HIP_CLANG_LAUNCHER=ccache HIPSHIM_JOBS=2",
];

fn project() -> Sandbox {
    let sandbox = Sandbox::new().with("CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime");
    sandbox.write("k.cpp", [PRELUDE, SOURCE].concat());
    for name in ["one", "two"] {
        sandbox.write(format!("{name}/config.h"), format!("#define MARK \"mark of {name}\"\n"));
    }
    sandbox
}

#[track_caller]
fn assert_both_kernels_are_linked(sandbox: &Sandbox, one: &str, two: &str, case: &str) {
    sandbox.ok(&format!("hipcc {LIGHT} {RDC_LINK} -shared {one} {two} -o both.so"));
    assert!(sandbox.holds("both.so", "mark of one") && sandbox.holds("both.so", "mark of two"), "{case}");
}

#[test]
fn two_build_directories_that_a_prefix_map_hides_keep_their_kernels() {
    let sandbox = project();
    for way in WAYS {
        let compile = format!("{way} hipcc {LIGHT} -fPIC -fgpu-rdc -ffile-prefix-map=$PWD=. -I. -c ../k.cpp");
        sandbox.shell(&format!("cd one; {compile}; cd ../two; {compile}"));
        assert_both_kernels_are_linked(&sandbox, "one/k.o", "two/k.o", way);
    }
}

#[test]
fn variants_with_one_output_name_keep_their_kernels_wherever_the_option_comes_from() {
    let sandbox = project().with("HIPSHIM_FAST=1");
    for start in [
        "hipcc -I$n",
        "hipshim launch clang++-15 --hip-version=5.2.0 -x hip -I$n",
        "HIPCC_COMPILE_FLAGS_APPEND=-I$n hipcc",
        "CCC_OVERRIDE_OPTIONS=#+-I$n hipcc",
        "echo -I$n >own.cfg; hipcc --config ./own.cfg",
        "echo -I$n >own.rsp; hipcc @own.rsp",
    ] {
        sandbox.shell(&format!("for n in one two; do {start} {LIGHT} -fPIC -fgpu-rdc -c k.cpp; mv k.o $n.o; done"));
        assert_both_kernels_are_linked(&sandbox, "one.o", "two.o", start);
    }
}

#[test]
fn sources_of_one_name_in_a_checkout_keep_their_kernels_under_the_base_directory() {
    let sandbox = project().with("HIPSHIM_BASE_DIR=$W");
    sandbox.mkdir(".git");
    sandbox
        .shell(&format!("for n in one two; do (cd $n; cp ../k.cpp .; hipcc {LIGHT} -fPIC -fgpu-rdc -c k.cpp); done"));
    assert_both_kernels_are_linked(&sandbox, "one/k.o", "two/k.o", "");
}

#[test]
fn the_same_command_in_another_directory_hits_in_ccache() {
    for start in ["HIPSHIM_JOBS=2 ccache hipcc", "ccache hipshim launch clang++-15 --hip-version=5.2.0 -x hip"] {
        let sandbox = project();
        sandbox.shell(&format!("for n in one two; do (cd $n; {start} {LIGHT} -I$W/one -c $W/k.cpp -o k.o); done"));
        assert_eq!(ccache_hits(&sandbox), 3, "{start}");
    }
}

#[test]
fn the_base_directory_gives_the_same_bytes_and_working_dependencies_in_another_checkout() {
    let sandbox = project().recent();
    sandbox.shell("for n in a b; do mkdir -p $n/build; cp -r k.cpp one $n; done; ln -s b link");
    for options in ["", "-fgpu-rdc", NEW_DRIVER] {
        let object = |checkout: &str, way: &str| {
            sandbox.shell(&format!(
                "top=$W/{checkout}; cd $top/build; HIPSHIM_BASE_DIR=$top {way} hipcc {LIGHT} {options} -g -MD \
                 -ffile-prefix-map=$(pwd -P)=. -I $top/one -c $top/k.cpp -o $top/build/k.o"
            ));
            let list = sandbox.text(&format!("{checkout}/build/k.d"));
            assert_parts(&list, &[&format!("$W/{checkout}/build/k.o:"), " ../k.cpp", " ../one/config.h"], &[]);
            sandbox.bytes(&format!("{checkout}/build/k.o"))
        };
        let first = object("a", "");
        for way in ["", "HIPSHIM_FAST=1", "HIP_CLANG_LAUNCHER=ccache HIPSHIM_JOBS=2"] {
            assert!(object("b", way) == first, "{options} {way}");
        }
    }
    let through_link = "cd link/build; HIPSHIM_BASE_DIR=$W/link/ hipshim explain --command -- -w -c $W/link/k.cpp";
    assert_parts(&sandbox.shell(through_link).stdout, &[" ../k.cpp", "-cuid="], &[]);
    sandbox.refused("HIPSHIM_BASE_DIR=a hipcc -c k.cpp", &["HIPSHIM_BASE_DIR", "absolute"]);
}

#[test]
fn a_prefix_map_alone_leaves_clangs_cuid() {
    let line = project().quiet(&format!("hipshim explain --command -- {LIGHT} -ffile-prefix-map=$W=. -c k.cpp"));
    assert_parts(&line, &[], &["-cuid"]);
}
