//! The manual: its `sh` blocks run as written, its links lead somewhere, and its generated page is current.

use crate::support::{Sandbox, checkout};

fn page(name: &str) -> String {
    std::fs::read_to_string(checkout().join(name)).unwrap()
}

/// Runs a page's blocks in one shell, in a copy of `examples/`.
fn follow(name: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("PATH=$BUILT:$TOOLS/venv/bin:/usr/bin:/bin");
    let text = page(&format!("docs/{name}.md"));
    let blocks: String = text.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(!blocks.is_empty());
    sandbox.shell(&format!("cp '$SRC'/examples/* .; . /usr/share/modules/init/sh\n{blocks}"));
    sandbox
}

fn assert_saxpy(sandbox: &Sandbox, files: &[&str], gpus: &str) {
    for file in files {
        sandbox.assert_kernel(file, "saxpyifPKfPf", gpus);
    }
}

#[test]
fn install() {
    assert!(follow("install").holds(".local/share/man/man1/hipcc.1", "offload"));
}

#[test]
fn cmake() {
    assert_saxpy(&follow("cmake"), &["build/saxpy", "build-prefix/saxpy"], "gfx90a");
}

#[test]
fn path() {
    assert_saxpy(&follow("path"), &["saxpy", "build/saxpy", "saxpy-mpi"], "gfx90a");
}

#[test]
fn prefix() {
    assert_saxpy(&follow("prefix"), &["saxpy"], "gfx90a");
}

#[test]
fn settings() {
    assert_saxpy(&follow("settings"), &["saxpy.o"], "gfx906 gfx90a");
}

#[test]
fn flagsets() {
    assert!(follow("flagsets").holds("site.toml", "site-atomics"));
}

#[test]
fn caching() {
    let sandbox = follow("caching");
    assert_saxpy(&sandbox, &["saxpy.o"], "gfx90a");
    assert!(sandbox.quiet("ccache --print-stats").contains("cache_miss\t1\n"));
}

#[test]
fn migration() {
    let sandbox = follow("migration");
    assert_saxpy(&sandbox, &["through-hipcc.o"], "gfx90a");
    assert!(sandbox.holds("compile_commands.json", "clang++"));
}

#[test]
fn the_flag_reference_is_current() {
    let is_current = Sandbox::new().quiet("hipshim flagsets reference") == page("docs/flags.md");
    assert!(is_current, "run: cargo run -- flagsets reference > docs/flags.md");
}

#[test]
fn every_page_is_in_the_readme_and_every_link_resolves() {
    let pages = Sandbox::new().quiet("ls $SRC/docs");
    for name in pages.lines().map(|name| format!("docs/{name}")).chain(["README.md".into()]) {
        assert!(name == "README.md" || page("README.md").contains(&format!("]({name})")), "{name}");
        for link in page(&name).split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(checkout().join(&name).with_file_name(link).exists(), "{name}: {link}");
        }
    }
}
