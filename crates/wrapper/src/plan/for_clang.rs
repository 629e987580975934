//! Plans a command that is meant for clang itself, as `hipshim launch` gets it. It gets only the flags that
//! hipshim's own settings ask for.

use std::path::Path;
use std::rc::Rc;

use super::code_settings::{self, CodeSettings, Effects};
use super::request::Policy;
use super::{GPU_DEPENDENCIES, Plan, Request, TargetsInUse, response_files, rewrites, splitting};
use crate::args::{self, Argument, Arguments, CUID, OptionKind, Origin, ResponseFile};
use crate::base_dir::BaseDir;
use crate::cuid;
use crate::flagset::{Layers, Platform, RELEASES};
use crate::install::Llvm;
use crate::launcher::Launcher;
use crate::settings::{Settings, Source};
use base::error::Result;

impl Plan {
    pub fn for_clang(
        mut arguments: Vec<Argument>,
        settings: &Settings,
        llvm: &Llvm,
        launcher: Option<&Launcher>,
    ) -> Result<Self> {
        let policy = Policy { has_launcher: launcher.is_some(), ..Policy::CLANGS };
        let files = response_files::named_in(&arguments);
        let mut request = Request::of(&arguments, policy, None);
        let base_dir = BaseDir::of(settings, launcher.filter(|_| request.uses_launcher), Path::new(""));
        let mut changes = Vec::new();
        if let Some(base) = &base_dir {
            changes = rewrites::make_paths_relative(&mut arguments, &request, base);
            request = Request::of(&arguments, policy, None);
        }

        // With no ROCm to go by, AMD's clang is taken to have both options for the number of jobs.
        let takes = |option| llvm.is_amds() || option == OptionKind::OffloadJobs && llvm.runs_offload_jobs(&arguments);
        let (splitting, removals) = splitting::choose(&arguments, settings, takes)?;
        let targets = TargetsInUse { names: arguments.named_targets(), source: Source::Option("the command line") };

        let newest = &RELEASES[RELEASES.len() - 1];
        let table = settings.table(Layers::of(newest, Platform::Amd));
        let has_rule = table.rule(GPU_DEPENDENCIES).is_some();
        let has_gpu_passes = request.compiles_hip && !request.host_only && request.reads_sources();
        let lists_gpu_headers = has_rule && has_gpu_passes && request.kinds.has_any(&OptionKind::FOR_DEPENDENCIES);

        let (mut arguments, later_changes) = rewrites::apply_to_list(arguments, removals);
        changes.extend(later_changes);
        // Unlike hipcc, clang does not optimise unless it is told to.
        request.opt_zero |= !request.kinds.has(OptionKind::Optimise);
        let code = CodeSettings { settings, table: &table, request: &request, clang_version: &|| llvm.major() };
        arguments.extend(code.flags(&arguments));
        let effects = code.effects(&arguments);
        // This does what the rules `mapped-unit-id`, `unit-id` and `lasting-unit-id` do for hipcc.
        let needs_cuid = settings.base_dir.is_some() || request.rdc && request.uses_launcher || settings.reuses_code;
        let has_cuid = request.kinds.has_any(&[OptionKind::Cuid, OptionKind::NoCuid, OptionKind::RandomCuid]);
        if let [source] = &request.sources[..]
            && request.compiles_hip
            && request.runs_jobs()
            && needs_cuid
            && !has_cuid
        {
            let id = cuid::of(source.path.as_ref(), &arguments, llvm, base_dir.as_ref());
            arguments.splice(..0, args::classify([format!("{CUID}{id}")], Platform::Amd, Origin::Rewritten));
        }
        Ok(Self {
            links_incrementally: code_settings::is_incremental_link(&arguments, &request, settings),
            code_settings: effects,
            targets: Some(targets),
            splitting,
            base_dir,
            changes,
            ..Self::of_arguments(arguments, files, request, lists_gpu_headers)
        })
    }

    /// The plan that changes nothing, for a command that hipcc has planned before.
    pub fn as_given(arguments: Vec<Argument>, lists_gpu_headers: bool) -> Self {
        let files = response_files::named_in(&arguments);
        let request = Request::of(&arguments, Policy::CLANGS, None);
        Self::of_arguments(arguments, files, request, lists_gpu_headers)
    }

    fn of_arguments(
        arguments: Vec<Argument>,
        files: Vec<Rc<ResponseFile>>,
        request: Request,
        lists_gpu_headers: bool,
    ) -> Self {
        let (arguments, inlined) = response_files::settle(arguments, files, &request, Platform::Amd);
        Self {
            arguments,
            request,
            lists_gpu_headers,
            inlined,
            links_incrementally: false,
            code_settings: Effects::default(),
            targets: None,
            splitting: None,
            base_dir: None,
            flagless_rules: Vec::new(),
            variables: Vec::new(),
            changes: Vec::new(),
            warnings: Vec::new(),
        }
    }
}
