//! clang 19 in a tree shaped like `/opt/rocm`.

use crate::support::real::PROFILES;
use crate::support::servers::{Server, sccache_stats};
use crate::support::{Sandbox, assert_parts};

const CMAKE_4: &str = "$TOOLS/cmake4/bin/cmake";

/// conda's runtime needs conda's C++ library, which is in the tree's `lib`.
fn in_rocm_tree() -> Sandbox {
    Sandbox::real().with(
        "ROCM_PATH=$TOOLS/opt-rocm 'HIPCC_LINK_FLAGS_APPEND=-L$TOOLS/opt-rocm/lib -Wl,-rpath,$TOOLS/conda-rocm/lib'",
    )
}

#[test]
fn a_tree_like_opt_rocm_is_entered_through_amdclang() {
    let sandbox = in_rocm_tree();
    assert_parts(&sandbox.quiet("hipshim explain --command -- --version"), &["opt-rocm/bin/amdclang++"], &[]);
    for profile in PROFILES {
        sandbox.assert_builds_everything(profile, "gfx1100 gfx90a gfx942");
    }
}

#[test]
fn the_trees_headers_win_over_the_distributions_outside_stock() {
    let sandbox = in_rocm_tree();
    sandbox.write("which.cpp", "#include <hip/hip_version.h>\nmajor HIP_VERSION_MAJOR\n");
    for (profile, major) in [("stock", "major 5"), ("compat", "major 6")] {
        let line = format!("HIPSHIM_PROFILE={profile} hipcc --offload-arch=gfx90a --cuda-host-only -E which.cpp");
        assert_parts(&sandbox.quiet(&line), &[major], &[]);
    }
}

#[test]
fn cxx_20_builds_under_ninja_with_and_without_the_scanner() {
    let sandbox = in_rocm_tree().with("HCC_AMDGPU_TARGET=gfx942");
    let project =
        "cmake_minimum_required(VERSION 3.28)\nproject(p CXX)\nset(CMAKE_CXX_STANDARD 20)\nadd_executable(app k.cpp)\n";
    sandbox.write("CMakeLists.txt", project);
    // The scanner finds this header only if it gets the flags that hipcc adds.
    sandbox.write("k.cpp", format!("#include <injected.h>\n{}", sandbox.text("k.cpp")));
    sandbox.write("headers/injected.h", "");
    let sandbox = sandbox.with("HIPCC_COMPILE_FLAGS_APPEND=-I$W/headers");
    sandbox.quiet("hipshim prefix shim");
    for (build, options, scans) in [
        ("plain", "-DCMAKE_CXX_COMPILER=$BUILT/hipcc -DCMAKE_CXX_SCAN_FOR_MODULES=OFF", false),
        ("toolchain", "--toolchain $W/shim/toolchain.cmake", false),
        ("scanned", "-DCMAKE_CXX_COMPILER=$W/shim/bin/hipcc", true),
    ] {
        sandbox.ok(&format!("{CMAKE_4} -GNinja -B {build} {options}"));
        assert_eq!(sandbox.ok(&format!("{CMAKE_4} --build {build}")).stdout.contains("Scanning"), scans);
        sandbox.assert_kernel(&format!("{build}/app"), "scale", "gfx942");
        sandbox.assert_starts(&format!("{build}/app"));
    }
}

#[test]
fn two_cached_objects_from_one_source_link_under_clang_19() {
    let sandbox = in_rocm_tree().with("HCC_AMDGPU_TARGET=gfx90a");
    let (_server, sccache) = Server::sccache(&sandbox);
    let build = "for n in 1 2 1 2; do hipcc -fPIC -c unit.cpp -o $n.o; done; hipcc -shared 1.o 2.o -o both.so";
    sccache.shell(build);
    assert_eq!(sccache_stats(&sccache)["cache_hits"]["counts"]["HIP"], 2);
    for (name, ccache) in [("debians", "/usr/bin/ccache"), ("newest", "$TOOLS/cmake4/bin/ccache")] {
        let cached = sandbox.with(&format!("HIP_CLANG_LAUNCHER={ccache} CCACHE_DIR=$W/{name}"));
        cached.shell(build);
        assert_parts(&cached.quiet(&format!("{ccache} --print-stats")), &["\ncache_miss\t2\n"], &[]);
    }
}
