//! How clang spells the paths of headers. The spelling shows in `__FILE__`, in diagnostics and in dependency
//! files, so a preamble must not change it.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::pass::HEADER_NAME;
use crate::os::{fs, string};
use crate::text;

/// A file's directory as it is written. `Path::parent` would drop a `.` that clang keeps.
pub fn directory_of(file: &Path) -> &OsStr {
    let bytes = text::bytes(file);
    match bytes.rfind_byte(b'/') {
        Some(slash) => without_last_slashes(string::borrowed(&bytes[..=slash]).as_ref()),
        None => OsStr::new("."),
    }
}

pub fn without_last_slashes(directory: &Path) -> &OsStr {
    let bytes = text::bytes(directory);
    let last = bytes.rfind_not_byteset("/");
    string::borrowed(last.map_or(bytes, |last| &bytes[..=last]))
}

/// The path under which clang finds a name in quotes beside a file.
pub fn beside(file: &Path, name: &[u8]) -> PathBuf {
    Path::new(directory_of(file)).join(string::borrowed(name))
}

/// The path that a precompiled header holds for a file: from the root, and without any `.` in it.
pub fn full(path: &Path) -> PathBuf {
    fs::absolute(path).components().collect()
}

/// The headers that clang knows by another name once they are precompiled: that name, and the usual one.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Renamed(Vec<(OsString, OsString)>);

impl Renamed {
    pub fn of(preprocessed: &[u8]) -> Self {
        let names = preprocessed
            .split_str("\n")
            .filter_map(|line| Some(line.strip_prefix(b"# 1 \"")?.rsplit_once_str("\"")?.0))
            .filter(|name| !name.starts_with(b"<") && !name.ends_with(HEADER_NAME.as_bytes()));
        let pairs = BTreeSet::from_iter(names).into_iter().map(|name| {
            let name = string::owned(name);
            (full(name.as_ref()).into_os_string(), name)
        });
        Self(pairs.filter(|(full, name)| full != name).collect())
    }

    pub fn first(&self) -> Option<&OsStr> {
        self.0.first().map(|(_, usual)| &**usual)
    }

    /// A line of a diagnostic, with the usual names.
    pub fn mend(&self, line: &[u8]) -> Vec<u8> {
        self.0.iter().fold(line.to_vec(), |line, (full, usual)| {
            let [full, usual] =
                [full, usual].map(|name| text::append(name, ":").into_encoded_bytes());
            line.replace(full, usual)
        })
    }

    /// The starts of the paths that no result may hold. clang 15 names a directory as it has first met it, so
    /// a header that is read after the preamble is renamed with its neighbours, unless clang has met their
    /// directory before.
    pub fn traces(&self, met_before: &[&Path]) -> BTreeSet<OsString> {
        let met = BTreeSet::from_iter(met_before.iter().filter_map(|directory| fs::id(directory)));
        let trace = |(full, _): &(OsString, OsString)| {
            let directory = directory_of(full.as_ref());
            match fs::id(directory.as_ref()).is_some_and(|id| met.contains(&id)) {
                true => full.clone(),
                false => text::append(directory, "/"),
            }
        };
        self.0.iter().map(trace).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::beside;

    #[test]
    fn a_header_beside_a_source_is_spelled_as_clang_spells_it() {
        for (source, header) in [
            ("k.cpp", "./a.h"),
            ("src/./k.cpp", "src/./a.h"),
            ("/src//k.cpp", "/src/a.h"),
        ] {
            assert_eq!(beside(source.as_ref(), b"a.h").as_os_str(), header);
        }
    }
}
