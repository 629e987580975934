//! Folds flagset files into the one ordered list of rules that applies.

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

        // The slots become the rules in place, since each fresh page of memory costs start-up time.
        let files = releases.iter().chain(overlays.iter().copied());
        let mut slots = Vec::with_capacity(files.clone().map(|file| file.rules.len()).sum());
        for file in files {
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
                .into_iter()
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
        let rule = Rule::new(edit, old.map(|index| &slots[index].rule));
        let slot = Slot {
            active: applies(rule.kind),
            rule,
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
