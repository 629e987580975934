//! The config file, `etc/hipshim.toml`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Chosen, Source};
use crate::error::{Error, Result};
use crate::flagset::site::{self, Problem};
use crate::os::{env, fs};

/// Where the file is, from one level above the executable's directory.
pub const LOCATION: &str = "etc/hipshim.toml";

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Name,
    Directory,
    /// A name, or else a file's path.
    NameOrPath,
    List,
    Level,
}

const KEYS: [(&str, Type); 10] = [
    ("rocm_path", Type::Directory),
    ("hip_path", Type::Directory),
    ("clang_path", Type::Directory),
    ("device_lib_path", Type::Directory),
    ("profile", Type::Name),
    ("flagset", Type::NameOrPath),
    ("disable", Type::List),
    ("device_opt", Type::Level),
    ("targets", Type::List),
    ("launcher", Type::NameOrPath),
];

/// Each key's value, in the form that its variable would have.
#[derive(Default)]
pub struct Config {
    pub path: Option<PathBuf>,
    values: BTreeMap<&'static str, OsString>,
}

impl Config {
    /// The file that `HIPSHIM_CONFIG` names, else the program's own. Never the working directory's.
    pub fn find(program: Option<&Path>) -> Result<Self> {
        if let Some(path) = env::path("HIPSHIM_CONFIG") {
            return Self::read(&path).map_err(|error| {
                Error::new(format!("HIPSHIM_CONFIG: {}", error.cause), error.remedy)
            });
        }
        let own = program.and_then(|program| Some(program.parent()?.parent()?.join(LOCATION)));
        own.filter(|path| fs::exists(path))
            .map_or_else(|| Ok(Self::default()), |path| Self::read(&path))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = site::read_toml(path, "read the config file")?;
        let locate = |problem| {
            site::located(
                path,
                &text,
                problem,
                "correct that line; docs/settings.md lists the keys",
            )
        };
        let table = DeTable::parse(&text).map_err(|error| locate(error.into()))?;
        let mut values = BTreeMap::new();
        for (written, value) in table.get_ref() {
            let refuse = |message| {
                locate(Problem {
                    offset: written.span().start,
                    message,
                })
            };
            let Some(&(key, kind)) = KEYS.iter().find(|(key, _)| key == written.get_ref()) else {
                let valid = KEYS.map(|(key, _)| key).join(", ");
                return Err(refuse(format!(
                    "unknown key `{}`, expected one of {valid}",
                    written.get_ref()
                )));
            };
            let text = as_text(value, kind)
                .filter(|text| !text.contains('\0'))
                .ok_or_else(|| {
                    refuse(format!(
                        "`{key}` must be a quoted string{}",
                        if kind == Type::List {
                            " or a list of them"
                        } else {
                            ""
                        }
                    ))
                })?;
            let is_path =
                kind == Type::Directory || kind == Type::NameOrPath && site::is_path(text.as_ref());
            if !text.is_empty() {
                values.insert(
                    key,
                    if is_path {
                        beside(path, &text)
                    } else {
                        text.into()
                    },
                );
            }
        }
        Ok(Self {
            path: Some(path.to_owned()),
            values,
        })
    }

    pub fn get(&self, key: &'static str) -> Option<Chosen<OsString>> {
        let value = self.values.get(key)?.clone();
        Some(Chosen {
            value,
            source: Source::Config {
                key,
                file: self.path.clone()?,
            },
        })
    }
}

fn as_text(value: &Spanned<DeValue>, kind: Type) -> Option<String> {
    match (value.get_ref(), kind) {
        (DeValue::String(text), _) => Some(text.trim().to_owned()),
        (DeValue::Integer(level), Type::Level) => Some(level.as_str().to_owned()),
        (DeValue::Boolean(false), Type::Level) => Some(String::new()),
        // The digits as they were written, so that 7.10 is not 7.1.
        (DeValue::Float(release), Type::NameOrPath) => Some(release.as_str().to_owned()),
        (DeValue::Array(items), Type::List) => Some(
            items
                .iter()
                .map(|item| as_text(item, Type::Name))
                .collect::<Option<Vec<_>>>()?
                .join(","),
        ),
        _ => None,
    }
}

/// A path in the file is relative to the file.
fn beside(config: &Path, path: &str) -> OsString {
    let path = config.with_file_name(path);
    std::path::absolute(&path).unwrap_or(path).into()
}
