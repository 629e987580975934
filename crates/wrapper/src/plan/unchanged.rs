//! Plans a command that is meant for clang itself, as `hipshim launch` gets it. No flag is added.

use super::request::Policy;
use super::{GPU_DEPENDENCIES, Plan, Request, TargetsInUse, response_files, rewrites, splitting};
use crate::args::{Argument, Arguments, OptionKind};
use crate::flagset::{Layers, Platform, RELEASES};
use crate::settings::{Settings, Source};
use base::error::Result;

impl Plan {
    pub fn unchanged(
        arguments: Vec<Argument>,
        settings: &Settings,
        compiler_takes: impl Fn(OptionKind) -> bool,
    ) -> Result<Self> {
        let policy = Policy { has_launcher: settings.launcher.is_some(), ..Policy::CLANGS };
        let request = Request::of(&arguments, policy, None);
        let (splitting, removals) = splitting::choose(&arguments, settings, compiler_takes)?;
        let targets = TargetsInUse { names: arguments.named_targets(), source: Source::Option("the command line") };

        let newest = &RELEASES[RELEASES.len() - 1];
        let has_rule = settings.table(Layers::of(newest, Platform::Amd)).rule(GPU_DEPENDENCIES).is_some();
        let has_gpu_passes = request.compiles_hip && !request.host_only && request.reads_sources();
        let lists_gpu_headers = has_rule && has_gpu_passes && request.kinds.has_any(&OptionKind::FOR_DEPENDENCIES);

        let files = response_files::named_in(&arguments);
        let (arguments, changes) = rewrites::apply_to_list(arguments, removals);
        let (arguments, inlined) = response_files::settle(arguments, files, &request, Platform::Amd);
        Ok(Self {
            arguments,
            request,
            targets: Some(targets),
            splitting,
            lists_gpu_headers,
            flagless_rules: Vec::new(),
            variables: Vec::new(),
            changes,
            inlined,
            warnings: Vec::new(),
        })
    }
}
