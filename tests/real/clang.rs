//! The real clang 15 of Debian 12.

use crate::support::options::assert_options_keep_their_values;
use crate::support::real::PROFILES;
use crate::support::{Sandbox, assert_parts};

const FOR_GFX90A: &str = "hipcc --offload-arch=gfx90a";

#[test]
fn stock_builds_everything() {
    Sandbox::real().assert_builds_everything("stock", "gfx906 gfx90a");
}

#[test]
fn compat_builds_everything() {
    Sandbox::real().assert_builds_everything("compat", "gfx906 gfx90a");
}

#[test]
fn tensile_builds_everything() {
    Sandbox::real().assert_builds_everything("tensile", "gfx906 gfx90a");
}

/// The host's and the GPU's cc1 lines, without their quotes.
fn sides(sandbox: &Sandbox, line: &str) -> [String; 2] {
    let jobs = sandbox.ok(&format!("{line} -### -c k.cpp")).stderr.replace('"', "");
    let job =
        |triple: &str| jobs.lines().find(|job| job.contains(&format!("-cc1 -triple {triple}"))).unwrap().to_owned();
    [job(std::env::consts::ARCH), job("amdgcn")]
}

#[test]
fn each_profiles_flags_reach_their_own_side() {
    let sandbox = Sandbox::real();
    let [stock, compat, tensile] =
        PROFILES.map(|profile| sides(&sandbox, &format!("HIPSHIM_PROFILE={profile} {FOR_GFX90A}")));
    let common = [" -O3 ", "-x hip", "-mllvm -amdgpu-early-inline-all=true", "-mllvm -amdgpu-function-calls=false"];
    let macro_ = "-D __HIP_HCC_COMPAT_MODE__=1";
    let frames = "-mframe-pointer=all";
    let no_frames = "-mframe-pointer=none";
    let more = ["-Wno-format-nonliteral", "-fnative-half-arguments-and-returns"];
    for side in [&stock, &compat, &tensile].into_iter().flatten() {
        assert_parts(side, &common, &[]);
    }
    for side in &stock {
        assert_parts(side, &[no_frames], &[macro_, more[0], more[1]]);
    }
    assert_parts(&compat[0], &[macro_, frames], &more);
    assert_parts(&compat[1], &[macro_, no_frames], &more);
    assert_parts(&tensile[0], &[macro_, frames, "-mrelax-all", more[0], more[1]], &[]);
    assert_parts(&tensile[1], &[macro_, no_frames, more[0], more[1]], &[]);
}

#[test]
fn gpu_assembly_is_that_of_debians_hipcc() {
    let sandbox = Sandbox::real();
    let assembly =
        |program: &str| sandbox.ok(&format!("{program} --offload-arch=gfx90a -S --cuda-device-only k.cpp -o -")).stdout;
    let debians = assembly("/usr/bin/hipcc");
    assert_parts(&debians, &[".amdhsa_kernel scale", "s_swappc"], &[]);
    assert_eq!(assembly("HIPSHIM_PROFILE=stock hipcc"), debians);
    assert_eq!(assembly("hipcc"), debians);
}

#[test]
fn a_sites_rule_reaches_objects_code_objects_and_bitcode() {
    let sandbox = Sandbox::real().with("HIPSHIM_FLAGSET=$W/site.toml");
    sandbox.write(
        "site.toml",
        "[[rule]]\nname = 'rename'\nflags = ['-DNAME=from_rule']\nwhen = ['compiles-hip']\nwhy = 'A test.'\n",
    );
    for how in ["-c", "--genco", "-c -emit-llvm --cuda-device-only"] {
        sandbox.quiet(&format!("{FOR_GFX90A} -Werror {how} k.cpp -o out"));
        assert!(sandbox.holds("out", "from_rule"), "{how}");
    }
}

#[test]
fn compat_gives_the_hc_functions_and_stock_does_not() {
    let sandbox = Sandbox::real();
    sandbox.write("hc.cpp", "#include <hip/hip_runtime.h>\n__global__ void k(int *x) { *x = hc_get_group_id(0); }\n");
    sandbox.quiet(&format!("{FOR_GFX90A} -fsyntax-only hc.cpp"));
    let stock = sandbox.run(&format!("HIPSHIM_PROFILE=stock {FOR_GFX90A} -fsyntax-only hc.cpp"));
    assert_parts(&stock.stderr, &["undeclared identifier 'hc_get_group_id'"], &[]);
}

#[test]
fn any_pinned_release_builds_with_the_installed_toolchain() {
    let sandbox = Sandbox::real();
    for release in ["5.0", "6.1", "7.13"] {
        sandbox.quiet(&format!("HIPSHIM_FLAGSET={release} {FOR_GFX90A} -Werror k.cpp plain.c -o app"));
        sandbox.assert_kernel("app", "scale", "gfx90a");
        sandbox.assert_starts("app");
    }
}

#[test]
fn device_opt_optimises_only_the_gpu_side() {
    let sandbox = Sandbox::real();
    let line = format!("{FOR_GFX90A} -Werror -O0 -g");
    let [host, device] = sides(&sandbox, &format!("HIPSHIM_DEVICE_OPT=1 {line}"));
    assert_parts(&host, &[" -O0 ", "-debug-info-kind"], &[" -O1 "]);
    assert_parts(&device, &[" -O1 "], &[" -O0 "]);
    let size = |level| {
        sandbox.quiet(&format!("HIPSHIM_DEVICE_OPT={level} {line} --genco k.cpp -o k.co"));
        sandbox.bytes("k.co").len()
    };
    assert!(size(1) < size(0));
    sandbox.quiet(&format!("HIPSHIM_DEVICE_OPT=1 {line} k.cpp plain.c -o app"));
    sandbox.assert_starts("app");
}

#[test]
fn the_probes_of_build_tools_are_answered_in_silence() {
    let sandbox = Sandbox::real();
    assert!(sandbox.quiet("hipcc --version").starts_with("HIP version: 5.2.21153-0\nDebian clang version 15."));
    for probe in ["-print-libgcc-file-name --rtlib=compiler-rt", "-print-resource-dir"] {
        let answer = sandbox.quiet(&format!("hipcc {probe}"));
        assert!(answer.lines().count() == 1 && std::path::Path::new(answer.trim_end()).exists(), "{answer}");
    }
    assert_parts(&sandbox.quiet("hipcc -x c++ -E -dM -"), &["__cplusplus"], &["__HIP__"]);
    assert_parts(&sandbox.quiet("hipcc -Wl,--version"), &["GNU ld"], &[]);
    assert_parts(&sandbox.quiet("hipcc -E plain.c"), &["int class"], &[]);
    assert_parts(&sandbox.ok("hipcc -x hip -E -v /dev/null").stderr, &["#include <...> search starts here"], &[]);
}

#[test]
fn every_option_that_takes_a_value_keeps_it() {
    let sandbox = Sandbox::real();
    assert_options_keep_their_values(&sandbox);
    sandbox.quiet(&format!("{FOR_GFX90A} -Werror -c k.cpp -fnew-alignment 16"));
    sandbox.assert_kernel("k.o", "scale", "gfx90a");
}
