//! Looks up what is needed to turn a plan into work.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::rc::Rc;

use super::{Command, Invocation, Session};
use crate::archive::Archive;
use crate::cache::hidden_inputs::Toolchain;
use crate::cache::{HiddenInputs, Launcher};
use crate::error::{Error, Result};
use crate::flagset::{Platform, Switch};
use crate::install::Llvm;
use crate::jobs::split::kernels;
use crate::jobs::{Surroundings, Work};
use crate::os::write::Scratch;
use crate::os::{env, fs, output};
use crate::plan::Plan;
use crate::settings::{Jobs, Settings, Variable};
use crate::source::Chosen;

/// The most hipcc runs that may lead to one another before that counts as a loop.
const MAX_DEPTH: u32 = 4;

impl Session {
    pub fn work(&self, command: &Command) -> Result<Work> {
        let Command {
            compiler,
            plan,
            archives,
            ..
        } = command;
        let launcher = if plan.request.uses_launcher {
            self.launcher()?
        } else {
            None
        };
        let launcher = launcher.map(|launcher| {
            let exports_unit_id = self.table.is_on(Switch::ExportsUnitId);
            (
                launcher.clone(),
                launcher.hidden_inputs(&Toolchain::of(&self.install), plan, exports_unit_id),
            )
        });
        work(
            plan,
            &compiler.value,
            self.install.platform.value,
            launcher,
            archives.clone(),
        )
    }
}

/// The work for `hipshim launch`, which needs no ROCm. `words` are the compiler's arguments.
pub fn work_for_compiler(compiler: &OsStr, words: Vec<OsString>) -> Result<Work> {
    let compiler = env::which(compiler).ok_or_else(|| {
        Error::new(
            format!("there is no compiler `{}`", compiler.display()),
            "give its path, or put it on PATH",
        )
    })?;
    let mut settings = Settings::load()?;
    settings
        .jobs
        .get_or_insert(Chosen::found(Jobs::Auto, "the default of hipshim launch"));
    let llvm = Llvm::new(compiler.with_file_name(""), Some(compiler.clone()));
    let plan = Plan::unchanged(
        Invocation::here(words)?.for_compiler(&llvm, Platform::Amd),
        &settings,
        || llvm.is_amds(),
    )?;
    let launcher = settings
        .launcher
        .as_ref()
        .filter(|_| plan.request.uses_launcher)
        .map(Launcher::find)
        .transpose()?;
    let launcher = launcher.map(|launcher| {
        let hidden = launcher.hidden_inputs(&Toolchain::around(&llvm), &plan, true);
        (Rc::new(launcher), hidden)
    });
    work(&plan, &compiler, Platform::Amd, launcher, Vec::new())
}

fn work(
    plan: &Plan,
    compiler: &Path,
    platform: Platform,
    launcher: Option<(Rc<Launcher>, HiddenInputs)>,
    archives: Vec<Rc<Archive>>,
) -> Result<Work> {
    let surroundings = Surroundings {
        compiler,
        platform,
        launcher,
        archives,
        choose_scratch: Scratch::choose_path,
        wants_colour: output::stderr_wants_colour,
        has_kernel: |source| {
            fs::map(source.as_ref())
                .ok()
                .map(|text| kernels::defines_kernel(&text))
        },
        depth: next_depth(compiler)?,
    };
    Ok(Work::new(plan, surroundings))
}

/// Counts the hipcc runs that led to this one, to catch a compiler that is a script which calls hipcc.
fn next_depth(compiler: &Path) -> Result<u32> {
    let depth = Variable::Depth
        .text()
        .and_then(|depth| depth.parse().ok())
        .unwrap_or(0);
    if depth >= MAX_DEPTH {
        return Err(Error::new(
            format!("{} leads back to hipshim, in a loop", compiler.display()),
            "set HIP_CLANG_PATH to the directory of the real clang++, and check HIP_CLANG_LAUNCHER",
        ));
    }
    Ok(depth + 1)
}
