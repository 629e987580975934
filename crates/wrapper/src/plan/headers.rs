//! The C++ library finds the C library's headers with `#include_next`, so those must come after its own. Naming
//! their directory as a system directory would move it ahead, although the compiler searches it anyway.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Planner, Rewrite};
use crate::args::{Argument, OptionIndex, SYSROOTS, SYSTEM_INCLUDES};
use crate::flagset::RuleEdit;
use crate::settings::Variable;

/// The rule under which such a directory keeps its place. It has no flags.
pub const C_HEADERS_LAST: &str = "c-headers-last";
/// Where the C library's headers are, in a sysroot.
const C_HEADERS: &str = "usr/include";

#[derive(Default)]
pub(super) struct Removals {
    pub options: Vec<Rewrite>,
    pub variable: Option<(Variable, OsString)>,
}

/// The directories that the options and the variable put ahead of the compiler's own, in the order of the search. Those
/// of options have their positions.
fn named(given: &[Argument], planner: Planner) -> Vec<(Option<usize>, PathBuf)> {
    let options = OptionIndex::new(given).find(&SYSTEM_INCLUDES);
    let mut named = Vec::from_iter(options.into_iter().map(|(position, path)| (Some(position), path.into())));
    let variable = planner.settings.cxx_include_path.iter().flat_map(std::env::split_paths);
    named.extend(variable.map(|path| (None, path)));
    named
}

pub(super) fn name_cxx_headers(given: &[Argument], planner: Planner) -> bool {
    named(given, planner).iter().any(|(_, directory)| planner.machine.has_cxx_headers(directory))
}

pub(super) fn removals(given: &[Argument], rule: &RuleEdit, planner: Planner) -> Removals {
    let sysroot = OptionIndex::new(given).find(&SYSROOTS).pop();
    let c_headers = Path::new(sysroot.map_or("/".as_ref(), |(_, root)| root)).join(C_HEADERS);
    let mut removals = Removals::default();
    let mut kept_in_variable = Vec::new();
    let mut is_variable_changed = false;
    let mut cxx_headers_are_ahead = false;
    for (position, directory) in named(given, planner) {
        let is_too_early = !cxx_headers_are_ahead && planner.machine.is_same_directory(&directory, &c_headers);
        cxx_headers_are_ahead = cxx_headers_are_ahead || planner.machine.has_cxx_headers(&directory);
        match position {
            Some(position) if is_too_early => removals.options.push(Rewrite::remove(position, rule.why)),
            Some(_) => {}
            None if is_too_early => is_variable_changed = true,
            None => kept_in_variable.push(directory),
        }
    }
    if is_variable_changed {
        removals.variable = std::env::join_paths(kept_in_variable).ok().map(|list| (Variable::CxxIncludePath, list));
    }
    removals
}
