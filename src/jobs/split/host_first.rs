//! Moves a host compile ahead of the GPU code that it embeds. It is given an empty file in place of
//! that code, which is put in afterwards. The two sides can then run together, and the host's
//! object shows whether the GPU side is needed at all.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{Split, writer_of};
use crate::binary::{FATBIN_SECTION, OFFLOADING_SECTION};
use crate::jobs::graph::{self, Action, Step};
use crate::jobs::listing::{Listing, Tool};
use crate::os::{Job, fs};
use crate::text;

/// The front end's options for embedding finished GPU code, and GPU code that is still to be linked.
pub(super) const EMBED_BUNDLE: &str = "-fcuda-include-gpubinary";
pub(super) const EMBED_PACKAGE: &str = "-fembed-offload-object=";

/// With these options, the embedded file shapes more of the object than its own section.
const DEPENDS_ON_PAYLOAD: [&str; 2] = ["-fsanitize=", "-fembed-bitcode"];

/// A host compile that embeds the output of other steps.
pub(super) struct HostCompile {
    /// The job as the driver listed it.
    listed: Job,
    pub object: PathBuf,
    /// The object before the GPU code is put in.
    pub draft: PathBuf,
    payload: PathBuf,
    /// The section to fill, unless the host side must be compiled again.
    section: Option<&'static str>,
    pub may_skip_gpu: bool,
}

pub(super) fn candidates(steps: &[Step], listing: &Listing, split: &Split) -> Vec<HostCompile> {
    let candidate = |number: usize| {
        let (listed, job) = (&listing.jobs[number], steps[number].job()?);
        let bundle = job
            .value_after(EMBED_BUNDLE)
            .map(|file| (file, FATBIN_SECTION));
        let (payload, section) = bundle.or(job
            .joined_values(EMBED_PACKAGE)
            .next()
            .map(|file| (file, OFFLOADING_SECTION)))?;
        let is_embedded = steps[number].inputs == [PathBuf::from(payload)];

        // Other files may call the device functions of one whose GPU code is still to be linked.
        let may_skip_gpu = split.splitting.skips_empty
            && section == FATBIN_SECTION
            && !split.with_kernels.contains(listed.source()?);
        let is_shaped = DEPENDS_ON_PAYLOAD
            .iter()
            .any(|option| job.joined_values(option).next().is_some());
        let can_be_filled = job.has("-emit-obj") && !is_shaped;
        let shows_need = job.has("-emit-obj") || job.has("-emit-llvm-bc");
        (listed.tool == Tool::HostCompiler
            && is_embedded
            && (can_be_filled || may_skip_gpu && shows_need))
            .then(|| HostCompile {
                listed: job.clone(),
                object: steps[number].outputs[0].clone(),
                draft: split.directory.join(format!("{number}.host.o")),
                payload: payload.into(),
                section: can_be_filled.then_some(section),
                may_skip_gpu,
            })
    };
    (0..listing.jobs.len()).filter_map(candidate).collect()
}

impl HostCompile {
    /// The front end's options that embed an empty file.
    pub fn placeholder(&self) -> Vec<OsString> {
        match self.listed.has(EMBED_BUNDLE) {
            true => vec![EMBED_BUNDLE.into(), fs::EMPTY_FILE.into()],
            false => vec![text::concat(EMBED_PACKAGE, fs::EMPTY_FILE)],
        }
    }

    pub fn move_ahead(self, mut steps: Vec<Step>, split: &Split) -> Vec<Step> {
        let Some(place) = writer_of(&steps, &self.object) else {
            return steps;
        };
        let gpu_steps = graph::steps_behind(&steps, &self.payload);
        for &number in &gpu_steps {
            steps[number].only_for = self.may_skip_gpu.then(|| self.draft.clone());
        }
        let embed = Action::Embed {
            section: self.section,
            otherwise: self.listed.clone(),
        };
        let embed = Step::new(
            "put the GPU code into the object",
            embed,
            vec![self.draft.clone(), self.payload.clone()],
            vec![self.object.clone()],
        );
        let mut host = std::mem::replace(&mut steps[place], embed);
        host.inputs.clear();
        host.outputs[0] = self.draft.clone();
        // A compile through a launcher has its placeholder already.
        if split.launcher.is_none() {
            host.action = Action::Run(self.draft_job());
        }
        steps.insert(gpu_steps.first().copied().unwrap_or(place), host);
        steps
    }

    fn draft_job(&self) -> Job {
        let mut job = self.listed.clone();
        job.set_value("-o", &self.draft);
        let package = text::concat(EMBED_PACKAGE, &self.payload);
        for word in job
            .arguments
            .iter_mut()
            .filter(|word| **word == self.payload || **word == package)
        {
            *word = self.placeholder().pop().unwrap_or_default();
        }
        job
    }
}
