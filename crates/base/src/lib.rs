//! What all of hipshim's crates share: errors, arguments as bytes, and access to the operating system.

pub mod error;
pub mod memo;
pub mod os;
pub mod text;

/// Makes a property test run the same cases every time.
#[cfg(any(test, feature = "property-tests"))]
pub fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0x6869_7063);
    proptest::test_runner::Config { rng_seed, cases: 512, failure_persistence: None, ..Default::default() }
}
