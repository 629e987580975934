//! Moves a host pass ahead of the GPU code that it embeds. It is given an empty file in place of
//! that code, which is put in afterwards. The two sides can then run together, and the host's
//! object shows whether the GPU side is needed at all.

use std::ffi::OsString;
use std::path::PathBuf;

use super::writer_of;
use crate::Refusal;
use crate::driver::job::{EMBED_BUNDLE, EMBED_PACKAGE, OUTPUT};
use crate::driver::{DriverJobs, JobChange, Tool};
use crate::jobs::CommandFacts;
use crate::jobs::graph::{self, Action, Step};
use base::os::{Job, fs};
use base::text;
use binary::{FATBIN_SECTION, OFFLOADING_SECTION};
use wrapper::plan::Splitting;

/// A host pass that embeds the output of other steps.
pub(super) struct HostPass {
    /// The job as the driver listed it.
    listed: Job,
    object: PathBuf,
    /// The object before the GPU code is put in.
    pub draft: PathBuf,
    payload: PathBuf,
    /// The section to fill, unless the host side must be compiled again.
    section: Option<&'static str>,
    may_skip_gpu: bool,
}

/// Each speed-up that an argument of the jobs rules out is added to `declined`.
pub(super) fn candidates(
    steps: &[Step],
    driver_jobs: &DriverJobs,
    command: &CommandFacts,
    splitting: &Splitting,
    declined: &mut Vec<Refusal>,
) -> Vec<HostPass> {
    let mut is_allowed = |checked: Result<(), Refusal>| checked.map_err(|why| declined.push(why)).is_ok();
    let candidate = |number: usize| {
        let listed = &driver_jobs.jobs[number];
        let job = steps[number].job()?;
        let (payload, section) = match EMBED_BUNDLE.iter().find_map(|option| job.value_after(option)) {
            Some(bundle) => (bundle, FATBIN_SECTION),
            None => (job.joined_values(EMBED_PACKAGE).next()?, OFFLOADING_SECTION),
        };
        let payload = PathBuf::from(payload);
        if listed.tool != Tool::HostCompiler || steps[number].inputs != [payload.clone()] {
            return None;
        }
        let can_be_patched = is_allowed(JobChange::Patch.check([listed]));
        let gpu_steps = graph::steps_behind(steps, &payload);
        let gpu_jobs = gpu_steps.into_iter().map(|step| &driver_jobs.jobs[step]);
        // Other files may call the device functions of one whose GPU code is still to be linked.
        let may_skip_gpu = splitting.skips_empty
            && section == FATBIN_SECTION
            && !command.with_kernels.contains(listed.source()?)
            && is_allowed(JobChange::Skip.check(gpu_jobs.chain([listed])));
        (can_be_patched || may_skip_gpu).then(|| HostPass {
            listed: job.clone(),
            object: steps[number].outputs[0].clone(),
            draft: driver_jobs.directory.join(format!("{number}.host.o")),
            payload,
            section: can_be_patched.then_some(section),
            may_skip_gpu,
        })
    };
    (0..driver_jobs.jobs.len()).filter_map(candidate).collect()
}

impl HostPass {
    /// The front end's options that embed an empty file.
    pub fn placeholder(&self) -> Vec<OsString> {
        match EMBED_BUNDLE.into_iter().find(|option| self.listed.has(option)) {
            Some(option) => vec![option.into(), fs::EMPTY_FILE.into()],
            None => vec![text::concat(EMBED_PACKAGE, fs::EMPTY_FILE)],
        }
    }

    /// A pass that goes through a launcher has its placeholder already.
    pub fn move_ahead(self, mut steps: Vec<Step>, is_launched: bool) -> Vec<Step> {
        let Some(place) = writer_of(&steps, &self.object) else {
            return steps;
        };
        let gpu_steps = graph::steps_behind(&steps, &self.payload);
        // The first GPU pass always runs, so that an error in GPU code fails the compile as it does the plain one.
        for &number in gpu_steps.iter().skip(1) {
            steps[number].only_for = self.may_skip_gpu.then(|| self.draft.clone());
        }
        let embed = Action::Embed { section: self.section, otherwise: self.listed.clone() };
        let title = "put the GPU code into the object";
        let inputs = vec![self.draft.clone(), self.payload.clone()];
        let mut embed = Step::new(title, embed, inputs, vec![self.object.clone()]);
        embed.subject = steps[place].subject.clone();
        let mut host = std::mem::replace(&mut steps[place], embed);
        host.inputs.clear();
        host.outputs[0] = self.draft.clone();
        if !is_launched {
            host.action = Action::Run(self.draft_job());
        }
        steps.insert(gpu_steps.first().copied().unwrap_or(place), host);
        steps
    }

    fn draft_job(&self) -> Job {
        let mut job = self.listed.clone();
        job.set_value(OUTPUT, &self.draft);
        let package = text::concat(EMBED_PACKAGE, &self.payload);
        for arg in &mut job.arguments {
            if *arg == self.payload || *arg == package {
                *arg = self.placeholder().pop().unwrap_or_default();
            }
        }
        job
    }
}
