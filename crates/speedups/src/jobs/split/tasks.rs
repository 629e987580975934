//! Chooses the steps whose jobs get a preamble, or may be answered from the store.

use std::ffi::OsString;

use crate::helper::{self, Help, Task};
use crate::jobs::Shortcuts;
use crate::jobs::graph::{Action, Step};
use crate::listing::{ListedJob, Listing, Refusal, Role, Shortcut, Tool};

/// Returns why some jobs go without what was asked for.
pub(super) fn assign(steps: &mut [Step], listing: &Listing, shortcuts: &Shortcuts) -> Vec<Refusal> {
    let Some(help) = &shortcuts.help else {
        return Vec::new();
    };
    if let Err(why) = help.store.open() {
        return vec![why];
    }
    let jobs = Vec::from_iter(steps.iter().map(own_job));
    let mut assigner = Assigner { help, listing, shortcuts, declined: Vec::new() };
    for (step, listed) in steps.iter_mut().zip(&jobs) {
        step.task = listed.as_ref().and_then(|listed| assigner.task_for(listed, &jobs));
    }
    assigner.declined
}

/// A step that goes through the launcher has none: ccache's miss comes here again.
fn own_job(step: &Step) -> Option<ListedJob> {
    match &step.action {
        Action::Run(job) | Action::RunWide(job, _) | Action::Embed { otherwise: job, .. } => {
            Some(ListedJob::new(job.clone()))
        }
        _ => None,
    }
}

struct Assigner<'a> {
    help: &'a Help,
    listing: &'a Listing,
    shortcuts: &'a Shortcuts,
    declined: Vec<Refusal>,
}

impl Assigner<'_> {
    fn task_for(&mut self, listed: &ListedJob, all: &[Option<ListedJob>]) -> Option<Task> {
        let mut task = Task::new(self.help.store.clone(), &self.listing.directory);
        if listed.compiles_hip() {
            let passes = all.iter().flatten().filter(|other| other.compiles_hip() && other.source() == listed.source());
            let passes = Vec::from_iter(passes);
            if self.help.preambles {
                match self.check_preamble(&passes) {
                    Ok(()) => task.passes = passes.iter().map(|pass| helper::words_of(&pass.job)).collect(),
                    Err(why) => self.declined.push(why),
                }
            }
            task.reuses = self.help.reuse && self.allows(Shortcut::Reuse.check([listed]));
            task.gives_bitcode = self.gives_bitcode(listed);
        } else if !self.help.reuse {
            return None;
        } else if listed.tool == Tool::LinkerWrapper {
            task.wrappers_linker = self.wrappers_linker(listed);
            task.reuses = task.wrappers_linker.is_some();
        } else if listed.gpu().is_some() || listed.tool == Tool::Bundler && listed.compresses() {
            task.reuses = self.allows(Shortcut::Reuse.check([listed]));
        }
        (task.reuses || !task.passes.is_empty()).then_some(task)
    }

    fn check_preamble(&self, passes: &[&ListedJob]) -> Result<(), Refusal> {
        if passes.iter().any(|pass| self.gives_bitcode(pass)) {
            return Err("a preamble would change the bytes of the bitcode in its object".into());
        }
        Shortcut::Preamble.check(passes.iter().copied())
    }

    /// Whether the user gets a pass's bitcode, as with `-fgpu-rdc` or `-flto`, and not only what is made of it.
    fn gives_bitcode(&self, pass: &ListedJob) -> bool {
        if pass.tool == Tool::HostCompiler {
            // A fat object has bitcode beside its code.
            return !pass.emits_object() || pass.options().any(|option| option.role == Role::CopiesGpuCode);
        }
        let links_gpu_code = self.listing.jobs.iter().any(|job| matches!(job.tool, Tool::Linker | Tool::LinkerWrapper));
        !pass.emits_object() && !links_gpu_code
    }

    /// The wrapper may link the host's code too, so it is the GPU linker below it whose results are kept.
    fn wrappers_linker(&mut self, wrapper: &ListedJob) -> Option<OsString> {
        let Some(linker) = self.shortcuts.wrappers_linker.clone() else {
            self.declined.push("this clang's linker wrapper cannot be made to reuse its GPU links".into());
            return None;
        };
        // An option for the GPU's tools might choose another linker.
        let for_gpus = wrapper.without(|option| !option.is_for_device() || option.role != Role::Unknown);
        let checked = Shortcut::Reuse.check([&ListedJob::new(for_gpus)]);
        self.allows(checked).then(|| linker.into())
    }

    fn allows(&mut self, checked: Result<(), Refusal>) -> bool {
        checked.map_err(|why| self.declined.push(why)).is_ok()
    }
}
