//! The thin wrapper. It reads the arguments and the settings, finds the installation, plans the compiler's command
//! from the flagsets, and becomes the compiler. It knows nothing of the speed-ups, or of `hipshim`'s commands.

pub mod args;
pub mod base_dir;
pub mod caching_script;
pub mod cuid;
pub mod dependencies;
pub mod exec;
pub mod flagset;
pub mod install;
pub mod launcher;
pub mod outer_cache;
pub mod plan;
pub mod probe;
pub mod session;
pub mod settings;
pub mod trace;
