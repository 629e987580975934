//! `hipshim prefix`, and the callers that derive a root from hipcc's place.

use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "-c --offload-arch=gfx90a k.cpp";

#[test]
fn every_route_to_hipcc_ends_in_hipshim() {
    for release in ["5.1", "5.7", "7.0"] {
        let sandbox = Sandbox::mock_with_amds_programs(release);
        let before = sandbox.listing("rocm");
        let direct = sandbox.call(&format!("hipcc {COMPILE}"));
        sandbox.quiet("hipshim prefix shim");
        assert_eq!(sandbox.listing("rocm"), before);
        assert_parts(&sandbox.listing("shim/bin"), &["hipcc f ", "hipconfig f "], &["hipcc.pl", "hipcc.bin"]);

        let active = sandbox.with("ROCM_PATH=$W/shim PATH=$W/shim/bin:/usr/bin:/bin");
        for hipcc in [
            "$ROCM_PATH/bin/hipcc",
            "$(dirname $(dirname $(realpath $(which hipcc))))/bin/hipcc",
            "$(hipconfig --path)/bin/hipcc",
            "$(hipconfig --rocmpath)/bin/hipcc",
            "$ROCM_PATH/bin/hipcc_cmake_linker_helper",
        ] {
            let call = active.call(&format!("/bin/sh -c '{hipcc} {COMPILE}'"));
            assert_eq!(call.replace(" --rocm-path=$W/rocm", ""), direct, "{release}: {hipcc}");
        }
        for part in ["include/hip/hip_runtime.h", "lib/libamdhip64.so", "llvm/bin/clang++", "amdgcn/bitcode/ocml.bc"] {
            assert!(sandbox.path("shim").join(part).exists(), "{release}: {part}");
        }
    }
}

#[test]
fn settings_are_stored_and_a_rerun_keeps_what_the_user_added() {
    let sandbox = Sandbox::mock_with_amds_programs("7.0");
    sandbox.quiet("hipshim prefix shim --profile tensile --targets 'gfx906, gfx908' --disable default-opt");
    let bare = sandbox.with("ROCM_PATH");
    let chosen = ["--offload-arch=gfx906 --offload-arch=gfx908", "-mrelax-all"];
    assert_parts(&bare.call("$W/shim/bin/hipcc -c k.cpp"), &chosen, &["-O3"]);

    sandbox
        .write("shim/etc/hipshim.toml", format!("# ours\n{}", sandbox.expand(&sandbox.text("shim/etc/hipshim.toml"))));
    sandbox.write("shim/etc/notes.txt", "mine");
    sandbox.link("shim/bin/mine", "/bin/true");
    sandbox.remove("shim/bin/hipconfig");
    bare.quiet("$W/shim/bin/hipshim --version");
    bare.quiet("hipshim prefix shim");
    let first = sandbox.listing("shim");
    bare.quiet("ROCM_PATH=$W/shim $W/shim/bin/hipshim prefix shim");
    assert_eq!(sandbox.listing("shim"), first);
    assert_parts(&first, &["etc/notes.txt f", "bin/mine l", "bin/hipconfig f"], &[".hipshim-tmp"]);
    assert!(sandbox.text("shim/etc/hipshim.toml").starts_with("# ours\n"));

    sandbox.add_rocm("newer", "7.1");
    bare.quiet("hipshim prefix shim --rocm-path newer");
    assert_parts(&bare.call("$W/shim/bin/hipcc -c k.cpp"), &["$W/newer/", chosen[0], chosen[1]], &["$W/rocm"]);
    assert_parts(&sandbox.listing("shim"), &["$W/newer/"], &["$W/rocm"]);
}

#[test]
fn a_prefix_of_format_1_still_opens() {
    let sandbox = Sandbox::mock_with_amds_programs("7.0");
    sandbox.write("old/.hipshim-prefix", "hipshim prefix, format 1\nlink gone\nfile etc/hipshim.toml\n");
    sandbox.link("old/gone", "$W/rocm/gone");
    let config = "rocm_path = \"$W/rocm\"\nprofile = \"tensile\"\nflagset = \"6.1\"\ndisable = [\"default-opt\"]\n\
                  device_opt = \"1\"\ntargets = [\"gfx906\"]\n";
    sandbox.write("old/etc/hipshim.toml", sandbox.expand(config));
    assert_eq!(sandbox.compiler(&format!("ROCM_PATH=$W/old hipcc {COMPILE}")), "$W/rocm/lib/llvm/bin/amdclang++");
    sandbox.with("ROCM_PATH").quiet("hipshim prefix old");
    assert_eq!(sandbox.text("old/etc/hipshim.toml"), config);
    assert_parts(&sandbox.listing("old"), &["bin/hipcc f"], &["gone"]);
}

#[test]
fn other_peoples_directories_are_refused_untouched() {
    let sandbox = Sandbox::mock_with_amds_programs("7.0");
    sandbox.write("full/thesis.tex", "years of work");
    sandbox.link("sneaky", "rocm/share");
    let before = sandbox.listing(".");
    sandbox.refused("hipshim prefix full", &["not empty"]);
    sandbox.refused("hipshim prefix full/thesis.tex", &["not a directory"]);
    sandbox.refused("hipshim prefix rocm/shim", &["overlaps the ROCm"]);
    sandbox.refused("hipshim prefix sneaky/shim", &["overlaps the ROCm"]);
    sandbox.refused("hipshim prefix a:b", &["colon"]);
    sandbox.refused("hipshim prefix new --profile fast", &["--profile", "compat"]);
    sandbox.refused("hipshim prefix new --launcher no-such-cache", &["no-such-cache"]);
    sandbox.refused("hipshim prefix new --rocm-path full", &["holds no HIP"]);
    assert_eq!(sandbox.listing("."), before);
}

#[test]
fn a_failure_leaves_no_prefix_or_the_old_one() {
    let sandbox = Sandbox::mock_with_amds_programs("7.0");
    let with_small_files = sandbox.entered_through("/bin/sh -c 'trap \"\" XFSZ; ulimit -f 64; exec \"$@\"' sh");
    with_small_files.refused("hipshim prefix new/shim", &["cannot make the prefix"]);
    assert!(!sandbox.path("new").exists());
    sandbox.quiet("hipshim prefix shim");
    // A rerun writes only what differs, so it is given a program to replace.
    sandbox.program("shim/bin/hipconfig", "older");
    let before = sandbox.listing("shim");
    with_small_files.refused("hipshim prefix shim --targets gfx906", &["cannot make the prefix"]);
    assert_eq!(sandbox.listing("shim"), before);
}

#[test]
fn every_setting_with_a_config_key_has_an_option_and_is_stored() {
    let sandbox = Sandbox::mock_with_amds_programs("7.0");
    let help = sandbox.quiet("hipshim prefix --help");
    let settings = crate::support::page("docs/settings.md");
    let keys = settings.lines().filter(|line| line.starts_with("| `")).filter_map(|row| row.split("` | `").nth(1));
    let options = Vec::from_iter(keys.map(|rest| format!("--{}", rest.split('`').next().unwrap().replace('_', "-"))));
    assert!(options.len() > 20, "{options:?}");
    assert_parts(&help, &Vec::from_iter(options.iter().map(String::as_str)), &[]);

    sandbox.quiet("HIPSHIM_PCH=1 HIPSHIM_MEMORY=8G HIPSHIM_JOBS=auto hipshim prefix shim --fast --cache-size 5G");
    let stored = ["pch = true", "memory = \"8G\"", "jobs = \"auto\"", "fast = true", "cache_size = \"5G\""];
    assert_parts(&sandbox.text("shim/etc/hipshim.toml"), &stored, &[]);
}
