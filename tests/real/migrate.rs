//! `hipshim migrate` on projects that real build tools describe, and that the real clang builds.

use serde_json::{Value, json};

use crate::support::migration::{assert_a_cmake_project_leaves_hipcc, assert_a_make_project_leaves_hipcc};
use crate::support::split::PRELUDE;
use crate::support::{Sandbox, assert_parts};

/// Tells Bear that hipcc is a compiler. The manual gives the same file.
pub const BEAR_CONFIG: &str = r#"{"compilation": {"compilers_to_recognize": [{"executable": "$BUILT/hipcc"}]}}"#;

fn with_database(commands: &[&str]) -> Sandbox {
    let sandbox = Sandbox::tiny();
    let entries = commands
        .iter()
        .map(|command| json!({"directory": sandbox.root, "file": command.rsplit(' ').next(), "command": command}));
    sandbox.write("compile_commands.json", Value::from_iter(entries).to_string());
    sandbox
}

#[test]
fn a_cmake_project_has_the_same_gpu_code_without_hipcc() {
    assert_a_cmake_project_leaves_hipcc(&Sandbox::tiny());
}

#[test]
fn a_make_project_has_the_same_gpu_code_without_hipcc() {
    assert_a_make_project_leaves_hipcc(&Sandbox::tiny());
}

#[test]
fn verify_names_the_kernel_that_a_removed_flag_changes() {
    let sandbox = with_database(&[
        "hipcc --offload-arch=gfx90a -nogpuinc -MD -o k.o -c k.cpp",
        "hipcc --offload-arch=gfx90a -nogpuinc -fgpu-rdc -c caller.cpp",
        "hipcc -c plain.c",
    ]);
    for (file, kernel) in [("k.cpp", "scale"), ("caller.cpp", "caller")] {
        sandbox.write(file, format!("{PRELUDE}extern \"C\" __global__ void {kernel}(int *x) {{ *x *= 3; }}\n"));
    }
    for (format, file) in [("cmake", "moved.cmake"), ("make", "moved.mk")] {
        sandbox.ok(&format!("hipshim migrate compile_commands.json --emit {format} -o {file}"));
        let before = sandbox.listing(".");
        let verify = format!("hipshim migrate compile_commands.json --verify -o {file}");
        let same = sandbox.ok(&verify);
        assert!(same.stdout.matches("identical").count() >= 3, "{}", same.stdout);
        assert_parts(&same.stderr, &["compared 3 of 3"], &[]);
        assert_eq!(sandbox.listing("."), before);

        sandbox.shell(&format!("sed -i /-O3/d {file}"));
        let different = sandbox.run(&format!("{verify} --json"));
        assert_eq!(different.status.code(), Some(1), "{}", different.stderr);
        let report: Value = serde_json::from_str(&different.stdout).unwrap();
        let kernels = |file: &str| {
            let mut entries = report["verified"].as_array().unwrap().iter();
            entries.find(|entry| entry["file"] == file).unwrap()["kernels"].clone()
        };
        assert_eq!(kernels("$W/k.cpp"), json!(["scale"]));
        assert_eq!(kernels("$W/caller.cpp"), json!(["caller"]));
    }
    let one = sandbox.ok("hipshim migrate compile_commands.json --verify 1");
    assert_parts(&one.stderr, &["compared 1 of 1"], &[]);
}

#[test]
fn the_permanent_form_builds_with_cmakes_own_hip_language() {
    let sandbox = with_database(&["hipcc --offload-arch=gfx90a -c k.cpp"]);
    let report = sandbox.quiet("hipshim migrate compile_commands.json");
    let (_, lasting) = report.split_once("CMake's own HIP language\n").unwrap();
    let lasting = lasting
        .replace("YOUR_SOURCES", "k.cpp")
        .replace("YOUR_TARGET", "app")
        .replace("(HIP)", "(HIP)\nadd_executable(app k.cpp)");
    sandbox.quiet("hipshim prefix site");
    sandbox.write_project(&format!("project(p CXX)\n{lasting}"));
    sandbox.ok("cmake -B build --toolchain $W/site/toolchain.cmake");
    let built = sandbox.ok("cmake --build build -v").stdout;
    assert_parts(&built, &["-mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false"], &[]);
    sandbox.assert_kernel("build/app", "scale", "gfx90a");
}

#[test]
fn the_databases_of_bear_and_meson_are_read() {
    let sandbox = Sandbox::tiny().with("HCC_AMDGPU_TARGET=gfx90a");
    sandbox.write("bear.json", sandbox.expand(BEAR_CONFIG));
    sandbox.ok("bear --config bear.json -- make CXX=hipcc k.o");
    sandbox.write("meson.build", "project('p', 'cpp')\nexecutable('app', 'k.cpp')\n");
    sandbox.ok("CXX=hipcc meson setup build");
    for database in ["compile_commands.json", "build/compile_commands.json"] {
        let report = sandbox.shell(&format!("hipshim migrate {database}; hipshim migrate {database} --verify")).stdout;
        assert_parts(&report, &["-x hip", "--offload-arch=gfx90a", "identical"], &[]);
    }
}

#[test]
fn a_database_without_hipcc_is_refused() {
    let outcome = with_database(&["g++ -c k.cpp"]).run("hipshim migrate compile_commands.json");
    assert_eq!(outcome.status.code(), Some(2));
    assert_parts(&outcome.stderr, &["none of the 1 entries", "remedy: "], &[]);
}

#[test]
fn a_command_without_a_target_is_given_clangs_default_and_a_warning() {
    let sandbox = with_database(&["hipcc -c k.cpp"]);
    for line in [
        "hipshim compare -- -c k.cpp",
        "hipshim explain --command -- -c k.cpp",
        "hipshim migrate compile_commands.json --emit make",
    ] {
        let outcome = sandbox.ok(line);
        assert_parts(&outcome.stdout, &["--offload-arch=gfx803"], &[]);
        assert_parts(&(outcome.stdout + &outcome.stderr), &["no GPU was named or found"], &[]);
    }
}

const LIGHT_PROJECT: &str = r#"project(p CXX)
add_compile_options(-nogpuinc -nogpulib)
file(WRITE ${CMAKE_BINARY_DIR}/made.cpp "__attribute__((device)) int made = 1;")
add_library(l STATIC callee.cpp)
add_library(other STATIC none.cpp ${CMAKE_BINARY_DIR}/made.cpp)
add_executable(app caller.cpp)
target_compile_options(l PUBLIC -fgpu-rdc --offload-arch=gfx90a)
target_link_options(app PRIVATE -fgpu-rdc --offload-arch=gfx90a -Wl,-z,noexecstack)
target_link_libraries(app l)
"#;

#[test]
fn an_rdc_library_links_under_both_generators_in_any_tree_and_diff_proves_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "callee.cpp",
        [PRELUDE, "__device__ int elsewhere(int x) { return x + 41; }\nint plain() { return 0; }"].concat(),
    );
    sandbox.write("caller.cpp", [PRELUDE, "__device__ int elsewhere(int);\n__global__ void caller(int *x) { *x = elsewhere(*x); }\nint plain();\nint main() { return plain(); }"].concat());
    sandbox.write("none.cpp", "int none;\n");
    sandbox.write("own.cmake", "message(STATUS own-include-${PROJECT_NAME})\n");
    sandbox.write_project(LIGHT_PROJECT);
    for generator in ["Ninja", "'Unix Makefiles'"] {
        sandbox.shell(&format!(
            "rm -rf old new; CXX=hipcc cmake -G {generator} -B old -DCMAKE_EXPORT_COMPILE_COMMANDS=ON; cmake --build old
             hipshim migrate old/compile_commands.json --emit cmake -o bare.cmake"
        ));
        assert_parts(&sandbox.text("bare.cmake"), &["[[made.cpp]]"], &["/old/", "none.cpp"]);
        let configured = sandbox
            .ok(&format!("cmake -G {generator} -B new --toolchain $W/bare.cmake -DCMAKE_PROJECT_INCLUDE=$W/own.cmake"));
        assert_eq!(configured.stdout.matches("own-include-p").count(), 1);
        sandbox.ok("cmake --build new");
        sandbox.assert_kernel("new/app", "callerPi", "gfx90a");
        sandbox.ok("hipshim diff old new");
    }
}

#[test]
fn verify_takes_files_with_kernels_first_or_those_that_are_named() {
    let sandbox = with_database(&["hipcc -c none.cpp", "hipcc --offload-arch=gfx90a -nogpuinc -c light.cpp"]);
    sandbox.write("none.cpp", "int none;\n");
    sandbox.write("light.cpp", [PRELUDE, "__global__ void k() {}"].concat());
    let said = |options: &str| sandbox.ok(&format!("hipshim migrate {options}")).stdout;
    assert_parts(&said("compile_commands.json --verify 1"), &["light.cpp", "GPU code are identical"], &["none.cpp"]);
    assert_parts(&said("compile_commands.json --verify none.cpp"), &["there is no GPU code"], &["light.cpp"]);
    assert_parts(&said("--verify compile_commands.json"), &["none.cpp", "light.cpp"], &[]);
    assert_parts(
        &said("compile_commands.json"),
        &["ARCHITECTURES gfx90a)", "they lose -O3", "hipshim prefix DIR"],
        &["gfx803"],
    );
}

#[test]
fn a_build_with_amds_hipcc_gets_only_the_flags_that_it_had() {
    for (hipcc, has_more) in [("/usr/bin/hipcc", false), ("hipcc", true)] {
        let sandbox = with_database(&[&format!("{hipcc} --offload-arch=gfx90a -ffile-prefix-map=/a=b -c k.cpp")]);
        let emitted = sandbox.ok("hipshim migrate compile_commands.json --emit make").stdout;
        assert_eq!(["__HIP_HCC_COMPAT_MODE__", "frame-pointer"].map(|flag| emitted.contains(flag)), [has_more; 2]);
        assert_parts(&emitted, &[], &["-cuid"]);
    }
}
