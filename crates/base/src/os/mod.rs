//! Access to the environment, files and child processes. This is the only module that knows that it
//! runs on Unix. `clippy.toml` and `tests/suite/architecture.rs` keep it so.
#![allow(clippy::disallowed_methods)]

pub mod access;
pub mod children;
pub mod env;
pub mod family;
pub mod fs;
mod job;
pub mod lock;
pub mod memory;
pub mod output;
pub mod paused;
pub mod process;
pub mod signals;
pub mod slots;
pub mod stamp;
pub mod string;
pub mod transcript;
pub mod usage;
pub mod write;

pub use job::{Job, MemoryFile};
