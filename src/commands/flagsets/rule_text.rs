//! Describes rules, and the differences between two tables, in words.

use crate::flagset::{Evidence, Fact, Layer, Rule, Switch, Table};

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
pub struct Change {
    pub verb: Verb,
    pub name: &'static str,
    pub details: Vec<String>,
}

pub fn changes(old: &Table, new: &Table) -> Vec<Change> {
    let change = |verb, rule: &Rule, details| Change {
        verb,
        name: rule.name,
        details,
    };
    let removed = old
        .rules
        .iter()
        .filter(|rule| new.rule(rule.name).is_none());
    let mut changes: Vec<_> = removed
        .map(|rule| change(Verb::Removed, rule, vec![effect(rule), conditions(rule)]))
        .collect();
    for rule in &new.rules {
        let Some(before) = old.rule(rule.name) else {
            changes.push(change(
                Verb::Added,
                rule,
                vec![effect(rule), conditions(rule), rule.definition.why.into()],
            ));
            continue;
        };
        let mut details = vec![effect(rule)];
        for describe in [effect, conditions]
            .into_iter()
            .filter(|describe| describe(before) != describe(rule))
        {
            details.extend([
                format!("was: {}", describe(before)),
                format!("now: {}", describe(rule)),
            ]);
        }
        if details.len() > 1 {
            details.push(rule.definition.why.into());
            changes.push(change(Verb::Changed, rule, details));
        }
    }
    for &switch in Switch::ALL
        .iter()
        .filter(|&&switch| old.is_on(switch) != new.is_on(switch))
    {
        let verb = if new.is_on(switch) {
            Verb::TurnedOn
        } else {
            Verb::TurnedOff
        };
        changes.push(Change {
            verb,
            name: switch.name(),
            details: vec![switch.meaning().into()],
        });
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
    let facts = |facts: &[Fact]| facts.iter().map(|fact| fact.name()).collect::<Vec<_>>();
    let blocks = rule
        .blocks
        .iter()
        .map(|block| block.name())
        .filter(|_| !rule.flags().is_empty() || rule.warning().is_none());
    let clauses = [
        ("in", blocks.collect::<Vec<_>>().join(", ")),
        ("for", rule.trigger().join(" or ")),
        ("with the item", rule.items().join(" or ")),
        ("when", facts(rule.when()).join(" and ")),
        ("unless", facts(rule.unless()).join(" or ")),
        ("unless given", rule.unless_given().join(" or ")),
    ];
    let stated = clauses
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(lead, text)| format!("{lead} {text}"));
    stated.collect::<Vec<_>>().join("; ")
}
