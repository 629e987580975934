//! The executables, run as users run them: first with mock compilers, then with real tools.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

#[path = "../support/mod.rs"]
mod support;

mod discovery;
mod faults;
mod gpus;
mod hipconfig;
mod prefix;
mod recordings;
mod response_files;
mod robustness;
mod settings;
mod tools;

mod archives;
mod build_systems;
mod caches;
mod clang;
mod docs;
mod migration;
mod spack;
