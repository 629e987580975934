//! Files that shape an object although neither the command nor the preprocessor's output shows their contents.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::args::response;
use crate::install::Install;
use crate::os::{env, fs};
use crate::plan::Plan;

/// Where Fedora's and Debian's clangs look for config files, besides their own directory.
const SYSTEM_CONFIGS: &str = "/etc/clang";

/// clang's config files and, for HIP, the device libraries. Listing too many only costs time.
pub fn of(install: &Install, plan: &Plan) -> Vec<PathBuf> {
    let mut words: Vec<_> = plan.words.iter().map(|word| word.text.clone()).collect();
    let mut files = config_files(install, &mut words);
    if plan.shape.hip {
        files.extend(bitcode(install, &words));
    }
    let mut seen = HashSet::new();
    files.retain(|file| fs::is_file(file) && seen.insert(fs::id(file)));
    // sccache's server reads them from another working directory.
    files
        .into_iter()
        .filter_map(|file| std::path::absolute(file).ok())
        .collect()
}

/// Also adds what the files say to `words`, since they can name device libraries and further files.
pub fn config_files(install: &Install, words: &mut Vec<OsString>) -> Vec<PathBuf> {
    let programs = install.clang.iter().cloned().chain(install.clang_behind());
    let mut directories: Vec<_> = programs
        .flat_map(|path| [fs::resolved(&path), path])
        .map(|path| path.with_file_name(""))
        .collect();
    directories.push(SYSTEM_CONFIGS.into());
    directories.extend(values(
        words,
        &["--config-system-dir=", "--config-user-dir="],
    ));

    let mut files: Vec<_> = directories
        .iter()
        .flat_map(|directory| with_extension(directory, "cfg"))
        .collect();
    files.extend(values(words, &["--config="]));
    files.extend(
        words
            .windows(2)
            .filter(|pair| pair[0] == "--config")
            .map(|pair| PathBuf::from(&pair[1])),
    );
    let mut read = HashSet::new();
    let mut next = 0;
    while let Some(file) = files.get(next).cloned() {
        next += 1;
        let Some(Ok(contents)) =
            (fs::is_file(&file) && read.insert(fs::id(&file))).then(|| fs::read_text(&file))
        else {
            continue;
        };
        let directory = file.with_file_name("");
        let lines = contents
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        let text = lines
            .collect::<Vec<_>>()
            .join("\n")
            .replace("<CFGDIR>", &directory.to_string_lossy());
        let said: Vec<_> = response::split(text.as_bytes()).collect();
        files.extend(
            values(&said, &["@", "--config="])
                .iter()
                .map(|nested| directory.join(nested)),
        );
        words.extend(said);
    }
    files
}

pub fn bitcode(install: &Install, words: &[OsString]) -> Vec<PathBuf> {
    let mut directories = values(
        words,
        &["--hip-device-lib-path=", "--rocm-device-lib-path="],
    );
    directories.extend(env::path_list("HIP_DEVICE_LIB_PATH"));
    directories.extend(install.device_libs().map(|libs| libs.directory.clone()));
    let resources = install
        .resource_dir()
        .into_iter()
        .flat_map(|directory| [directory.to_owned(), directory.join("lib")]);
    let roots = values(words, &["--rocm-path="])
        .into_iter()
        .chain([install.roots.rocm.value.clone()])
        .chain(resources);
    directories.extend(roots.map(|root| root.join("amdgcn/bitcode")));

    let mut seen = HashSet::new();
    directories.retain(|directory| seen.insert(fs::id(directory)));
    let named = words.iter().map(PathBuf::from).chain(values(
        words,
        &["--hip-device-lib=", "--gpu-instrument-lib="],
    ));
    let output = words
        .windows(2)
        .rfind(|pair| pair[0] == "-o")
        .map(|pair| Path::new(&pair[1]));
    let named = named.filter(|path| {
        path.extension().is_some_and(|found| found == "bc") && Some(path.as_path()) != output
    });
    directories
        .iter()
        .flat_map(|directory| with_extension(directory, "bc"))
        .chain(named)
        .collect()
}

fn values(words: &[OsString], options: &[&str]) -> Vec<PathBuf> {
    let value = |word: &OsString| {
        options
            .iter()
            .find_map(|option| word.as_bytes().strip_prefix(option.as_bytes()))
            .map(|path| OsStr::from_bytes(path).into())
    };
    words.iter().filter_map(value).collect()
}

fn with_extension(directory: &Path, extension: &str) -> Vec<PathBuf> {
    fs::entries(directory)
        .into_iter()
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}
