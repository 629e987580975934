//! The rules for compression, partial links and clashing targets, in every release.

use crate::support::mock::{RECORDED, is_before};
use crate::support::{Sandbox, assert_parts};

#[test]
fn compression_is_a_flag_where_the_release_can_and_an_error_where_it_cannot() {
    for (release, _) in RECORDED {
        let sandbox = Sandbox::mock(release).with("HIPSHIM_COMPRESS=1 HCC_AMDGPU_TARGET=gfx90a");
        for line in ["hipcc -c k.cpp", "hipcc -fgpu-rdc k.o"] {
            if is_before(release, (6, 2)) {
                sandbox.refused(line, &["HIPSHIM_COMPRESS", "ROCm 6.2 or later"]);
            } else {
                assert_eq!(sandbox.call(line).matches("--offload-compress").count(), 1, "{release}: {line}");
            }
        }
        for line in ["hipcc -c plain.c", "hipcc k.o", "hipcc -E k.cpp", "hipcc --no-offload-compress -c k.cpp"] {
            assert_parts(&sandbox.call(line), &[], &["--offload-compress"]);
        }
    }
}

#[test]
fn a_partial_link_gets_no_libraries() {
    for (release, _) in RECORDED {
        let line = Sandbox::mock(release).call("HIPSHIM_RPATH=1 hipcc --offload-arch=gfx90a -fgpu-rdc -r a.o -o ab.o");
        assert_parts(&line, &["--hip-link"], &[" -l", "rpath"]);
    }
}

#[test]
fn only_a_sanitizer_that_the_gpu_side_ignores_is_spared_werror() {
    let sandbox = Sandbox::mock("7.0");
    for (options, is_spared) in [
        ("--offload-arch=gfx90a -fsanitize=address", true),
        ("--offload-arch=gfx90a:xnack+,gfx1100 -fsanitize=address", true),
        ("--offload-arch=gfx90a:xnack+ -fsanitize=undefined", true),
        ("--offload-arch=gfx90a:xnack+ -fsanitize=address", false),
        ("--offload-arch=gfx90a", false),
    ] {
        let line = sandbox.call(&format!("hipcc -Werror {options} -c k.cpp"));
        assert_eq!(line.contains("-Wno-error=option-ignored"), is_spared, "{options}");
    }
}

#[test]
fn targets_that_clash_are_named_with_where_they_are_from() {
    let sandbox = Sandbox::mock("7.0");
    let said = |line: &str| sandbox.ok(line).stderr;
    assert_parts(
        &said("HCC_AMDGPU_TARGET=gfx906,gfx90a hipcc --cuda-device-only -S -emit-llvm k.cpp -o k.ll"),
        &["gfx906 is from HCC_AMDGPU_TARGET", "-o allows only one"],
        &[],
    );
    assert_parts(
        &said("HIPCC_COMPILE_FLAGS_APPEND=--offload-arch=gfx90a:xnack+ hipcc --offload-arch=gfx90a -c k.cpp"),
        &["gfx90a is from the command line", "gfx90a:xnack+ is from HIPCC_COMPILE_FLAGS_APPEND"],
        &[],
    );
    assert_eq!(said("HCC_AMDGPU_TARGET=gfx90a:xnack+,gfx90a:xnack- hipcc -c k.cpp"), "");
}
