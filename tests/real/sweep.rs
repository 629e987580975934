//! A seeded sample of the option sweep, with pairs of options.

use crate::support::Sandbox;
use crate::support::fast::seed;
use crate::support::sweep::cases::{self, Case};
use crate::support::sweep::{Counts, Trial};
use crate::support::toolchain::NEW_DRIVER;

const OPTIONS: usize = 16;
const VARIABLE_CASES: usize = 2;
const PAIRS: usize = 2;

fn sample(sandbox: Sandbox, driver: &str) {
    let trial = Trial::new(sandbox, driver);
    let mut counts = Counts::default();
    let seed = seed();
    let options = cases::shuffled(trial.listed_options(), seed);
    counts.add_options(&trial, &options[..OPTIONS]);
    let variables = cases::shuffled(cases::for_variables(&trial.variables()), seed);
    counts.add_cases(&trial, &variables[..VARIABLE_CASES]);

    // Each pair has an option that is known to matter, and any other that clang accepts.
    let switches = options.iter().filter(|name| name.starts_with("-f") && !name.ends_with('='));
    let accepted = switches.map(Case::of).filter(|case| trial.plain(case).is_some());
    let pairs = cases::shuffled(cases::with_values().collect(), seed).into_iter().zip(accepted);
    let pairs = Vec::from_iter(pairs.take(PAIRS).map(|(one, other)| Case::together(&[one, other])));
    counts.add_cases(&trial, &pairs);
    counts.assert_clean();
}

#[test]
fn speed_ups_equal_the_plain_compile_with_the_old_offload_driver() {
    sample(Sandbox::new(), "");
}

#[test]
fn speed_ups_equal_the_plain_compile_with_the_new_offload_driver() {
    sample(Sandbox::new().recent(), NEW_DRIVER);
}

#[test]
fn an_object_with_both_code_and_bitcode_keeps_its_bytes() {
    let trial = Trial::new(Sandbox::new().recent(), NEW_DRIVER);
    let case = Case::of("-flto -ffat-lto-objects");
    assert_eq!(trial.compare(&case, &trial.plain(&case).unwrap()), Ok(2));
}

#[test]
fn instrumentation_builds_wherever_it_can_be_kept_from_the_gpu_side() {
    let trial = Trial::new(Sandbox::new(), "");
    let mut sample = cases::shuffled(trial.instrumentation(), seed());
    sample.truncate(PAIRS);
    sample.push(Case::of("-finstrument-functions"));
    let findings = trial.check_instrumentation(&sample);
    assert!(findings.bugs.is_empty() && findings.cured > 0, "{findings:#?}");
}
