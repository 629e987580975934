//! The troubles of real machines, with the real clang 15.

use std::env::consts::ARCH;

use crate::support::machine_troubles::{
    assert_host_options_stay_on_the_host, assert_inspect_agrees_with_llvm, assert_no_link_loses_its_kernels,
    assert_nvccs_options_are_translated, assert_takes_a_complete_gcc,
};
use crate::support::{Sandbox, assert_parts};

#[test]
fn host_options_stay_on_the_host() {
    assert_host_options_stay_on_the_host(&Sandbox::real(), 15);
}

#[test]
fn nvccs_options_are_translated() {
    assert_nvccs_options_are_translated(&Sandbox::real());
}

#[test]
fn no_link_loses_its_kernels() {
    assert_no_link_loses_its_kernels(&Sandbox::real(), "");
}

#[test]
fn inspect_agrees_with_llvm() {
    assert_inspect_agrees_with_llvm(&Sandbox::real(), 15);
}

/// clang prefers a GCC in its own prefix, so one without headers can be put there.
fn with_headerless_gcc() -> Sandbox {
    let sandbox = Sandbox::real();
    sandbox.link("llvm/bin/clang++", "/usr/lib/llvm-15/bin/clang++");
    sandbox.write(format!("llvm/lib/gcc/{ARCH}-linux-gnu/99/crtbegin.o"), "");
    sandbox.with("HIP_CLANG_PATH=$W/llvm/bin")
}

#[test]
fn a_gcc_without_headers_is_passed_over() {
    assert_takes_a_complete_gcc(&with_headerless_gcc(), 12);
}

#[test]
fn a_gcc_can_be_pinned_by_name_path_or_prefix() {
    let sandbox = with_headerless_gcc();
    sandbox.write("which.cpp", "#include <cmath>\nrelease _GLIBCXX_RELEASE\n");
    for (setting, release) in [("g++-11", 11), ("/usr/bin/g++-11", 11), ("/usr", 12)] {
        let text = sandbox.quiet(&format!("HIPSHIM_GCC={setting} hipcc --offload-arch=gfx90a -E which.cpp"));
        assert_parts(&text, &[&format!("release {release}\n")], &[]);
    }
    sandbox.quiet("HIPSHIM_GCC=g++-11 hipcc -Werror --offload-arch=gfx90a k.cpp -o app");
    sandbox.assert_starts("app");
    sandbox.refused("HIPSHIM_GCC=g++-99 hipcc -c k.cpp", &["HIPSHIM_GCC", "g++-99"]);
    sandbox.refused("HIPSHIM_GCC=$W/llvm hipcc -c k.cpp", &["HIPSHIM_GCC", "no C++ headers"]);
}

#[test]
fn a_pinned_gcc_is_run_only_if_its_path_does_not_tell_which_it_is() {
    let sandbox = with_headerless_gcc();
    sandbox.write("which.cpp", "#include <cmath>\nrelease _GLIBCXX_RELEASE\n");
    // This script is named and placed like the driver of the one GCC in its prefix, but leads to another.
    sandbox.script("own/bin/g++", "exec /usr/bin/g++-11 \"$@\"");
    sandbox.shell("gcc=$(dirname $(g++-12 -print-file-name=crtbegin.o)); mkdir -p own/${gcc#/usr/}; touch own/${gcc#/usr/}/crtbegin.o");
    for (variables, release, is_run) in [
        ("HIPSHIM_GCC=g++-11", 11, false),
        ("HIPSHIM_GCC=/usr/bin/g++", 12, false),
        ("HIPSHIM_GCC=$W/own/bin/g++", 11, true),
        ("HIPSHIM_GCC=g++-11 GCC_EXEC_PREFIX=/usr/lib/gcc/", 11, true),
    ] {
        let line = format!("{variables} hipcc --offload-arch=gfx90a -E which.cpp");
        assert_parts(&sandbox.quiet(&line), &[&format!("release {release}\n")], &[]);
        let children = sandbox.calls_before_exec("readlink,readlinkat,process", &line);
        assert_eq!(children.iter().any(|call| call.starts_with("wait")), is_run, "{variables}");
    }
}

/// A ROCm 5.7 tree with Debian's headers, and a runtime of its own that the loader does not know.
fn with_own_runtime() -> Sandbox {
    let sandbox = Sandbox::real().with("ROCM_PATH=$W/rocm HCC_AMDGPU_TARGET=gfx90a");
    sandbox.add_hip("rocm", "5.7");
    sandbox.shell(
        "cd rocm; rm -r include/hip lib/*; cp -R /usr/include/hip include; mkdir bin amdgcn
         cp share/hip/version bin/.hipVersion; ln -s /usr/lib/llvm-15 llvm; ln -s /usr/lib/*-linux-gnu/amdgcn/bitcode amdgcn
         for name in __hipRegisterFatBinary __hipUnregisterFatBinary __hipRegisterFunction __hipPushCallConfiguration \
           __hipPopCallConfiguration hipLaunchKernel; do echo \"void *$name(void) { return 0; }\"; done |
           cc -shared -x c - -Wl,-soname,libamdhip64.so.99 -o lib/libamdhip64.so.99
         ln -s libamdhip64.so.99 lib/libamdhip64.so",
    );
    // Debian 12 has no compiler-rt for this clang.
    sandbox.with("HIPSHIM_DISABLE=compiler-rt")
}

#[test]
fn the_runtime_comes_from_the_chosen_rocm_and_rpath_finds_it() {
    let sandbox = with_own_runtime();
    let trace = sandbox.quiet("hipcc k.cpp -o app -Wl,--trace");
    assert_parts(&trace, &["$W/rocm/lib/libamdhip64.so"], &["linux-gnu/libamdhip64"]);
    sandbox.quiet("HIPSHIM_RPATH=1 hipcc k.cpp -o app -fno-rtlib-add-rpath");
    sandbox.assert_starts("app");
}

#[track_caller]
fn assert_doctor_fails(sandbox: &Sandbox, variables: &str, parts: &[&str]) {
    let outcome = sandbox.run(&format!("{variables} hipshim doctor --quick"));
    assert_eq!(outcome.status.code(), Some(1), "{variables}\n{}", outcome.stdout);
    assert_parts(outcome.stdout.split_once("FAILED").unwrap().1, parts, &[]);
}

#[test]
fn doctor_says_when_the_program_would_not_load_or_link() {
    let sandbox = with_own_runtime();
    // This clang adds a run path by itself, which newer ones do not.
    let sandbox = sandbox.with("HIPCC_LINK_FLAGS_APPEND='-no-hip-rt -lamdhip64'");
    assert_doctor_fails(&sandbox, "", &["does not start", "libamdhip64.so.99", "HIPSHIM_RPATH=1"]);
    assert_parts(&sandbox.quiet("HIPSHIM_RPATH=1 hipshim doctor --quick"), &["the program starts"], &[]);
    sandbox.remove("rocm/lib/libamdhip64.so");
    assert_doctor_fails(&sandbox, "", &["libamdhip64.so.99", "development package"]);
}

#[test]
fn doctor_compares_the_targets_with_the_gpu_and_the_gcc_with_paths() {
    let sandbox = Sandbox::real();
    sandbox.write("topology/1/properties", "gfx_target_version 90008\n");
    sandbox.link("module/g++", "/usr/bin/g++-11");
    let report = sandbox.quiet("PATH=$W/module:/usr/bin HCC_AMDGPU_TARGET=gfx90a hipshim doctor --quick");
    assert_parts(&report, &["add gfx908", "is GCC 11", "HIPSHIM_GCC=g++"], &[]);
    sandbox.write("topology/1/properties", "gfx_target_version 120001\n");
    assert_doctor_fails(&sandbox, "", &["compiler does not know the target gfx1201", "ROCm 6.4", "gfx12-generic"]);
    sandbox.write("topology/1/properties", "gfx_target_version 110000\n");
    assert_doctor_fails(&sandbox, "", &["device libraries do not know the target gfx1100", "ROCm 5.7"]);
}

#[test]
fn doctor_knows_a_cxx_library_whose_assertions_break_gpu_code() {
    let sandbox = Sandbox::real().with("HCC_AMDGPU_TARGET=gfx90a HIPSHIM_GCC=$W/gcc");
    sandbox.shell(&format!(
        "mkdir -p gcc/include/c++ gcc/lib/gcc/{ARCH}-linux-gnu; cp -R /usr/include/c++/12 gcc/include/c++
         cp -RL /usr/lib/gcc/{ARCH}-linux-gnu/12/crt*.o $(mkdir gcc/lib/gcc/{ARCH}-linux-gnu/12; echo gcc/lib/gcc/{ARCH}-linux-gnu/12)
         ln -s /usr/include/{ARCH}-linux-gnu gcc/include
         sed -i 's/__glibcxx_requires_subscript(__n);/if (__n >= _Nm) __assertion_on_host();/; 1i void __assertion_on_host();' gcc/include/c++/12/array"
    ));
    assert_doctor_fails(&sandbox, "", &["too new", "older GCC", "-Xarch_device -D_GLIBCXX_NO_ASSERTIONS"]);
}

#[test]
fn doctor_names_the_setting_that_breaks_a_build() {
    let sandbox = Sandbox::real().with("HCC_AMDGPU_TARGET=gfx90a");
    sandbox.write("other/hip/hip_runtime.h", "");
    sandbox.write("file", "");
    for (variables, cause) in [
        ("HCC_AMDGPU_TARGET=gfx90z", "correct HCC_AMDGPU_TARGET"),
        (
            "HIPCC_COMPILE_FLAGS_APPEND=-march=bogus HIPCC_LINK_FLAGS_APPEND=-lm",
            "because of HIPCC_COMPILE_FLAGS_APPEND:",
        ),
        ("CPATH=$W/other", "because of CPATH:"),
        (
            "CPATH=$W/other HIPCC_COMPILE_FLAGS_APPEND=-g HIPCC_LINK_FLAGS_APPEND=-lgone",
            "because of HIPCC_LINK_FLAGS_APPEND and CPATH:",
        ),
        ("HIP_CLANG_LAUNCHER=ccache CCACHE_DIR=$W/file/cache", "CCACHE_DIR names $W/file/cache"),
        ("HIP_CLANG_LAUNCHER=false", "because of HIP_CLANG_LAUNCHER"),
    ] {
        assert_doctor_fails(&sandbox, variables, &[cause]);
    }
}

#[test]
fn no_system_directory_is_named_with_isystem() {
    let sandbox = Sandbox::mock("5.4").with("HSA_PATH=/usr HIP_ROCCLR_HOME=/usr/local/");
    assert_parts(&sandbox.flags("hipcc -c a.cpp"), &["-isystem $W"], &["-isystem /usr"]);
    sandbox.link("cuda/include", "/usr/include");
    assert_parts(&sandbox.flags("HIP_PLATFORM=nvidia CUDA_PATH=$W/cuda hipcc -c a.cpp"), &[], &["-isystem"]);
}

#[test]
fn inspect_knows_a_library_whose_code_was_moved_to_archives() {
    let sandbox = Sandbox::real();
    sandbox.write("reference", b"\x82\xabkernel_name\xa1k\xb2kpack_search_paths\x91\xb4../.kpack/rand.kpack");
    sandbox.shell("cc -shared plain.c -o plain.so; objcopy --add-section .rocm_kpack_ref=reference plain.so moved.so");
    assert_parts(&sandbox.quiet("hipshim inspect plain.so"), &["no GPU code"], &[]);
    assert_parts(&sandbox.quiet("hipshim inspect moved.so"), &["../.kpack/rand.kpack"], &["no GPU code"]);
    let statuses = ["plain.so", "moved.so"]
        .map(|file| sandbox.run(&format!("hipshim inspect --require gfx90a {file}")).status.code());
    assert_eq!(statuses, [Some(1), Some(2)]);
}

#[test]
fn inspect_refuses_an_object_or_an_archive_that_is_cut_short() {
    let sandbox = Sandbox::real();
    sandbox.shell("hipcc --offload-arch=gfx90a -c k.cpp; ar rcs k.a k.o");
    for file in ["k.o", "k.a"] {
        let whole = sandbox.bytes(file);
        for length in [20, 100, whole.len() / 2, whole.len() - 9] {
            sandbox.write("cut", &whole[..length]);
            let outcome = sandbox.run("hipshim inspect cut");
            assert_eq!(outcome.status.code(), Some(2), "{file} {length}");
            assert_parts(&outcome.stderr, &["cut", "remedy: "], &[]);
        }
    }
}
