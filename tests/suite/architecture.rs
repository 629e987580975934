//! What only some modules may do. Cargo holds the edges between the crates.

use std::path::PathBuf;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::checkout;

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
    let string_test = Regex::new(
        r#"((starts_with|strip_prefix|contains)\([^()]*|[=!]= )"--?[a-zA-Z]|starts_with\(\w+, driver::job::"#,
    )
    .unwrap();
    for example in
        [r#"text::strip_prefix(word, "-l")"#, r#"word == "-c""#, "text::starts_with(word, driver::job::OUTPUT)"]
    {
        assert!(string_test.is_match(example), "{example}");
    }
    // `args` and `driver` have the tables.
    let checked = ["plan", "launcher", "jobs", "run", "session", "work", "reuse", "pch"];
    let sources = sources();
    for module in checked {
        let files = Vec::from_iter(sources.iter().filter(|(other, ..)| other == module));
        assert!(!files.is_empty(), "there is no module {module}");
        for (_, file, code) in files.iter().filter(|(_, file, _)| !file.ends_with("tests.rs")) {
            let product = code.split("#[cfg(test)]").next().unwrap();
            assert_eq!(string_test.find(product).map(|found| found.as_str()), None, "{}", file.display());
        }
    }
}
