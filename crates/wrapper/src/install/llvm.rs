//! One clang, with the programs and files that come with it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use itertools::chain;

use super::CompilerKind;
use crate::args::{Argument, Arguments, OptionKind};
use crate::flagset::{Feature, builtin};
use base::os::fs;

pub struct Llvm {
    /// The directory of its programs.
    pub(super) directory: PathBuf,
    pub clang: Option<PathBuf>,
    resource_dir: OnceCell<Option<PathBuf>>,
    kind: OnceCell<CompilerKind>,
}

impl Llvm {
    pub fn new(directory: PathBuf, clang: Option<PathBuf>) -> Self {
        Self { directory, clang, resource_dir: OnceCell::new(), kind: OnceCell::new() }
    }

    pub fn kind(&self) -> CompilerKind {
        *self.kind.get_or_init(|| self.clang.as_deref().map_or(CompilerKind::Program, CompilerKind::of))
    }

    /// One of the programs that come with clang.
    pub fn tool(&self, name: &str) -> Option<PathBuf> {
        let beside_real = self.clang.iter().map(|clang| fs::resolved(clang).with_file_name(name));
        chain([self.directory.join(name)], beside_real).find(|tool| fs::is_file(tool))
    }

    /// The clang that does the work, if the compiler is only a small program that starts it.
    ///
    /// `amdclang++` starts the `clang++` beside it. In ROCm's wheels, which can hold no symlinks,
    /// that is another small program, and it starts `clang-N`.
    pub fn real_clang(&self) -> Option<PathBuf> {
        let entry = self.clang.as_ref()?;
        let versioned = self.major().map(|major| format!("clang-{major}"));
        let mut names = chain(versioned.as_deref(), fs::name(entry).strip_prefix("amd"));
        let real = names.find_map(|name| self.tool(name))?;
        (!fs::same_file(&real, entry)).then_some(real)
    }

    /// Whether this is AMD's own build. A mere link named `amdclang++` does not count.
    pub fn is_amds(&self) -> bool {
        matches!(&self.clang, Some(clang) if fs::name(&fs::resolved(clang)).starts_with("amd"))
    }

    /// Whether the arguments, or else its version, make clang take the new offload driver.
    pub fn takes_new_driver(&self, arguments: &[Argument]) -> bool {
        match arguments.last_kind(&[OptionKind::NewDriver, OptionKind::OldDriver]) {
            Some(OptionKind::NewDriver) => self.major().is_some(),
            Some(_) => self.has(Feature::LacksOldDriver),
            None => self.has(Feature::PrefersNewDriver),
        }
    }

    pub fn runs_offload_jobs(&self, arguments: &[Argument]) -> bool {
        self.has(Feature::TakesOffloadJobs) && self.takes_new_driver(arguments)
    }

    /// A clang whose version cannot be found is taken to be old.
    pub fn has(&self, feature: Feature) -> bool {
        let is_true_of =
            |major| builtin::FEATURES.iter().any(|(known, versions)| *known == feature && versions.contains(&major));
        self.major().is_some_and(is_true_of)
    }

    /// clang's major version, read from the name of its resource directory.
    pub fn major(&self) -> Option<u32> {
        let version = fs::name(self.resource_dir()?);
        version.split('.').next()?.parse().ok()
    }

    /// This is found from the directories, since asking clang would cost more than all the rest.
    pub fn resource_dir(&self) -> Option<&Path> {
        let beside = |bin: &Path| {
            // clang reports the place that the root's `llvm` link leads to.
            let llvm = bin.parent()?;
            let real = fs::link_target(llvm).map_or(llvm.into(), |real| llvm.with_file_name(real));
            resource_dir_under(&real, "include")
        };
        let beside_real = || beside(fs::resolved(self.clang.as_ref()?).parent()?);
        let find = || {
            let Some(own) = beside(&self.directory) else {
                return beside_real();
            };
            // A link such as Debian's `/usr/bin/clang++-15` shares its directory with those of other versions.
            let leads_away = self.clang.as_deref().and_then(fs::link_target).is_some_and(|to| to.iter().count() > 1);
            let real = if leads_away { beside_real() } else { None };
            real.filter(|real| real.file_name() != own.file_name()).or(Some(own))
        };
        self.resource_dir.get_or_init(find).as_deref()
    }
}

/// The newest `lib/clang/VERSION` of an LLVM tree that has `part`.
pub fn resource_dir_under(llvm: &Path, part: &str) -> Option<PathBuf> {
    fs::newest_first(&llvm.join("lib/clang")).find(|directory| fs::exists(&directory.join(part)))
}
