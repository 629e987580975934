//! Reads the `flagset` setting, which names a release to behave as or a site's own file.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub use super::schema::Problem;
use super::schema::{FileSource, RuleSource, WordsSource};
use super::{Layer, List, RuleEdit, Words, builtin_layers, release_named};
use base::error::{Error, Result};
use base::os::fs::{self, SMALL_FILE_LIMIT};
use base::text;

const MAX_DEPTH: usize = 16;
const MAX_RULES: usize = 1000;

#[derive(Debug, Default)]
pub struct Flagset {
    pub pinned: Option<&'static Layer>,
    /// The site's files, each before those that extend it.
    pub files: Vec<&'static Layer>,
}

/// Whether a setting is a file's path rather than a release's number.
pub fn is_path(setting: &OsStr) -> bool {
    text::contains(setting, "/") || text::ends_with(&setting.to_ascii_lowercase(), ".toml")
}

impl Flagset {
    pub fn load(setting: &OsStr) -> Result<Self> {
        let mut flagset = Self::default();
        if is_path(setting) {
            let rules = builtin_layers().flat_map(|file| file.rules);
            let mut rule_names = rules.map(|rule| rule.name.to_owned()).collect();
            flagset.add(Path::new(setting), &mut Vec::new(), &mut rule_names)?;
        } else {
            flagset.pinned = Some(release_named(&setting.to_string_lossy())?);
        }
        Ok(flagset)
    }

    fn add(&mut self, path: &Path, open: &mut Vec<PathBuf>, rule_names: &mut HashSet<String>) -> Result<()> {
        let text = read_toml(path, "read the flagset")?;
        let remedy = "correct that line; docs/flagsets.md gives the format";
        let locate = |problem| located(path, &text, problem, remedy);
        let source: FileSource = toml::from_str(&text).map_err(|error| locate(error.into()))?;
        if source.rules.len() > MAX_RULES {
            let cause = format!("{} is over the limit of {MAX_RULES} rules", path.display());
            let remedy = "put flags with the same conditions in one rule";
            return Err(Error::new(cause, remedy));
        }
        if let Some(extends) = &source.extends {
            let refuse = |message: &str| Err(locate(Problem::at(extends, message.into())));
            let name = extends.get_ref().trim();
            let parent = path.with_file_name(name);
            open.push(fs::resolved(path));
            if !is_path(name.as_ref()) {
                let unknown = |Error { cause, remedy }| located(path, &text, Problem::at(extends, cause), &remedy);
                self.pinned = Some(release_named(name).map_err(unknown)?);
            } else if open.contains(&fs::resolved(&parent)) {
                return refuse("`extends` leads back to this file, in a cycle");
            } else if open.len() == MAX_DEPTH {
                return refuse(&format!("`extends` is nested past the limit of {MAX_DEPTH} files"));
            } else {
                self.add(&parent, open, rule_names)?;
            }
        }
        source.check(rule_names).map_err(locate)?;
        self.files.push(Box::leak(Box::new(to_layer(path, source))));
        Ok(())
    }
}

/// The text of a config or flagset file.
pub fn read_toml(path: &Path, action: &str) -> Result<String> {
    let file = fs::read(path, SMALL_FILE_LIMIT).map_err(Error::file(action, path))?;
    String::from_utf8(text::without_bom(&file.bytes).into()).map_err(|error| {
        let cause = format!("{} is not UTF-8: {error}", path.display());
        Error::new(cause, "save it as UTF-8")
    })
}

pub fn located(path: &Path, text: &str, problem: Problem, remedy: &str) -> Error {
    let place = format!("{}:{}", path.display(), problem.line(text));
    Error::new(problem.message, remedy).within(place)
}

/// The text is leaked so that a site's layer has the same type as a built-in one. A process reads
/// each file only once.
fn to_layer(path: &Path, source: FileSource) -> Layer {
    let name: &str = path.display().to_string().leak();
    Layer {
        name,
        version: (0, 0),
        hip_version: (0, 0),
        extends: source.extends.map(|name| &*name.into_inner().leak()),
        evidence: source.evidence,
        note: source.note.leak(),
        remove: strings(source.remove.into_iter().map(|name| name.into_inner())),
        switches: Vec::from_iter(source.behaviour).leak(),
        rules: Vec::from_iter(source.rules.into_iter().map(|rule| to_edit(name, rule))).leak(),
        words: Vec::from_iter(source.words.into_iter().map(to_words)).leak(),
    }
}

fn to_words(WordsSource { of, role, form, names }: WordsSource) -> Words {
    Words { of, role, form, names: strings(names.into_iter().map(|name| name.into_inner())) }
}

fn to_edit(layer: &'static str, rule: RuleSource) -> RuleEdit {
    RuleEdit {
        layer,
        name: rule.name.into_inner().leak(),
        why: rule.why.leak(),
        after: rule.after.map(|name| &*name.into_inner().leak()),
        platform: rule.platform,
        kind: rule.kind,
        flags: rule.flags.map(strings),
        warning: rule.warning.map(|text| &*text.leak()),
        blocks: rule.blocks.map(|blocks| &*blocks.leak()),
        when: rule.when.map(|facts| &*facts.leak()),
        unless: rule.unless.map(|facts| &*facts.leak()),
        trigger: rule.trigger.map(strings),
        items: rule.items.map(strings),
        unless_given: rule.unless_given.map(strings),
        clang: rule.clang.map(|versions| versions.ends()),
        moves: rule.moves,
    }
}

fn strings(owned: impl IntoIterator<Item = String>) -> List<&'static str> {
    Vec::from_iter(owned.into_iter().map(|text| &*text.leak())).leak()
}
