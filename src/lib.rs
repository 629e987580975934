//! The implementation of `hipcc`, `hipconfig` and `hipshim`. The executables are the interface;
//! this library offers none. `docs/architecture.md` describes the modules and their order.

mod args;
mod binary;
mod cache;
mod cli;
mod commands;
mod dependencies;
mod error;
mod flagset;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod helper;
mod install;
mod jobs;
mod listing;
mod memo;
mod os;
mod outer_cache;
mod plan;
mod preamble;
mod reuse;
mod run;
mod savings;
mod session;
mod settings;
mod store;
mod text;

#[doc(hidden)]
pub use cli::{hipcc, hipconfig, hipshim, start};

/// Defines C's `main` for one executable. Rust's own `main` would ignore SIGPIPE and open closed
/// standard streams, and the compiler must inherit both as the caller left them.
#[doc(hidden)]
#[macro_export]
macro_rules! define_main {
    ($program:ident) => {
        /// The name of this section is `marker::SECTION`.
        #[used]
        #[unsafe(link_section = ".hipshim")]
        static MARKER: [u8; 8] = *b"hipshim\0";

        #[unsafe(no_mangle)]
        extern "C" fn main(argc: std::ffi::c_int, argv: *const *const std::ffi::c_char) -> std::ffi::c_int {
            // SAFETY: These are the C runtime's own arguments.
            unsafe { $crate::start($crate::$program, argc, argv) }
        }
    };
}

/// Makes a property test run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0x6869_7063);
    proptest::test_runner::Config { rng_seed, cases: 512, failure_persistence: None, ..Default::default() }
}
