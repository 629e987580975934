//! Works out what a project needs in order to build without hipcc, and proves that it is enough.

pub mod additions;
pub mod effects;
pub mod emit;
pub mod needs;
pub mod project;
pub mod recipe;
pub mod verify;
