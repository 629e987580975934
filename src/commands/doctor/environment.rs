//! Checks the surroundings of a build: its variables, PATH, the launcher and any prefix.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Findings;
use crate::cache::Engine;
use crate::commands::prefix::health;
use crate::error::Result;
use crate::install::marker::{is_hipshims, is_prefix};
use crate::os::{env, fs};
use crate::session::Session;
use crate::settings::{ValueType, Variable};

const MAIN_HEADER: &str = "hip/hip_runtime.h";

impl Findings {
    pub(super) fn check_variables(&mut self) {
        for variable in Variable::ALL
            .iter()
            .filter(|variable| variable.describe().value_type == ValueType::Path)
        {
            if let Some(missing) = variable.paths().iter().find(|path| !fs::exists(path)) {
                self.warn(&format!(
                    "{} is stale: there is no {}; correct or unset it",
                    variable.name(),
                    missing.display()
                ));
            }
        }
        for variable in [Variable::CmakeCxxLauncher, Variable::CmakeCLauncher] {
            if let Some(cache) = variable.text() {
                let name = variable.name();
                self.warn(&format!("{name} puts {cache} in front of hipcc, where it gives stale objects; use HIP_CLANG_LAUNCHER"));
            }
        }
    }

    pub(super) fn check_path(&mut self) {
        let own = env::executable().unwrap_or_default().with_file_name("");
        let advice = format!(
            "put {} first on PATH, or use `hipshim prefix`",
            own.display()
        );
        match env::which("hipcc") {
            Some(hipcc) if is_hipshims(&hipcc) => {
                self.passed(&format!("PATH picks hipshim's hipcc, {}", hipcc.display()))
            }
            Some(hipcc) => self.warn(&format!(
                "PATH picks {}, which is not hipshim's hipcc; {advice}",
                hipcc.display()
            )),
            None => self.warn(&format!("there is no hipcc on PATH; {advice}")),
        }
    }

    /// clang searches the directories of these variables before the chosen ROCm's.
    pub(super) fn check_include_paths(&mut self, session: &Session) {
        let own = session
            .install
            .runtime_home
            .join("include")
            .join(MAIN_HEADER);
        for variable in [Variable::IncludePath, Variable::CxxIncludePath] {
            let mut headers = variable
                .paths()
                .into_iter()
                .map(|directory| directory.join(MAIN_HEADER));
            if let Some(other) = headers
                .find(|header| fs::exists(header))
                .filter(|header| !fs::same_file(header, &own))
            {
                let name = variable.name();
                self.warn(&format!("{name} leads to {}, which can hide the chosen ROCm's; take its directory off {name}", other.display()));
            }
        }
    }

    pub(super) fn check_launcher(&mut self, session: &Session) -> Result<()> {
        let Some(launcher) = session.launcher()? else {
            return Ok(());
        };
        let variable = match launcher.engine() {
            Some(Engine::Ccache) => Some(Variable::CcacheDirectory),
            Some(Engine::Sccache) => Some(Variable::SccacheDirectory),
            None => None,
        };
        match variable.and_then(|variable| Some((variable.name(), variable.path()?))) {
            Some((name, directory)) if !fs::can_make_files_in(&directory) => self.fail(
                format!("{name} names {}, where the cache cannot write", directory.display()),
                format!("set {name} to a directory of your own, or switch the cache off with HIP_CLANG_LAUNCHER=none"),
            ),
            _ => self.passed(&format!("the launcher is {}", launcher.program.display())),
        }
        Ok(())
    }

    /// Checks each prefix that a build could go through.
    pub(super) fn check_prefixes(&mut self, session: Option<&Session>) {
        let above_bin =
            |program: PathBuf| Some(fs::resolved(&program).ancestors().nth(2)?.to_owned());
        let by_program = [env::executable(), env::which("hipcc")]
            .into_iter()
            .flatten()
            .filter_map(above_bin);
        let by_variable = [Variable::RocmPath, Variable::HipPath]
            .into_iter()
            .filter_map(Variable::path);
        let all = by_program
            .chain(by_variable)
            .chain(session.and_then(|session| session.install.roots.prefix.clone()));
        for prefix in BTreeSet::from_iter(
            all.filter(|root| is_prefix(root))
                .map(|root| fs::resolved(&root)),
        ) {
            match health::fault(&prefix) {
                Some(fault) => self.failures.push(fault),
                None => self.passed(&format!("the prefix {} is whole", prefix.display())),
            }
            self.check_root_of(&prefix);
        }
    }

    /// Another module may have changed one of the variables that the prefix had set.
    fn check_root_of(&mut self, prefix: &Path) {
        let real = health::real_root(prefix);
        for variable in [Variable::RocmPath, Variable::HipPath, Variable::RocmHome] {
            let Some(root) = variable
                .path()
                .filter(|root| fs::exists(root) && !fs::same_file(root, prefix))
            else {
                continue;
            };
            let (name, root_shown, prefix) = (variable.name(), root.display(), prefix.display());
            let remedy = format!("activate the prefix again, or set {name}={prefix}");
            if real.as_ref().is_some_and(|real| fs::same_file(real, &root)) {
                self.warn(&format!("{name} names {root_shown}, so builds that run its bin/hipcc bypass the prefix {prefix}; {remedy}"));
            } else {
                self.fail(format!("{name} names {root_shown}, which is not the ROCm of the prefix {prefix}, so a build would mix the two"), remedy);
            }
        }
    }
}
