//! The `stock` profile does what AMD's own programs did.

use crate::support::built;
use crate::support::mock::is_before;
use crate::support::recordings::assert_all_match;

#[test]
fn every_case_matches_from_outside_the_tree() {
    assert_all_match(|_, sandbox| (sandbox, built().to_owned()));
}

#[test]
fn every_case_matches_from_inside_the_tree() {
    assert_all_match(|release, sandbox| {
        let bin = if is_before(release, (5, 2)) { "rocm/hip/bin" } else { "rocm/bin" };
        sandbox.install(bin);
        let programs = sandbox.path(bin);
        (sandbox, programs)
    });
}
