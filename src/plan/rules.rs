//! Decides which rules apply, and fills in their placeholders.

use std::ffi::{OsStr, OsString};

use super::given::Given;
use super::markers::Markers;
use super::{Planner, RdcObjects, Request, Rewrite, nvcc};
use crate::args::{Argument, Arguments, OptionIndex, OptionKind, Origin};
use crate::flagset::template::{Piece, pieces};
use crate::flagset::{Block, Fact, Placeholder, Rule};
use crate::install::{Location, Property};
use crate::settings::STOCK_PROFILE;
use crate::text;

/// The table, with all that its conditions and placeholders can refer to.
pub(super) struct Rules<'a> {
    planner: Planner<'a>,
    given: &'a Given,
    options: OptionIndex<'a>,
    request: &'a Request,
    targets: &'a [OsString],
    objects: &'a RdcObjects,
}

/// What the rules of one block add.
#[derive(Default)]
pub(super) struct Flags {
    pub arguments: Vec<Argument>,
    /// The given options that these flags stand in for.
    moved: Vec<Rewrite>,
    pass_targets: bool,
}

/// What the rules add around the user's arguments.
#[derive(Default)]
pub(super) struct Additions {
    pub blocks: Vec<(Block, Vec<Argument>)>,
    pub moved: Vec<Rewrite>,
    /// Whether some rule has passed the targets on.
    pub pass_targets: bool,
}

/// A given option that matches a rule's `trigger`.
#[derive(Clone, Copy)]
struct Trigger<'a> {
    position: usize,
    option: &'a Argument,
    /// What the pattern's `*` matched.
    value: &'a OsStr,
}

/// A fact is either known from the command and the settings, or must be looked up.
enum Answer {
    Known(bool),
    LookUp(Property),
    /// clang's config files must be read.
    InConfig,
}

impl<'a> Rules<'a> {
    pub fn new(
        planner: Planner<'a>,
        given: &'a Given,
        request: &'a Request,
        targets: &'a [OsString],
        objects: &'a RdcObjects,
    ) -> Self {
        Self {
            planner,
            given,
            options: OptionIndex::new(&given.arguments),
            request,
            targets,
            objects,
        }
    }

    pub fn additions(&self) -> Additions {
        let Request {
            compiles_c,
            compiles_cxx,
            links,
            ..
        } = *self.request;
        let blocks = [
            (Block::C, compiles_c),
            (Block::Cxx, compiles_cxx),
            (Block::Link, links),
            (Block::Head, true),
            (Block::Tail, true),
        ];
        let mut additions = Additions::default();
        for (block, _) in blocks.into_iter().filter(|(_, is_present)| *is_present) {
            let flags = self.flags(block);
            additions.blocks.push((block, flags.arguments));
            additions.moved.extend(flags.moved);
            additions.pass_targets |= flags.pass_targets;
        }
        additions
    }

    pub fn markers(&self) -> Markers {
        let [hip, c, reset] = [
            Block::BeforeHipInput,
            Block::BeforeCInput,
            Block::BeforeOtherInput,
        ]
        .map(|block| self.flags(block).arguments);
        Markers { hip, c, reset }
    }

    pub fn flags(&self, block: Block) -> Flags {
        let mut flags = Flags::default();
        let rules = Vec::from_iter(self.planner.table.in_block(block));
        // Neighbouring rules with triggers come out in the order of the user's options.
        for run in
            rules.chunk_by(|one, next| !one.trigger().is_empty() && !next.trigger().is_empty())
        {
            let mut groups = Vec::new();
            for rule in run {
                for (position, trigger) in self.uses_of(rule) {
                    let Some(arguments) = self.expand(rule, trigger) else {
                        continue;
                    };
                    if rule.moves() && trigger.is_some() {
                        let words = arguments.words().map(OsString::from).collect();
                        flags
                            .moved
                            .push(Rewrite::relocate(position, words, rule.definition.why));
                    }
                    flags.pass_targets |= rule.repeats_for(Placeholder::Target);
                    groups.push((position, arguments));
                }
            }
            groups.sort_by_key(|(position, _)| *position);
            flags
                .arguments
                .extend(groups.into_iter().flat_map(|(_, arguments)| arguments));
        }
        flags
    }

    /// Each time that a rule adds its flags: the position that orders them, and the trigger that
    /// fills them in. A rule that moves options is used for each; any other, once for the last.
    fn uses_of(&self, rule: &Rule) -> Vec<(usize, Option<Trigger<'a>>)> {
        if rule.trigger().is_empty() {
            return Vec::from_iter(self.applies(rule).then_some((0, None)));
        }
        let triggers = self.triggers_of(rule);
        match (triggers.first(), triggers.last()) {
            (Some(first), Some(&last)) if !rule.moves() => vec![(first.position, Some(last))],
            _ => triggers
                .into_iter()
                .map(|trigger| (trigger.position, Some(trigger)))
                .collect(),
        }
    }

    /// Of several rules for one option, the first applies. For a list, that holds for each of its items.
    pub fn in_place(&self) -> Vec<Rewrite> {
        let rules = self.planner.table.in_block(Block::InPlace);
        let mut uses = Vec::from_iter(rules.flat_map(|rule| {
            self.triggers_of(rule)
                .into_iter()
                .map(move |trigger| (rule, trigger))
        }));
        uses.sort_by_key(|(_, trigger)| trigger.position);
        let rewrite = |uses: &[(&Rule, Trigger)]| {
            let (first, trigger) = *uses
                .iter()
                .find(|&&(rule, trigger)| self.expand(rule, Some(trigger)).is_some())?;
            if !first.repeats_for(Placeholder::Item) && first.items().is_empty() {
                return Some(Rewrite::replace(
                    trigger.position,
                    self.expand(first, Some(trigger))?,
                    first.definition.why,
                ));
            }
            let for_item = |item: &Argument| {
                uses.iter()
                    .find_map(|&(rule, trigger)| self.expand_for_item(rule, trigger, item))
            };
            let flags = Vec::from_iter(
                nvcc::listed_options(trigger.value)
                    .iter()
                    .filter_map(for_item)
                    .flatten(),
            );
            let why = match flags.first().map(|flag| flag.origin) {
                Some(Origin::Rule(rule)) => rule.why,
                _ => first.definition.why,
            };
            Some(Rewrite::replace(trigger.position, flags, why))
        };
        uses.chunk_by(|one, next| one.1.position == next.1.position)
            .filter_map(rewrite)
            .collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let warning = |rule: &Rule| {
            let template = rule.warning()?;
            let (_, trigger) = self.uses_of(rule).pop()?;
            Some(self.fill(template, trigger, None)?.display().to_string())
        };
        self.planner
            .table
            .rules
            .iter()
            .filter_map(warning)
            .collect()
    }

    /// There are none if the rule's conditions do not hold.
    fn triggers_of(&self, rule: &Rule) -> Vec<Trigger<'a>> {
        let triggers = self.matching(rule.trigger());
        if triggers.is_empty() || self.applies(rule) {
            triggers
        } else {
            Vec::new()
        }
    }

    fn matching(&self, patterns: &[&str]) -> Vec<Trigger<'a>> {
        let trigger = |(position, value)| Trigger {
            position,
            option: &self.given.arguments[position],
            value,
        };
        self.options
            .find(patterns)
            .into_iter()
            .map(trigger)
            .collect()
    }

    fn applies(&self, rule: &Rule) -> bool {
        let conditions = || {
            let required = rule.when().iter().map(|&fact| (self.answer(fact), true));
            required.chain(rule.unless().iter().map(|&fact| (self.answer(fact), false)))
        };
        // The file system is consulted last, and only if the rest of the conditions hold.
        conditions()
            .all(|(answer, wanted)| !matches!(answer, Answer::Known(known) if known != wanted))
            && self.matching(rule.unless_given()).is_empty()
            && conditions().all(|(answer, wanted)| match answer {
                Answer::LookUp(property) => self.planner.machine.has(property) == wanted,
                Answer::InConfig => {
                    self.planner
                        .machine
                        .config_chooses_cxx_library(&self.given.arguments)
                        == wanted
                }
                Answer::Known(_) => true,
            })
    }

    fn answer(&self, fact: Fact) -> Answer {
        use Answer::{Known, LookUp};
        let (request, settings) = (self.request, self.planner.settings);
        let func_supp = || {
            self.given
                .arguments
                .last_kind(&[OptionKind::FuncSupp, OptionKind::NoFuncSupp])
        };
        let sources = || {
            request
                .sources
                .iter()
                .filter(|source| source.language.is_source())
        };
        match fact {
            Fact::CompilesC => Known(request.compiles_c),
            Fact::CompilesCxx => Known(request.compiles_cxx),
            Fact::CompilesHip => Known(request.compiles_hip),
            Fact::CompilesSource => Known(request.compiles_source()),
            Fact::OneSource => Known(sources().count() == 1),
            Fact::Links => Known(request.links),
            Fact::Rdc => Known(request.rdc),
            Fact::OptGiven => Known(request.kinds.has(OptionKind::Optimise)),
            Fact::OptZero => Known(request.opt_zero),
            Fact::ListsDependencies => Known(request.kinds.has(OptionKind::Dependencies)),
            Fact::HostOnly => Known(request.host_only),
            Fact::DeviceOnly => Known(request.device_only),
            Fact::FuncSupp => Known(func_supp() == Some(OptionKind::FuncSupp)),
            Fact::NoFuncSupp => Known(func_supp() == Some(OptionKind::NoFuncSupp)),
            Fact::HccCompatOn => Known(settings.hcc_compat == Some(true)),
            Fact::HccCompatOff => Known(settings.hcc_compat == Some(false)),
            Fact::StockProfile => Known(settings.profile.value.name == STOCK_PROFILE),
            Fact::Launched => Known(request.uses_launcher),
            Fact::CompressWanted => Known(settings.compresses.is_some()),
            Fact::LargeGpuCode => Known(self.objects.need_gpu_code_last),
            Fact::SanitizerIgnored => Known(self.gpu_ignores_sanitizer()),
            Fact::RpathWanted => Known(settings.rpath),
            Fact::CxxLibraryGiven if request.kinds.has(OptionKind::CxxLibrary) => Known(true),
            Fact::CxxLibraryGiven if settings.gcc.is_some() => Known(false),
            Fact::CxxLibraryGiven => Answer::InConfig,
            Fact::GccChosen => LookUp(Property::GccChosen),
            Fact::ClangTakesGccDir => LookUp(Property::ClangTakesGccDir),
            Fact::ClangLinksRuntime => LookUp(Property::ClangLinksRuntime),
            Fact::RuntimeShadowed => LookUp(Property::RuntimeShadowed),
            Fact::RuntimeMisplaced => LookUp(Property::RuntimeMisplaced),
            Fact::CDriver => LookUp(Property::CDriver),
            Fact::DistributionClang => LookUp(Property::DistributionClang),
            Fact::HipPathGiven => LookUp(Property::HipPathGiven),
            Fact::HipLibGiven => LookUp(Property::HipLibGiven),
            Fact::DeviceLibsGiven => LookUp(Property::DeviceLibsGiven),
            Fact::DeviceLibsFound => LookUp(Property::DeviceLibsFound),
            Fact::DeviceLibsStandard => LookUp(Property::DeviceLibsStandard),
            Fact::BuiltinsByTriple => LookUp(Property::BuiltinsByTriple),
            Fact::HeadersShadowed => LookUp(Property::HeadersShadowed),
            Fact::RootNamedToClang => LookUp(Property::RootNamedToClang),
            Fact::RootUnknownToClang => LookUp(Property::RootUnknownToClang),
        }
    }

    /// GPU code can have only the address sanitizer, and only for a target with XNACK.
    fn gpu_ignores_sanitizer(&self) -> bool {
        let has_xnack = |name: &OsString| text::contains(name.as_encoded_bytes(), ":xnack+");
        let can_sanitize = !self.targets.is_empty() && self.targets.iter().all(has_xnack);
        let sanitizers = self.matching(&["-fsanitize=*"]);
        sanitizers
            .iter()
            .any(|given| given.value != "address" || !can_sanitize)
    }

    /// The words that tell this compilation unit from others. The targets are left out, so that a cache can
    /// reuse the code for each when one is added.
    fn words_of_unit(&self) -> Vec<&'a OsStr> {
        use OptionKind::{Explain, OffloadJobs, ParallelJobs, Verbose};
        let has_no_effect = |kind| {
            OptionKind::TARGETS.contains(&kind)
                || matches!(kind, Explain | Verbose | ParallelJobs | OffloadJobs)
        };
        let arguments = self
            .given
            .arguments
            .iter()
            .filter(|argument| !has_no_effect(argument.kind));
        arguments.flat_map(Argument::words).collect()
    }

    /// A rule's flags. There are none if a placeholder in them has no value.
    fn expand(&self, rule: &Rule, trigger: Option<Trigger>) -> Option<Vec<Argument>> {
        if rule.repeats_for(Placeholder::Item) {
            let (trigger, items) = (trigger?, nvcc::listed_options(trigger?.value));
            return Some(
                items
                    .iter()
                    .filter_map(|item| self.expand_for_item(rule, trigger, item))
                    .flatten()
                    .collect(),
            );
        }
        match rule.repeats_for(Placeholder::Target) {
            true => {
                self.expand_for_each(rule, trigger, self.targets.iter().map(|name| Some(&**name)))
            }
            false => self.expand_for_each(rule, trigger, [None].into_iter()),
        }
    }

    /// A rule's flags for one option of a list, unless its `items` leave that option out.
    fn expand_for_item(
        &self,
        rule: &Rule,
        trigger: Trigger,
        item: &Argument,
    ) -> Option<Vec<Argument>> {
        let value = match rule.items() {
            [] => trigger.value,
            patterns => {
                OptionIndex::new(std::slice::from_ref(item))
                    .find(patterns)
                    .pop()?
                    .1
            }
        };
        self.expand_for_each(
            rule,
            Some(Trigger { value, ..trigger }),
            item.words().map(Some),
        )
    }

    fn expand_for_each<'b>(
        &self,
        rule: &Rule,
        trigger: Option<Trigger>,
        items: impl Iterator<Item = Option<&'b OsStr>>,
    ) -> Option<Vec<Argument>> {
        let words = items.flat_map(|item| {
            rule.flags()
                .iter()
                .map(move |flag| self.fill(flag, trigger, item))
        });
        let words: Vec<_> = words.collect::<Option<_>>()?;
        Some(self.planner.classify(words, Origin::Rule(rule.definition)))
    }

    /// `item` is the value of the placeholder for which the flags are repeated.
    fn fill(
        &self,
        template: &str,
        trigger: Option<Trigger>,
        item: Option<&OsStr>,
    ) -> Option<OsString> {
        let mut text = OsString::new();
        for piece in pieces(template) {
            match piece {
                Piece::Text(literal) => text.push(literal),
                Piece::Placeholder(placeholder) => {
                    text.push(self.value(placeholder, trigger, item)?)
                }
                Piece::Unknown(_) => return None,
            }
        }
        Some(text)
    }

    fn value(
        &self,
        placeholder: Placeholder,
        trigger: Option<Trigger>,
        item: Option<&OsStr>,
    ) -> Option<OsString> {
        let Planner {
            machine, settings, ..
        } = self.planner;
        match placeholder {
            Placeholder::Target | Placeholder::Item => item.map(OsString::from),
            Placeholder::Option => Some(trigger?.option.word.clone()),
            Placeholder::Value => Some(trigger?.value.into()),
            Placeholder::DeviceOpt => settings.device_opt.as_ref().map(OsString::from),
            Placeholder::UnitId => Some(machine.unit_id(&self.words_of_unit())),
            Placeholder::MappedUnitId => {
                let maps = Vec::from_iter(
                    self.matching(&["-ffile-prefix-map=*"])
                        .iter()
                        .map(|map| map.value),
                );
                let source = self
                    .request
                    .sources
                    .iter()
                    .find(|source| source.language.is_source())?;
                machine.mapped_unit_id(source.path.as_ref(), &self.words_of_unit(), &maps)
            }
            Placeholder::LargeLinkScript => machine.script_for_large_link(),
            Placeholder::Cpu => Some(std::env::consts::ARCH.into()),
            Placeholder::Rocm => machine.locate(Location::Rocm),
            Placeholder::Hip => machine.locate(Location::Hip),
            Placeholder::HipInclude => machine.locate(Location::HipInclude),
            Placeholder::HipLib => machine.locate(Location::HipLib),
            Placeholder::HipVersion => machine.locate(Location::HipVersion),
            Placeholder::Hsa => machine.locate(Location::Hsa),
            Placeholder::HsaInclude => machine.locate(Location::HsaInclude),
            Placeholder::CudaInclude => machine.locate(Location::CudaInclude),
            Placeholder::RuntimeDir => machine.locate(Location::RuntimeDir),
            Placeholder::Gcc => machine.locate(Location::Gcc),
            Placeholder::GccHeaders => machine.locate(Location::GccHeaders),
            Placeholder::GccTargetHeaders => machine.locate(Location::GccTargetHeaders),
            Placeholder::Cuda => machine.locate(Location::Cuda),
            Placeholder::ResourceDir => machine.locate(Location::ResourceDir),
            Placeholder::BuiltinsDir => machine.locate(Location::BuiltinsDir),
            Placeholder::DeviceLibs => machine.locate(Location::DeviceLibs),
        }
    }
}
