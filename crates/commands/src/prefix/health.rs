//! Finds out whether a prefix can still serve a build.

use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use base::error::Error;
use base::os::fs;
use base::text;
use wrapper::settings::Variable;
use wrapper::settings::config::{self, Config};

pub fn problem(prefix: &Path) -> Option<Error> {
    let remedy = format!("run `hipshim prefix {}` again, with --rocm-path if ROCm has moved", text::shown([prefix]));
    let problem = |cause: String| Error::new(format!("the prefix {} {cause}", prefix.display()), &remedy);
    let manifest = match Manifest::read(prefix) {
        Ok(manifest) => manifest,
        Err(error) => return Some(problem(format!("has no readable list of its files: {error}"))),
    };
    // A link that leads nowhere in ROCm itself is not the prefix's problem.
    let is_broken = |path: &&PathBuf| {
        let path = prefix.join(path);
        !fs::exists(&path) && fs::link_target(&path).is_none_or(|target| fs::link_target(&target).is_none())
    };
    let broken = Vec::from_iter(manifest.paths().filter(is_broken));
    let count = text::counted(broken.len(), "file");
    let first = broken.first()?;
    Some(problem(format!("has lost {count}, such as {}", first.display())))
}

/// The ROCm that a prefix stands in for.
pub fn real_root(prefix: &Path) -> Option<PathBuf> {
    let config = Config::read(&prefix.join(config::LOCATION)).ok()?;
    Some(config.get(Variable::RocmPath)?.value.into())
}
