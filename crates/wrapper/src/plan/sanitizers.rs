//! What `-fsanitize=` asks of the GPU passes.

use std::ffi::{OsStr, OsString};

use base::text;

use crate::args::{OptionIndex, SANITIZERS, TRAP_ALL_SANITIZERS, TRAPPED_SANITIZERS};

const ADDRESS: &str = "address";
/// After `-fsanitize-trap=`, these stand for every check that can trap.
const GROUPS: [&str; 2] = ["all", "undefined"];

pub(super) fn has_xnack(target: &OsString) -> bool {
    text::contains(target, ":xnack+")
}

/// clang warns of any sanitizer but that for addresses, and of that too for a target without XNACK.
pub(super) fn gpu_ignores_one(options: &OptionIndex, targets: &[OsString]) -> bool {
    let can_sanitize = !targets.is_empty() && targets.iter().all(has_xnack);
    options.find(&SANITIZERS).iter().any(|(_, list)| *list != ADDRESS || !can_sanitize)
}

pub(super) fn all_checks_trap(sources: &[&OptionIndex]) -> bool {
    let items_of = |patterns: &[&str]| -> Vec<&OsStr> {
        let lists = sources.iter().flat_map(|options| options.find(patterns));
        lists.flat_map(|(_, list)| text::split_at_commas(list)).collect()
    };
    let trapped = items_of(&TRAPPED_SANITIZERS);
    let traps_all =
        !items_of(&TRAP_ALL_SANITIZERS).is_empty() || GROUPS.iter().any(|all| trapped.contains(&all.as_ref()));
    traps_all || items_of(&SANITIZERS).iter().all(|check| *check == ADDRESS || trapped.contains(check))
}
