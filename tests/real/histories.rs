//! A quick sample of build histories. `scripts/test-sweep histories` runs thousands of steps.

use crate::support::Sandbox;
use crate::support::fast::seed;
use crate::support::history::{Setup, assert_history_is_right};
use crate::support::sweep::cases::shuffled;
use crate::support::toolchain::NEW_DRIVER;

fn run_sample(make_sandbox: fn() -> Sandbox, driver: &str) {
    let seed = seed() + driver.len() as u64;
    for setup in shuffled(Setup::all(), seed).into_iter().take(2) {
        assert_history_is_right(&make_sandbox(), setup, driver, seed, 8);
    }
}

#[test]
fn incremental_builds_match_clean_ones_with_clang_15() {
    run_sample(Sandbox::new, "");
}

#[test]
fn incremental_builds_match_clean_ones_with_the_new_driver() {
    run_sample(|| Sandbox::new().recent(), NEW_DRIVER);
}
