//! Spack's environment with the real clang, and the recipes against stand-ins. `scripts/test-spack` runs Spack itself.

use crate::support::{Sandbox, assert_parts, checkout};

#[test]
fn a_dependent_package_builds_over_a_split_tree() {
    let sandbox = Sandbox::real();
    sandbox.shell(
        "mkdir -p hip/bin hip/lib hip/include llvm/amdgcn hsa/include core/include
         cp -R /usr/include/hip hip/include; cp /usr/share/hip/version hip/bin/.hipVersion
         echo '#define NAME spacks' >>hip/include/hip/hip_runtime.h
         ln -s /usr/lib/*-linux-gnu/libamdhip64.so* hip/lib; ln -s /usr/lib/*-linux-gnu/amdgcn/bitcode llvm/amdgcn
         ln -s /usr/lib/llvm-15/bin /usr/lib/llvm-15/lib llvm",
    );
    sandbox.install("hipshim/bin");
    for name in ["amdclang++", "clang++"] {
        sandbox.script(format!("wrappers/{name}"), "exit 99");
    }
    let sandbox = sandbox.with(
        "PATH=$W/wrappers:/usr/bin:/bin SPACK_COMPILER_WRAPPER_PATH=$W/wrappers SPACK_CXX=$W/hipshim/bin/hipcc
         ROCM_PATH=$W/hip HIP_CLANG_PATH=$W/llvm/bin HSA_PATH=$W/hsa ROCMINFO_PATH=$W/rocminfo LLVM_PATH=$W/llvm
         DEVICE_LIB_PATH=$W/llvm/amdgcn/bitcode HIP_DEVICE_LIB_PATH=$W/llvm/amdgcn/bitcode HIP_PLATFORM=amd
         HIP_COMPILER=clang HCC_AMDGPU_TARGET=gfx906,gfx90a HIPCC_LINK_FLAGS_APPEND=--rocm-path=$W/hip
         'HIPCC_COMPILE_FLAGS_APPEND=--rocm-path=$W/hip -isystem $W/core/include'",
    );
    sandbox.quiet("$W/hipshim/bin/hipcc -Werror -c k.cpp");
    sandbox.quiet("$W/hipshim/bin/hipcc -Werror k.o plain.c -o app");
    sandbox.assert_kernel("app", "spacks", "gfx906 gfx90a");
    sandbox.assert_starts("app");
    sandbox.ok("$W/hipshim/bin/hipcc --amdgpu-target=gfx908,gfx90a -c k.cpp");
    sandbox.assert_kernel("k.o", "spacks", "gfx908 gfx90a");
}

#[test]
fn the_recipes_load_in_both_series() {
    for series in ["0.23", "1.x"] {
        let line = format!("python3 -B $SRC/tests/support/load_recipes.py {series} $SRC/packaging/spack/spack_repo");
        let rust = format!("depends_on rust@{}:\n", env!("CARGO_PKG_RUST_VERSION"));
        let cargo = format!("cargo True --locked file://{}\n", checkout().canonicalize().unwrap().display());
        let hipcc = "depends_on hipshim@0.3:\nhipcc /built/bin/hipcc\nhipcc /site/bin/hipcc\nrefused: the external hip";
        let fast = "with ~fast\nwith +fast\nHIPSHIM_FAST 1\nHIPSHIM_BASE_DIR /stage\nCMAKE_HIP_COMPILER_LAUNCHER /built/bin/hipshim;launch\n";
        let declared = ["depends_on c\n", "version 0.2.0\n", "depends_on hipshim\n", &rust, &cargo, hipcc, fast];
        assert_parts(&Sandbox::new().quiet(&line), &declared, &["depends_on hip\n"]);
    }
}
