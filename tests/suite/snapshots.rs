//! What people read, held argument for argument in `tests/snapshots`.

use crate::support::{Sandbox, assert_snapshot};

#[test]
fn help_reads_as_before() {
    let commands =
        "explain compare migrate compdb inspect doctor flagsets prefix launch pack-toolchain completions man";
    let commands = Vec::from_iter(commands.split(' ').map(|name| format!("hipshim {name} --help")));
    let mut lines = vec!["hipcc --hipcc-help", "hipconfig --help", "hipshim --help"];
    lines.extend(commands.iter().map(String::as_str));
    assert_snapshot("help", &Sandbox::new().transcript(&lines));
}

#[test]
fn explain_reads_as_before() {
    let sandbox = Sandbox::mock("6.0").with("HIPSHIM_PROFILE");
    sandbox.write("flags.rsp", "-c k.cpp -O1");
    let lines = [
        "hipshim explain -- --offload-arch=gfx90a -c k.cpp",
        "HIPCC_LINK_FLAGS_APPEND=-lsite hipshim explain -- -fgpu-rdc a.cpp b.o --hipcc-func-supp",
        "hipshim explain -- --amdgpu-target=gfx906,gfx90a --genco @flags.rsp",
        "hipshim explain --command -- --offload-arch=gfx90a '-DTEXT=a b' -c k.cpp plain.c",
        "hipshim explain --json -- --offload-arch=gfx90a @flags.rsp",
        "HIP_PLATFORM=nvidia CUDA_PATH=$W/cuda hipshim explain -- -fPIC -c k.cpp",
        "hipshim flagsets diff 6.1 6.2",
    ];
    assert_snapshot("explain", &sandbox.transcript(&lines));
}

#[test]
fn errors_read_as_before() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.write("loop.rsp", "@loop.rsp");
    sandbox.write("bad.toml", "\nprofile = 3");
    sandbox.write("bad.json", "{}");
    let lines = [
        "hipcc",
        "hipcc a.o -o",
        "hipcc --offload-arch= -c a.cpp",
        "hipcc @loop.rsp",
        "hipcc --hipcc-typo -c a.c",
        "MOCK_GPUS= hipcc -c a.cpp",
        "ROCM_PATH=$W/gone hipcc -c a.cpp",
        "HIP_PLATFORM=amd HIP_CLANG_PATH=$W/gone hipcc -c a.cpp",
        "HIP_PLATFORM=nvidia CUDA_PATH=$W/cuda hipcc a.cpp b.o",
        "HIP_CLANG_LAUNCHER=no-such-cache hipcc -c a.cpp",
        "HIPSHIM_PROFILE=fast hipcc -c a.cpp",
        "HIPSHIM_DEVICE_OPT=9 hipcc -c a.cpp",
        "HIPSHIM_CONFIG=bad.toml hipcc -c a.cpp",
        "hipconfig --bogus",
        "hipshim compdb bad.json",
        "hipshim prefix rocm/shim",
        "ROCM_PATH=$W/gone PATH=$BUILT hipshim doctor",
    ];
    assert_snapshot("errors", &sandbox.transcript(&lines));
}
