//! `hipshim`'s commands that run the real clang, and the real clangd on their result.

use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "--offload-arch=gfx90a -c k.cpp -o k.o '-DTEXT=\"it is $x\"'";

#[test]
fn the_explained_command_builds_the_same_object() {
    let sandbox = Sandbox::real();
    sandbox.quiet(&format!("hipcc {COMPILE}"));
    let through_hipcc = sandbox.bytes("k.o");
    sandbox.remove("k.o");
    sandbox.shell(&sandbox.quiet(&format!("hipshim explain --command -- {COMPILE}")));
    assert!(sandbox.bytes("k.o") == through_hipcc);
    sandbox.assert_kernel("k.o", "scale", "gfx90a");
}

#[test]
fn compare_finds_what_the_wrapper_adds_and_nothing_temporary() {
    let sandbox = Sandbox::real();
    let page = sandbox.quiet(&format!("hipshim compare -- {COMPILE}"));
    let rows = |job: &str| Vec::from_iter(page.lines().filter(|line| line.trim_start().starts_with(job))).join("\n");
    let both = ["-O3", "-amdgpu-early-inline-all=true", "-amdgpu-function-calls=false", "__HIP_HCC_COMPAT_MODE__=1"];
    assert_parts(&rows("host"), &both, &["TEXT"]);
    assert_parts(&rows("device gfx90a"), &[&both[..], &["-mframe-pointer=none"]].concat(), &[]);
    assert_parts(&page, &["-Xarch_host -fno-omit-frame-pointer"], &["$W/tmp", "cuid"]);
    let optimised = sandbox.quiet(&format!("hipshim compare -- -O2 {COMPILE}"));
    assert!(
        optimised
            .lines()
            .any(|row| row.contains("host") && row.contains("pointer=all") && row.contains("pointer=none"))
    );
    assert!(sandbox.listing("tmp").is_empty() && !sandbox.path("k.o").exists());
    sandbox.refused("hipshim compare -- --offload-arch=gfx90a -c missing.cpp", &["missing.cpp"]);
}

#[test]
fn clangd_understands_a_hip_file_only_after_compdb() {
    let sandbox = Sandbox::real();
    let entry = r#"[{"directory": "$W", "file": "k.cpp", "command": "$BUILT/hipcc --offload-arch=gfx90a -c k.cpp"}]"#;
    sandbox.write("compile_commands.json", sandbox.expand(entry));
    let before = sandbox.run("clangd-15 --check=k.cpp --check-lines=1");
    assert!(!before.status.success() && !before.stderr.contains(" 0 errors"), "{}", before.stderr);
    sandbox.ok("hipshim compdb compile_commands.json");
    assert_parts(
        &sandbox.ok("clangd-15 --check=k.cpp --check-lines=1").stderr,
        &["All checks completed, 0 errors"],
        &[],
    );
}
