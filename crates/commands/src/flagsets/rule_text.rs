//! Describes rules, and the differences between two tables, as text.

use itertools::Itertools;

use wrapper::flagset::{Evidence, Fact, Layer, Rule, Switch, Table};

pub fn evidence(file: &Layer) -> &'static str {
    file.evidence.map_or("", Evidence::name)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Added,
    Removed,
    Changed,
    TurnedOn,
    TurnedOff,
}

impl Verb {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
            Self::TurnedOn => "turned on",
            Self::TurnedOff => "turned off",
        }
    }
}

/// One difference between two tables.
pub struct RuleChange {
    pub verb: Verb,
    pub name: &'static str,
    pub details: Vec<String>,
}

pub fn changes(old: &Table, new: &Table) -> Vec<RuleChange> {
    let mut changes = Vec::new();
    let mut add = |verb, name, details| changes.push(RuleChange { verb, name, details });
    for rule in old.rules.iter().filter(|rule| new.rule(rule.name).is_none()) {
        add(Verb::Removed, rule.name, vec![effect(rule), conditions(rule)]);
    }
    for rule in &new.rules {
        let mut details = vec![effect(rule)];
        let why = rule.definition.why.to_owned();
        let Some(before) = old.rule(rule.name) else {
            details.extend([conditions(rule), why]);
            add(Verb::Added, rule.name, details);
            continue;
        };
        for describe in [effect, conditions] {
            let was = describe(before);
            let now = describe(rule);
            if was != now {
                details.extend([format!("was: {was}"), format!("now: {now}")]);
            }
        }
        if details.len() > 1 {
            details.push(why);
            add(Verb::Changed, rule.name, details);
        }
    }
    for &switch in Switch::ALL {
        let verb = match (old.is_on(switch), new.is_on(switch)) {
            (false, true) => Verb::TurnedOn,
            (true, false) => Verb::TurnedOff,
            _ => continue,
        };
        add(verb, switch.name(), vec![switch.meaning().into()]);
    }
    changes
}

pub fn effect(rule: &Rule) -> String {
    match (rule.flags(), rule.warning()) {
        ([], Some(warning)) => format!("warns: {warning}"),
        ([], None) => "nothing".into(),
        (flags, _) => flags.join(" "),
    }
}

pub fn conditions(rule: &Rule) -> String {
    let facts = |facts: &[Fact], joint| facts.iter().map(|fact| fact.name()).join(joint);
    let only_warns = rule.flags().is_empty() && rule.warning().is_some();
    let blocks = if only_warns { &[] } else { rule.blocks };
    let clauses = [
        ("in", blocks.iter().map(|block| block.name()).join(", ")),
        ("for", rule.trigger().join(" or ")),
        ("with the item", rule.items().join(" or ")),
        ("when", facts(rule.when(), " and ")),
        ("with clang", rule.clang_versions()),
        ("unless", facts(rule.unless(), " or ")),
        ("unless given", rule.unless_given().join(" or ")),
    ];
    let stated = clauses.iter().filter(|(_, text)| !text.is_empty());
    stated.map(|(lead, text)| format!("{lead} {text}")).join("; ")
}
