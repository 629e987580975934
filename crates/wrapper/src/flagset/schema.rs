//! A flagset file as it is written, and its checks. The build script shares this file.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use toml::Spanned;

use super::template::{Piece, pieces};
use super::vocabulary::{
    ArgForm, ArgReader, ArgRole, Block, CommandValue, Evidence, Fact, Kind, Placeholder, Platform, Switch,
};

const LONGEST_ARG: usize = 255;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileSource {
    pub extends: Option<Spanned<String>>,
    /// HIP's number in this release, where it is not ROCm's.
    #[allow(dead_code, reason = "only the build script reads it")]
    pub hip: Option<String>,
    pub evidence: Option<Evidence>,
    #[serde(default)]
    pub note: String,
    #[serde(default)]
    pub remove: Vec<Spanned<String>>,
    #[serde(default)]
    pub behaviour: BTreeMap<Switch, bool>,
    #[serde(default, rename = "rule")]
    pub rules: Vec<RuleSource>,
    #[serde(default)]
    pub words: Vec<WordsSource>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WordsSource {
    pub of: ArgReader,
    pub role: ArgRole,
    pub form: ArgForm,
    pub names: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleSource {
    pub name: Spanned<String>,
    pub why: String,
    pub after: Option<Spanned<String>>,
    pub platform: Option<Platform>,
    pub kind: Option<Kind>,
    pub flags: Option<Vec<String>>,
    pub warning: Option<String>,
    pub blocks: Option<Vec<Block>>,
    pub when: Option<Vec<Fact>>,
    pub unless: Option<Vec<Fact>>,
    pub trigger: Option<Vec<String>>,
    pub items: Option<Vec<String>>,
    pub unless_given: Option<Vec<String>>,
    pub moves: Option<bool>,
    pub clang: Option<Versions>,
}

/// A range of clang's major versions. Both ends are part of it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Versions {
    #[serde(default)]
    from: u32,
    until: Option<u32>,
}

impl Versions {
    pub fn ends(&self) -> (u32, u32) {
        (self.from, self.until.unwrap_or(u32::MAX))
    }
}

/// What is wrong with a file, and at which byte.
pub struct Problem {
    pub offset: usize,
    pub message: String,
}

impl Problem {
    pub fn at(place: &Spanned<String>, message: String) -> Self {
        let offset = place.span().start;
        Self { offset, message }
    }

    pub fn line(&self, text: &str) -> usize {
        let before = text.bytes().take(self.offset);
        before.filter(|&byte| byte == b'\n').count() + 1
    }
}

impl From<toml::de::Error> for Problem {
    fn from(error: toml::de::Error) -> Self {
        Self { offset: error.span().map_or(0, |span| span.start), message: error.message().to_owned() }
    }
}

impl FileSource {
    /// Checks the file against the rule names defined before it, and adds its own to them.
    pub fn check(&self, known: &mut HashSet<String>) -> Result<(), Problem> {
        for name in &self.remove {
            require_known(name, known)?;
        }
        self.check_words()?;
        let mut own = HashSet::new();
        for rule in &self.rules {
            let name = rule.name.get_ref();
            let refuse = |problem: &str| Err(Problem::at(&rule.name, format!("rule `{name}` {problem}")));
            if let Some(after) = &rule.after {
                require_known(after, known)?;
            }
            if !own.insert(name) {
                return refuse("is defined twice");
            }
            if let Some(problem) = rule.problem(known.insert(name.clone())) {
                return refuse(&problem);
            }
        }
        Ok(())
    }
}

impl FileSource {
    fn check_words(&self) -> Result<(), Problem> {
        let mut seen = HashSet::new();
        for group in &self.words {
            for name in &group.names {
                let text = name.get_ref();
                let is_option = text.starts_with('-') && (2..=LONGEST_ARG).contains(&text.len());
                if !is_option || text.contains(char::is_whitespace) {
                    let problem = format!(
                        "`{text}` is not one option; it needs a dash, no blank, and at most {LONGEST_ARG} bytes"
                    );
                    return Err(Problem::at(name, problem));
                }
                if !seen.insert((group.of.name(), group.form.name(), text)) {
                    return Err(Problem::at(name, format!("`{text}` is given a role twice")));
                }
            }
        }
        Ok(())
    }
}

fn require_known(name: &Spanned<String>, known: &HashSet<String>) -> Result<(), Problem> {
    if known.contains(name.get_ref()) {
        return Ok(());
    }
    Err(Problem::at(name, format!("no rule is named `{name}`")))
}

impl RuleSource {
    fn problem(&self, is_new: bool) -> Option<String> {
        let name = self.name.get_ref();
        if name.is_empty() || name.contains(|c: char| c.is_whitespace() || c == ',' || c == ';') {
            return Some("needs a name without blanks, commas or semicolons".into());
        }
        if self.why.trim().is_empty() {
            return Some("needs a reason in `why`".into());
        }
        if is_new && self.flags.is_none() && self.warning.is_none() {
            return Some("needs `flags` or a `warning`".into());
        }
        let is_at_option = |block: &Block| matches!(block, Block::InPlace | Block::AfterOption);
        let mut needs_trigger = self.moves == Some(true) || self.blocks.iter().flatten().any(is_at_option);
        for flag in self.flags.iter().flatten().chain(&self.warning) {
            if flag.contains('\0') {
                return Some("has a NUL character, which no argument can hold".into());
            }
            for piece in pieces(flag) {
                match piece {
                    Piece::Placeholder(Placeholder::Command(
                        CommandValue::Option | CommandValue::Value | CommandValue::Item,
                    )) => {
                        needs_trigger = true;
                    }
                    Piece::Unknown(unknown) => {
                        let valid: Vec<_> = Placeholder::meanings().map(|(name, _)| name).collect();
                        let valid = valid.join(", ");
                        return Some(format!(
                            "has the unknown placeholder `{{{unknown}}}`; write `{{{{` for a brace, or use one of {valid}"
                        ));
                    }
                    _ => {}
                }
            }
        }
        (is_new && needs_trigger && self.trigger.is_none()).then(|| "needs a `trigger`".into())
    }
}
