//! What hipcc adds to one command.

use std::ffi::OsString;

use base::text;
use wrapper::args::{Argument, OFFLOAD_ARCH, OptionKind, Origin};
use wrapper::flagset::{Block, Switch};
use wrapper::plan::{Alteration, Plan};
use wrapper::session::Session;
use wrapper::settings::Source;

/// One option, with its value, that a rule or a variable adds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Addition {
    pub args: Vec<OsString>,
    /// The name of the rule or the variable.
    pub added_by: &'static str,
    pub why: &'static str,
    pub role: Role,
    /// Whether it comes after the project's own arguments.
    pub is_last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// It is such as `-x hip`, and must not reach a link.
    Language,
    /// The project's own option of the same kind comes later, and wins.
    Default,
    Other,
}

/// Flags that stand in for the project's own options are not additions, and neither are the targets
/// that it names in a way that clang understands.
pub fn of(plan: &Plan, session: &Session) -> Vec<Addition> {
    let source = plan.targets.as_ref().map(|targets| &targets.source);
    let has_plain_targets = matches!(source, Some(Source::Option(_)))
        && plan.changes.iter().all(|change| !change.is_moved || change.to.len() <= 1);
    let addition = |argument: &Argument| {
        let (added_by, why, blocks) = match argument.origin {
            Origin::Rule(rule) => (rule.name, rule.why, session.table.rule(rule.name)?.blocks),
            Origin::Variable(name) if session.table.is_on(Switch::AppendLast) => {
                (name, "The flags in this variable.", &[Block::Tail][..])
            }
            Origin::Variable(name) => (name, "The flags in this variable.", &[][..]),
            Origin::User | Origin::Rewritten | Origin::GpuArchive => return None,
        };
        let is_stand_in = blocks.contains(&Block::InPlace) || blocks.contains(&Block::BeforeOtherInput);
        let is_left_out = match (argument.origin, argument.kind) {
            // A CUID belongs to one compile, so it must not go into a project's flags.
            (Origin::Rule(_), OptionKind::Cuid) => true,
            (Origin::Rule(_), OptionKind::Target) => has_plain_targets,
            _ => false,
        };
        if is_stand_in || is_left_out {
            return None;
        }
        let is_last = blocks.contains(&Block::Tail);
        let role = match argument.kind {
            OptionKind::Language => Role::Language,
            OptionKind::Optimise | OptionKind::Standard if !is_last => Role::Default,
            _ => Role::Other,
        };
        Some(Addition { args: argument.args().map(OsString::from).collect(), added_by, why, role, is_last })
    };
    plan.arguments.iter().filter_map(addition).collect()
}

/// The options of a command that clang does not take as they are, each with what must replace it.
pub fn needed_edits(plan: &Plan) -> impl Iterator<Item = &Alteration> {
    let is_accepted = |arg: &OsString| text::starts_with(arg, OFFLOAD_ARCH) || arg == "--";
    plan.changes.iter().filter(move |change| change.from != change.to && !is_accepted(&change.from[0]))
}

impl Addition {
    /// `option` names the GPU that clang takes when nobody names one.
    pub fn of_default_target(option: OsString) -> Self {
        let why = "No GPU was named or found, so this is clang's default. Name your own instead.";
        Self { args: vec![option], added_by: "targets", why, role: Role::Other, is_last: false }
    }
}
