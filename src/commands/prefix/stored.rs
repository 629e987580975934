//! The settings that a prefix stores in its config file.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Value};

use crate::error::{Error, Result};
use crate::flagset::site;
use crate::os::{env, fs};
use crate::session::Session;
use crate::settings::{Chosen, Jobs, Variable, config};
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
        let cause = if variable.is_set() {
            format!(" ({} is set)", variable.name())
        } else {
            String::new()
        };
        changes.push(format!("{key}: {old} -> {new}{cause}"));
        match value {
            Some(mut value) => {
                *value.decor_mut() = before
                    .map(|before| before.decor().clone())
                    .unwrap_or_default();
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
        Some(Value::Array(items)) => {
            Vec::from_iter(items.iter().map(|item| shown(&Some(item.clone())))).join(",")
        }
        Some(other) => other.clone().decorated("", "").to_string(),
    }
}

fn values(session: &Session) -> Result<Vec<(Variable, Option<Value>)>> {
    let (settings, roots) = (&session.settings, &session.install.roots);
    let word = |word: Option<&OsStr>| {
        word.map(|word| text::utf8(word, "TOML").map(Value::from))
            .transpose()
    };
    let path = |path: Option<&Path>| word(path.map(fs::absolute).as_deref().map(Path::as_os_str));
    let named =
        |place: &Option<Chosen<PathBuf>>| path(place.as_ref().map(|place| place.value.as_path()));
    let list = |words: Vec<&str>| (!words.is_empty()).then(|| Value::from_iter(words));
    // A user's PATH may not lead to the program that the administrator's does.
    let program = |setting: &Option<Chosen<OsString>>| {
        let found = setting
            .as_ref()
            .map(|setting| env::which(&setting.value).unwrap_or(setting.value.clone().into()));
        path(found.as_deref())
    };
    let flagset = match settings
        .flagset_name
        .as_ref()
        .map(|name| name.value.as_os_str())
    {
        Some(name) if site::is_path(name) => path(Some(name.as_ref()))?,
        release => word(release)?,
    };
    let targets = settings
        .targets
        .iter()
        .flat_map(|targets| &targets.value)
        .map(|name| text::utf8(name, "TOML"));
    let jobs = settings.jobs.as_ref().map(|jobs| jobs.value);
    // The HIP root is stored only where the ROCm root does not lead to it.
    let hip_is_inside =
        roots.hip.value == roots.rocm.value || roots.hip.value == roots.rocm.value.join("hip");

    Ok(vec![
        (Variable::RocmPath, path(Some(&roots.rocm.value))?),
        (
            Variable::HipPath,
            path((!hip_is_inside).then_some(&roots.hip.value))?,
        ),
        (Variable::ClangPath, named(&roots.clang_path)?),
        (Variable::DeviceLibPath, named(&roots.device_lib_path)?),
        (Variable::Profile, Some(settings.profile.value.name.into())),
        (Variable::Flagset, flagset),
        (Variable::Disable, list(settings.disabled.clone())),
        (
            Variable::DeviceOpt,
            settings.device_opt.as_ref().map(Value::from),
        ),
        (Variable::Targets, list(targets.collect::<Result<_>>()?)),
        (Variable::Launcher, program(&settings.launcher)?),
        (
            Variable::Jobs,
            jobs.as_ref().map(Jobs::to_string).map(Value::from),
        ),
        (
            Variable::SkipEmpty,
            (!settings.skips_empty).then(|| false.into()),
        ),
        (Variable::Gcc, program(&settings.gcc)?),
        (Variable::Rpath, settings.rpath.then(|| true.into())),
    ])
}
