//! The settings that a prefix stores in its config file.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml_edit::{DocumentMut, Value};

use crate::error::{Error, Result};
use crate::flagset::site;
use crate::os::{env, fs};
use crate::session::Session;
use crate::settings::{Chosen, Setting, Variable, config};
use crate::text;

pub struct Stored {
    pub text: String,
    /// For each setting that has changed, its key, its old value and its new one.
    pub changes: Vec<String>,
}

/// Writes the settings in force into the old file's text, so that its comments stay.
pub fn update(old: &str, session: &Session) -> Result<Stored> {
    let mut document: DocumentMut = old
        .parse()
        .map_err(|error| Error::new(format!("{}: {error}", config::LOCATION), "correct it"))?;
    let mut changes = Vec::new();
    for (variable, value) in values(session)? {
        let Some(key) = variable.describe().key else {
            continue;
        };
        let before = document.get(key).and_then(|item| item.as_value()).cloned();
        let [old, new] = [&before, &value].map(shown);
        if old == new {
            continue;
        }
        changes.push(match variable.is_set() {
            true => format!("{key}: {old} -> {new} ({} is set)", variable.name()),
            false => format!("{key}: {old} -> {new}"),
        });
        match value {
            Some(mut value) => {
                *value.decor_mut() = before.map(|old| old.decor().clone()).unwrap_or_default();
                document[key] = value.into();
            }
            None => drop(document.remove(key)),
        }
    }
    Ok(Stored {
        text: document.to_string(),
        changes,
    })
}

fn shown(value: &Option<Value>) -> String {
    match value {
        None => "unset".into(),
        Some(Value::String(text)) => text.value().clone(),
        Some(Value::Array(items)) => items
            .iter()
            .map(|item| shown(&Some(item.clone())))
            .join(","),
        Some(other) => other.clone().decorated("", "").to_string(),
    }
}

fn values(session: &Session) -> Result<Vec<(Variable, Option<Value>)>> {
    use Variable::*;
    let (settings, roots) = (&session.settings, &session.install.roots);
    let (rocm, hip) = (&roots.rocm.value, &roots.hip.value);
    let word = |word: &OsStr| text::utf8(word, "TOML").map(|word| Some(Value::from(word)));
    let path =
        |path: Option<&Path>| path.map_or(Ok(None), |path| word(fs::absolute(path).as_ref()));
    let named = |place: &Option<Chosen<PathBuf>>| path(place.as_ref().map(|place| &*place.value));
    let list = |words: Vec<&str>| (!words.is_empty()).then(|| Value::from_iter(words));
    // A user's PATH may not lead to the program that the administrator's does.
    let find = |name: &OsString| env::which(name).unwrap_or(name.into());
    let program = |set: &Setting| path(set.as_ref().map(|set| find(&set.value)).as_deref());
    let flagset = match settings.flagset_name.as_ref().map(|name| &*name.value) {
        Some(name) if site::is_path(name) => path(Some(name.as_ref()))?,
        release => release.map_or(Ok(None), word)?,
    };
    let targets = settings.targets.iter().flat_map(|targets| &targets.value);
    let targets = targets.map(|name| text::utf8(name, "TOML")).try_collect()?;
    let jobs = settings.jobs.as_ref().map(|jobs| jobs.value.to_string());
    // The HIP root is stored only where the ROCm root does not lead to it.
    let hip_is_apart = hip != rocm && *hip != rocm.join("hip");
    Ok(vec![
        (RocmPath, path(Some(rocm))?),
        (HipPath, path(hip_is_apart.then_some(hip))?),
        (ClangPath, named(&roots.clang_path)?),
        (DeviceLibPath, named(&roots.device_lib_path)?),
        (Profile, Some(settings.profile.value.name.into())),
        (Flagset, flagset),
        (Disable, list(settings.disabled.clone())),
        (DeviceOpt, settings.device_opt.as_ref().map(Value::from)),
        (Targets, list(targets)),
        (Launcher, program(&settings.launcher)?),
        (Jobs, jobs.map(Value::from)),
        (SkipEmpty, (!settings.skips_empty).then(|| false.into())),
        (Gcc, program(&settings.gcc)?),
        (Rpath, settings.rpath.then(|| true.into())),
    ])
}
