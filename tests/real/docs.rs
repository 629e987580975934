//! The manual's `sh` blocks run as they are written, and its `shell-session` blocks show real output.

use crate::support::{Sandbox, assert_file_is, page};

const SESSION: &str = "```shell-session\n";

fn in_examples() -> Sandbox {
    let sandbox = Sandbox::new().with("PATH=$BUILT:$TOOLS/venv/bin:/usr/bin:/bin");
    sandbox.shell("cp '$SRC'/examples/* .");
    sandbox
}

/// Runs the `sh` blocks of some text in one shell.
fn run_blocks(sandbox: &Sandbox, text: &str) {
    let blocks: String = text
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect();
    sandbox.shell(&format!(". /usr/share/modules/init/sh\n{blocks}"));
}

/// Checks the output that a page shows. `before` gets the text that leads up to each session.
fn check_sessions(name: &str, sandbox: &Sandbox, before: impl Fn(&str)) {
    let (mut actual, text) = (String::new(), page(name));
    let mut rest = text.as_str();
    while let Some((lead, session)) = rest.split_once(SESSION) {
        let (shown, after) = session.split_once("```").unwrap();
        before(lead);
        let commands = Vec::from_iter(shown.lines().filter_map(|line| line.strip_prefix("$ ")));
        // The first of these paths is as long as the sandbox's, which keeps the columns in place.
        let output = sandbox
            .transcript(&commands)
            .replace("$W", "/home/you/saxpy")
            .replace("$BUILT", "/usr/local/bin");
        actual += &format!("{lead}{SESSION}{output}```");
        rest = after;
    }
    before(rest);
    assert_file_is(name, &(actual + rest));
}

fn follow(name: &str) -> Sandbox {
    let (sandbox, name) = (in_examples(), format!("docs/{name}.md"));
    check_sessions(&name, &sandbox, |text| run_blocks(&sandbox, text));
    sandbox
}

#[test]
fn the_readme_shows_real_output() {
    check_sessions("README.md", &in_examples(), |_| {});
}

#[test]
fn the_splitting_page_can_be_followed() {
    assert_saxpy(&follow("splitting"), &["saxpy.o"], "gfx906 gfx90a");
}

#[test]
fn the_inspect_page_can_be_followed() {
    assert_saxpy(&follow("inspect"), &["saxpy"], "gfx906 gfx90a");
}

#[test]
fn the_administrators_page_can_be_followed() {
    let sandbox = follow("site");
    assert_saxpy(&sandbox, &["saxpy"], "gfx90a");
    assert_saxpy(&sandbox, &["build/saxpy"], "gfx908 gfx90a");
}

#[test]
fn the_migration_page_can_be_followed() {
    assert_saxpy(
        &follow("migration"),
        &["build-bare/saxpy", "saxpy"],
        "gfx90a",
    );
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
fn the_commands_page_can_be_followed() {
    let sandbox = follow("commands");
    assert_saxpy(&sandbox, &["through-hipcc.o"], "gfx90a");
    assert!(sandbox.holds("compile_commands.json", "clang++"));
}
