//! What `-fsanitize=` asks of the GPU passes.

use std::collections::BTreeSet;
use std::ffi::OsString;

use base::text;

use crate::args::{NO_SANITIZERS, NO_TRAPS, OptionIndex, SANITIZER_GROUPS, SANITIZERS, TRAPS};

const ADDRESS: &str = "address";
const ALL: &str = "all";

pub(super) fn has_xnack(target: &OsString) -> bool {
    text::contains(target, ":xnack+")
}

/// clang warns of any sanitizer but that for addresses, and of that too for a target without XNACK.
pub(super) fn gpu_ignores_one(options: &OptionIndex, targets: &[OsString]) -> bool {
    let can_sanitize = !targets.is_empty() && targets.iter().all(has_xnack);
    options.find(&SANITIZERS).iter().any(|(_, list)| *list != ADDRESS || !can_sanitize)
}

/// Whether no check calls a runtime.
pub(super) fn all_checks_trap(options: &OptionIndex) -> bool {
    let mut checks = chosen(options, &SANITIZERS, &NO_SANITIZERS, &BTreeSet::new());
    checks.remove(ADDRESS);
    checks.is_subset(&chosen(options, &TRAPS, &NO_TRAPS, &checks))
}

/// The checks that are left when some options have added theirs and others have taken theirs back.
fn chosen(options: &OptionIndex, adding: &[&str], removing: &[&str], all: &BTreeSet<String>) -> BTreeSet<String> {
    let mut checks = BTreeSet::new();
    let added = options.find(adding);
    for (position, list) in options.find(&[adding, removing].concat()) {
        let mut named = BTreeSet::new();
        for name in text::strings(text::split_at_commas(list)) {
            match name.as_str() {
                "" | ALL => named.extend(all.union(&checks).cloned()),
                name => named.extend(members_of(name)),
            }
        }
        if added.iter().any(|(adds, _)| *adds == position) {
            checks.extend(named);
        } else {
            checks.retain(|check| !named.contains(check));
        }
    }
    checks
}

fn members_of(name: &str) -> Vec<String> {
    match SANITIZER_GROUPS.iter().find(|(group, _)| *group == name) {
        Some((_, members)) => members.split(' ').flat_map(members_of).collect(),
        None => vec![name.into()],
    }
}

#[cfg(test)]
mod tests {
    use crate::args::{self, OptionIndex, Origin};
    use crate::flagset::Platform;

    #[test]
    fn a_check_traps_only_if_a_group_has_it_and_no_later_option_takes_it_back() {
        for (options, traps) in [
            ("-fsanitize=undefined -fsanitize-trap=undefined", true),
            ("-fsanitize=null,shift-base -fsanitize-trap=undefined", true),
            ("-fsanitize=undefined,integer -fsanitize-trap=all", true),
            ("-fsanitize=undefined,integer -fno-sanitize=integer -fsanitize-trap=undefined", true),
            ("-fsanitize=undefined -fno-sanitize-trap=null -fsanitize-trap", true),
            ("-fsanitize=undefined,integer -fsanitize-trap=undefined", false),
            ("-fsanitize=undefined -fsanitize-trap=undefined -fno-sanitize-trap=null", false),
            ("-fsanitize=undefined -fsanitize-trap -fno-sanitize-trap", false),
        ] {
            let arguments = args::classify(options.split(' '), Platform::Amd, Origin::User);
            assert_eq!(super::all_checks_trap(&OptionIndex::new(&arguments)), traps, "{options}");
        }
    }
}
