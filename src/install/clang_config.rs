//! Reads the config files from which clang takes further arguments.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Llvm;
use crate::args::{self, Argument, Arguments, OptionKind, Origin, response};
use crate::flagset::Platform;
use crate::os::fs;
use crate::text;

/// Where the clangs of Fedora and Debian look for config files, besides their own directory.
const SYSTEM_CONFIGS: &str = "/etc/clang";

/// clang's config files, and the arguments in them.
pub struct ClangConfig {
    /// The directories in which they were looked for.
    pub directories: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
    pub arguments: Vec<Argument>,
}

impl ClangConfig {
    /// Reads every file that clang might read, whichever driver and target it has.
    pub fn read(llvm: &Llvm, given: &[Argument]) -> Self {
        let programs = llvm.clang.iter().cloned().chain(llvm.real_clang());
        let beside_programs = programs
            .flat_map(|path| [fs::resolved(&path), path])
            .map(|path| path.with_file_name(""));
        let directories = beside_programs
            .chain([SYSTEM_CONFIGS.into()])
            .chain(given.paths(OptionKind::ConfigDirectory))
            .collect::<Vec<_>>();
        let mut files = Vec::from_iter(
            directories
                .iter()
                .flat_map(|directory| fs::with_extension(directory, "cfg")),
        );
        files.extend(given.paths(OptionKind::ConfigFile));

        let (mut arguments, mut read, mut next) = (Vec::new(), HashSet::new(), 0);
        while let Some(file) = files.get(next).cloned() {
            next += 1;
            if fs::is_file(&file) && read.insert(fs::id(&file)) {
                let own = arguments_in(&file);
                let included = own
                    .iter()
                    .filter_map(|argument| text::strip_prefix(&argument.word, "@"));
                let nested = included
                    .map(PathBuf::from)
                    .chain(own.paths(OptionKind::ConfigFile));
                files.extend(nested.map(|name| file.with_file_name(name)));
                arguments.extend(own);
            }
        }
        Self {
            directories,
            files,
            arguments,
        }
    }
}

fn arguments_in(config: &Path) -> Vec<Argument> {
    let contents = fs::read_text(config).unwrap_or_default();
    let lines = Vec::from_iter(
        contents
            .lines()
            .filter(|line| !line.trim_start().starts_with('#')),
    );
    let text = lines
        .join("\n")
        .replace("<CFGDIR>", &config.with_file_name("").to_string_lossy());
    args::classify(
        response::split(text.as_bytes()),
        Platform::Amd,
        Origin::User,
    )
}
