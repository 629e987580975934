//! Checks that the parts of the installation are there, and that they suit each other.

use std::cmp::Ordering;

use super::Findings;
use crate::report::{ADDED, row};
use base::error::Result;
use base::os::{Job, env, fs};
use wrapper::args::{Arguments, OptionKind};
use wrapper::flagset::{Evidence, Layer, RELEASES};
use wrapper::install::gcc::{self, Gcc};
use wrapper::install::version::{self, Version};
use wrapper::install::{RUNTIME_LIBRARY, bitcode_producer, clang_major, search};
use wrapper::session::Session;
use wrapper::settings::Chosen;

impl Findings {
    pub(super) fn list_installations(&mut self, session: &Session) {
        let used = &session.install.roots;
        let all = used.with_others();
        for (Chosen { value: root, .. }, hip) in all.iter().filter(|_| all.len() > 1) {
            let version = match version::of_rocm(root) {
                Some((major, minor)) => format!("ROCm {major}.{minor}, HIP {}", hip.numbers()),
                None => format!("HIP {}", hip.numbers()),
            };
            let path = root.display();
            self.installations.push(if fs::same_file(root, &used.hip.value) {
                row![path, version, format!("used: {}", used.rocm.source)].styled(ADDED)
            } else {
                row![path, version, "not used; ROCM_PATH would choose it"]
            });
        }
    }

    pub(super) fn check_release(&mut self, session: &Session) {
        let roots = &session.install.roots;
        let table = roots.release;
        let hip = &roots.version;
        let has_own_table = match roots.rocm_version {
            Some(rocm) => rocm == table.version,
            None => (hip.major, hip.minor) == table.hip_version,
        };
        if !has_own_table {
            let problem = if RELEASES.iter().any(|other| other.version > table.version) {
                "has no table of its own"
            } else {
                "is newer than the newest table"
            };
            let hip = hip.numbers();
            let name = table.name;
            self.warn(format!("HIP {hip} {problem}, so it gets that of {name}"));
        }
        let Layer { name, note, evidence, .. } = session.flagset();
        if *evidence == Some(Evidence::Inferred) {
            self.warn(format!("the table for {name} is inferred, not recorded. {note}"));
        }
        if let Ok(Some(other)) = Version::of(&roots.rocm.value)
            && other.to_string() != hip.to_string()
        {
            let source = &roots.hip.source;
            let file = other.file.display();
            self.warn(format!("{source} gives HIP {hip}, but {file} says {other}; remove the stale one"));
        }
    }

    pub(super) fn check_device_libs(&mut self, session: &Session) {
        let Some(libs) = session.install.device_libs() else {
            return self.warn("no device libraries were found; install rocm-device-libs, or set DEVICE_LIB_PATH");
        };
        let directory = libs.directory.display();
        self.found.push(row!["device libraries", directory, ""]);
        let clang = self.banner.as_ref().and_then(|banner| clang_major(banner.as_bytes()));
        let Some((clang, producer)) = clang.zip(bitcode_producer(&libs.directory)) else {
            return;
        };
        let mismatch =
            format!("the compiler is clang {clang}, but the device libraries in {directory} are from clang {producer}");
        let remedy =
            format!("point HIP_CLANG_PATH at clang {producer}, or DEVICE_LIB_PATH at bitcode from clang {clang}");
        match producer.cmp(&clang) {
            Ordering::Equal => {
                self.passed(format!("the compiler and the device libraries are both from clang {clang}"));
            }
            Ordering::Less => self.warn(format!("{mismatch}; {remedy}")),
            Ordering::Greater => self.fail(mismatch, remedy),
        }
    }

    pub(super) fn check_cxx_library(&mut self, session: &Session) -> Result<()> {
        let install = &session.install;
        let command = session.command_for_empty_file(["-x", "c++", "-c"])?;
        let is_chosen = command.plan.arguments.has(OptionKind::CxxLibrary)
            || install.config_arguments(&[]).has(OptionKind::CxxLibrary);
        let default = gcc::headerless_default(&install.clang_dir.value);
        if let Some(default) = default.filter(|default| default.replacement.is_none() && !is_chosen) {
            let gcc = &default.gcc;
            let major = default.gcc.major();
            self.fail(
                format!("GCC {} in {} has no C++ headers, and no other GCC has", gcc.version(), gcc.0.display()),
                format!("install g++-{major} or libstdc++-{major}-dev on Debian and Ubuntu, or gcc-c++ on Fedora, RHEL and SUSE"),
            );
            return Ok(());
        }
        let clangs = || Gcc::used_by(command.job(command.args().skip(1)));
        if let Some(used) = install.gcc()?.map(|gcc| gcc.value).or_else(clangs)
            && let Some(program) = env::which("g++")
            && let Some(other) = Gcc::used_by(Job::bare(&program))
            && !fs::same_file(&other.0, &used.0)
        {
            self.warn(format!(
                "{} is GCC {}, but clang takes the C++ library of GCC {} in {}, so objects from the two may not link; set HIPSHIM_GCC=g++",
                program.display(), other.version(), used.version(), used.prefix().display(),
            ));
        }
        Ok(())
    }

    /// A newer standard may clash with this pair of clang and GCC.
    pub(super) fn check_newest_standard(&mut self, session: &Session) -> Result<()> {
        let usual = session.command_for_empty_file(["-x", "hip", "-c"])?.plan.warnings;
        let newest = session.command_for_empty_file(["-std=c++26", "-x", "hip", "-c"])?.plan.warnings;
        for warning in newest.iter().filter(|warning| !usual.contains(warning)) {
            self.warn(warning);
        }
        Ok(())
    }

    pub(super) fn check_runtime(&mut self, session: &Session) {
        let install = &session.install;
        let directory = session.install.hip_lib();
        if fs::exists(&directory.join(RUNTIME_LIBRARY)) {
            return;
        }
        if let Err(packed) = install.check_runtime_is_unpacked() {
            return self.failures.push(packed);
        }
        let mut files = fs::entries(&directory).into_iter();
        let versioned = files.find(|file| fs::name(file).starts_with(RUNTIME_LIBRARY));
        let remedy = if search::is_core_wheel(&install.roots.hip.value) {
            "install the development wheel with pip install 'rocm[devel]', and run `rocm-sdk init`"
        } else {
            "install HIP's development package: libamdhip64-dev on Debian and Ubuntu, rocm-hip-devel on Fedora, or hip-dev from AMD"
        };
        if let Some(file) = versioned {
            let file = file.display();
            let cause = format!("there is {file}, but no {RUNTIME_LIBRARY} to link with");
            self.fail(cause, remedy);
        }
    }
}
