//! Chooses the steps whose jobs get a precompiled header, or may be answered from the cache.

use std::ffi::OsString;

use crate::Refusal;
use crate::driver::{DriverJob, DriverJobs, JobChange, Role, Tool};
use crate::jobs::graph::{Action, Reporting, Step};
use crate::jobs::{CommandFacts, SpeedUps};
use crate::reuse::Method;
use crate::task::{PassSpeedUps, Task};

/// Returns why some jobs go without what was asked for.
pub(super) fn assign(
    steps: &mut [Step],
    driver_jobs: &DriverJobs,
    speed_ups: &SpeedUps,
    reporting: Reporting,
) -> Vec<Refusal> {
    let Some(asked) = &speed_ups.asked.for_passes else {
        return Vec::new();
    };
    let mut asked = asked.clone();
    let mut declined = Vec::new();
    if let Some(why) = &speed_ups.command.cache_obstacle {
        asked.pch = false;
        asked.reuse = false;
        declined.push(why.clone());
    }
    let jobs = Vec::from_iter(steps.iter().map(own_job));
    let mut assigner = Assigner { asked, driver_jobs, command: &speed_ups.command, declined };
    for (step, job) in steps.iter_mut().zip(&jobs) {
        step.task = job.as_ref().and_then(|job| assigner.task_for(job, &jobs));
        if let Some(task) = &mut step.task {
            task.has_fallback = reporting == Reporting::Exact;
        }
    }
    assigner.declined
}

/// A step that goes through the launcher has no job of its own. The launcher's miss comes here again.
fn own_job(step: &Step) -> Option<DriverJob> {
    match &step.action {
        Action::Run(job) | Action::RunWide(job, _) | Action::Embed { otherwise: job, .. } => {
            Some(DriverJob::new(job.clone()))
        }
        _ => None,
    }
}

struct Assigner<'a> {
    asked: PassSpeedUps,
    driver_jobs: &'a DriverJobs,
    command: &'a CommandFacts,
    declined: Vec<Refusal>,
}

impl Assigner<'_> {
    fn task_for(&mut self, job: &DriverJob, all: &[Option<DriverJob>]) -> Option<Task> {
        if !job.compiles_hip() {
            return self.task_for_link(job);
        }
        let passes = all.iter().flatten().filter(|other| other.compiles_hip() && other.source() == job.source());
        let passes = Vec::from_iter(passes);
        let pch = self.asked.pch && self.allows(self.check_pch(&passes));
        let reuse = self.asked.reuse && self.allows(self.check_reuse(job));
        let mut task = Task::new(
            PassSpeedUps { pch, reuse, incremental_link: false, ..self.asked.clone() },
            &self.command.directory,
        );
        task.gives_bitcode = self.gives_bitcode(job);
        if pch {
            task.passes = passes.iter().map(|pass| pass.job.args().map(OsString::from).collect()).collect();
            task.pass_number = passes.iter().position(|pass| pass.job == job.job)?;
        }
        (pch || reuse).then_some(task)
    }

    fn task_for_link(&mut self, job: &DriverJob) -> Option<Task> {
        if job.unbundles_object() {
            let is_cached = self.asked.incremental_link && self.command.cache_obstacle.is_none();
            return is_cached.then(|| Task::new(self.asked.clone(), &self.command.directory));
        }
        let incremental_link = self.asked.incremental_link && job.uses_thin_lto();
        let is_slow =
            job.tool == Tool::LinkerWrapper || job.gpu().is_some() || job.tool == Tool::Bundler && job.compresses();
        let reuse = self.asked.reuse && is_slow && self.allows(JobChange::Reuse.check([&for_gpus(job)]));
        if !reuse && !incremental_link {
            return None;
        }
        let mut task = Task::new(
            PassSpeedUps { pch: false, reuse, incremental_link, ..self.asked.clone() },
            &self.command.directory,
        );
        task.clang = self.command.compiler.clone().into();
        if job.tool == Tool::LinkerWrapper {
            // The wrapper may link the host's code too, so it is the GPU linker below it whose results are kept.
            let linker = self.command.toolchain.wrappers_linker.clone();
            self.declined.extend(linker.is_none().then_some(Refusal::WrapperTakesNoLinker));
            task.wrappers_linker = Some(linker?.into());
        }
        Some(task)
    }

    fn check_reuse(&self, pass: &DriverJob) -> Result<(), Refusal> {
        JobChange::Reuse.check([pass])?;
        match self.driver_jobs.can_dump {
            Some(can_dump) => Method::choose(pass, self.gives_bitcode(pass), can_dump).map(drop),
            None => Ok(()),
        }
    }

    fn check_pch(&self, passes: &[&DriverJob]) -> Result<(), Refusal> {
        if passes.iter().any(|pass| self.gives_bitcode(pass)) {
            return Err(Refusal::PchChangesBitcode);
        }
        JobChange::Pch.check(passes.iter().copied())
    }

    /// Whether the user gets a pass's bitcode, as with `-fgpu-rdc` or `-flto`, and not only what is made of it.
    fn gives_bitcode(&self, pass: &DriverJob) -> bool {
        if pass.tool == Tool::HostCompiler {
            // A fat object has bitcode beside its code.
            return !pass.emits_object() || pass.options().any(|option| option.role == Role::CopiesGpuCode);
        }
        let links_gpu_code =
            self.driver_jobs.jobs.iter().any(|job| matches!(job.tool, Tool::Linker | Tool::LinkerWrapper));
        !pass.emits_object() && !links_gpu_code
    }

    fn allows(&mut self, checked: Result<(), Refusal>) -> bool {
        checked.map_err(|why| self.declined.push(why)).is_ok()
    }
}

/// A job with only the arguments that matter to its GPU code. An unknown one of those might choose another linker.
fn for_gpus(job: &DriverJob) -> DriverJob {
    let is_wrapper = job.tool == Tool::LinkerWrapper;
    DriverJob::new(job.without(|option| is_wrapper && (!option.is_for_device() || option.role != Role::Unknown)))
}
