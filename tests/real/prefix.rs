//! A prefix over Debian's HIP, used through the real CMake and Environment Modules.

use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "-c --offload-arch=gfx90a k.cpp";
const ODD_NAME: &str = "a b'c\"d $HOME [x] {y} #z é";

#[test]
fn what_was_made_for_one_root_goes_with_it() {
    let sandbox = Sandbox::new();
    let package = "lib/cmake/hip-lang/hip-lang-config.cmake";
    sandbox.quiet("hipshim prefix shim");
    assert!(sandbox.text(&format!("shim/{package}")).starts_with("include("));
    sandbox.add_rocm("rocm", "7.0");
    sandbox.write(format!("rocm/{package}"), "AMD's");
    sandbox.quiet("hipshim prefix shim --rocm-path rocm");
    assert!(sandbox.text(&format!("shim/{package}")).ends_with("\nAMD's"));
}

#[test]
fn odd_paths_survive_in_every_generated_file() {
    let sandbox = Sandbox::mock_with_amds_programs("7.0").with("ROCM_PATH LC_ALL=C.UTF-8");
    let root = format!("root {ODD_NAME}");
    let prefix = format!("shim {ODD_NAME}");
    sandbox.link(&root, "rocm");
    let sandbox = sandbox.with_variable("ROOT", sandbox.path(&root)).with_variable("SHIM", sandbox.path(&prefix));
    sandbox.shell("$BUILT/hipshim prefix \"$SHIM\" --rocm-path \"$ROOT\"");

    let report = format!("hipcc {COMPILE}; printf '%s\\n' \"$ROCM_PATH\" \"$ROCM_HOME\" \"$(command -v hipcc)\"");
    let module =
        "cp -R \"$SHIM/modulefiles\" .; . /usr/share/modules/init/sh; module use modulefiles; module load hipshim";
    for activation in [". \"$SHIM/activate.sh\"", module] {
        let said = sandbox.shell(&format!("{activation}; {report}")).stdout;
        assert_eq!(said, format!("$W/{prefix}\n$W/{prefix}\n$W/{prefix}/bin/hipcc\n"));
        assert_eq!(sandbox.take_call().unwrap()[0], sandbox.path(&root).join("lib/llvm/bin/amdclang++"));
    }
    sandbox.write("show.cmake", "include(\"$ENV{SHIM}/toolchain.cmake\")\nmessage(\"${CMAKE_CXX_COMPILER}\")\n");
    assert_eq!(sandbox.ok("cmake -P show.cmake").stderr, format!("$W/{prefix}/bin/hipcc\n"));
}

#[test]
fn a_user_without_rights_makes_one_over_usr() {
    let sandbox = Sandbox::real();
    sandbox.install("bin");
    sandbox.program("bin/hipshim", sandbox.bytes(&sandbox.expand("$BUILT/hipshim")));
    sandbox.shell("chmod -R a+rwX .");
    let is_root = sandbox.quiet("id -u") == "0\n";
    let user = sandbox.entered_through(if is_root { "setpriv --reuid=65534 --regid=65534 --clear-groups" } else { "" });
    user.shell(
        "bin/hipshim prefix 'my shim' --targets gfx90a && . './my shim/activate.sh'
         hipcc -Werror -I\"$(hipconfig --path)/include\" -L\"$ROCM_PATH/lib\" k.cpp -o app",
    );
    sandbox.assert_kernel("app", "scale", "gfx90a");
    sandbox.assert_starts("app");
    for tool in ["llvm-ar", "llvm-ranlib", "clang-scan-deps"] {
        assert_parts(&sandbox.quiet(&format!("'$W/my shim/bin/{tool}' --version")), &["LLVM version 15"], &[]);
    }
}

#[test]
fn a_project_with_the_hip_language_keeps_its_cxx_compiler() {
    let sandbox = Sandbox::real();
    sandbox.quiet("hipshim prefix shim --targets gfx90a --fast");
    sandbox.write_project(
        "project(p CXX)\nmessage(STATUS \"C++ is ${CMAKE_CXX_COMPILER_ID}\")\nenable_language(HIP)\n\
         set_source_files_properties(k.cpp PROPERTIES LANGUAGE HIP)\nadd_executable(app k.cpp)",
    );
    let configured = sandbox.ok("cmake -B build --toolchain $W/shim/hip-language.cmake").stdout;
    assert_parts(&configured, &["C++ is GNU"], &[]);
    sandbox.with("HIPSHIM_STATS=$W/stats").assert_builds_for("build", "gfx90a");
    assert_parts(&sandbox.text("stats"), &["\"split\"", "no earlier compile has started"], &[]);
}
