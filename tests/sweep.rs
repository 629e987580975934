//! The whole option sweep, which `scripts/test-sweep` runs. `SWEEP_ONLY` limits it to the listed options and
//! variables that match it, as a regular expression.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

#[path = "support/mod.rs"]
mod support;

use regex::Regex;
use support::Sandbox;
use support::history::{Setup, assert_history_is_right};
use support::sweep::{Counts, Trial, cases};
use support::toolchain::{CLANG_21, CLANG_23};

const OPTIONS_PER_REPORT: usize = 256;

fn chosen() -> Regex {
    Regex::new(&std::env::var("SWEEP_ONLY").unwrap_or_default()).unwrap()
}

fn sweep(name: &str, sandbox: Sandbox) {
    let only = chosen();
    let is_wanted = |name: &str| only.is_match(name);
    let trial = Trial::new(sandbox, "");
    let mut counts = Counts::default();
    let mut options = trial.listed_options();
    let mut variables = trial.variables();
    options.retain(|option| is_wanted(option));
    variables.retain(|variable| is_wanted(variable));

    counts.add_cases(&trial, &Vec::from_iter(cases::with_values().filter(|case| is_wanted(&case.options))));
    counts.add_variables(&trial, &variables);
    for part in options.chunks(OPTIONS_PER_REPORT) {
        counts.add_options(&trial, part);
        println!("{name}, up to {}: {counts:?}", part[part.len() - 1]);
    }
    counts.assert_clean();
}

#[test]
fn clang_15() {
    sweep("clang 15", Sandbox::new());
}

#[test]
fn clang_21() {
    sweep("clang 21", CLANG_21.around(&Sandbox::new()));
}

#[test]
fn clang_23() {
    sweep("clang 23", CLANG_23.around(&Sandbox::new()));
}

mod instrumentation {
    use super::*;

    fn sweep(sandbox: Sandbox) {
        let trial = Trial::new(sandbox, "");
        let findings = trial.check_instrumentation(&trial.instrumentation());
        println!("{findings:#?}");
        assert!(findings.bugs.is_empty() && findings.cured > 0);
    }

    #[test]
    fn clang_15() {
        sweep(Sandbox::new());
    }

    #[test]
    fn clang_21() {
        sweep(CLANG_21.around(&Sandbox::new()));
    }

    #[test]
    fn clang_23() {
        sweep(CLANG_23.around(&Sandbox::new()));
    }
}

/// Every setup takes `STEPS` steps, or 40. `SWEEP_ONLY` limits the setups, as in `sccache`.
fn run_histories(make_sandbox: fn() -> Sandbox) {
    let steps = std::env::var("STEPS").map_or(40, |steps| steps.parse().unwrap());
    let seed = support::fast::seed();
    let mut failed = Vec::new();
    for setup in Setup::all().into_iter().filter(|setup| chosen().is_match(&format!("{setup:?}"))) {
        if std::panic::catch_unwind(|| assert_history_is_right(&make_sandbox(), setup, "", seed, steps)).is_err() {
            failed.push(setup);
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn histories_with_clang_15() {
    run_histories(Sandbox::new);
}

#[test]
fn histories_with_clang_21() {
    run_histories(|| CLANG_21.enter());
}

#[test]
fn histories_with_clang_23() {
    run_histories(|| CLANG_23.enter());
}
