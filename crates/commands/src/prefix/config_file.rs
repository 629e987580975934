//! The settings that a prefix stores in its config file.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml_edit::{DocumentMut, Value};

use base::error::{Error, Result};
use base::os::{env, fs};
use base::text;
use speedups::cache::remote::Location;
use wrapper::flagset::site;
use wrapper::session::Session;
use wrapper::settings::{self, Chosen, Settings, Source, ValueType, Variable, config};

pub struct Updated {
    pub text: String,
    /// For each setting that has changed, its key, its old value and its new one.
    pub changes: Vec<String>,
}

/// Writes the settings in force into the old file's text, so that its comments stay.
pub fn update(old: &str, session: &Session) -> Result<Updated> {
    let mut document: DocumentMut =
        old.parse().map_err(|error| Error::new(format!("{}: {error}", config::LOCATION), "correct it"))?;
    let mut changes = Vec::new();
    for variable in Variable::with_keys() {
        let key = variable.describe().key.unwrap_or_default();
        if variable == Variable::Remote && !can_store_remote(&session.settings)? {
            changes.push(format!("{key}: not stored, because {} has credentials", variable.name()));
            continue;
        }
        let value = value_of(variable, session)?;
        let before = document.get(key).and_then(|item| item.as_value()).cloned();
        let [mut old, new] = [&before, &value].map(shown);
        if old == new {
            continue;
        }
        if variable == Variable::Remote && before.is_some() {
            // Someone may have written credentials into the file.
            old = "another".into();
        }
        changes.push(if variable.is_set() {
            format!("{key}: {old} -> {new} ({} is set)", variable.name())
        } else {
            format!("{key}: {old} -> {new}")
        });
        match value {
            Some(mut value) => {
                *value.decor_mut() = before.map(|old| old.decor().clone()).unwrap_or_default();
                document[key] = value.into();
            }
            None => drop(document.remove(key)),
        }
    }
    Ok(Updated { text: document.to_string(), changes })
}

/// Everyone who uses a prefix can read its files. A user's own variable may have credentials, but is not stored.
fn can_store_remote(settings: &Settings) -> Result<bool> {
    let has_credentials = Location::of(settings)?.is_some_and(|remote| remote.has_credentials());
    match &settings.remote {
        Some(Chosen { source: Source::Variable(_), .. }) => Ok(!has_credentials),
        Some(Chosen { source, .. }) if has_credentials => Err(Error::new(
            format!("{source} has credentials, and other users can read a prefix's files"),
            "store the URL without them, and let each user or CI job set HIPSHIM_REMOTE with its own",
        )),
        _ => Ok(true),
    }
}

fn shown(value: &Option<Value>) -> String {
    match value {
        None => "unset".into(),
        Some(Value::String(text)) => text.value().clone(),
        Some(Value::Array(items)) => items.iter().map(|item| shown(&Some(item.clone()))).join(","),
        Some(other) => other.clone().decorated("", "").to_string(),
    }
}

/// A setting in the form that means the same to every user, in every directory.
fn value_of(variable: Variable, session: &Session) -> Result<Option<Value>> {
    let settings = &session.settings;
    let roots = &session.install.roots;
    let named = |place: &Option<Chosen<PathBuf>>| place.as_ref().map(|place| path(&place.value)).transpose();
    match variable {
        Variable::RocmPath => path(&roots.rocm.value).map(Some),
        Variable::HipPath => {
            // It is stored only where the ROCm root does not lead to it.
            let is_apart = roots.hip.value != roots.rocm.value && roots.hip.value != roots.rocm.value.join("hip");
            is_apart.then(|| path(&roots.hip.value)).transpose()
        }
        Variable::ClangPath => named(&roots.clang_path),
        Variable::DeviceLibPath => named(&roots.device_lib_path),
        Variable::Profile => Ok(Some(settings.profile.value.name.into())),
        Variable::Launcher => settings.launcher.as_ref().map(program).transpose(),
        Variable::Gcc => settings.gcc.as_ref().map(program).transpose(),
        Variable::DeviceOpt => Ok(settings.device_opt.as_ref().map(Value::from)),
        _ => settings.given(variable).map(|typed| as_typed(variable, &typed.value)).transpose(),
    }
}

fn as_typed(variable: Variable, typed: &OsStr) -> Result<Value> {
    match variable.describe().value_type {
        ValueType::Path | ValueType::NewPath => path(typed.as_ref()),
        ValueType::NameOrPath if site::is_path(typed) => path(typed.as_ref()),
        ValueType::Switch => settings::switch(typed).map(Value::from),
        ValueType::List => text::list(typed).iter().map(|item| arg(item)).collect(),
        ValueType::Text | ValueType::NameOrPath | ValueType::Level => arg(typed),
    }
}

/// A user's PATH may not lead to the program that the administrator's does.
fn program(name: &Chosen<OsString>) -> Result<Value> {
    path(&env::which(&name.value).unwrap_or(name.value.clone().into()))
}

fn path(path: &Path) -> Result<Value> {
    arg(fs::absolute(path).as_ref())
}

fn arg(arg: &OsStr) -> Result<Value> {
    text::utf8(arg, "TOML").map(Value::from)
}
