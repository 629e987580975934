//! Tests of the planner alone.

use std::ffi::OsString;

use proptest::prelude::*;

use super::fixture::{check_promises, plan};
use base::os::string;
use base::text;

const MACRO: &str = "-D__HIP_HCC_COMPAT_MODE__=1";
const FRAMES: &str = "-Xarch_host -fno-omit-frame-pointer";
const INLINE: &str = "-mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false";
const GPU: &str = "--offload-arch=gfx1030";

/// `line` is variables, then arguments.
fn planned(release: &str, line: &str) -> String {
    let variables: Vec<_> =
        line.split(' ').map_while(|arg| arg.split_once('=').filter(|_| arg.starts_with('H'))).collect();
    let args = Vec::from_iter(line.split(' ').skip(variables.len()).map(OsString::from));
    text::shown(plan(release, &variables, &args).unwrap().args().map(|(arg, _)| arg))
}

#[test]
fn each_profile_adds_to_the_one_before() {
    assert_eq!(planned("7.0", "HIPSHIM_PROFILE=stock -c a.cpp"), format!("{GPU} -O3 -c -x hip a.cpp"));
    assert_eq!(planned("7.0", "-c a.cpp"), format!("{GPU} -O3 {MACRO} {FRAMES} -c -x hip a.cpp"));
    let more = "-mrelax-all -Wno-format-nonliteral -Xclang -fnative-half-arguments-and-returns";
    let tensile = planned("7.0", "HIPSHIM_PROFILE=tensile -c a.cpp");
    assert_eq!(tensile, format!("{GPU} -O3 {INLINE} {MACRO} {FRAMES} {more} -c -x hip a.cpp"));
}

#[test]
fn profiles_leave_other_lines_alone() {
    for line in ["-c a.c", "a.o", "-x c++ -c a.cpp", "-c a.s", "--version"] {
        assert_eq!(
            planned("6.0", &format!("HIPSHIM_PROFILE=tensile {line}")),
            planned("6.0", &format!("HIPSHIM_PROFILE=stock {line}"))
        );
    }
    assert_eq!(planned("5.2", "-v"), "-v");
}

#[test]
fn inlining_is_the_default_through_6_1_and_never_doubled() {
    for (release, profile, count) in
        [("6.1", "compat", 1), ("6.1", "tensile", 1), ("6.2", "compat", 0), ("7.13", "tensile", 1)]
    {
        assert_eq!(planned(release, &format!("HIPSHIM_PROFILE={profile} -c a.cpp")).matches(INLINE).count(), count);
    }
}

#[test]
fn the_users_own_flags_switch_rules_off() {
    for (line, gone) in [
        ("-Os", "-O3"),
        ("--optimize=1", "-O3"),
        ("-O0", FRAMES),
        ("--genco", FRAMES),
        ("-fomit-frame-pointer", FRAMES),
        ("-Xarch_host -fomit-frame-pointer", FRAMES),
        ("-D__HIP_HCC_COMPAT_MODE__=0", MACRO),
        ("-D __HIP_HCC_COMPAT_MODE__", MACRO),
        ("-U __HIP_HCC_COMPAT_MODE__", MACRO),
        ("HIP_CLANG_HCC_COMPAT_MODE=0", MACRO),
        ("HIPCC_COMPILE_FLAGS_APPEND=-U__HIP_HCC_COMPAT_MODE__", MACRO),
        ("HIPSHIM_DISABLE=default-opt", "-O3"),
    ] {
        assert!(!planned("7.0", &format!("{line} a.cpp")).contains(gone), "{line}");
    }
    assert!(
        planned("7.0", "-D__HIP_HCC_COMPAT_MODE__X -MT -fomit-frame-pointer a.cpp")
            .contains(&format!("{MACRO} {FRAMES}"))
    );
    assert_eq!(planned("7.0", "HIP_CLANG_HCC_COMPAT_MODE=1 a.cpp").matches(MACRO).count(), 1);
}

#[test]
fn device_opt_applies_only_to_hip_at_o0() {
    let with = |line| planned("7.0", &format!("HIPSHIM_DEVICE_OPT=1 HIPSHIM_OUTLINE_PRINTF=0 {line}"));
    assert_eq!(with("-O0 -c a.cpp"), format!("{GPU} {MACRO} -O0 -c -x hip a.cpp -Xarch_device --optimize=1"));
    for line in ["-c a.cpp", "-O0 -O2 -c a.cpp", "-O0 -c a.c", "-O0 a.o", "-O0 -M a.cpp", "-O0 -Xarch_device -O2 a.cpp"]
    {
        assert!(!with(line).contains("--optimize"), "{line}");
    }
}

#[test]
fn a_named_target_survives_without_its_rule() {
    let line = "HIPSHIM_PROFILE=stock HIPSHIM_DISABLE=targets -c --offload-arch=a,b k.hip";
    assert_eq!(planned("7.0", line), "-O3 -c --offload-arch=a --offload-arch=b -x hip k.hip");
}

#[test]
fn an_archive_meant_for_the_linker_is_not_compiled() {
    let plan = planned("5.4", "a.cpp -Wl,--whole-archive,gpu.a b.cpp");
    assert!(plan.contains("-x hip a.cpp -x none -Xlinker --whole-archive gpu.a -x hip b.cpp"), "{plan}");
}

fn argument() -> impl Strategy<Value = OsString> {
    let known = "-c -E -M -o -x hip c none -xhip -O0 -O2 -I -MF -Xarch_host -Xlinker --genco -fgpu-rdc -fopenmp -- - a.cpp b.c k.hip \
                 m.o gpu.a -Wl,gpu.a -Wl,-z --offload-arch=gfx90a --offload-arch=a,b;c --amdgpu-target=native --cuda-gpu-arch=gfx906 \
                 --no-offload-arch=all --hipcc-func-supp --hipcc-x -use-staticlib --version -fopenmp-targets=x";
    let known = prop::sample::select(Vec::from_iter(known.split(' ').map(OsString::from)));
    prop_oneof![4 => known, 1 => prop::collection::vec(1u8.., 0..8).prop_map(string::owned)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10_000, ..base::seeded() })]

    #[test]
    fn arguments_values_languages_and_targets_survive(choice in 0..1000usize, args in prop::collection::vec(argument(), 0..12)) {
        check_promises(choice, &args);
    }
}
