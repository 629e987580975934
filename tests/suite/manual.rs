//! The manual's links lead somewhere, and its generated parts are current.

use crate::support::{Sandbox, checkout, page};

#[test]
fn the_flag_reference_is_current() {
    let is_current = Sandbox::new().quiet("hipshim flagsets reference") == page("docs/flags.md");
    assert!(
        is_current,
        "run: cargo run -- flagsets reference > docs/flags.md"
    );
}

#[test]
fn every_page_is_in_the_readme_and_every_link_resolves() {
    let pages = Sandbox::new().quiet("ls $SRC/docs");
    for name in pages
        .lines()
        .map(|name| format!("docs/{name}"))
        .chain(["README.md".into()])
    {
        assert!(
            name == "README.md" || page("README.md").contains(&format!("]({name})")),
            "{name}"
        );
        for link in page(&name)
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap())
        {
            assert!(
                checkout().join(&name).with_file_name(link).exists(),
                "{name}: {link}"
            );
        }
    }
}
