//! Checks what `flagsets/clang/` says of clang itself, and writes it as Rust statics.

use std::collections::{BTreeMap, HashSet};
use std::error::Error;
use std::fs;
use std::path::Path;

use crate::schema::{FileSource, Versions, WordsSource};
use crate::tables::located;
use crate::vocabulary::Feature;

pub fn features(file: &Path) -> Result<String, Box<dyn Error>> {
    let features: BTreeMap<Feature, Versions> =
        toml::from_str(&fs::read_to_string(file)?).map_err(|error| format!("{}: {error}", file.display()))?;
    let mut rows = String::new();
    for feature in Feature::ALL {
        let versions = features.get(feature).ok_or(format!("{} lacks {}", file.display(), feature.name()))?;
        let (from, until) = versions.ends();
        rows += &format!("(Feature::{feature:?}, {from}..={until}),\n");
    }
    Ok(format!("pub static FEATURES: &[(Feature, std::ops::RangeInclusive<u32>)] = &[\n{rows}];\n"))
}

pub fn job_args(path: &Path) -> Result<String, Box<dyn Error>> {
    let text = fs::read_to_string(path)?;
    let file: FileSource = toml::from_str(&text).map_err(|error| located(path, &text, error.into()))?;
    file.check(&mut HashSet::new()).map_err(|problem| located(path, &text, problem))?;
    let mut rows = String::new();
    for WordsSource { of, role, form, names } in &file.words {
        let names = Vec::from_iter(names.iter().map(|name| name.get_ref()));
        rows += &format!(
            "Words {{ of: ArgReader::{of:?}, role: ArgRole::{role:?}, form: ArgForm::{form:?}, names: &{names:?} }},\n"
        );
    }
    Ok(format!("pub static JOB_WORDS: &[Words] = &[\n{rows}];\n"))
}
