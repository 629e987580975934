//! The version files, which give the release without running any program.

use std::fmt;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::os::fs;
use base::text;

/// Where HIP's version is, below its root. clang's driver looks in the same places.
pub const LOCATIONS: [&str; 2] = ["share/hip/version", "bin/.hipVersion"];

#[derive(Clone, Debug)]
pub struct Version {
    /// The file that gives it.
    pub file: PathBuf,
    pub major: u32,
    pub minor: u32,
    pub patch: String,
    pub hash: String,
}

impl Version {
    /// The version of the HIP in this directory, if there is one.
    pub fn of(root: &Path) -> Result<Option<Self>> {
        for path in LOCATIONS.map(|location| root.join(location)) {
            let text = match fs::read_text(&path) {
                Err(error) if matches!(error.kind(), NotFound | NotADirectory) => continue,
                other => other.map_err(Error::file("read HIP's version file", &path))?,
            };
            return Self::parse(&text, &path).map(Some).map_err(|key| {
                Error::new(
                    format!("HIP's version file {} has no valid {key}", path.display()),
                    "the file is damaged or cut short; reinstall HIP's development package",
                )
            });
        }
        Ok(None)
    }

    /// The first of some directories that has a HIP, with its version.
    pub fn of_first<P: AsRef<Path>>(roots: impl IntoIterator<Item = P>) -> Result<Option<(P, Self)>> {
        for root in roots {
            if let Some(version) = Self::of(root.as_ref())? {
                return Ok(Some((root, version)));
            }
        }
        Ok(None)
    }

    /// On failure, this returns the key that is missing or wrong.
    pub fn parse(text: &str, file: &Path) -> Result<Self, &'static str> {
        let is_plain = |value: &&str| !value.is_empty() && value.chars().all(|c| c.is_ascii_graphic());
        let label = |key| text::assignment(text, key).filter(is_plain).ok_or(key);
        let number = |key| label(key)?.parse().or(Err(key));
        Ok(Self {
            file: file.into(),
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
