//! Folds flagset files into the one ordered list of rules that applies.

use super::template::{Piece, pieces};
use super::{Block, Fact, Kind, Layer, List, Placeholder, Platform, RuleEdit, Switch, builtin};

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub name: &'static str,
    /// Its last definition, which has the reason and the layer's name.
    pub definition: &'static RuleEdit,
    pub kind: Kind,
    pub flags: List<&'static str>,
    pub warning: Option<&'static str>,
    pub blocks: List<Block>,
    pub when: List<Fact>,
    pub unless: List<Fact>,
    pub trigger: List<&'static str>,
    pub unless_given: List<&'static str>,
    pub moves: bool,
}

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
    switches: u32,
}

/// A rule's place in the order. A removed rule keeps its place, since a later layer may bring it
/// back.
struct Slot {
    rule: Rule,
    active: bool,
}

impl Table {
    pub fn new(layers: Layers) -> Self {
        let Layers {
            platform,
            installed,
            pinned,
            ..
        } = layers;
        let applies = |file: &Layer, kind| {
            file.version
                <= if kind == Kind::Policy {
                    pinned
                } else {
                    installed
                }
                .version
        };
        let (releases, layout, profile) = match platform {
            Platform::Amd => (builtin::RELEASES, layers.layout, layers.profile),
            Platform::Nvidia => (builtin::NVIDIA, None, ""),
        };
        let mut overlays = lineage(builtin::LAYOUTS, layout);
        overlays.extend(lineage(builtin::PROFILES, Some(profile)));

        let mut slots = Vec::with_capacity(64);
        for file in releases.iter().chain(overlays.iter().copied()) {
            apply(&mut slots, file, file.rules.iter(), |kind| {
                applies(file, kind)
            });
        }
        for file in layers.site {
            let rules = file
                .rules
                .iter()
                .filter(|rule| rule.platform.unwrap_or_else(|| default_platform(rule)) == platform);
            apply(&mut slots, file, rules, |_| true);
        }

        let mut switches = 0;
        for file in builtin::RELEASES
            .iter()
            .chain(overlays)
            .chain(layers.site.iter().copied())
        {
            for &(switch, on) in file
                .switches
                .iter()
                .filter(|(switch, _)| applies(file, switch.kind()))
            {
                switches = switches & !(1 << switch as u8) | u32::from(on) << switch as u8;
            }
        }
        Self {
            rules: slots
                .iter()
                .filter(|slot| slot.active)
                .map(|slot| slot.rule)
                .collect(),
            switches,
        }
    }

    pub fn is_on(&self, switch: Switch) -> bool {
        self.switches & (1 << switch as u8) != 0
    }

    pub fn rule(&self, name: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.name == name)
    }

    pub fn in_block(&self, block: Block) -> impl Iterator<Item = &Rule> {
        self.rules
            .iter()
            .filter(move |rule| rule.blocks.contains(&block))
    }
}

impl Rule {
    /// Whether the flags have a placeholder, such as `{target}`, that stands for each item of a list.
    pub fn repeats_for(&self, list: Placeholder) -> bool {
        self.flags
            .iter()
            .flat_map(|flag| pieces(flag))
            .any(|piece| piece == Piece::Placeholder(list))
    }
}

impl Switch {
    pub fn kind(self) -> Kind {
        if matches!(self, Self::AppendLast | Self::LinksWithoutInputs) {
            Kind::Policy
        } else {
            Kind::Toolchain
        }
    }
}

/// A site's rule that names no platform takes that of the rule that it redefines. A new rule is
/// for AMD.
fn default_platform(rule: &RuleEdit) -> Platform {
    let mut nvidia_rules = builtin::NVIDIA.iter().flat_map(|file| file.rules);
    if nvidia_rules.any(|built_in| built_in.name == rule.name) {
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
    slots: &mut Vec<Slot>,
    file: &'static Layer,
    edits: impl Iterator<Item = &'static RuleEdit>,
    applies: impl Fn(Kind) -> bool,
) {
    let position =
        |slots: &[Slot], name: &str| slots.iter().position(|slot| slot.rule.name == name);
    for name in file.remove {
        if let Some(index) = position(slots, name).filter(|&index| applies(slots[index].rule.kind))
        {
            slots[index].active = false;
        }
    }
    for edit in edits {
        let old = position(slots, edit.name);
        let rule = edited(old.map(|index| &slots[index].rule), edit);
        let slot = Slot {
            rule,
            active: applies(rule.kind),
        };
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

fn edited(old: Option<&Rule>, edit: &'static RuleEdit) -> Rule {
    let when = edit.when.or(old.map(|old| old.when)).unwrap_or_default();
    let implied_block: List<Block> = match when {
        _ if when.contains(&Fact::Links) => &[Block::Link],
        _ if when.contains(&Fact::CompilesC) => &[Block::C],
        _ if when.contains(&Fact::CompilesSource) => &[Block::C, Block::Cxx],
        _ => &[Block::Cxx],
    };
    Rule {
        name: edit.name,
        definition: edit,
        kind: edit
            .kind
            .or(old.map(|old| old.kind))
            .unwrap_or(Kind::Policy),
        flags: edit.flags.or(old.map(|old| old.flags)).unwrap_or_default(),
        warning: edit.warning.or(old.and_then(|old| old.warning)),
        blocks: edit
            .blocks
            .or(old.map(|old| old.blocks))
            .unwrap_or(implied_block),
        when,
        unless: edit
            .unless
            .or(old.map(|old| old.unless))
            .unwrap_or_default(),
        trigger: edit
            .trigger
            .or(old.map(|old| old.trigger))
            .unwrap_or_default(),
        unless_given: edit
            .unless_given
            .or(old.map(|old| old.unless_given))
            .unwrap_or_default(),
        moves: edit.moves.or(old.map(|old| old.moves)).unwrap_or_default(),
    }
}

impl Layers<'_> {
    /// A release's own table, with nothing on top.
    pub fn of(release: &'static Layer, platform: Platform) -> Self {
        Self {
            platform,
            installed: release,
            pinned: release,
            layout: None,
            profile: "",
            site: &[],
        }
    }
}
