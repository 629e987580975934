//! nvcc's options on the AMD platform.

use crate::support::{Sandbox, assert_parts};

#[test]
fn an_option_with_an_exact_meaning_is_translated_in_silence() {
    let sandbox = Sandbox::mock("7.0");
    for (given, passed) in [
        ("-c -rdc=true", "-c -fgpu-rdc"),
        ("-c --relocatable-device-code false", "-c -fno-gpu-rdc"),
        ("-dc", "-fgpu-rdc -c"),
        ("-dw", "-fno-gpu-rdc -c"),
        ("-c -Werror all-warnings", "-c -Werror"),
        ("-c -Xcompiler -DWIDE,-O2", "-c -DWIDE -Xarch_host --optimize=2"),
        ("-c --expt-relaxed-constexpr --extended-lambda", "-c"),
        ("-c -Xcompiler -fPIC,-Wall", "-c -Xarch_host -fPIC -Xarch_host -Wall"),
        ("-c '-Xcompiler=\"-fPIC -g\"'", "-c -Xarch_host -fPIC -Xarch_host -g"),
        ("-c --default-stream per-thread", "-c -fgpu-default-stream=per-thread"),
    ] {
        let line = format!("hipcc {given} a.cpp");
        sandbox.quiet(&line);
        assert_eq!(sandbox.flags(&line), format!("--offload-arch=gfx90a -O3 {passed} -x hip a.cpp"));
    }
    assert!(
        sandbox
            .flags("hipcc -rdc=true a.o -Xcompiler -Wl,-z,now")
            .ends_with("--offload-arch=gfx90a -fgpu-rdc a.o -Wl,-z,now")
    );
    assert_parts(&sandbox.quiet("hipshim explain -- -dc a.cpp"), &["became -fgpu-rdc -c"], &[]);
}

#[test]
fn any_other_gets_one_line_with_clangs_spelling() {
    let sandbox = Sandbox::mock("7.0").with("HIPSHIM_PROFILE");
    let plain = sandbox.flags("hipcc a.cpp");
    for (given, spelling) in [
        ("--use_fast_math", "-ffast-math"),
        ("-use_fast_math", "-ffast-math"),
        ("-lineinfo", "-gline-tables-only"),
        ("-arch=sm_80", "--offload-arch="),
        ("-arch sm_80", "--offload-arch="),
        ("-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90", "--offload-arch="),
        ("-maxrregcount 64", "__launch_bounds__"),
        ("-dlink", "-fgpu-rdc -r"),
        ("-Xcudafe --diag_suppress=177", "-Wno-NAME"),
        ("-Werror missing-launch-bounds", "-Werror=NAME"),
    ] {
        let said = sandbox.ok(&format!("hipcc {given} a.cpp")).stderr;
        assert!(said.lines().count() == 1 && said.contains(spelling), "{said}");
        assert_eq!(sandbox.flags(&format!("hipcc {given} a.cpp")), plain);
    }
}

#[test]
fn explain_says_how_a_c_file_becomes_hip() {
    let sandbox = Sandbox::mock("7.0");
    assert_parts(&sandbox.quiet("hipshim explain -- -c k.c"), &["k.c is compiled as C", "-x hip before it"], &[]);
    assert_parts(&sandbox.quiet("hipshim explain -- -c -x hip k.c"), &[], &["compiled as C"]);
}
