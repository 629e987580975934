//! Every real toolchain that `scripts/test-toolchains` sets up.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

#[path = "../support/mod.rs"]
mod support;

mod each_clang;
mod lmod;
mod nvidia;
mod one_root;
mod recordings;
mod rocm_tree;
