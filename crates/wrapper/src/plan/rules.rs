//! Decides which rules apply, and fills in their placeholders.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};

use itertools::Itertools;

use super::given::Given;
use super::markers::Markers;
use super::unseen::{Position, Unseen};
use super::{Planner, RdcObjects, Request, Rewrite, facts, headers, nvcc, sanitizers};
use crate::args::{Argument, Arguments, OptionIndex, OptionKind, Origin, STACK_PROTECTORS};
use crate::flagset::template::{Piece, pieces};
use crate::flagset::{ArgumentFact, Block, CommandValue, Fact, FileFact, Kind, Placeholder, Rule, RuleEdit};
use base::text;

const CUID_PLACEHOLDERS: [CommandValue; 3] =
    [CommandValue::Cuid, CommandValue::CuidForReuse, CommandValue::CuidForBaseDir];

/// The table, with all that its conditions and placeholders can refer to.
pub(super) struct Rules<'a> {
    planner: Planner<'a>,
    given: &'a Given,
    options: OptionIndex<'a>,
    request: &'a Request,
    targets: &'a [OsString],
    objects: &'a RdcObjects,
    unseen: OnceCell<Unseen>,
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
            unseen: OnceCell::new(),
        }
    }

    pub fn additions(&self) -> Additions {
        let blocks = [
            (Block::C, self.request.compiles_c),
            (Block::Cxx, self.request.compiles_cxx),
            (Block::Link, self.request.links),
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

    /// A rule of the table, if the command meets its conditions.
    pub fn in_force(&self, name: &str) -> Option<&'static RuleEdit> {
        let rule = self.planner.table.rule(name)?;
        (!self.uses_of(rule).is_empty()).then_some(rule.definition)
    }

    /// The flags that go after an option, each with the place of that option. Each of clang's three sources of options
    /// gets them, since the option on the command may be rewritten instead.
    pub fn after_options(&self) -> Vec<(Position, Vec<Argument>)> {
        let mut additions = Vec::new();
        // Only the GPU passes are worth reading clang's config files for.
        if !self.request.compiles_hip || self.request.host_only || self.request.kinds.has(OptionKind::Dependencies) {
            return additions;
        }
        let unseen = self.unseen();
        let index = OptionIndex::new(&unseen.options);
        for rule in self.planner.table.in_block(Block::AfterOption) {
            let mut triggers = Vec::new();
            for trigger in self.matching(rule.trigger()) {
                triggers.push((Position::Given(trigger.position), trigger));
            }
            for (position, value) in index.find(rule.trigger()) {
                triggers
                    .push((unseen.places[position], Trigger { position, option: &unseen.options[position], value }));
            }
            if triggers.is_empty() || !self.applies(rule) {
                continue;
            }
            triggers.sort_by_key(|(place, _)| std::cmp::Reverse(*place));
            triggers.dedup_by_key(|(place, _)| std::mem::discriminant(place));
            for (place, trigger) in triggers {
                let Some(flags) = self.expand(rule, Some(trigger)) else {
                    continue;
                };
                // `CCC_OVERRIDE_OPTIONS` cannot hold a blank.
                let fits = place != Position::AfterCommand || !flags.args().any(|arg| text::contains(arg, " "));
                additions.push((if fits { place } else { Position::BeforeCommand }, flags));
            }
        }
        additions
    }

    fn unseen(&self) -> &Unseen {
        self.unseen.get_or_init(|| Unseen::around(&self.given.arguments, self.planner))
    }

    pub fn markers(&self) -> Markers {
        Markers {
            hip: self.flags(Block::BeforeHipInput).arguments,
            c: self.flags(Block::BeforeCInput).arguments,
            reset: self.flags(Block::BeforeOtherInput).arguments,
        }
    }

    pub fn flags(&self, block: Block) -> Flags {
        let mut flags = Flags::default();
        let rules = Vec::from_iter(self.planner.table.in_block(block));
        // Neighbouring rules with triggers come out in the order of the user's options.
        let has_trigger = |rule: &Rule| !rule.trigger().is_empty();
        for run in rules.chunk_by(|one, next| has_trigger(one) && has_trigger(next)) {
            let mut groups = Vec::new();
            for rule in run {
                for (position, trigger) in self.uses_of(rule) {
                    let Some(arguments) = self.expand(rule, trigger) else {
                        continue;
                    };
                    if rule.moves() && trigger.is_some() {
                        let args = arguments.args().map(OsString::from).collect();
                        let why = rule.definition.why;
                        flags.moved.push(Rewrite::relocate(position, args, why));
                    }
                    flags.pass_targets |= rule.has_placeholder(CommandValue::Target);
                    groups.push((position, arguments));
                }
            }
            groups.sort_by_key(|(position, _)| *position);
            flags.arguments.extend(groups.into_iter().flat_map(|(_, arguments)| arguments));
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
            _ => Vec::from_iter(triggers.iter().map(|&trigger| (trigger.position, Some(trigger)))),
        }
    }

    /// Of several rules for one option, the first applies. For a list, that holds for each of its items.
    pub fn in_place(&self) -> Vec<Rewrite> {
        let mut uses = Vec::new();
        for rule in self.planner.table.in_block(Block::InPlace) {
            uses.extend(self.triggers_of(rule).into_iter().map(|trigger| (rule, trigger)));
        }
        uses.sort_by_key(|(_, trigger)| trigger.position);
        let by_option = uses.chunk_by(|one, next| one.1.position == next.1.position);
        by_option.filter_map(|uses| self.replace(uses)).collect()
    }

    /// `uses` has the rules that one option triggers.
    fn replace(&self, uses: &[(&Rule, Trigger)]) -> Option<Rewrite> {
        let expand = |&(rule, trigger)| Some((rule, trigger, self.expand(rule, Some(trigger))?));
        let (first, trigger, mut flags): (&Rule, _, _) = uses.iter().find_map(expand)?;
        let mut why = first.definition.why;
        if first.has_placeholder(CommandValue::Item) || !first.items().is_empty() {
            let for_item =
                |item: Argument| uses.iter().find_map(|&(rule, trigger)| self.expand_for_item(rule, trigger, &item));
            let items = nvcc::listed_options(trigger.value).into_iter();
            flags = items.filter_map(for_item).concat();
            if let Some(Origin::Rule(rule)) = flags.first().map(|flag| flag.origin) {
                why = rule.why;
            }
        }
        Some(Rewrite::replace(trigger.position, flags, why))
    }

    pub fn warnings(&self) -> Vec<String> {
        let warning = |rule: &Rule| {
            let template = rule.warning()?;
            let (_, trigger) = self.uses_of(rule).pop()?;
            Some(self.fill(template, trigger, None)?.display().to_string())
        };
        let rules = self.planner.table.rules.iter();
        rules.filter_map(warning).collect()
    }

    /// There are none if the rule's conditions do not hold.
    fn triggers_of(&self, rule: &Rule) -> Vec<Trigger<'a>> {
        let mut triggers = self.matching(rule.trigger());
        if !triggers.is_empty() && !self.applies(rule) {
            triggers.clear();
        }
        triggers
    }

    fn matching(&self, patterns: &[&str]) -> Vec<Trigger<'a>> {
        let trigger = |(position, value)| Trigger { position, option: &self.given.arguments[position], value };
        let found = self.options.find(patterns);
        found.into_iter().map(trigger).collect()
    }

    fn applies(&self, rule: &Rule) -> bool {
        let required = rule.when().iter().map(|&fact| (fact, true));
        let conditions = required.chain(rule.unless().iter().map(|&fact| (fact, false)));
        let all_hold = |need_files: bool| {
            let mut chosen = conditions.clone().filter(|(fact, _)| fact.needs_files() == need_files);
            chosen.all(|(fact, wanted)| self.holds(fact) == wanted)
        };
        // The file system is consulted last, and only if the rest of the conditions hold.
        all_hold(false)
            && self.matching(rule.unless_given()).is_empty()
            && rule.is_for_clang(|| self.planner.machine.clang_version())
            && all_hold(true)
    }

    fn holds(&self, fact: Fact) -> bool {
        let Planner { settings, machine, .. } = self.planner;
        let given = &self.given.arguments;
        match fact {
            Fact::Request(fact) => facts::of_request(fact, self.request, settings),
            Fact::Argument(fact) => self.of_arguments(fact),
            Fact::File(FileFact::CxxHeadersNamed) => headers::name_cxx_headers(given, self.planner),
            Fact::File(FileFact::CxxLibraryGiven) => {
                // `HIPSHIM_GCC` overrides clang's config file, but not the command line.
                self.request.kinds.has(OptionKind::CxxLibrary)
                    || settings.gcc.is_none() && machine.config_arguments(given).has(OptionKind::CxxLibrary)
            }
            Fact::Install(fact) => machine.has(fact, given),
        }
    }

    fn of_arguments(&self, fact: ArgumentFact) -> bool {
        use OptionKind::{FuncSupp, GpuSanitize, NoFuncSupp, NoGpuSanitize};
        let request = self.request;
        let func_supp = || self.given.arguments.last_kind(&[FuncSupp, NoFuncSupp]);
        match fact {
            ArgumentFact::FuncSupp => func_supp() == Some(FuncSupp),
            ArgumentFact::NoFuncSupp => func_supp() == Some(NoFuncSupp),
            ArgumentFact::LargeGpuCode => self.objects.need_gpu_code_last,
            ArgumentFact::SanitizerIgnored => sanitizers::gpu_ignores_one(&self.options, self.targets),
            ArgumentFact::XnackTarget => self.targets.iter().any(sanitizers::has_xnack),
            ArgumentFact::ChecksTrap => {
                sanitizers::all_checks_trap(&OptionIndex::new(&self.unseen().merged_with(&self.given.arguments)))
            }
            ArgumentFact::LinksGpuCode => {
                !request.device_only || !self.given.arguments.iter().any(Argument::skips_bundling)
            }
            ArgumentFact::GpuSanitizerOff => {
                self.given.arguments.last_kind(&[GpuSanitize, NoGpuSanitize]) == Some(NoGpuSanitize)
            }
            ArgumentFact::ThinLtoObjects => self.objects.objects.iter().any(|object| object.code.is_for_thin_lto),
        }
    }

    /// A rule's flags. There are none if a placeholder in them has no value.
    fn expand(&self, rule: &Rule, trigger: Option<Trigger>) -> Option<Vec<Argument>> {
        if rule.has_placeholder(CommandValue::Item) {
            let items = nvcc::listed_options(trigger?.value);
            let for_item = |item| self.expand_for_item(rule, trigger?, item);
            Some(items.iter().filter_map(for_item).concat())
        } else if rule.has_placeholder(CommandValue::Target) {
            self.expand_for_each(rule, trigger, self.targets.iter().map(|name| Some(&**name)))
        } else {
            self.expand_for_each(rule, trigger, [None])
        }
    }

    /// A rule's flags for one option of a list, unless its `items` leave that option out.
    fn expand_for_item<'b>(&self, rule: &Rule, mut trigger: Trigger<'b>, item: &'b Argument) -> Option<Vec<Argument>> {
        if !rule.items().is_empty() {
            let index = OptionIndex::new(std::slice::from_ref(item));
            (_, trigger.value) = index.find(rule.items()).pop()?;
        }
        self.expand_for_each(rule, Some(trigger), item.args().map(Some))
    }

    fn expand_for_each<'b>(
        &self,
        rule: &Rule,
        trigger: Option<Trigger>,
        items: impl IntoIterator<Item = Option<&'b OsStr>>,
    ) -> Option<Vec<Argument>> {
        let mut args = Vec::new();
        for item in items {
            for flag in rule.flags() {
                args.push(self.fill(flag, trigger, item)?);
            }
        }
        Some(self.planner.classify(args, Origin::Rule(rule.definition)))
    }

    /// `item` is the value of the placeholder for which the flags are repeated.
    fn fill(&self, flag: &str, trigger: Option<Trigger>, item: Option<&OsStr>) -> Option<OsString> {
        let mut text = OsString::new();
        for piece in pieces(flag) {
            match piece {
                Piece::Text(literal) => text.push(literal),
                Piece::Placeholder(Placeholder::Install(value)) => text.push(self.planner.machine.value_of(value)?),
                Piece::Placeholder(Placeholder::Command(value)) => text.push(self.value_of(value, trigger, item)?),
                Piece::Unknown(_) => return None,
            }
        }
        Some(text)
    }

    /// The user's arguments, and the flags that settings have chosen. Flags that only describe the toolchain are left
    /// out, so that the CUID does not depend on where it is installed.
    fn arguments_for_cuid(&self) -> Vec<Argument> {
        let mut arguments = self.given.arguments.clone();
        for rule in &self.planner.table.rules {
            let sets_cuid = CUID_PLACEHOLDERS.iter().any(|&placeholder| rule.has_placeholder(placeholder));
            if rule.kind == Kind::Policy && !sets_cuid && rule.trigger().is_empty() && self.applies(rule) {
                arguments.extend(self.expand(rule, None).unwrap_or_default());
            }
        }
        arguments
    }

    fn value_of(&self, value: CommandValue, trigger: Option<Trigger>, item: Option<&OsStr>) -> Option<OsString> {
        let machine = self.planner.machine;
        match value {
            CommandValue::Target | CommandValue::Item => item.map(Into::into),
            CommandValue::Option => Some(trigger?.option.arg.clone()),
            CommandValue::Value => Some(trigger?.value.into()),
            CommandValue::DeviceOpt => self.planner.settings.device_opt.clone().map(Into::into),
            CommandValue::Cuid | CommandValue::CuidForReuse | CommandValue::CuidForBaseDir => {
                let source = self.request.compiled_sources().next()?;
                Some(machine.cuid(source.path.as_ref(), &self.arguments_for_cuid()))
            }
            CommandValue::StackProtectorMacro => {
                let options = self.unseen().merged_with(&self.given.arguments);
                let macro_of = |option: &Argument| STACK_PROTECTORS.iter().find(|(name, _)| option.arg == *name);
                options.iter().rev().find_map(macro_of)?.1.map(Into::into)
            }
            CommandValue::Cpu => Some(std::env::consts::ARCH.into()),
            CommandValue::LargeLinkScript => machine.large_link_script(),
        }
    }
}
