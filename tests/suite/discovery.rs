//! Finding the installation in each layout.

use std::env::consts::ARCH;

use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "hipcc --offload-arch=gfx90a -c a.cpp";

fn bare() -> Sandbox {
    Sandbox::new().with("MOCK_LOG=$W/log PATH=$W/bin")
}

#[test]
fn amdclang_comes_first_and_keeps_its_name() {
    let sandbox = Sandbox::mock("6.2");
    sandbox.remove("rocm/lib/llvm/bin/amdclang++");
    sandbox.add_recorder("rocm/lib/llvm/bin/amdllvm", "");
    sandbox.link("rocm/lib/llvm/bin/amdclang++", "amdllvm");
    assert_eq!(sandbox.compiler(COMPILE), "$W/rocm/lib/llvm/bin/amdclang++");
    sandbox.remove("rocm/lib/llvm/bin/amdclang++");
    assert_eq!(sandbox.compiler(COMPILE), "$W/rocm/lib/llvm/bin/clang++");
    assert_eq!(Sandbox::mock("6.0").compiler(COMPILE), "$W/rocm/llvm/bin/amdclang");
}

#[test]
fn without_clang_plus_plus_the_c_driver_links_as_cxx() {
    let sandbox = Sandbox::mock("5.7");
    for name in ["amdclang++", "clang++"] {
        sandbox.remove(&format!("rocm/llvm/bin/{name}"));
    }
    assert!(sandbox.call("hipcc a.o").starts_with("$W/rocm/llvm/bin/amdclang --driver-mode=g++ -O3"));
}

#[test]
fn a_copy_in_the_tree_needs_no_variable() {
    for (release, bin, hip) in [("5.0", "rocm/hip/bin", "$W/rocm/hip"), ("7.1", "rocm/bin", "$W/rocm")] {
        let sandbox = Sandbox::mock(release).with("ROCM_PATH");
        sandbox.install(bin);
        sandbox.link("elsewhere/c++", &format!("$W/{bin}/hipcc"));
        assert_eq!(sandbox.quiet(&format!("$W/{bin}/hipconfig -R -n -p")), format!("$W/rocm\n{hip}"));
        assert!(sandbox.compiler("$W/elsewhere/c++ -c a.c").starts_with("$W/rocm/"));
    }
}

#[test]
fn versions_side_by_side_are_chosen_on_every_run() {
    let sandbox = bare();
    sandbox.add_rocm("rocm-5.7.1", "5.7");
    sandbox.add_rocm("rocm-6.2.4", "6.2");
    assert_parts(&sandbox.call(&format!("PATH=$W/rocm-5.7.1/bin {COMPILE}")), &["$W/rocm-5.7.1/llvm", "-mllvm"], &[]);
    let both = format!("PATH=$W/rocm-5.7.1/bin ROCM_PATH=$W/rocm-6.2.4 {COMPILE}");
    assert_parts(&sandbox.call(&both), &["$W/rocm-6.2.4/lib/llvm"], &["-mllvm", "5.7.1"]);
    assert_parts(&sandbox.call(&format!("{both} --rocm-path=$W/rocm-5.7.1")), &["$W/rocm-5.7.1/llvm"], &["6.2.4"]);
}

#[test]
fn the_old_hip_directory_still_serves_as_hip_path() {
    let sandbox = Sandbox::mock("5.4").with("ROCM_PATH HIP_PATH=$W/rocm/hip");
    assert_eq!(sandbox.quiet("hipconfig -R -n -v"), "$W/rocm\n5.4.22804-0a1b2c3d");
}

#[test]
fn a_wheel_is_found_from_its_environment() {
    let sandbox = bare();
    let root = "venv/lib/python3.12/site-packages/_rocm_sdk_core";
    sandbox.add_hip(root, "7.10");
    sandbox.add_llvm(&format!("{root}/lib/llvm"), "7.10");
    sandbox.mkdir(format!("{root}/lib/llvm/amdgcn/bitcode"));
    sandbox.install("venv/bin");
    let libs = format!("--hip-device-lib-path=$W/{root}/lib/llvm/amdgcn/bitcode");
    for line in [format!("$W/venv/bin/{COMPILE}"), format!("VIRTUAL_ENV=$W/venv {COMPILE}")] {
        assert_parts(&sandbox.call(&line), &[&format!("$W/{root}/lib/llvm/bin/amdclang++"), &libs], &[]);
    }
    assert_parts(
        &sandbox.call(&format!("HIPSHIM_PROFILE=stock $W/venv/bin/{COMPILE}")),
        &[],
        &["--hip-device-lib-path"],
    );
}

#[test]
fn nix_needs_no_rocm_path() {
    let sandbox = bare().with("HIP_PATH=$W/clr HIP_CLANG_PATH=$W/llvm/bin HIP_DEVICE_LIB_PATH=$W/libs");
    sandbox.add_hip("clr", "7.1");
    sandbox.add_llvm("llvm", "7.1");
    assert_parts(&sandbox.call(COMPILE), &["$W/llvm/bin/amdclang++", "--rocm-path=$W/clr"], &["--hip-device-lib-path"]);
}

#[test]
fn debian_takes_the_clang_of_its_bitcode() {
    let sandbox = bare().with("ROCM_PATH=$W/usr");
    sandbox.add_hip("usr", "5.7");
    for major in [9, 17, 19] {
        sandbox.add_recorder(&format!("usr/lib/llvm-{major}/bin/clang++"), "");
    }
    sandbox.add_recorder("usr/bin/clang", "");
    sandbox.mkdir("usr/lib/llvm-17/lib/clang/17/amdgcn/bitcode");
    sandbox.mkdir("usr/lib/llvm-17/lib/clang/17/include");
    let libs = "--hip-device-lib-path=$W/usr/lib/llvm-17/lib/clang/17/amdgcn/bitcode";
    assert_parts(&sandbox.call(COMPILE), &["$W/usr/lib/llvm-17/bin/clang++", libs], &[]);

    sandbox.write(format!("usr/lib/{ARCH}-linux-gnu/amdgcn/bitcode/ocml.bc"), "BC\0Debian clang version 9.0.1\0");
    assert_parts(&sandbox.call(COMPILE), &["$W/usr/lib/llvm-9/bin/clang++", "--hip-version=5.7.31921"], &[]);
    sandbox.remove("usr/lib/llvm-9");
    sandbox.refused(COMPILE, &["$W/usr/bin/clang++-9", "rocm-device-libs"]);
}

#[test]
fn fedora_and_conda_have_their_own_places() {
    let sandbox = bare();
    sandbox.add_hip("usr", "6.3");
    sandbox.add_llvm("usr/lib64/rocm/llvm", "6.3");
    let call = sandbox.call(&format!("ROCM_PATH=$W/usr HIPSHIM_PROFILE=stock {COMPILE}"));
    assert_parts(&call, &["$W/usr/lib64/rocm/llvm/bin/amdclang++"], &["--hip-device-lib-path"]);

    sandbox.add_hip("env", "6.3");
    for directory in ["env/conda-meta", "env/lib/amdgcn/bitcode"] {
        sandbox.mkdir(directory);
    }
    sandbox.add_recorder(&format!("env/bin/{ARCH}-conda-linux-gnu-clang++"), "");
    let call = sandbox.call(&format!("CONDA_PREFIX=$W/env {COMPILE}"));
    assert_parts(
        &call,
        &["-conda-linux-gnu-clang++", "--hip-device-lib-path=$W/env/lib/amdgcn/bitcode", "--rocm-path=$W/env"],
        &[],
    );
}

#[test]
fn releases_outside_the_tables() {
    let newer = Sandbox::mock("12.3");
    assert_eq!(newer.quiet(COMPILE), "");
    assert_eq!(newer.flags(COMPILE), Sandbox::mock("7.13").flags(COMPILE));
    Sandbox::mock("4.5").refused(COMPILE, &["HIP 4.5", "older than 5.0"]);
}

#[test]
fn hipshim_never_runs_itself_or_spacks_wrapper() {
    let sandbox = Sandbox::mock("6.2");
    sandbox.link("self/clang++", "$BUILT/hipcc");
    sandbox
        .refused(&format!("HIP_PLATFORM=amd HIP_CLANG_PATH=$W/self {COMPILE}"), &["$W/self/clang++ (hipshim itself)"]);

    sandbox.script("wrapper/amdclang++", "exec $BUILT/hipcc \"$@\"");
    let through_wrapper = format!("HIP_PLATFORM=amd HIP_CLANG_PATH=$W/wrapper {COMPILE}");
    sandbox.refused(&through_wrapper, &["$W/wrapper/amdclang++", "loop"]);
    sandbox
        .refused(&format!("SPACK_COMPILER_WRAPPER_PATH=$W/wrapper {through_wrapper}"), &["Spack's compiler wrapper"]);
    assert_eq!(sandbox.compiler(&format!("PATH=$W/wrapper {COMPILE}")), "$W/rocm/lib/llvm/bin/amdclang++");
}

#[test]
fn nvcc_is_found_on_path_and_gets_its_options() {
    let sandbox = Sandbox::mock("7.0").with("HIP_PLATFORM=NVIDIA");
    sandbox.refused("CUDA_PATH=$W/gone hipcc -c a.cu", &["CUDA_PATH", "$W/gone/bin/nvcc"]);
    sandbox.write("args", "-arch=sm_100 -odir out -c a.cpp");
    let call = sandbox.call("CUDA_PATH=$W/cuda HIPSHIM_PROFILE=tensile hipcc @args");
    assert_eq!(
        call,
        "$W/cuda/bin/nvcc -Wno-deprecated-gpu-targets -isystem $W/rocm/include -arch=sm_100 -odir out -c -x cu a.cpp"
    );
    assert!(sandbox.compiler("PATH=$W/cuda/bin hipcc -c a.cu").ends_with("cuda/bin/nvcc"));
}

#[test]
fn a_release_is_named_by_rocms_number_and_reports_hips() {
    for (hip, stated, table) in [
        ("7.14", "", "7.14"),
        ("7.15", "10.0.0", "10.0"),
        ("7.16", "", "10.1"),
        ("7.16", "10.2.0a1\r\n", "10.2"),
        ("7.17", "7.17", "10.2"),
    ] {
        let sandbox = Sandbox::mock(hip);
        sandbox.write("rocm/.info/version", stated);
        let page = sandbox.quiet("hipshim explain -- -c a.c");
        assert_parts(&page, &[&format!("{table} (inferred)"), &format!("{hip}.1-")], &[]);
        assert_eq!(page.contains("ROCm version"), hip != table);
        assert!(sandbox.quiet("hipconfig --version").starts_with(hip));
        assert!(sandbox.quiet("hipcc --version").starts_with(&format!("HIP version: {hip}")));
    }
    Sandbox::mock("6.2").quiet(&format!("HIPSHIM_FLAGSET=10.0 {COMPILE}"));
}

#[test]
fn wheels_on_path_win_in_the_order_of_path() {
    let sandbox = bare();
    sandbox.add_rocm("rocm", "7.0");
    for packages in ["venv/lib/python3.12/site-packages", "local/lib/python3.11/dist-packages"] {
        sandbox.add_hip(&format!("{packages}/_rocm_sdk_core"), "7.14");
        let bin = format!("$W/{}/bin", packages.split('/').next().unwrap());
        let root = |path: &str| sandbox.quiet(&format!("VIRTUAL_ENV=$W/venv PATH={path} hipconfig --path"));
        assert_eq!(root(&format!("{bin}:$W/rocm/bin")), format!("$W/{packages}/_rocm_sdk_core"));
        assert_eq!(root(&format!("$W/rocm/bin:{bin}")), "$W/rocm");
    }
    assert_parts(
        &sandbox.run("PATH=$W/rocm/bin:$W/venv/bin hipshim doctor").stdout,
        &["Installed", "used: its bin is on PATH", "HIP 7.14.1"],
        &[],
    );
}

#[test]
fn a_development_wheel_that_is_not_unpacked_is_named() {
    let sandbox = bare().with("VIRTUAL_ENV=$W/venv");
    let packages = "venv/lib/python3.12/site-packages";
    sandbox.add_rocm(&format!("{packages}/_rocm_sdk_core"), "7.14");
    sandbox.remove(&format!("{packages}/_rocm_sdk_core/lib/libamdhip64.so"));
    sandbox.mkdir(format!("{packages}/rocm_sdk_devel"));
    sandbox.quiet(COMPILE);
    sandbox.refused("hipcc a.o", &["rocm-sdk init"]);
    assert_parts(&sandbox.run("hipshim doctor").stdout, &["FAILED", "rocm-sdk init"], &[]);
}

#[test]
fn a_rocm_without_hips_headers_gives_way_to_a_whole_one() {
    let sandbox = bare();
    for root in ["partial", "whole"] {
        sandbox.add_rocm(root, "6.2");
    }
    sandbox.remove("partial/include");
    assert!(sandbox.compiler(&format!("PATH=$W/partial/bin:$W/whole/bin {COMPILE}")).starts_with("$W/whole/"));
}
