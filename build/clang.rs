//! Checks what `flagsets/clang/` says of clang itself, and writes it as Rust statics.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::vocabulary::Feature;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Versions {
    from: u32,
    until: Option<u32>,
}

pub fn features(file: &Path) -> Result<String, Box<dyn Error>> {
    let features: BTreeMap<Feature, Versions> = toml::from_str(&fs::read_to_string(file)?)
        .map_err(|error| format!("{}: {error}", file.display()))?;
    let mut rows = String::new();
    for feature in Feature::ALL {
        let versions =
            features
                .get(feature)
                .ok_or(format!("{} lacks {}", file.display(), feature.name()))?;
        rows += &format!(
            "(Feature::{feature:?}, {}..={}),\n",
            versions.from,
            versions.until.unwrap_or(u32::MAX)
        );
    }
    Ok(format!(
        "pub static FEATURES: &[(Feature, std::ops::RangeInclusive<u32>)] = &[\n{rows}];\n"
    ))
}
