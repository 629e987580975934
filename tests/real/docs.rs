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
    let blocks: String = text.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    sandbox.shell(&format!(". /usr/share/modules/init/sh\n{blocks}"));
}

/// Checks the output that a page shows. `before` gets the text that leads up to each session.
fn check_sessions(name: &str, sandbox: &Sandbox, before: impl Fn(&str)) {
    let mut actual = String::new();
    let text = page(name);
    let mut rest = text.as_str();
    while let Some((lead, session)) = rest.split_once(SESSION) {
        let (shown, after) = session.split_once("```").unwrap();
        before(lead);
        let commands = Vec::from_iter(shown.lines().filter_map(|line| line.strip_prefix("$ ")));
        // The first of these paths is as long as the sandbox's, which keeps the columns in place.
        let output = sandbox.transcript(&commands).replace("$W", "/home/you/saxpy").replace("$BUILT", "/usr/local/bin");
        actual += &format!("{lead}{SESSION}{output}```");
        rest = after;
    }
    before(rest);
    assert_file_is(name, &(actual + rest));
}

fn follow(name: &str) -> Sandbox {
    let sandbox = in_examples();
    let name = format!("docs/{name}.md");
    check_sessions(&name, &sandbox, |text| run_blocks(&sandbox, text));
    sandbox
}

/// Follows the part of a page from one heading of the second level to the next.
fn follow_section(name: &str, heading: &str) -> Sandbox {
    let sandbox = in_examples();
    let text = page(&format!("docs/{name}.md"));
    let (_, rest) = text.split_once(&format!("\n## {heading}\n")).unwrap();
    run_blocks(&sandbox, rest.split("\n## ").next().unwrap());
    sandbox
}

#[test]
fn the_troubleshooting_page_shows_real_output() {
    follow("troubleshooting");
}

#[test]
fn the_recipes_for_python_and_fortran_can_be_followed() {
    let python = follow_section("build-systems", "A Python extension");
    python.shell("cp scale.*.so scale.so");
    python.assert_kernel("scale.so", "scalePf", "gfx90a");
    follow_section("build-systems", "A Fortran program").assert_kernel("main", "fillPf", "gfx90a");
}

#[test]
fn the_page_on_speed_ups_can_be_followed() {
    let sandbox = follow("speed-ups");
    assert_saxpy(&sandbox, &["saxpy.o"], "gfx906 gfx90a");
    assert_saxpy(&sandbox, &["debug.o"], "gfx90a");
    assert!(sandbox.holds("timeline.json", "saxpy.cpp gfx906"));
}

#[test]
fn the_inspect_page_can_be_followed() {
    assert_saxpy(&follow("inspect"), &["saxpy"], "gfx906 gfx90a");
}

#[test]
fn the_section_for_a_site_can_be_followed() {
    let sandbox = follow_section("install", "For a whole site");
    assert_saxpy(&sandbox, &["saxpy"], "gfx90a");
    assert_saxpy(&sandbox, &["build/saxpy"], "gfx908 gfx90a");
}

#[test]
fn the_migration_page_can_be_followed() {
    assert_saxpy(&follow("migration"), &["build-bare/saxpy", "saxpy", "through-hipcc.o"], "gfx90a");
}

fn assert_saxpy(sandbox: &Sandbox, files: &[&str], gpus: &str) {
    for file in files {
        sandbox.assert_kernel(file, "saxpyifPKfPf", gpus);
    }
}

#[test]
fn the_install_page_can_be_followed() {
    assert!(follow_section("install", "Man pages and completions").holds(".local/share/man/man1/hipcc.1", "offload"));
}

#[test]
fn the_cmake_section_can_be_followed() {
    assert_saxpy(&follow_section("build-systems", "CMake"), &["build/saxpy", "build-prefix/saxpy"], "gfx90a");
}

#[test]
fn the_make_section_can_be_followed() {
    assert_saxpy(
        &follow_section("build-systems", "Make, Meson, MPI and autotools"),
        &["saxpy", "build/saxpy", "saxpy-mpi"],
        "gfx90a",
    );
}

#[test]
fn the_prefix_section_can_be_followed() {
    assert_saxpy(&follow_section("install", "A prefix that looks like ROCm"), &["saxpy"], "gfx90a");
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
    assert!(sandbox.quiet("ccache --print-stats").contains("cache_miss\t1\n"));
}

#[test]
fn the_recipe_for_worktrees_generates_no_code_twice() {
    let sandbox = follow_section("sharing", "Between worktrees");
    assert_saxpy(&sandbox, &["topic/build/saxpy"], "gfx90a");
    let object = "build/CMakeFiles/saxpy.dir/saxpy.cpp.o";
    assert!(sandbox.bytes(&format!("main/{object}")) == sandbox.bytes(&format!("topic/{object}")));
    assert!(figure(&sandbox.quiet("hipshim cache"), "local hits") >= 3);
}

#[test]
fn in_the_recipe_for_ci_a_pull_request_reads_and_never_writes() {
    let sandbox = follow_section("sharing", "Between machines, and in CI");
    assert_saxpy(&sandbox, &["pull-request/saxpy.o"], "gfx90a");
    let report = sandbox.text("pull-request/cache.txt");
    assert_eq!((figure(&report, "remote hits"), figure(&report, "uploads")), (2, 0), "{report}");
}

/// One figure from the output of `hipshim cache`.
fn figure(report: &str, name: &str) -> u32 {
    report.lines().find_map(|line| line.trim().strip_prefix(name)).unwrap().trim().parse().unwrap()
}

/// PyTorch takes the root from `ROCM_HOME`, or else from the real path of the hipcc on PATH, and runs `bin/hipcc` there.
#[test]
fn the_readmes_first_recipe_works_for_builds_that_derive_the_root() {
    let sandbox = in_examples();
    sandbox.link("target/release", "$BUILT");
    let readme = page("README.md");
    let (_, section) = readme.split_once("\n## Use it in a build\n").unwrap();
    let checks = r#"root=$(dirname "$(dirname "$(realpath "$(command -v hipcc)")")")
        test "$root" = "$ROCM_HOME"
        "$root/bin/hipcc" --offload-arch=gfx90a -c saxpy.cpp"#;
    run_blocks(&sandbox, &format!("{section}```sh\n{checks}\n```"));
    assert_saxpy(&sandbox, &["saxpy.o"], "gfx90a");
}

#[test]
fn the_clangd_section_can_be_followed() {
    let sandbox = follow_section("build-systems", "clangd and clang-tidy");
    assert!(sandbox.holds("compile_commands.json", "clang++"));
}
