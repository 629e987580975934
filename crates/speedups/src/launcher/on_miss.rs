//! The decisions that hipcc passes, through a cache, to the hipshim that the cache starts on a miss.

use itertools::Itertools;

use crate::driver::roles;
use crate::task::PassSpeedUps;
use base::os::Job;
use wrapper::settings::Variable;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct OnMiss {
    pub logs_jobs: bool,
    pub uses_pch: bool,
    pub reuses_code: bool,
    pub lists_gpu_headers: bool,
    /// Whether the cache takes hipshim for the compiler, as sccache must, and not for a prefix.
    pub is_for_stand_in: bool,
    /// Whether the compiler's own preprocessed text shows the cache all that it must see.
    pub prints_usual_text: bool,
}

impl OnMiss {
    pub fn from_environment() -> Option<Self> {
        let names = Variable::OnMiss.text()?;
        let mut on_miss = Self::default();
        for (name, is_wanted) in on_miss.by_name() {
            *is_wanted = names.split(',').contains(&name);
        }
        Some(on_miss)
    }

    pub(super) fn with(self, speed_ups: Option<&PassSpeedUps>) -> Self {
        Self {
            uses_pch: speed_ups.is_some_and(|wanted| wanted.pch),
            reuses_code: speed_ups.is_some_and(|wanted| wanted.reuse),
            ..self
        }
    }

    /// `explain` shows these variables, so the remote cache is not among them. The process that needs it reads its
    /// setting.
    pub(super) fn pass_to(mut self, job: &mut Job, speed_ups: Option<&PassSpeedUps>) {
        let wanted = self.by_name().into_iter().filter(|(_, is_wanted)| **is_wanted).map(|(name, _)| name);
        // An empty variable would count as unset.
        job.add_variable(Variable::OnMiss.name(), ["compile"].into_iter().chain(wanted).join(","));
        job.variables.push((Variable::Flagset.name(), roles::site_file().map(Into::into)));
        if let Some(PassSpeedUps { cache, .. }) = speed_ups {
            job.add_variable(Variable::CacheDirectory.name(), &cache.root);
            job.add_variable(Variable::CacheSize.name(), cache.limit.to_string());
        }
    }

    fn by_name(&mut self) -> [(&'static str, &mut bool); 6] {
        [
            ("log-jobs", &mut self.logs_jobs),
            ("use-pch", &mut self.uses_pch),
            ("reuse-code", &mut self.reuses_code),
            ("list-gpu-headers", &mut self.lists_gpu_headers),
            ("stand-in", &mut self.is_for_stand_in),
            ("usual-text", &mut self.prints_usual_text),
        ]
    }
}
