//! Decides which GPUs a command builds for.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;
use itertools::Itertools;

use super::given::Given;
use super::rewrites::respelled;
use super::{Mode, Planner, RdcObjects, Request, Rewrite};
use crate::args::OptionKind::{self, CudaTarget, NoTarget, OldTarget, Target};
use crate::args::{Argument, Arguments, Language, OFFLOAD_ARCH};
use crate::flagset::Platform;
use crate::install::gpus::NO_GPU;
use crate::settings::{Chosen, Source};
use base::error::{Error, Result};
use base::text;
use binary::target_id::TargetId;

const NAMING_OR_CANCELLING: [OptionKind; 4] = [Target, OldTarget, CudaTarget, NoTarget];

/// The targets of a finished plan.
#[derive(Debug)]
pub struct TargetsInUse {
    pub names: Vec<OsString>,
    pub source: Source,
}

#[derive(Default)]
pub(super) struct Targets {
    /// The targets that `{target}` stands for.
    pub for_rules: Vec<OsString>,
    /// The targets that reach the compiler where they were written.
    in_place: Vec<OsString>,
    /// This is `None` if the command builds no GPU code.
    source: Option<Source>,
    /// The given options that `for_rules` stands in for, by position, each with its share of them.
    gathered: BTreeMap<usize, Vec<OsString>>,
    /// The targets that are not on the command line, each with where it is from.
    unseen: Vec<(OsString, Source)>,
    come_from_objects: bool,
}

pub(super) fn choose(given: &Given, request: &Request, objects: &RdcObjects, planner: Planner) -> Result<Targets> {
    let builds_gpu_code = request.compiles_hip || request.links && request.rdc;
    if planner.platform != Platform::Amd || !builds_gpu_code {
        return Ok(Targets::default());
    }
    let names_in = |option: &Argument| resolve(listed_in(option)?, request, planner);
    let mut targets = on_command_line(given, names_in)?;

    // A link gets no compile flags, but it needs the targets that its objects were compiled for.
    for (arguments, list) in
        [(&given.unused_compile_flags, &mut targets.for_rules), (&given.arguments, &mut targets.in_place)]
    {
        for option in arguments.of_kinds(OptionKind::TARGETS) {
            let Some(source) = option.origin.added_by().map(Source::Variable) else {
                continue;
            };
            for name in names_in(option)? {
                targets.unseen.push((name.clone(), source.clone()));
                list.push(name);
            }
            targets.source.get_or_insert(source);
        }
    }

    if targets.source.is_none() && request.mode != Mode::Query {
        let chosen = match &planner.settings.targets {
            Some(setting) => setting.clone(),
            None if request.rdc && !objects.objects.is_empty() => {
                targets.come_from_objects = true;
                Chosen::found(objects.targets(), "the objects that are linked")
            }
            None => planner.machine.gpus()?,
        };
        targets.for_rules = resolve(chosen.value, request, planner)?;
        for name in &targets.for_rules {
            targets.unseen.push((name.clone(), chosen.source.clone()));
        }
        targets.source = Some(chosen.source);
    }
    Ok(targets)
}

/// The targets of the command line move to the front of the command. An option that cancels earlier
/// ones must therefore be settled here.
fn on_command_line(given: &Given, names_in: impl Fn(&Argument) -> Result<Vec<OsString>>) -> Result<Targets> {
    let mut options = given.positions(&NAMING_OR_CANCELLING).collect_vec();
    options.retain(|(_, option)| option.origin.added_by().is_none());
    // Those after the last target can stay where they are.
    while options.pop_if(|(_, last)| last.kind == NoTarget).is_some() {}
    if options.is_empty() {
        return Ok(Targets::default());
    }
    let cancels = options.iter().any(|(_, option)| option.kind == NoTarget);

    let mut targets = Targets { source: Some(Source::Option("the command line")), ..Targets::default() };
    let mut cancelled = BTreeSet::new();
    for (position, option) in options.into_iter().rev() {
        let mut names = names_in(option)?;
        match option.kind {
            CudaTarget if !cancels => {
                targets.in_place.extend(names.into_iter().rev());
                continue;
            }
            NoTarget => cancelled.extend(names.drain(..).map(|name| identity(&name))),
            _ if !cancels => {}
            _ if cancelled.contains(&identity("all".as_ref())) => names.clear(),
            _ => names.retain(|name| !cancelled.contains(&identity(name))),
        }
        targets.gathered.insert(position, names);
    }
    targets.in_place.reverse();
    targets.for_rules = targets.gathered.values().flatten().cloned().collect();
    Ok(targets)
}

impl Targets {
    /// `are_passed` says whether a rule has passed `for_rules` on.
    pub fn rewrites(
        &self,
        given: &Given,
        request: &Request,
        are_passed: bool,
        planner: Planner,
    ) -> Result<Vec<Rewrite>> {
        if planner.platform != Platform::Amd {
            return Ok(Vec::new());
        }
        let kinds = request.kinds;
        let offloads_otherwise = kinds.has_any(&[OptionKind::OpenMp, OptionKind::OpenMpTargets])
            || request.has_source(Language::OtherGpu)
            || request.device_only && !request.compiles_c;
        // clang will complain of that, and the target must not seem to be the cause.
        let lacks_its_source = request.mode == Mode::Query && kinds.has(OptionKind::Compile);
        let are_needed = self.source.is_some() || offloads_otherwise || lacks_its_source;
        let spelled = |names: &[OsString]| Vec::from_iter(names.iter().map(|name| text::concat(OFFLOAD_ARCH, name)));

        let mut rewrites = Vec::new();
        for (position, option) in given.positions(&NAMING_OR_CANCELLING) {
            let stays = option.kind == CudaTarget || option.origin.added_by().is_some();
            if let Some(names) = self.gathered.get(&position).filter(|_| are_passed) {
                let why = "the targets are passed among hipcc's own flags, one option each";
                rewrites.push(Rewrite::relocate(position, spelled(names), why));
            } else if option.kind == NoTarget {
                continue;
            } else if are_needed || stays {
                let names = resolve(listed_in(option)?, request, planner)?;
                if option.kind == OldTarget || names != [option.value()] {
                    let options = planner.classify(spelled(&names), respelled(option));
                    let why = "each target gets an option of its own";
                    rewrites.push(Rewrite::replace(position, options, why));
                }
            } else {
                listed_in(option)?;
                let why = "nothing on this line builds GPU code, and clang would warn";
                rewrites.push(Rewrite::remove(position, why));
            }
        }
        Ok(rewrites)
    }

    /// Refuses targets that would lose the kernels of a link's objects, and returns any warnings.
    pub fn check(&self, objects: &RdcObjects, request: &Request) -> Result<Vec<String>> {
        let names = [&self.for_rules[..], &self.in_place].concat();
        let mut warnings = objects.check(&names, request)?;
        if self.come_from_objects {
            warnings.extend(objects.warning_of_unused_target(&names));
        }
        Ok(warnings)
    }

    /// clang's error would be about options that the user has never typed, so this says where they are from.
    pub fn warning_of_clash(&self, given: &Given, request: &Request) -> Option<String> {
        if self.unseen.is_empty() {
            return None;
        }
        let names = BTreeSet::from_iter(self.for_rules.iter().chain(&self.in_place));
        let mut features = BTreeMap::new();
        let has_clash = TargetId::parse_all(names.clone()).into_iter().any(|id| {
            let own = Vec::from_iter(id.features.into_keys());
            features.insert(id.processor, own.clone()).is_some_and(|other| other != own)
        });
        let makes_loose_files = request.device_only && given.arguments.iter().any(Argument::skips_bundling);
        let trouble = if has_clash {
            "clang takes no GPU both with and without a feature"
        } else if makes_loose_files && names.len() > 1 && request.output.is_some() {
            "each target gets a file of its own here, so -o allows only one target"
        } else {
            return None;
        };
        let with_source = |name: &&OsString| match self.unseen.iter().find(|(unseen, _)| unseen == *name) {
            Some((_, source)) => format!("{} is from {source}", name.display()),
            None => format!("{} is from the command line", name.display()),
        };
        let sources = names.iter().map(with_source).join(", ");
        Some(format!("{trouble}: {sources}"))
    }

    pub fn warning_of_no_target(&self, request: &Request, planner: Planner) -> Option<String> {
        let generates_code = request.generates_code() && !request.host_only;
        let has_none = self.source.is_some() && self.for_rules.is_empty() && self.in_place.is_empty();
        let is_probe = || {
            let mut sources = request.compiled_sources();
            request.compiles_source() && sources.all(|source| planner.machine.may_be_probe(source.path.as_ref()))
        };
        (generates_code && has_none && !is_probe()).then(|| {
            format!(
                "no GPU was named or found, so the code is for the compiler's default; \
                 name yours with {OFFLOAD_ARCH}gfx90a or HCC_AMDGPU_TARGET"
            )
        })
    }

    pub fn in_use(self) -> Option<TargetsInUse> {
        let names = [self.for_rules, self.in_place].concat();
        Some(TargetsInUse { names, source: self.source? })
    }
}

/// Turns the names that the user wrote into those that clang gets. It drops the enumerator's name for a CPU,
/// and replaces `native` if the machine has a GPU.
fn resolve(names: Vec<OsString>, request: &Request, planner: Planner) -> Result<Vec<OsString>> {
    let mut resolved = Vec::new();
    for name in names.into_iter().filter(|name| name != NO_GPU) {
        let gpus =
            if is_native(&name) && request.mode != Mode::Query { planner.machine.gpus()?.value } else { Vec::new() };
        resolved.extend(if gpus.is_empty() { vec![name] } else { gpus });
    }
    Ok(resolved)
}

fn is_native(name: impl AsRef<OsStr>) -> bool {
    name.as_ref().eq_ignore_ascii_case("native")
}

fn listed_in(option: &Argument) -> Result<Vec<OsString>> {
    let names = text::list(option.value());
    if names.is_empty() {
        return Err(Error::new(
            format!("{} names no GPU", option.arg.display()),
            "add a target such as gfx90a, or leave the option out to use this machine's GPU",
        ));
    }
    Ok(names)
}

/// A target's GPU and features. Their order does not matter to clang.
fn identity(name: &OsStr) -> BTreeSet<Vec<u8>> {
    text::bytes(name).split_str(":").map(Vec::from).collect()
}
