//! Folds flagset files into the one ordered list of rules that applies.

use itertools::chain;

use super::{Block, Kind, Layer, Platform, Rule, RuleEdit, Switch, builtin};

/// The layers that make a table. Each overrides those before it.
#[derive(Clone, Copy)]
pub struct Layers<'a> {
    pub platform: Platform,
    pub installed: &'static Layer,
    /// The release whose policy applies. It is the installed one unless another is pinned.
    pub pinned: &'static Layer,
    pub layout: Option<&'a str>,
    pub profile: &'a str,
    pub site: &'a [&'static Layer],
}

#[derive(Debug, Default)]
pub struct Table {
    pub rules: Vec<Rule>,
    /// Each value that a layer has given to a switch. The last one holds.
    switches: Vec<(Switch, bool)>,
}

/// A rule's place in the order. A removed rule keeps its place, since a later layer may bring it
/// back.
struct OrderedRule {
    rule: Rule,
    active: bool,
}

impl Table {
    pub fn new(layers: Layers) -> Self {
        let applies = |file: &Layer, kind| match kind {
            Kind::Policy => file.version <= layers.pinned.version,
            Kind::Toolchain => file.version <= layers.installed.version,
        };
        let (releases, layout, profile) = match layers.platform {
            Platform::Amd => (builtin::RELEASES, layers.layout, layers.profile),
            Platform::Nvidia => (builtin::NVIDIA, None, ""),
        };
        let mut overlays = lineage(builtin::LAYOUTS, layout);
        overlays.extend(lineage(builtin::PROFILES, Some(profile)));

        let mut slots = Vec::with_capacity(releases.iter().map(|file| file.rules.len()).sum());
        for file in chain(releases, overlays.clone()) {
            let applies = |kind| applies(file, kind);
            apply(&mut slots, file, file.rules.iter(), applies);
        }
        for file in layers.site {
            let rules = file.rules.iter().filter(|rule| platform_of(rule) == layers.platform);
            apply(&mut slots, file, rules, |_| true);
        }
        let active = slots.into_iter().filter(|slot| slot.active);
        let rules = active.map(|slot| slot.rule).collect();

        let mut switches = Vec::new();
        for file in chain!(builtin::RELEASES, overlays, layers.site.iter().copied()) {
            let own = file.switches.iter();
            switches.extend(own.filter(|(switch, _)| applies(file, switch.kind())));
        }
        Self { rules, switches }
    }

    pub fn is_on(&self, switch: Switch) -> bool {
        self.switches.iter().rfind(|(set, _)| *set == switch) == Some(&(switch, true))
    }

    pub fn rule(&self, name: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.name == name)
    }

    pub fn in_block(&self, block: Block) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.blocks.contains(&block))
    }
}

impl Switch {
    pub fn kind(self) -> Kind {
        if matches!(self, Self::AppendLast | Self::LinksWithoutInputs) { Kind::Policy } else { Kind::Toolchain }
    }
}

/// A site's rule that names no platform takes that of the rule that it redefines. A new rule is
/// for AMD.
fn platform_of(rule: &RuleEdit) -> Platform {
    let mut nvidia_rules = builtin::NVIDIA.iter().flat_map(|file| file.rules);
    if let Some(platform) = rule.platform {
        platform
    } else if nvidia_rules.any(|built_in| built_in.name == rule.name) {
        Platform::Nvidia
    } else {
        Platform::Amd
    }
}

/// A layer, preceded by those that it extends.
fn lineage(group: &'static [Layer], name: Option<&str>) -> Vec<&'static Layer> {
    let find = |name: Option<&str>| group.iter().find(|file| Some(file.name) == name);
    let mut files: Vec<_> = std::iter::successors(find(name), |file| find(file.extends)).collect();
    files.reverse();
    files
}

fn apply(
    slots: &mut Vec<OrderedRule>,
    file: &'static Layer,
    edits: impl Iterator<Item = &'static RuleEdit>,
    applies: impl Fn(Kind) -> bool,
) {
    let position = |slots: &[OrderedRule], name: &str| slots.iter().position(|slot| slot.rule.name == name);
    for name in file.remove {
        if let Some(index) = position(slots, name).filter(|&index| applies(slots[index].rule.kind)) {
            slots[index].active = false;
        }
    }
    // The first layer has most of the rules, and none to redefine.
    let is_first = slots.is_empty();
    for edit in edits {
        let old = if is_first { None } else { position(slots, edit.name) };
        let rule = Rule::new(edit, old.map(|index| &slots[index].rule));
        let slot = OrderedRule { active: applies(rule.kind), rule };
        match old {
            Some(_) if !slot.active => continue,
            Some(index) if edit.after.is_none() => slots[index] = slot,
            _ => {
                old.map(|index| slots.remove(index));
                let anchor = edit.after.and_then(|after| position(slots, after));
                slots.insert(anchor.map_or(slots.len(), |index| index + 1), slot);
            }
        }
    }
}

impl Layers<'_> {
    /// A release's own table, with nothing on top.
    pub fn of(release: &'static Layer, platform: Platform) -> Self {
        Self { platform, installed: release, pinned: release, layout: None, profile: "", site: &[] }
    }
}
