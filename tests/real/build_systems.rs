//! The real CMake, Make, Ninja, Meson and Open MPI, with the real clang.

use crate::support::real::KERNEL;
use crate::support::{Sandbox, assert_parts};

/// Debian 12's HIP packages ask for policies that CMake 4 has dropped.
const CMAKE_4: &str = "CMAKE_POLICY_VERSION_MINIMUM=3.5 $TOOLS/cmake4/bin/cmake";

#[test]
fn cmake_3_with_make_in_release() {
    Sandbox::tiny().assert_cmake_builds("cmake", "-DCMAKE_CXX_COMPILER=$BUILT/hipcc -DCMAKE_BUILD_TYPE=Release");
}

#[test]
fn cmake_3_with_ninja_in_debug_through_a_toolchain_file() {
    let sandbox = Sandbox::tiny().with("PATH=/usr/bin:/bin");
    sandbox.quiet("hipshim prefix 'my shim'");
    sandbox.assert_cmake_builds("cmake", "-GNinja --toolchain '$W/my shim/toolchain.cmake' -DCMAKE_BUILD_TYPE=Debug");
    assert_parts(
        &sandbox.text("build/CMakeCache.txt"),
        &["CMAKE_CXX_COMPILER_AR:FILEPATH=$W/my shim/bin/llvm-ar"],
        &[],
    );
}

#[test]
fn cmake_4_with_make_in_debug() {
    Sandbox::tiny().assert_cmake_builds(CMAKE_4, "-DCMAKE_CXX_COMPILER=$BUILT/hipcc -DCMAKE_BUILD_TYPE=Debug");
}

#[test]
fn cmake_4_with_ninja_in_release_and_with_response_files() {
    let options =
        "-GNinja -DCMAKE_CXX_COMPILER=$BUILT/hipcc -DCMAKE_BUILD_TYPE=Release -DCMAKE_NINJA_FORCE_RESPONSE_FILE=ON";
    Sandbox::real().assert_cmake_builds(CMAKE_4, options);
}

#[test]
fn findhip_compiles_and_links_through_a_prefix() {
    let sandbox = Sandbox::tiny().with("PATH=/usr/bin:/bin");
    sandbox.quiet("hipshim prefix shim --targets gfx908");
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)
         project(old CXX)
         file(GLOB CMAKE_MODULE_PATH $ENV{ROCM_PATH}/lib/*/cmake/hip $ENV{ROCM_PATH}/lib/cmake/hip $ENV{ROCM_PATH}/share/cmake/hip)
         find_package(HIP MODULE REQUIRED)
         set_source_files_properties(k.cpp PROPERTIES HIP_SOURCE_PROPERTY_FORMAT 1)
         hip_add_executable(app k.cpp)",
    );
    let said = sandbox.shell(". shim/activate.sh; cmake -B build -DCMAKE_HIP_ARCHITECTURES=OFF; HIPSHIM_LOG=debug cmake --build build 2>&1").stdout;
    assert_parts(&said, &["Found HIP: $W/shim (found version \"5.2.21153-0\")"], &[]);
    assert!(said.lines().any(|line| line.contains("running") && line.contains("-o app")), "{said}");
    sandbox.assert_kernel("build/app", "scale", "gfx908");
    sandbox.assert_starts("build/app");
}

#[test]
fn cmakes_hip_language_takes_its_compiler_from_our_hipconfig() {
    let sandbox = Sandbox::real();
    sandbox.write("k.hip", KERNEL);
    let project =
        "cmake_minimum_required(VERSION 3.21)\nproject(new CXX)\nenable_language(HIP)\nadd_executable(app k.hip)\n";
    sandbox.write("CMakeLists.txt", project);
    sandbox.quiet("hipshim prefix shim");
    for (cmake, build) in [("cmake", "3"), (CMAKE_4, "4")] {
        let script =
            format!(". shim/activate.sh; {cmake} -B {build} -DCMAKE_HIP_ARCHITECTURES=gfx90a; {cmake} --build {build}");
        assert_parts(&sandbox.shell(&script).stdout, &["HIP compiler identification is Clang 15"], &[]);
        sandbox.assert_kernel(&format!("{build}/app"), "scale", "gfx90a");
        sandbox.assert_starts(&format!("{build}/app"));
    }
}

/// A link named hipcc, and no other of our programs, on PATH.
fn with_symlink() -> Sandbox {
    let sandbox = Sandbox::tiny()
        .with("PATH=$W/bin:/usr/bin:/bin HCC_AMDGPU_TARGET=gfx90a HIPCC_COMPILE_FLAGS_APPEND=-DNAME=ours");
    sandbox.link("bin/hipcc", "$BUILT/hipcc");
    sandbox
}

#[test]
fn make_with_a_symlink_on_path() {
    let sandbox = with_symlink();
    sandbox.write("Makefile", "app: k.o plain.o\n\t$(CXX) $^ -o $@\n");
    sandbox.quiet("make -j2 CXX=hipcc CC=hipcc CPPFLAGS=-Werror");
    sandbox.assert_kernel("app", "ours", "gfx90a");
    sandbox.assert_starts("app");
}

#[test]
fn meson_with_a_symlink_on_path() {
    let sandbox = with_symlink();
    let checks =
        "cxx = meson.get_compiler('cpp')\nassert(cxx.has_argument('-Wall') and cxx.has_header('hip/hip_runtime.h'))";
    sandbox
        .write("meson.build", format!("project('m', 'c', 'cpp')\n{checks}\nexecutable('app', 'k.cpp', 'plain.c')\n"));
    sandbox.shell("CC=hipcc CXX=hipcc meson setup --werror build; meson compile -C build");
    sandbox.assert_kernel("build/app", "ours", "gfx90a");
    sandbox.assert_starts("build/app");
}

#[test]
fn open_mpis_wrappers_with_a_symlink_on_path() {
    let sandbox = with_symlink().with("OMPI_CXX=hipcc OMPI_CC=hipcc");
    sandbox
        .write("ready.c", "#include <mpi.h>\nint ready(void) { int class; MPI_Initialized(&class); return class; }\n");
    sandbox.quiet("mpicc -c ready.c");
    sandbox.quiet("mpicxx k.cpp ready.o -o app");
    sandbox.assert_kernel("app", "ours", "gfx90a");
    assert!(sandbox.holds("app", "libmpi.so"));
    sandbox.assert_starts("app");
}
