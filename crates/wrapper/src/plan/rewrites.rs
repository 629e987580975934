//! Removes or respells given arguments where they stand.

use std::ffi::OsString;

use itertools::chain;

use super::{Alteration, Planner, Request};
use crate::args::{self, Argument, Arguments, OptionKind, Origin};
use crate::base_dir::BaseDir;
use crate::flagset::{Block, Platform};
use crate::settings::Variable;
use base::text;

/// What becomes of the given argument at one position.
pub(super) struct Rewrite {
    position: usize,
    replacement: Vec<Argument>,
    /// The arguments that stand for it elsewhere in the command.
    moved_to: Option<Vec<OsString>>,
    why: &'static str,
    /// Whether the argument stays, with the replacement after it.
    only_adds: bool,
}

impl Rewrite {
    pub fn add_after(position: usize, flags: Vec<Argument>) -> Self {
        Self { only_adds: true, ..Self::replace(position, flags, "") }
    }

    pub fn replace(position: usize, replacement: Vec<Argument>, why: &'static str) -> Self {
        Self { position, replacement, moved_to: None, why, only_adds: false }
    }

    pub fn remove(position: usize, why: &'static str) -> Self {
        Self::replace(position, Vec::new(), why)
    }

    pub fn relocate(position: usize, args: Vec<OsString>, why: &'static str) -> Self {
        Self { moved_to: Some(args), ..Self::remove(position, why) }
    }
}

/// The given arguments, by where they came from.
#[derive(Default)]
pub(super) struct Parts {
    pub user: Vec<Argument>,
    pub compile: Vec<Argument>,
    pub link: Vec<Argument>,
}

impl Parts {
    /// The list that an argument of this origin belongs to.
    pub fn list_for(&mut self, origin: Origin) -> &mut Vec<Argument> {
        match origin.added_by() {
            None => &mut self.user,
            Some(name) if name == Variable::LinkAppend.name() => &mut self.link,
            Some(_) => &mut self.compile,
        }
    }

    /// What follows a block in the releases that put the variables' flags before the user's.
    pub fn appended_to(&self, block: Block) -> &[Argument] {
        match block {
            Block::C | Block::Cxx => &self.compile,
            Block::Link => &self.link,
            _ => &[],
        }
    }
}

/// The origin of another spelling of an argument. A variable's arguments remain the variable's.
pub(super) fn respelled(argument: &Argument) -> Origin {
    match argument.origin {
        Origin::User => Origin::Rewritten,
        other => other,
    }
}

/// Removes hipcc's own options, and `--`.
pub(super) fn of_own_options(given: &[Argument], planner: Planner) -> Vec<Rewrite> {
    let rewrite = |(position, argument): (usize, &Argument)| {
        let why = match argument.kind {
            OptionKind::Misspelled => "hipcc has no such option",
            kind if kind.is_hipccs_own() => "the option is for hipcc itself",
            OptionKind::EndOfOptions => "flags added after it would be read as files",
            OptionKind::Input if argument.arg.len() > 1 && text::starts_with(&argument.arg, "-") => {
                let path = planner.classify([text::concat("./", &argument.arg)], respelled(argument));
                let why = "without -- before it, the name would be read as an option";
                return Some(Rewrite::replace(position, path, why));
            }
            _ => return None,
        };
        Some(Rewrite::remove(position, why))
    };
    let arguments = given.iter().enumerate();
    arguments.filter_map(rewrite).collect()
}

pub(super) fn warnings(given: &[Argument]) -> Vec<String> {
    let misspelled = given.of_kinds([OptionKind::Misspelled]);
    let names = misspelled.map(|option| option.arg.display());
    Vec::from_iter(names.map(|name| format!("{name} is ignored; --hipcc-help lists the options")))
}

/// Rewrites the paths of a compile's inputs in place. A link's paths stay, since no cache has them in its key.
pub(super) fn make_paths_relative(arguments: &mut [Argument], request: &Request, base: &BaseDir) -> Vec<Alteration> {
    let mut changes = Vec::new();
    if !request.compiles_source() {
        return changes;
    }
    for (position, args) in base.rewrite_inputs(arguments) {
        let argument = &mut arguments[position];
        let from = argument.args().map(OsString::from).collect();
        *argument = args::classify(args.clone(), Platform::Amd, respelled(argument)).remove(0);
        changes.push(Alteration { from, to: args, why: "the path is under the base directory", is_moved: false });
    }
    changes
}

/// Carries rewrites out on arguments that all come from one place.
pub(super) fn apply_to_list(arguments: Vec<Argument>, rewrites: Vec<Rewrite>) -> (Vec<Argument>, Vec<Alteration>) {
    if rewrites.is_empty() {
        return (arguments, Vec::new());
    }
    let (parts, changes) = apply(arguments, rewrites);
    let all = chain!(parts.user, parts.compile, parts.link);
    (all.collect(), changes)
}

/// Carries the rewrites out. Of several for one argument, the first applies.
pub(super) fn apply(given: Vec<Argument>, mut rewrites: Vec<Rewrite>) -> (Parts, Vec<Alteration>) {
    rewrites.sort_by_key(|rewrite| rewrite.position);
    rewrites.dedup_by_key(|rewrite| rewrite.position);
    let mut pending = rewrites.into_iter().peekable();
    let mut parts = Parts::default();
    let mut changes = Vec::new();
    for (position, argument) in given.into_iter().enumerate() {
        let list = parts.list_for(argument.origin);
        let Some(rewrite) = pending.next_if(|rewrite| rewrite.position == position) else {
            list.push(argument);
            continue;
        };
        if rewrite.only_adds {
            list.push(argument);
            list.extend(rewrite.replacement);
            continue;
        }
        changes.push(Alteration {
            from: argument.args().map(OsString::from).collect(),
            is_moved: rewrite.moved_to.is_some(),
            to: rewrite.moved_to.unwrap_or_else(|| rewrite.replacement.args().map(OsString::from).collect()),
            why: rewrite.why,
        });
        list.extend(rewrite.replacement);
    }
    (parts, changes)
}
