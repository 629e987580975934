//! Plans without an installation, and checks the promises that hold for any arguments. The tests
//! and the fuzzer share this file.

use std::ffi::OsString;
use std::path::Path;

use itertools::Itertools;

use super::{LinkInput, Machine, Plan, Planner, RdcObjects};
use crate::args::{self, Argument, Arguments, CommandLine, HipSuffixes, Language, OptionIndex, OptionKind, Origin};
use crate::base_dir::BaseDir;
use crate::flagset::{self, Block, InstallFact, InstallValue, Layers, Platform, builtin};
use crate::settings::config::Config;
use crate::settings::{Chosen, Settings, Variable};
use base::error::Result;
use base::text;

/// A machine with AMD's layout and one gfx1030.
struct Imaginary;

impl Machine for Imaginary {
    fn has(&self, fact: InstallFact, _: &[Argument]) -> bool {
        matches!(fact, InstallFact::DeviceLibsFound | InstallFact::DeviceLibsStandard)
    }

    fn value_of(&self, value: InstallValue) -> Option<OsString> {
        Some(format!("/{value:?}").into())
    }

    fn compiler_takes(&self, option: OptionKind, _: &[Argument]) -> bool {
        option == OptionKind::OffloadJobs
    }

    fn clang_version(&self) -> Option<u32> {
        None
    }

    fn cuid(&self, _: &Path, _: &[Argument]) -> OsString {
        "id".into()
    }

    fn large_link_script(&self) -> Option<OsString> {
        Some("/large.ld".into())
    }

    fn base_dir(&self, _: bool) -> Option<&BaseDir> {
        None
    }

    fn may_be_probe(&self, _: &Path) -> bool {
        false
    }

    fn config_arguments(&self, _: &[Argument]) -> Vec<Argument> {
        Vec::new()
    }

    fn has_cxx_headers(&self, _: &Path) -> bool {
        false
    }

    fn is_same_directory(&self, _: &Path, _: &Path) -> bool {
        false
    }

    fn gpus(&self) -> Result<Chosen<Vec<OsString>>> {
        Ok(Chosen::found(vec!["gfx1030".into()], "imagined"))
    }

    fn read_response_files(&self, args: Vec<OsString>) -> Result<CommandLine> {
        Ok(args.into())
    }

    fn rdc_objects(&self, _: Vec<LinkInput>) -> RdcObjects {
        RdcObjects::default()
    }

    fn is_gpu_archive(&self, path: &Path) -> bool {
        path == Path::new("gpu.a")
    }
}

pub fn plan(release: &str, variables: &[(&str, &str)], args: &[OsString]) -> Result<Plan> {
    let given = |variable: Variable| {
        let set = variables.iter().find(|(name, _)| *name == variable.name());
        Some(variable.set_to(set?.1.into()))
    };
    let settings = Settings::from(given, Config::default())?;
    let platform = settings.platform.unwrap_or(Platform::Amd);
    let table = settings.table(Layers::of(flagset::release_named(release)?, platform));
    let planner = Planner { settings: &settings, table: &table, platform, machine: &Imaginary };
    planner.plan(args::classify(args, platform, Origin::User))
}

/// `choice` picks the release and the profile.
pub fn check_promises(choice: usize, args: &[OsString]) {
    let release = builtin::RELEASES[choice % builtin::RELEASES.len()].name;
    let profile = builtin::PROFILES[choice / builtin::RELEASES.len() % builtin::PROFILES.len()].name;
    match plan(release, &[("HIPSHIM_PROFILE", profile)], args) {
        Ok(plan) => {
            let given = args::classify(args, Platform::Amd, Origin::User);
            let passed = plan.args().map(|(arg, _)| arg);
            let reread = args::classify(passed, Platform::Amd, Origin::User);
            users_args_survive(&given, &plan);
            options_keep_their_values(&reread, &plan);
            inputs_keep_their_languages(&plan);
            named_targets_survive(&given, &plan);
        }
        Err(error) => assert!(error.cause.contains("needs a value") || error.cause.contains("names no GPU"), "{error}"),
    }
}

/// Every argument arrives unchanged and in order, unless the plan reports that it was changed.
fn users_args_survive(given: &[Argument], plan: &Plan) {
    let mut changes = plan.changes.iter().peekable();
    let is_users = |argument: &&Argument| matches!(argument.origin, Origin::User);
    let mut arrived = plan.arguments.iter().filter(is_users).peekable();
    for argument in given {
        let is_same = |other: &&Argument| other.args().eq(argument.args());
        if arrived.next_if(is_same).is_none() {
            let change = changes.next_if(|change| argument.args().eq(&change.from));
            assert!(change.is_some() && may_change(argument), "{argument:?} is lost or moved");
        }
    }
    assert!(arrived.next().is_none() && changes.next().is_none());
}

fn may_change(argument: &Argument) -> bool {
    use OptionKind::*;
    match argument.kind {
        Target | OldTarget | CudaTarget | NoTarget | Genco | EndOfOptions => true,
        kind if OptionKind::FOR_DEPENDENCIES.contains(&kind) => true,
        Input if text::starts_with(&argument.arg, "-") => true,
        Input | LinkerArg | LinkerList | Library => text::contains(argument.value(), "gpu.a") || is_trigger(argument),
        // Rules translate nvcc's options, and confine some of clang's to the host.
        RdcSwitch | CompileRdc | CompileNoRdc | HostOptions | WarningsAreErrors | NeedsDriver => true,
        ForGpus | ForHost => true,
        Other => is_trigger(argument),
        other => other.is_hipccs_own(),
    }
}

fn is_trigger(argument: &Argument) -> bool {
    let in_place =
        flagset::builtin_layers().flat_map(|layer| layer.rules).filter(|rule| rule.blocks == Some(&[Block::InPlace]));
    let patterns = in_place.flat_map(|rule| rule.trigger.unwrap_or_default());
    let index = OptionIndex::new(std::slice::from_ref(argument));
    !index.find(&Vec::from_iter(patterns.copied())).is_empty()
}

/// The compiler groups the arguments as the plan does, so nothing is between an option and its value.
fn options_keep_their_values(reread: &[Argument], plan: &Plan) {
    let grouping = |argument: &Argument| (argument.kind, argument.separate.len(), argument.lacks_value);
    assert_eq!(Vec::from_iter(reread.iter().map(grouping)), Vec::from_iter(plan.arguments.iter().map(grouping)));
    assert!(reread.iter().all(|argument| !argument.lacks_value));
}

/// clang, which takes no C++ suffix for HIP, ends up with the languages that were planned.
fn inputs_keep_their_languages(plan: &Plan) {
    let mut declared = None;
    let mut seen = Vec::new();
    for argument in plan.arguments.of_kinds([OptionKind::Language, OptionKind::Input]) {
        if argument.kind == OptionKind::Language {
            declared = Some(argument.value());
            continue;
        }
        let language = Language::of(&argument.arg, declared, HipSuffixes::NONE);
        assert!(!matches!(argument.origin, Origin::GpuArchive) || !language.is_source());
        seen.push(language);
    }
    let mut planned = Vec::from_iter(plan.request.sources.iter().map(|source| source.language));
    for languages in [&mut seen, &mut planned] {
        languages.retain(|language| matches!(language, Language::Hip | Language::C));
    }
    assert_eq!(seen, planned);
}

fn named_targets_survive(given: &[Argument], plan: &Plan) {
    let passed = plan.arguments.of_kinds(OptionKind::TARGETS);
    let passed = passed.map(Argument::value).collect_vec();
    let mut parts = given.rsplit(|argument| argument.kind == OptionKind::NoTarget);
    let named = parts.next().unwrap_or_default().named_targets();
    for name in named.into_iter().filter(|_| plan.request.compiles_hip) {
        assert!(
            name == "gfx000" || name.eq_ignore_ascii_case("native") || passed.contains(&&*name),
            "{name:?} is lost"
        );
    }
}
