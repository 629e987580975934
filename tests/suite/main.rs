//! The executables, run as users run them, in front of mock compilers. These tests need only Rust.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

#[path = "../support/mod.rs"]
mod support;

mod architecture;
mod commands;
mod discovery;
mod gpus;
mod graphs;
mod hipcc_bugs;
mod hipconfig;
mod inspect;
mod large_builds;
mod manual;
mod memory;
mod nvcc_options;
mod pool;
mod prefix;
mod prefix_reruns;
mod recordings;
mod response_files;
mod robustness;
mod settings;
mod shared_machines;
mod snapshots;
mod split;
mod stats;
mod unknown_arguments;
mod what_runs;
