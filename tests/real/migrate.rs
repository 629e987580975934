//! `hipshim migrate` on projects that real build tools describe, and that the real clang builds.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_parts};

/// Tells Bear that hipcc is a compiler. The manual gives the same file.
pub const BEAR_CONFIG: &str =
    r#"{"compilation": {"compilers_to_recognize": [{"executable": "$BUILT/hipcc"}]}}"#;

fn with_database(commands: &[&str]) -> Sandbox {
    let sandbox = Sandbox::real();
    let entries = commands.iter().map(|command| {
        json!({"directory": sandbox.root, "file": command.rsplit(' ').next(), "command": command})
    });
    sandbox.write(
        "compile_commands.json",
        Value::from_iter(entries).to_string(),
    );
    sandbox
}

#[test]
fn a_cmake_project_has_the_same_gpu_code_without_hipcc() {
    Sandbox::real().assert_a_cmake_project_leaves_hipcc();
}

#[test]
fn a_make_project_has_the_same_gpu_code_without_hipcc() {
    Sandbox::real().assert_a_make_project_leaves_hipcc();
}

#[test]
fn verify_names_the_kernel_that_a_removed_flag_changes() {
    let sandbox = with_database(&[
        "hipcc --offload-arch=gfx90a -MD -o k.o -c k.cpp",
        "hipcc --offload-arch=gfx90a -fgpu-rdc -c caller.cpp",
        "hipcc -c plain.c",
    ]);
    for (format, file) in [("cmake", "moved.cmake"), ("make", "moved.mk")] {
        sandbox.ok(&format!(
            "hipshim migrate compile_commands.json --emit {format} -o {file}"
        ));
        let before = sandbox.listing(".");
        let verify = format!("hipshim migrate compile_commands.json --verify -o {file}");
        let same = sandbox.ok(&verify);
        assert!(
            same.stdout.matches("identical").count() >= 3,
            "{}",
            same.stdout
        );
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
fn the_lasting_form_builds_with_cmakes_own_hip_language() {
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
    assert_parts(
        &built,
        &["-mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false"],
        &[],
    );
    sandbox.assert_kernel("build/app", "scale", "gfx90a");
}

#[test]
fn the_databases_of_bear_and_meson_are_read() {
    let sandbox = Sandbox::real().with("HCC_AMDGPU_TARGET=gfx90a");
    sandbox.write("bear.json", sandbox.expand(BEAR_CONFIG));
    sandbox.ok("bear --config bear.json -- make CXX=hipcc k.o");
    sandbox.write(
        "meson.build",
        "project('p', 'cpp')\nexecutable('app', 'k.cpp')\n",
    );
    sandbox.ok("CXX=hipcc meson setup build");
    for database in ["compile_commands.json", "build/compile_commands.json"] {
        let report = sandbox
            .shell(&format!(
                "hipshim migrate {database}; hipshim migrate {database} --verify"
            ))
            .stdout;
        assert_parts(
            &report,
            &["-x hip", "--offload-arch=gfx90a", "identical"],
            &[],
        );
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
        assert_parts(
            &(outcome.stdout + &outcome.stderr),
            &["no GPU was named or found"],
            &[],
        );
    }
}
