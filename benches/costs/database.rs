//! The commands of a real project, from the compilation database `PROJECT`.
//!
//! `FILES` is a regular expression for the sources to take, and `SAMPLE=N` takes N of those, evenly spread. `FLAGS` are
//! added to each command. `COMMITS` has commits of the Git repository `SOURCE`, which is checked out at each in turn.

use serde_json::Value;

use crate::support::Sandbox;

pub struct Entry {
    pub file: String,
    pub directory: String,
    /// The compiler and its arguments, without an output.
    pub command: String,
}

/// There are none if `PROJECT` is not set.
pub fn entries() -> Vec<Entry> {
    let Some(database) = std::env::var_os("PROJECT") else {
        println!("  not measured: set PROJECT to the compile_commands.json of a CMake build");
        return Vec::new();
    };
    let wanted = regex::Regex::new(&std::env::var("FILES").unwrap_or_default()).unwrap();
    let mut all: Vec<Value> = serde_json::from_slice(&std::fs::read(database).unwrap()).unwrap();
    all.retain(|entry| ["hipcc ", " -x hip "].iter().any(|sign| entry["command"].as_str().unwrap().contains(sign)));
    all.retain(|entry| wanted.is_match(entry["file"].as_str().unwrap()));
    all.sort_by_key(|entry| entry["file"].to_string());
    let count = std::env::var("SAMPLE").map_or(all.len(), |count| count.parse().unwrap());
    (0..count).map(|number| Entry::of(&all[number * all.len() / count])).collect()
}

impl Entry {
    fn of(entry: &Value) -> Self {
        let text = |key: &str| entry[key].as_str().unwrap().to_owned();
        let mut words = shell_words::split(&text("command")).unwrap();
        let output = words.iter().position(|word| word == "-o").unwrap();
        words.drain(output..output + 2);
        if words[0].ends_with("hipcc") {
            words[0] = "hipcc".into();
        }
        let command = format!("{} {}", shell_words::join(words), std::env::var("FLAGS").unwrap_or_default());
        Self { file: text("file"), directory: text("directory"), command }
    }

    /// The command in its directory. A command for clang itself reaches hipshim only if `is_for_hipshim`.
    pub fn line(&self, launcher: &str, is_for_hipshim: bool) -> String {
        let launch = if is_for_hipshim && !self.command.starts_with("hipcc ") { "hipshim launch" } else { "" };
        format!("env -C {} {launcher} {launch} {}", shell_words::quote(&self.directory), self.command)
    }
}

pub fn commits() -> Vec<String> {
    std::env::var("COMMITS").unwrap_or_default().split_whitespace().map(String::from).collect()
}

pub fn source() -> String {
    std::env::var("SOURCE").expect("SOURCE names the repository")
}

pub fn check_out(sandbox: &Sandbox, repository: &str, commit: &str) {
    sandbox.outside().ok(&format!("git -C {} checkout --quiet {commit}", shell_words::quote(repository)));
}
