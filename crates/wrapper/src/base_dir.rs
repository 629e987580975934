//! Rewrites absolute paths under `HIPSHIM_BASE_DIR` as relative ones, so that two checkouts run the same command.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::args::{
    Argument, DEPENDENCY_TARGETS, INPUT_FILES, OUTPUT_PATHS, OptionIndex, OptionKind, PREFIX_MAPS, SEARCH_DIRECTORIES,
};
use crate::launcher::Launcher;
use crate::settings::Settings;
use base::os::{fs, string};
use base::text;

#[derive(Clone, Debug)]
pub struct BaseDir {
    /// The directory as the user wrote it.
    written: PathBuf,
    /// The same directory and the working directory, with symlinks resolved.
    real: PathBuf,
    working_directory: PathBuf,
}

impl BaseDir {
    /// The base directory from the settings, or else from the `launcher` that is to run the command. `directory` is
    /// the command's working directory, which is empty for this process's own.
    pub fn of(settings: &Settings, launcher: Option<&Launcher>, directory: &Path) -> Option<Self> {
        let written = settings.base_dir.clone().or_else(|| launcher?.base_directory())?;
        let working_directory = Some(fs::resolved(&directory.join("."))).filter(|path| path.is_absolute())?;
        Some(Self { real: fs::resolved(&written), written, working_directory })
    }

    /// The path from the working directory, for a path under the base directory. It leads to the same file, because
    /// each `..` climbs out of a real directory.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        let below = path.strip_prefix(&self.written).or(path.strip_prefix(&self.real)).ok()?;
        let path = self.real.join(below);
        let mut relative = PathBuf::new();
        for ancestor in self.working_directory.ancestors() {
            if let Ok(rest) = path.strip_prefix(ancestor) {
                relative.extend(rest);
                break;
            }
            relative.push("..");
        }
        // A compiler would take these first characters for an option, a response file or the sysroot.
        if matches!(text::bytes(&relative), [] | [b'-' | b'@' | b'=' | b'$', ..]) {
            return Some(Path::new(".").iter().chain(&relative).collect());
        }
        Some(relative)
    }

    /// What tells a source from the build's other sources, and is the same in every checkout. The relative path would
    /// not do for `a/k.cpp` and `b/k.cpp` when each is compiled in its own directory. So in a Git checkout, the
    /// directories that the relative path leaves out are put before it.
    pub fn identity_of(&self, real_source: &Path) -> Option<PathBuf> {
        let relative = self.relative(real_source)?;
        let shared = self.working_directory.ancestors().find(|ancestor| real_source.starts_with(ancestor))?;
        let under_base = shared.ancestors().take_while(|ancestor| ancestor.starts_with(&self.real));
        let checkout = under_base.filter(|ancestor| is_checkout(ancestor)).last().unwrap_or(shared);
        Some(shared.strip_prefix(checkout).ok()?.join(relative))
    }

    /// The new spelling of each argument that names an input under the base directory, with its position. Outputs keep
    /// their names, because Make and Ninja look for those names in the dependency file.
    pub fn rewrite_inputs(&self, arguments: &[Argument]) -> Vec<(usize, Vec<OsString>)> {
        let mut paths = OptionIndex::new(arguments).find(&[&SEARCH_DIRECTORIES[..], &INPUT_FILES].concat());
        for (position, argument) in arguments.iter().enumerate() {
            if argument.kind == OptionKind::Input {
                paths.push((position, &argument.arg));
            }
        }
        self.rewrite(arguments, paths)
    }

    /// The same for the arguments that name an output, or the directory that a prefix map hides.
    pub fn rewrite_others(&self, arguments: &[Argument]) -> Vec<(usize, Vec<OsString>)> {
        let index = OptionIndex::new(arguments);
        let mut rewritten = self.rewrite(arguments, index.find(&[&OUTPUT_PATHS[..], &DEPENDENCY_TARGETS].concat()));
        for (position, map) in index.find(&PREFIX_MAPS) {
            if let Some((old, new)) = text::bytes(map).split_once_str("=")
                && let Some(relative) = self.relative(string::borrowed(old).as_ref())
            {
                let new_map = string::owned([text::bytes(&relative), new].join(&b'='));
                rewritten.push((position, arguments[position].with_value(map, &new_map)));
            }
        }
        rewritten
    }

    fn rewrite(&self, arguments: &[Argument], paths: Vec<(usize, &OsStr)>) -> Vec<(usize, Vec<OsString>)> {
        let mut rewritten = Vec::new();
        for (position, path) in paths {
            if let Some(relative) = self.relative(path.as_ref()) {
                rewritten.push((position, arguments[position].with_value(path, relative.as_ref())));
            }
        }
        rewritten
    }

    /// An argument for a cache's key, from which the base directory is left out.
    pub fn without_base(&self, arg: &OsStr) -> Vec<u8> {
        let base = PathBuf::from_iter(self.written.components());
        text::bytes(arg).replacen(text::bytes(&base), "", 1)
    }
}

/// Spack unpacks every package's sources into a directory of this name.
fn is_checkout(directory: &Path) -> bool {
    fs::exists(&directory.join(".git")) || fs::name(directory) == "spack-src"
}

#[cfg(test)]
mod tests {
    use super::BaseDir;

    #[test]
    fn only_paths_under_the_base_become_relative() {
        let base = BaseDir { written: "/link/".into(), real: "/real".into(), working_directory: "/real/build".into() };
        for (path, relative) in [
            ("/link/src/k.cpp", Some("../src/k.cpp")),
            ("/real/build/gen/../k.h", Some("gen/../k.h")),
            ("/link/build", Some(".")),
            ("/link/build/-k.cpp", Some("./-k.cpp")),
            ("/linked/k.cpp", None),
            ("link/k.cpp", None),
        ] {
            assert_eq!(base.relative(path.as_ref()).as_deref().and_then(|path| path.to_str()), relative);
        }
    }
}
