//! What only some modules may do. Cargo holds the edges between the crates.

use std::path::PathBuf;

use walkdir::WalkDir;

use crate::support::{checkout, page};

/// Each source file of the product, with the top-level module that it belongs to.
fn sources() -> Vec<(String, PathBuf, String)> {
    let mut sources = Vec::new();
    for entry in ["src", "crates"].into_iter().flat_map(|top| WalkDir::new(checkout().join(top))) {
        let file = entry.unwrap().into_path();
        let mut parts = file.strip_prefix(checkout()).unwrap().iter().skip_while(|part| *part != "src");
        if let Some(module) = parts.nth(1)
            && file.extension() == Some("rs".as_ref())
        {
            let module = module.to_str().unwrap().trim_end_matches(".rs").to_owned();
            sources.push((module, file.clone(), std::fs::read_to_string(&file).unwrap()));
        }
    }
    assert!(sources.len() > 50);
    sources
}

#[test]
fn only_os_knows_unix_and_only_settings_reads_variables() {
    let reserved = [("os::unix", "os"), ("os::fd", "os"), ("libc::", "os"), ("env::variable(", "settings")];
    for (module, file, code) in sources() {
        for (text, owner) in reserved {
            assert!(module == owner || !code.contains(text), "{} has {text}", file.display());
        }
        assert!(!code.contains("set_var"), "{} changes the environment", file.display());
    }
}

#[test]
fn only_the_tables_know_the_users_options_by_their_text() {
    let tests = ["starts_with(", "strip_prefix(", "== ", "!= "].map(|test| format!("{test}\"-"));
    // `listing` has the tables for the words of clang's own jobs.
    let is_on_hipccs_path = |module: &str| ["plan", "cache", "jobs", "run", "session", "work"].contains(&module);
    for (module, file, code) in sources().iter().filter(|(module, ..)| is_on_hipccs_path(module)) {
        let product = code.split("#[cfg(test)]").next().unwrap();
        let rests = tests.iter().flat_map(|test| product.split(test.as_str()).skip(1));
        let found = rests.filter(|rest| !rest.starts_with(['"', '-'])).map(|rest| &rest[..20]).next();
        assert_eq!(found, None, "{module}: {}", file.display());
    }
}

/// The planner leaves to the installation what it does not know, so the compiler cannot check this.
#[test]
fn every_fact_and_placeholder_has_an_answer() {
    let answers = ["plan/facts.rs", "plan/rules.rs", "install/facts.rs", "session/machine.rs"]
        .map(|file| page(&format!("crates/wrapper/src/{file}")))
        .concat();
    let answered = Vec::from_iter(answers.split(|c: char| !c.is_alphanumeric() && c != ':'));
    let vocabulary = page("crates/wrapper/src/flagset/vocabulary.rs");
    for kind in ["Fact", "Placeholder"] {
        let (_, rest) = vocabulary.split_once(&format!("    {kind} {{\n")).unwrap();
        let variants = Vec::from_iter(rest.lines().map_while(|line| line.trim().split_once(" = ")));
        assert!(variants.len() > 20);
        for (variant, _) in variants {
            assert!(answered.contains(&&*format!("{kind}::{variant}")), "{variant}");
        }
    }
}
