//! Finds the files that shape an object although neither the command nor the preprocessor's output
//! shows their contents.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::args::{Argument, Arguments, OptionKind};
use crate::install::search::DEFAULT_ROOT;
use crate::install::{ClangConfig, Habit, Install, Llvm};
use crate::os::{fs, string};
use crate::settings::Variable;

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

/// clang's config files, the files that `-Xarch_` options name and, for HIP, the device libraries.
/// Listing too many only costs time.
pub(super) fn files(
    toolchain: &Toolchain,
    config: ClangConfig,
    arguments: &[Argument],
    compiles_hip: bool,
) -> Vec<PathBuf> {
    let mut files = config.files;
    files.extend(
        arguments
            .of_kinds([OptionKind::OneSide])
            .filter_map(named_file),
    );
    if compiles_hip {
        files.extend(bitcode(toolchain, &[arguments, &config.arguments].concat()));
    }
    let mut seen = HashSet::new();
    files.retain(|file| fs::is_file(file) && seen.insert(fs::id(file)));
    // sccache's server reads them from another working directory.
    files.iter().map(|file| fs::absolute(file)).collect()
}

/// The file in a forwarded option such as `-fprofile-use=FILE`, which a cache does not read as one.
fn named_file(argument: &Argument) -> Option<PathBuf> {
    let bytes = argument.value().as_encoded_bytes();
    Some(string::borrowed(&bytes[memchr::memchr(b'=', bytes)? + 1..]).into())
}

/// Whether clang may take the new offload driver. In doubt the answer is yes, which is safe for both.
pub(super) fn may_use_new_driver(
    llvm: &Llvm,
    config: &ClangConfig,
    arguments: &[Argument],
) -> bool {
    match arguments.last_kind(&[OptionKind::NewDriver, OptionKind::OldDriver]) {
        Some(OptionKind::NewDriver) => true,
        Some(_) => llvm.has(Habit::LacksOldDriver),
        None => {
            config.arguments.has(OptionKind::NewDriver)
                || llvm.has(Habit::PrefersNewDriver)
                || llvm.major().is_none()
        }
    }
}

pub fn bitcode(toolchain: &Toolchain, arguments: &[Argument]) -> Vec<PathBuf> {
    let mut directories = arguments.paths(OptionKind::BitcodeDirectory);
    directories.extend(Variable::HipDeviceLibPath.paths());
    directories.extend(toolchain.device_libs.clone());
    let mut roots = arguments.paths(OptionKind::RocmPath);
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
        .filter(|path| fs::has_extension(path, "bc"));
    directories
        .iter()
        .flat_map(|directory| fs::with_extension(directory, "bc"))
        .chain(named)
        .collect()
}
