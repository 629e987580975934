//! Checks the surroundings of a build: its variables, PATH, the launcher and any prefix.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use super::Findings;
use crate::prefix::health;
use base::error::Result;
use base::os::{env, fs};
use wrapper::install::marker::{is_hipshims, is_prefix, root_of};
use wrapper::outer_cache::Engine;
use wrapper::session::Session;
use wrapper::settings::{ValueType, Variable};

const MAIN_HEADER: &str = "hip/hip_runtime.h";
/// The names of hipshim's own variables start like this.
const OWN_VARIABLES: &str = "HIPSHIM";

/// People also put `HIPSHIM_` before a config key, so those count too.
fn nearest_variable(typed: &str) -> &'static str {
    let typed = typed.to_ascii_uppercase();
    let distance = |variable: &&Variable| {
        let key = variable.describe().key.unwrap_or(variable.name());
        let by_key = format!("{OWN_VARIABLES}_{}", key.to_ascii_uppercase());
        strsim::damerau_levenshtein(&typed, variable.name()).min(strsim::damerau_levenshtein(&typed, &by_key))
    };
    Variable::ALL.iter().min_by_key(distance).map_or("", |variable| variable.name())
}

impl Findings {
    pub(super) fn check_variables(&mut self) {
        for variable in Variable::ALL {
            if variable.describe().value_type == ValueType::Path
                && let Some(missing) = variable.paths().iter().find(|path| !fs::exists(path))
            {
                let name = variable.name();
                let missing = missing.display();
                self.warn(format!("{name} is stale: there is no {missing}; correct or unset it"));
            }
        }
        for (name, _) in env::all().sorted() {
            let name = name.to_string_lossy();
            if name.to_ascii_uppercase().starts_with(OWN_VARIABLES) && Variable::named(&*name).is_none() {
                let nearest = nearest_variable(&name);
                self.warn(format!("{name} is set, but hipshim has no such variable; the nearest is {nearest}"));
            }
        }
    }

    pub(super) fn check_path(&mut self) {
        let own = env::executable().unwrap_or_default().with_file_name("");
        let own = own.display();
        let advice = format!("put {own} first on PATH, or use `hipshim prefix`");
        match env::which("hipcc") {
            Some(hipcc) if is_hipshims(&hipcc) => {
                self.passed(format!("PATH picks hipshim's hipcc, {}", hipcc.display()));
            }
            Some(hipcc) => self.warn(format!("PATH picks {}, which is not hipshim's hipcc; {advice}", hipcc.display())),
            None => self.warn(format!("there is no hipcc on PATH; {advice}")),
        }
    }

    /// clang searches the directories of these variables before the chosen ROCm's.
    pub(super) fn check_include_paths(&mut self, session: &Session) {
        let include = session.install.runtime_home.join("include");
        for variable in [Variable::IncludePath, Variable::CxxIncludePath] {
            let mut headers = variable.paths().into_iter().map(|directory| directory.join(MAIN_HEADER));
            if let Some(other) = headers.find(|header| fs::exists(header))
                && !fs::same_file(&other, &include.join(MAIN_HEADER))
            {
                let name = variable.name();
                self.warn(format!(
                    "{name} leads to {}, which can hide the chosen ROCm's; take its directory off {name}",
                    other.display()
                ));
            }
        }
    }

    pub(super) fn check_launcher(&mut self, session: &Session) -> Result<()> {
        let Some(launcher) = session.launcher()? else {
            return Ok(());
        };
        let variable = launcher.engine.map(|engine| match engine {
            Engine::Ccache => Variable::CcacheDirectory,
            Engine::Sccache => Variable::SccacheDirectory,
        });
        match variable.and_then(|variable| Some((variable.name(), variable.path()?))) {
            Some((name, directory)) if !fs::can_make_files_in(&directory) => self.fail(
                format!("{name} names {}, where the cache cannot write", directory.display()),
                format!("set {name} to a directory of your own, or switch the cache off with HIP_CLANG_LAUNCHER=none"),
            ),
            _ => self.passed(format!("the launcher is {}", launcher.program.display())),
        }
        Ok(())
    }

    /// Checks each prefix that a build could go through.
    pub(super) fn check_prefixes(&mut self, session: Option<&Session>) {
        let roots = chain!(
            chain(env::executable(), env::which("hipcc")).map(|program| root_of(&program)),
            Variable::RocmPath.path(),
            Variable::HipPath.path(),
            session.and_then(|session| session.install.roots.prefix.clone()),
        );
        let prefixes = roots.filter(|root| is_prefix(root));
        for prefix in BTreeSet::from_iter(prefixes.map(|prefix| fs::resolved(&prefix))) {
            match health::problem(&prefix) {
                Some(problem) => self.failures.push(problem),
                None => self.passed(format!("the prefix {} is complete", prefix.display())),
            }
            self.check_root_of(&prefix);
        }
    }

    /// Another module may have changed one of the variables that the prefix had set.
    fn check_root_of(&mut self, prefix: &Path) {
        let real = health::real_root(prefix);
        for variable in [Variable::RocmPath, Variable::HipPath, Variable::RocmHome] {
            let is_other = |root: &PathBuf| fs::exists(root) && !fs::same_file(root, prefix);
            let Some(root) = variable.path().filter(is_other) else {
                continue;
            };
            let name = variable.name();
            let root_shown = root.display();
            let prefix = prefix.display();
            let remedy = format!("activate the prefix again, or set {name}={prefix}");
            if real.as_ref().is_some_and(|real| fs::same_file(real, &root)) {
                self.warn(format!(
                    "{name} names {root_shown}, so builds that run its bin/hipcc bypass the prefix {prefix}; {remedy}"
                ));
            } else {
                self.fail(format!("{name} names {root_shown}, which is not the ROCm of the prefix {prefix}, so a build would mix the two"), remedy);
            }
        }
    }
}
