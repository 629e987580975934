//! The manual's `sh` blocks run as they are written.

use crate::support::{Sandbox, page};

/// Runs a page's blocks in one shell, in a copy of `examples/`.
fn follow(name: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("PATH=$BUILT:$TOOLS/venv/bin:/usr/bin:/bin");
    let text = page(&format!("docs/{name}.md"));
    let blocks: String = text
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect();
    assert!(!blocks.is_empty());
    sandbox.shell(&format!(
        "cp '$SRC'/examples/* .; . /usr/share/modules/init/sh\n{blocks}"
    ));
    sandbox
}

fn assert_saxpy(sandbox: &Sandbox, files: &[&str], gpus: &str) {
    for file in files {
        sandbox.assert_kernel(file, "saxpyifPKfPf", gpus);
    }
}

#[test]
fn the_install_page_can_be_followed() {
    assert!(follow("install").holds(".local/share/man/man1/hipcc.1", "offload"));
}

#[test]
fn the_cmake_page_can_be_followed() {
    assert_saxpy(
        &follow("cmake"),
        &["build/saxpy", "build-prefix/saxpy"],
        "gfx90a",
    );
}

#[test]
fn the_path_page_can_be_followed() {
    assert_saxpy(
        &follow("path"),
        &["saxpy", "build/saxpy", "saxpy-mpi"],
        "gfx90a",
    );
}

#[test]
fn the_prefix_page_can_be_followed() {
    assert_saxpy(&follow("prefix"), &["saxpy"], "gfx90a");
}

#[test]
fn the_settings_page_can_be_followed() {
    assert_saxpy(&follow("settings"), &["saxpy.o"], "gfx906 gfx90a");
}

#[test]
fn the_flagsets_page_can_be_followed() {
    assert!(follow("flagsets").holds("site.toml", "site-atomics"));
}

#[test]
fn the_caching_page_can_be_followed() {
    let sandbox = follow("caching");
    assert_saxpy(&sandbox, &["saxpy.o"], "gfx90a");
    assert!(
        sandbox
            .quiet("ccache --print-stats")
            .contains("cache_miss\t1\n")
    );
}

#[test]
fn the_migration_page_can_be_followed() {
    let sandbox = follow("migration");
    assert_saxpy(&sandbox, &["through-hipcc.o"], "gfx90a");
    assert!(sandbox.holds("compile_commands.json", "clang++"));
}
