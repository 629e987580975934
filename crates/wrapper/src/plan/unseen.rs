//! The options that reach clang without being arguments of the command: those in its config files, in
//! `CCC_OVERRIDE_OPTIONS`, and inside an option for the preprocessor.

use std::ffi::{OsStr, OsString};

use base::text;

use super::Planner;
use crate::args::{Argument, Origin, PREPROCESSOR_ARG, PREPROCESSOR_LIST, clang_edits};
use crate::settings::Variable;

/// Where clang reads an option. The order is clang's own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Position {
    BeforeCommand,
    /// The position of the given argument that is the option, or has it inside.
    Given(usize),
    AfterCommand,
}

pub(super) struct Unseen {
    pub options: Vec<Argument>,
    /// One for each option.
    pub places: Vec<Position>,
}

impl Unseen {
    pub fn around(given: &[Argument], planner: Planner) -> Self {
        let mut unseen = Self { options: Vec::new(), places: Vec::new() };
        unseen.add(planner.machine.config_arguments(given), Position::BeforeCommand, planner);
        let edits = planner.settings.clang_edits.as_deref().unwrap_or_default();
        unseen.add(planner.classify(clang_edits::prepended(edits), Origin::User), Position::BeforeCommand, planner);
        unseen.add(planner.classify(clang_edits::appended(edits), Origin::User), Position::AfterCommand, planner);
        for (position, argument) in given.iter().enumerate() {
            unseen.add(inside(argument, planner), Position::Given(position), planner);
        }
        unseen
    }

    /// These options and the given ones, in the order in which clang reads them.
    pub fn merged_with(&self, given: &[Argument]) -> Vec<Argument> {
        let mut all = Vec::from_iter(self.places.iter().copied().zip(&self.options));
        all.extend(given.iter().enumerate().map(|(position, option)| (Position::Given(position), option)));
        all.sort_by_key(|(place, _)| *place);
        all.into_iter().map(|(_, option)| option.clone()).collect()
    }

    fn add(&mut self, options: Vec<Argument>, place: Position, planner: Planner) {
        for option in options {
            self.add(inside(&option, planner), place, planner);
            self.options.push(option);
            self.places.push(place);
        }
    }
}

fn inside(argument: &Argument, planner: Planner) -> Vec<Argument> {
    if argument.arg == PREPROCESSOR_ARG {
        return planner.classify(argument.separate.iter().filter(|arg| *arg != PREPROCESSOR_ARG), Origin::User);
    }
    match text::strip_prefix(&argument.arg, PREPROCESSOR_LIST) {
        Some(list) => planner.classify(text::split_at_commas(list), Origin::User),
        None => Vec::new(),
    }
}

/// The change to `CCC_OVERRIDE_OPTIONS` that puts some arguments after all that it appends.
pub(super) fn appending<'a>(args: impl Iterator<Item = &'a OsStr>, planner: Planner) -> (Variable, OsString) {
    let mut edits = planner.settings.clang_edits.clone().unwrap_or_default();
    for arg in args {
        edits.push(text::concat(" +", arg));
    }
    (Variable::ClangEdits, edits)
}
