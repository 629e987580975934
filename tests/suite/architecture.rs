//! The order of the modules, and what only some of them may do.

use std::path::{Path, PathBuf};

use crate::support::{checkout, page};

/// The lines of the order in `docs/architecture.md`, each as the names of its modules.
fn layers() -> Vec<Vec<String>> {
    let text = page("docs/architecture.md");
    let cells = text.lines().filter_map(|line| line.strip_prefix("| `")?.split_once(" |"));
    cells.map(|(names, _)| names.replace('`', "").split(", ").map(String::from).collect()).collect()
}

/// Each source file, with the top-level module that it belongs to.
fn sources() -> Vec<(String, PathBuf, String)> {
    fn collect(path: &Path, files: &mut Vec<PathBuf>) {
        match std::fs::read_dir(path) {
            Ok(entries) => entries.for_each(|entry| collect(&entry.unwrap().path(), files)),
            Err(_) => files.extend((path.extension() == Some("rs".as_ref())).then(|| path.to_owned())),
        }
    }
    let (root, mut files) = (checkout().join("src"), Vec::new());
    collect(&root, &mut files);
    let describe = |file: PathBuf| {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        (top.trim_end_matches(".rs").to_owned(), file.clone(), std::fs::read_to_string(file).unwrap())
    };
    let modules = files.into_iter().map(describe);
    modules.filter(|(module, ..)| module != "lib" && module != "bin").collect()
}

/// The top-level names in each `crate::NAME` and `crate::{NAME, …}`.
fn imports(code: &str) -> Vec<&str> {
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split_once('}').unwrap().0.split(',').map(str::trim).collect(),
        None => vec![rest],
    });
    let names = paths.map(|path| path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap());
    // `seeded` is a function for property tests.
    names.filter(|name| !name.is_empty() && *name != "seeded").collect()
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let layers = layers();
    let rank = |module: &str| {
        let found = layers.iter().position(|layer| layer.iter().any(|name| name == module));
        found.unwrap_or_else(|| panic!("docs/architecture.md does not list {module}"))
    };
    let sources = sources();
    assert!(sources.len() > 50);
    for (module, file, code) in &sources {
        for import in imports(code).into_iter().filter(|import| import != module) {
            assert!(rank(import) < rank(module), "{} imports {import}", file.display());
        }
    }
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
    let is_on_hipccs_path = |module: &str| ["plan", "cache", "jobs", "run", "session"].contains(&module);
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
    let answers =
        ["plan/rules.rs", "install/facts.rs", "session/machine.rs"].map(|file| page(&format!("src/{file}"))).concat();
    let answered = Vec::from_iter(answers.split(|c: char| !c.is_alphanumeric() && c != ':'));
    let vocabulary = page("src/flagset/vocabulary.rs");
    for kind in ["Fact", "Placeholder"] {
        let (_, rest) = vocabulary.split_once(&format!("    {kind} {{\n")).unwrap();
        let variants = Vec::from_iter(rest.lines().map_while(|line| line.trim().split_once(" = ")));
        assert!(variants.len() > 20);
        for (variant, _) in variants {
            assert!(answered.contains(&&*format!("{kind}::{variant}")), "{variant}");
        }
    }
}
