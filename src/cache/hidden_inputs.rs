//! Finds the files that shape an object although neither the command nor the preprocessor's output
//! shows their contents.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::args::{self, Argument, Arguments, OptionKind, Origin, response};
use crate::flagset::Platform;
use crate::install::roots::DEFAULT_ROOT;
use crate::install::{Install, Llvm};
use crate::os::fs;
use crate::settings::Variable;
use crate::text;

/// Where the clangs of Fedora and Debian look for config files, besides their own directory.
const SYSTEM_CONFIGS: &str = "/etc/clang";

/// A compiler, and the places from which it may take the device libraries unless it is told others.
pub struct Toolchain<'a> {
    pub llvm: &'a Llvm,
    roots: Vec<PathBuf>,
    device_libs: Option<PathBuf>,
}

impl<'a> Toolchain<'a> {
    pub fn of(install: &'a Install) -> Self {
        let device_libs = install.device_libs().map(|libs| libs.directory.clone());
        Self {
            llvm: &install.llvm,
            roots: vec![install.roots.rocm.value.clone()],
            device_libs,
        }
    }

    /// For a clang that is left to find its ROCm by itself.
    pub fn around(llvm: &'a Llvm) -> Self {
        let programs = Vec::from_iter(
            llvm.clang
                .iter()
                .flat_map(|clang| [fs::absolute(clang), fs::resolved(clang)]),
        );
        let above_clang = programs
            .iter()
            .flat_map(|program| program.ancestors())
            .map(PathBuf::from);
        let roots = above_clang
            .chain(Variable::RocmPath.path())
            .chain([DEFAULT_ROOT.into()])
            .collect();
        Self {
            llvm,
            roots,
            device_libs: None,
        }
    }
}

/// clang's config files, and the arguments in them.
pub struct ClangConfig {
    pub files: Vec<PathBuf>,
    pub arguments: Vec<Argument>,
}

/// clang's config files and, for HIP, the device libraries. Listing too many only costs time.
pub(super) fn files(
    toolchain: &Toolchain,
    arguments: &[Argument],
    compiles_hip: bool,
) -> Vec<PathBuf> {
    let config = ClangConfig::read(toolchain.llvm, arguments);
    let mut files = config.files;
    if compiles_hip {
        files.extend(bitcode(toolchain, &[arguments, &config.arguments].concat()));
    }
    let mut seen = HashSet::new();
    files.retain(|file| fs::is_file(file) && seen.insert(fs::id(file)));
    // sccache's server reads them from another working directory.
    files.iter().map(|file| fs::absolute(file)).collect()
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
            .chain(paths(given, OptionKind::ConfigDirectory));
        let mut files =
            Vec::from_iter(directories.flat_map(|directory| with_extension(&directory, "cfg")));
        files.extend(paths(given, OptionKind::ConfigFile));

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
                    .chain(paths(&own, OptionKind::ConfigFile));
                files.extend(nested.map(|name| file.with_file_name(name)));
                arguments.extend(own);
            }
        }
        Self { files, arguments }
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

pub fn bitcode(toolchain: &Toolchain, arguments: &[Argument]) -> Vec<PathBuf> {
    let mut directories = paths(arguments, OptionKind::BitcodeDirectory);
    directories.extend(Variable::HipDeviceLibPath.paths());
    directories.extend(toolchain.device_libs.clone());
    let mut roots = paths(arguments, OptionKind::RocmPath);
    roots.extend_from_slice(&toolchain.roots);
    roots.extend(
        toolchain
            .llvm
            .resource_dir()
            .into_iter()
            .flat_map(|directory| [directory.to_owned(), directory.join("lib")]),
    );
    directories.extend(roots.iter().map(|root| root.join("amdgcn/bitcode")));
    let mut seen = HashSet::new();
    directories.retain(|directory| seen.insert(fs::id(directory)));

    // Bitcode can also be named in the value of an option such as -Xclang.
    let others = arguments
        .iter()
        .filter(|argument| argument.kind != OptionKind::Output);
    let named = others
        .map(|argument| PathBuf::from(argument.value()))
        .filter(|path| has_extension(path, "bc"));
    directories
        .iter()
        .flat_map(|directory| with_extension(directory, "bc"))
        .chain(named)
        .collect()
}

fn paths(arguments: &[Argument], kind: OptionKind) -> Vec<PathBuf> {
    arguments
        .of_kinds([kind])
        .map(|option| option.value().into())
        .collect()
}

fn with_extension(directory: &Path, extension: &str) -> Vec<PathBuf> {
    fs::entries(directory)
        .into_iter()
        .filter(|path| has_extension(path, extension))
        .collect()
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}
