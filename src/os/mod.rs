//! The only door to the environment, files and child processes; `clippy.toml` keeps it so.
#![allow(clippy::disallowed_methods)]

pub mod env;
pub mod fs;
pub mod output;
pub mod process;
pub mod write;
