//! Checks the built-in flagsets and writes them as Rust statics, so that no run parses them.

use std::collections::HashSet;
use std::error::Error;
use std::fmt::{Debug, Write};
use std::fs;
use std::path::{Path, PathBuf};

use crate::schema::{FileSource, Problem, RuleSource};
use crate::vocabulary::Fact;

struct FlagsetFile {
    name: String,
    path: PathBuf,
    text: String,
    file: FileSource,
}

pub fn generate(root: &Path) -> Result<String, Box<dyn Error>> {
    let mut code = String::new();
    let mut known = HashSet::new();
    for (group, numbered) in [("releases", true), ("layouts", false), ("profiles", false), ("nvidia", true)] {
        let sources = sources_in(&root.join(group))?;
        let names: Vec<_> = sources.iter().map(|source| &source.name).collect();
        writeln!(code, "pub static {}: &[Layer] = &[", group.to_uppercase())?;
        for (index, FlagsetFile { name, path, text, file }) in sources.iter().enumerate() {
            file.check(&mut known).map_err(|problem| located(path, text, problem))?;

            let extends = file.extends.as_ref().map(|parent| parent.get_ref());
            let sound = if numbered {
                version(name).is_some() && extends == names[..index].last().copied() && file.evidence.is_some()
            } else {
                extends.is_none_or(|parent| parent != name && names.contains(&parent))
            };
            if !file.words.is_empty() {
                return Err(format!("{} has [[words]], which belong in clang/jobs.toml", path.display()).into());
            }
            if !sound || file.note.is_empty() {
                let needs = "a `note` and a valid `extends`; a release is named MAJOR.MINOR, extends the one before it and has `evidence`";
                return Err(format!("{} needs {needs}", path.display()).into());
            }
            code += &file_literal(name, file);
        }
        code += "];\n";
    }
    Ok(code)
}

fn sources_in(directory: &Path) -> Result<Vec<FlagsetFile>, Box<dyn Error>> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".toml").map(str::to_owned) else {
            continue;
        };
        let path = entry.path();
        let text = fs::read_to_string(&path)?;
        let file = toml::from_str(&text).map_err(|error| located(&path, &text, error.into()))?;
        sources.push(FlagsetFile { name, path, text, file });
    }
    // A base comes first, so that its rules are known to the files that extend it.
    sources.sort_by_key(|source| (version(&source.name), source.file.extends.is_some(), source.name.clone()));
    Ok(sources)
}

pub fn located(path: &Path, text: &str, problem: Problem) -> String {
    format!("{}:{}: {}", path.display(), problem.line(text), problem.message)
}

fn version(name: &str) -> Option<(u32, u32)> {
    let (major, minor) = name.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

fn file_literal(name: &str, file: &FileSource) -> String {
    let remove: Vec<_> = file.remove.iter().map(|name| name.get_ref()).collect();
    let switches: String = file.behaviour.iter().map(|(switch, on)| format!("(Switch::{switch:?}, {on}),")).collect();
    let rules: String = file.rules.iter().map(|rule| rule_literal(name, rule)).collect();
    format!(
        "Layer {{ name: {name:?}, version: {:?}, hip_version: {:?}, extends: {:?}, evidence: {}, note: {:?}, remove: &{remove:?}, \
         switches: &[{switches}], rules: &[\n{rules}], words: &[] }},\n",
        version(name).unwrap_or_default(),
        version(file.hip.as_deref().unwrap_or(name)).unwrap_or_default(),
        file.extends.as_ref().map(|parent| parent.get_ref()),
        variant("Evidence", file.evidence),
        file.note,
    )
}

fn rule_literal(layer: &str, rule: &RuleSource) -> String {
    format!(
        "RuleEdit {{ layer: {layer:?}, name: {:?}, why: {:?}, after: {:?}, platform: {}, kind: {}, \
         flags: {}, warning: {:?}, blocks: {}, when: {}, unless: {}, trigger: {}, items: {}, unless_given: {}, moves: {:?}, \
         clang: {:?} }},\n",
        rule.name.get_ref(),
        rule.why,
        rule.after.as_ref().map(|after| after.get_ref()),
        variant("Platform", rule.platform),
        variant("Kind", rule.kind),
        list("", &rule.flags),
        rule.warning,
        list("Block::", &rule.blocks),
        facts(&rule.when),
        facts(&rule.unless),
        list("", &rule.trigger),
        list("", &rule.items),
        list("", &rule.unless_given),
        rule.moves,
        rule.clang.as_ref().map(|versions| versions.ends()),
    )
}

fn variant(kind: &str, value: Option<impl Debug>) -> String {
    value.map_or("None".into(), |value| format!("Some({kind}::{value:?})"))
}

fn facts(facts: &Option<Vec<Fact>>) -> String {
    // `Request(Links)` becomes `Request(RequestFact::Links)`.
    let mut literal = list("Fact::", facts);
    for kind in ["Request", "Argument", "File", "Install"] {
        literal = literal.replace(&format!("::{kind}("), &format!("::{kind}({kind}Fact::"));
    }
    literal
}

fn list(path: &str, items: &Option<Vec<impl Debug>>) -> String {
    let literal = |items: &Vec<_>| items.iter().map(|item| format!("{path}{item:?},")).collect::<String>();
    items.as_ref().map_or("None".into(), |items| format!("Some(&[{}])", literal(items)))
}
