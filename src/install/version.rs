//! The version files, which give the release without running any program.

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::os::fs;
use crate::text;

/// Where HIP's version is, below its root. clang's driver looks in the same places.
pub const LOCATIONS: [&str; 2] = ["share/hip/version", "bin/.hipVersion"];

#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: String,
    pub hash: String,
}

impl Version {
    /// The version of the HIP in this directory and the file that gives it, if there is one.
    pub fn of(root: &Path) -> Result<Option<(Self, PathBuf)>> {
        for path in LOCATIONS.map(|location| root.join(location)) {
            let text = match fs::read_text(&path) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
                {
                    continue;
                }
                other => other.map_err(Error::file("read HIP's version file", &path))?,
            };
            let version = Self::parse(&text).map_err(|key| {
                let cause = format!("HIP's version file {} has no valid {key}", path.display());
                Error::new(
                    cause,
                    "the file is damaged or cut short; reinstall HIP's development package",
                )
            })?;
            return Ok(Some((version, path)));
        }
        Ok(None)
    }

    /// On failure, this returns the key that is missing or wrong.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let number = |key| {
            text::assignment(text, key)
                .and_then(|value| value.parse().ok())
                .ok_or(key)
        };
        let label = |key| {
            let is_plain = |value: &&str| {
                value.bytes().all(|byte| byte.is_ascii_graphic()) && !value.is_empty()
            };
            text::assignment(text, key).filter(is_plain).ok_or(key)
        };
        Ok(Self {
            major: number("HIP_VERSION_MAJOR")?,
            minor: number("HIP_VERSION_MINOR")?,
            patch: label("HIP_VERSION_PATCH")?.to_owned(),
            // Callers split the version at the dash, so it is always there.
            hash: label("HIP_VERSION_GITHASH").unwrap_or("0").to_owned(),
        })
    }

    pub fn numbers(&self) -> String {
        format!("{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// ROCm's major and minor numbers, if the root has a file that gives them.
pub fn of_rocm(root: &Path) -> Option<(u32, u32)> {
    let numbers = fs::numbers_in(&fs::read_text(&root.join(".info/version")).ok()?);
    let [major, minor, ..] = numbers[..] else {
        return None;
    };
    Some((major.try_into().ok()?, minor.try_into().ok()?))
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}-{}", self.numbers(), self.hash)
    }
}
