//! A rule as all the layers together define it.

use std::rc::Rc;

use super::template::{Piece, pieces};
use super::{Block, CommandValue, Fact, Kind, List, Placeholder, RequestFact, RuleEdit};

/// What its last definition leaves out is looked up in the earlier ones. Copying those fields would
/// cost more, since a command needs few of them.
#[derive(Clone, Debug)]
pub struct Rule {
    pub name: &'static str,
    /// Its last definition, which has the reason and the layer's name.
    pub definition: &'static RuleEdit,
    pub kind: Kind,
    pub blocks: List<Block>,
    earlier: Option<Rc<Rule>>,
}

impl Rule {
    pub(super) fn new(definition: &'static RuleEdit, earlier: Option<&Self>) -> Self {
        let kind = definition.kind.or(earlier.map(|rule| rule.kind));
        let blocks = definition.blocks.or(earlier.map(|rule| rule.blocks));
        let blocks = blocks.unwrap_or_else(|| implied_blocks(definition.when.unwrap_or_default()));
        Self {
            name: definition.name,
            definition,
            kind: kind.unwrap_or(Kind::Policy),
            blocks,
            earlier: earlier.cloned().map(Rc::new),
        }
    }

    fn latest<T>(&self, field: impl Fn(&RuleEdit) -> Option<T>) -> Option<T> {
        std::iter::successors(Some(self), |rule| rule.earlier.as_deref()).find_map(|rule| field(rule.definition))
    }

    pub fn flags(&self) -> List<&'static str> {
        self.latest(|edit| edit.flags).unwrap_or_default()
    }

    pub fn warning(&self) -> Option<&'static str> {
        self.latest(|edit| edit.warning)
    }

    pub fn when(&self) -> List<Fact> {
        self.latest(|edit| edit.when).unwrap_or_default()
    }

    pub fn unless(&self) -> List<Fact> {
        self.latest(|edit| edit.unless).unwrap_or_default()
    }

    pub fn trigger(&self) -> List<&'static str> {
        self.latest(|edit| edit.trigger).unwrap_or_default()
    }

    /// The patterns of the items that the flags are repeated for. Without any, they are for all.
    pub fn items(&self) -> List<&'static str> {
        self.latest(|edit| edit.items).unwrap_or_default()
    }

    pub fn unless_given(&self) -> List<&'static str> {
        self.latest(|edit| edit.unless_given).unwrap_or_default()
    }

    /// Whether the rule is for this major version of clang. A clang whose version is unknown counts as old.
    pub fn is_for_clang(&self, major: impl FnOnce() -> Option<u32>) -> bool {
        self.latest(|edit| edit.clang).is_none_or(|(from, until)| (from..=until).contains(&major().unwrap_or(0)))
    }

    /// The versions of clang that the rule is for, as text. It is empty for a rule that is for all.
    pub fn clang_versions(&self) -> String {
        match self.latest(|edit| edit.clang) {
            None => String::new(),
            Some((from, u32::MAX)) => format!("{from} or later"),
            Some((0, until)) => format!("{until} or earlier"),
            Some((from, until)) => format!("{from} to {until}"),
        }
    }

    pub fn moves(&self) -> bool {
        self.latest(|edit| edit.moves).unwrap_or_default()
    }

    pub fn has_placeholder(&self, value: CommandValue) -> bool {
        let mut pieces = self.flags().iter().flat_map(|flag| pieces(flag));
        pieces.any(|piece| piece == Piece::Placeholder(Placeholder::Command(value)))
    }
}

/// Where the flags of a new rule go if it does not say.
fn implied_blocks(when: List<Fact>) -> List<Block> {
    match when {
        _ if when.contains(&Fact::Request(RequestFact::Links)) => &[Block::Link],
        _ if when.contains(&Fact::Request(RequestFact::CompilesC)) => &[Block::C],
        _ if when.contains(&Fact::Request(RequestFact::CompilesSource)) => &[Block::C, Block::Cxx],
        _ => &[Block::Cxx],
    }
}
