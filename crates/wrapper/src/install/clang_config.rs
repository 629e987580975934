//! Reads the config files from which clang takes further arguments.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use super::Llvm;
use crate::args::{self, Argument, Arguments, OptionKind, Origin, response};
use crate::flagset::Platform;
use base::os::fs;
use base::text;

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
        // AMD's `amdclang++` leads to a program beside the clang that it starts.
        let linked =
            llvm.clang.iter().filter(|clang| fs::link_target(clang).is_some()).map(|clang| fs::resolved(clang));
        let programs = linked.chain(llvm.clang.clone());
        let mut directories = programs.map(|path| path.with_file_name("")).collect_vec();
        directories.push(llvm.directory.join(""));
        directories.push(SYSTEM_CONFIGS.into());
        if fs::is_dir(SYSTEM_CONFIGS.as_ref()) {
            // Gentoo has a directory for each version.
            directories.extend(llvm.major().map(|major| Path::new(SYSTEM_CONFIGS).join(major.to_string())));
        }
        directories.dedup();
        directories.extend(given.paths(OptionKind::ConfigDirectory));
        let configs_in = |directory: &PathBuf| fs::with_extension(directory, "cfg");
        let mut files = directories.iter().flat_map(configs_in).collect_vec();
        for name in given.paths(OptionKind::ConfigFile) {
            // clang looks for a bare name in its directories.
            files.extend(directories.iter().map(|directory| directory.join(&name)));
            files.push(name);
        }

        let mut arguments = Vec::new();
        let mut read = BTreeSet::new();
        let mut next = 0;
        while let Some(file) = files.get(next).cloned() {
            next += 1;
            if fs::is_file(&file) && read.insert(fs::id(&file)) {
                let own = arguments_in(&file);
                let included = own.iter().filter_map(|arg| text::strip_prefix(&arg.arg, "@"));
                let nested = chain(included.map(Into::into), own.paths(OptionKind::ConfigFile));
                files.extend(nested.map(|name| file.with_file_name(name)));
                arguments.extend(own);
            }
        }
        Self { directories, files, arguments }
    }
}

fn arguments_in(config: &Path) -> Vec<Argument> {
    let contents = fs::read_text(config).unwrap_or_default();
    let is_code = |line: &&str| !line.trim_start().starts_with('#');
    let code = contents.lines().filter(is_code).join("\n");
    let code = code.replace("<CFGDIR>", &config.with_file_name("").to_string_lossy());
    let args = response::split(code.as_bytes());
    args::classify(args, Platform::Amd, Origin::User)
}
