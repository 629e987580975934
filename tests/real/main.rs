//! The executables with real compilers, build tools and caches. `scripts/test` installs them, and a
//! test fails if one is missing.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

#[path = "../support/mod.rs"]
mod support;

mod amd;
mod archives;
mod build_systems;
mod caches;
mod caching_scripts;
mod clang;
mod cuid;
mod debug_builds;
mod default_path;
mod dependencies;
mod docs;
mod doctor;
mod explain;
mod fail_closed;
mod histories;
mod inspect;
mod large_builds;
mod linker_options;
mod local_cache;
mod machine_troubles;
mod migrate;
mod nvcc_options;
mod one_sided;
mod outer_caches;
mod pch;
mod prefix;
mod probes;
mod remote;
mod reuse;
mod site;
mod snapshots;
mod spack;
mod split;
mod sweep;
