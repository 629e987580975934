//! The manual's links lead somewhere, and its generated parts are current.

use crate::support::{Sandbox, checkout, page};

#[test]
fn the_flag_reference_is_current() {
    let is_current = Sandbox::new().quiet("hipshim flagsets reference") == page("docs/flags.md");
    assert!(is_current, "run: cargo run -- flagsets reference > docs/flags.md");
}

#[test]
fn every_page_is_in_the_readme_and_every_link_resolves() {
    let pages = Sandbox::new().quiet("ls $SRC/docs");
    for name in pages
        .lines()
        .map(|name| format!("docs/{name}"))
        .chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(String::from))
    {
        assert!(name == "README.md" || page("README.md").contains(&format!("]({name})")), "{name}");
        for link in page(&name).split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(checkout().join(&name).with_file_name(link).exists(), "{name}: {link}");
        }
    }
}

#[test]
fn the_stated_minimum_rust_builds_every_locked_crate() {
    let stated = env!("CARGO_PKG_RUST_VERSION");
    let platform = format!("--filter-platform={}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let listed = cargo.args(["metadata", "--locked", "--format-version=1", &platform]).output().unwrap();
    let metadata: serde_json::Value = serde_json::from_slice(&listed.stdout).unwrap();
    let minor = |version: &str| version.split('.').nth(1).unwrap().parse::<u32>().unwrap();
    for package in metadata["packages"].as_array().unwrap() {
        let needed = package["rust_version"].as_str().unwrap_or(stated);
        assert!(minor(needed) <= minor(stated), "{} needs Rust {needed}", package["name"]);
    }
    for name in ["README.md", "docs/install.md"] {
        assert!(page(name).contains(&format!("Rust {stated} or later")), "{name}");
    }
}
