//! Checks that the parts of the installation are there, and that they suit each other.

use std::cmp::Ordering;
use std::path::Path;

use super::Findings;
use crate::args::{Arguments, OptionKind};
use crate::commands::report::{ADDED, PLAIN, row};
use crate::error::Result;
use crate::flagset::{Evidence, builtin};
use crate::install::gcc::{self, Choice, Gcc};
use crate::install::version::{self, Version};
use crate::install::{RUNTIME_LIBRARY, bitcode_producer, clang_major, roots, search};
use crate::os::{Job, env, fs, process};
use crate::session::{Invocation, Session};

impl Findings {
    pub(super) fn list_installations(&mut self, session: &Session) {
        let used = &session.install.roots;
        let all = roots::installed(used);
        let describe = |(place, hip): &(search::Place, Version)| {
            let rocm = version::of_rocm(&place.value)
                .map(|(major, minor)| format!("ROCm {major}.{minor}, "));
            let (path, version) = (
                place.value.display().to_string(),
                format!("{}HIP {}", rocm.unwrap_or_default(), hip.numbers()),
            );
            match fs::same_file(&place.value, &used.hip.value) {
                true => row(
                    ADDED,
                    [&path, &version, &format!("used: {}", used.rocm.source)],
                ),
                false => row(
                    PLAIN,
                    [&path, &version, "not used; ROCM_PATH would choose it"],
                ),
            }
        };
        if all.len() > 1 {
            self.installations = all.iter().map(describe).collect();
        }
    }

    pub(super) fn check_release(&mut self, session: &Session) {
        let roots = &session.install.roots;
        let table = roots.release;
        let (installed, expected) = match roots.rocm_version {
            Some(rocm) => (rocm, table.version),
            None => (
                (roots.version.major, roots.version.minor),
                table.hip_version,
            ),
        };
        if installed != expected {
            let is_newest = builtin::RELEASES
                .last()
                .is_some_and(|newest| newest.version == table.version);
            let fault = if is_newest {
                "is newer than the newest table"
            } else {
                "has no table of its own"
            };
            self.warn(&format!(
                "HIP {} {fault}, so it gets that of {}",
                roots.version.numbers(),
                table.name
            ));
        }
        let flagset = session.flagset();
        if flagset.evidence == Some(Evidence::Inferred) {
            self.warn(&format!(
                "the table for {} is inferred, not recorded. {}",
                flagset.name, flagset.note
            ));
        }
        if let Ok(Some((other, file))) = Version::of(&roots.rocm.value)
            && other != roots.version
        {
            let (source, file) = (&roots.hip.source, file.display());
            self.warn(&format!(
                "{source} gives HIP {}, but {file} says {other}; remove the stale one",
                roots.version
            ));
        }
    }

    pub(super) fn check_device_libs(&mut self, session: &Session, compiler: &Path) {
        let Some(libs) = session.install.device_libs() else {
            return self.warn(
                "no device libraries were found; install rocm-device-libs, or set DEVICE_LIB_PATH",
            );
        };
        let directory = libs.directory.display();
        self.found
            .push(row(PLAIN, ["device libraries", &directory.to_string(), ""]));
        let clang = process::answer(&Job::new(compiler, ["--version"]))
            .and_then(|banner| clang_major(banner.as_bytes()));
        let Some((clang, producer)) = clang.zip(bitcode_producer(&libs.directory)) else {
            return;
        };
        let mismatch = format!(
            "the compiler is clang {clang}, but the device libraries in {directory} are from clang {producer}"
        );
        let remedy = format!(
            "point HIP_CLANG_PATH at clang {producer}, or DEVICE_LIB_PATH at bitcode from clang {clang}"
        );
        match producer.cmp(&clang) {
            Ordering::Equal => self.passed(&format!(
                "the compiler and the device libraries are both from clang {clang}"
            )),
            Ordering::Less => self.warn(&format!("{mismatch}; {remedy}")),
            Ordering::Greater => self.fail(mismatch, remedy),
        }
    }

    pub(super) fn check_cxx_library(&mut self, session: &Session) -> Result<()> {
        let command = session.command(Invocation::here(
            ["-x", "c++", "-c", fs::EMPTY_FILE].map(Into::into).into(),
        )?)?;
        let is_chosen = command.plan.arguments.has(OptionKind::CxxLibrary)
            || session.install.config_chooses_cxx_library(&[]);
        if !is_chosen
            && let Choice::Incomplete(gcc) =
                gcc::check_clangs_choice(&session.install.clang_dir.value)
        {
            let major = gcc.version().split('.').next().unwrap_or_default();
            self.fail(
                format!("GCC {} in {} has no C++ headers, and no other GCC has", gcc.version(), gcc.directory.display()),
                format!("install g++-{major} or libstdc++-{major}-dev on Debian and Ubuntu, or gcc-c++ on Fedora, RHEL and SUSE"),
            );
            return Ok(());
        }
        let Some(used) = session
            .install
            .gcc()?
            .map(|gcc| gcc.value)
            .or_else(|| Gcc::used_by(command.plain_job()))
        else {
            return Ok(());
        };
        let Some(program) = env::which("g++") else {
            return Ok(());
        };
        let on_path = Gcc::used_by(Job::new(&program, [""; 0]));
        if let Some(other) =
            on_path.filter(|other| !fs::same_file(&other.directory, &used.directory))
        {
            self.warn(&format!(
                "{} is GCC {}, but clang takes the C++ library of GCC {} in {}, so objects from the two may not link; set HIPSHIM_GCC=g++",
                program.display(), other.version(), used.version(), used.prefix().display(),
            ));
        }
        Ok(())
    }

    pub(super) fn check_runtime(&mut self, session: &Session) {
        let (install, directory) = (&session.install, session.install.hip_lib());
        if fs::exists(&directory.join(RUNTIME_LIBRARY)) {
            return;
        }
        if let Err(packed) = install.check_runtime_is_unpacked() {
            return self.failures.push(packed);
        }
        let versioned = fs::entries(&directory)
            .into_iter()
            .find(|file| fs::name(file).starts_with(RUNTIME_LIBRARY));
        let remedy = match search::is_core_wheel(&install.roots.hip.value) {
            true => {
                "install the development wheel with pip install 'rocm[devel]', and run `rocm-sdk init`"
            }
            false => {
                "install HIP's development package: libamdhip64-dev on Debian and Ubuntu, rocm-hip-devel on Fedora, or hip-dev from AMD"
            }
        };
        if let Some(file) = versioned {
            self.fail(
                format!(
                    "there is {}, but no {RUNTIME_LIBRARY} to link with",
                    file.display()
                ),
                remedy,
            );
        }
    }
}
