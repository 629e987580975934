//! The config file, `etc/hipshim.toml`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml::de::{DeTable, DeValue};

use super::{ValueType, Variable};
use crate::flagset::site::{self, Problem};
use crate::settings::{Chosen, Source};
use base::error::{Error, Result};
use base::os::{env, fs};

/// Where the file is, from one level above the executable's directory.
pub const LOCATION: &str = "etc/hipshim.toml";

/// The file's values, each in the form that its variable would have.
#[derive(Clone, Default)]
pub struct Config {
    pub path: Option<PathBuf>,
    values: Vec<(Variable, OsString)>,
}

impl Config {
    /// Reads the file that `HIPSHIM_CONFIG` names, or else the program's own file.
    pub fn find(program: Option<&Path>) -> Result<Self> {
        if let Some(path) = Variable::Config.path() {
            return Self::read(&path).map_err(|error| error.within(Variable::Config.name()));
        }
        let own = program.and_then(|program| Some(program.parent()?.parent()?.join(LOCATION)));
        let Some((path, owner)) = own.and_then(|path| fs::owner(&path).map(|owner| (path, owner))) else {
            return Ok(Self::default());
        };
        // The file can name programs, and nobody has asked for it.
        if owner == env::ROOT_USER || owner == env::user() || Some(owner) == program.and_then(fs::owner) {
            return Self::read(&path);
        }
        let path = path.display();
        let variable = Variable::Config.name();
        Err(Error::new(
            format!("{path} belongs to user {owner}, who is not you, root or the owner of this program"),
            format!("give it to one of those with chown, or name it in {variable} if you trust it"),
        ))
    }

    /// The file of this process.
    pub fn current() -> Result<Self> {
        Self::find(env::executable().as_deref())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = site::read_toml(path, "read the config file")?;
        let remedy = "correct that line; docs/settings.md lists the keys";
        let locate = |problem| site::located(path, &text, problem, remedy);
        let table = DeTable::parse(&text).map_err(|error| locate(error.into()))?;
        let mut values = Vec::new();
        for (key, value) in table.get_ref() {
            let offset = key.span().start;
            let entry = read_entry(key.get_ref(), value.get_ref(), path);
            values.extend(entry.map_err(|message| locate(Problem { offset, message }))?);
        }
        let path = Some(path.to_owned());
        Ok(Self { path, values })
    }

    /// The same file as if it did not have some keys.
    pub fn without(mut self, variables: &[Variable]) -> Self {
        self.values.retain(|(set, _)| !variables.contains(set));
        self
    }

    pub fn get(&self, variable: Variable) -> Option<Chosen<OsString>> {
        let (_, value) = self.values.iter().find(|(set, _)| *set == variable)?;
        let source = Source::Config { key: variable.describe().key?, file: self.path.clone()? };
        Some(Chosen { value: value.clone(), source })
    }
}

/// An empty value counts as unset.
fn read_entry(key: &str, value: &DeValue, file: &Path) -> Result<Option<(Variable, OsString)>, String> {
    let variables = Variable::ALL.iter().copied();
    let key_of = |variable: &Variable| variable.describe().key;
    let Some(variable) = variables.clone().find(|known| key_of(known) == Some(key)) else {
        let valid = Variable::ALL.iter().filter_map(key_of).join(", ");
        return Err(format!("unknown key `{key}`, expected one of {valid}"));
    };
    let value_type = variable.describe().value_type;
    let Some(text) = as_text(value, value_type).filter(|text| !text.contains('\0')) else {
        let is_list = value_type == ValueType::List;
        let or_list = if is_list { " or a list of them" } else { "" };
        return Err(format!("`{key}` must be a quoted string{or_list}"));
    };
    let is_path = matches!(value_type, ValueType::Path | ValueType::NewPath)
        || value_type == ValueType::NameOrPath && site::is_path(text.as_ref());
    Ok(match text {
        _ if text.is_empty() => None,
        // A relative path starts from the file.
        _ if is_path => Some((variable, fs::absolute(&file.with_file_name(text)).into())),
        _ => Some((variable, text.into())),
    })
}

fn as_text(value: &DeValue, value_type: ValueType) -> Option<String> {
    match (value, value_type) {
        (DeValue::String(text), _) => Some(text.trim().to_owned()),
        (DeValue::Integer(level), ValueType::Level | ValueType::Switch) => Some(level.as_str().to_owned()),
        (DeValue::Boolean(is_on), ValueType::Level | ValueType::Switch) => Some(is_on.to_string()),
        // The digits are kept as they were written, so that 7.10 does not become 7.1.
        (DeValue::Float(release), ValueType::NameOrPath) => Some(release.as_str().to_owned()),
        (DeValue::Array(items), ValueType::List) => {
            let texts = items.iter().map(|item| as_text(item.get_ref(), ValueType::Text));
            Some(texts.collect::<Option<Vec<_>>>()?.join(","))
        }
        _ => None,
    }
}
