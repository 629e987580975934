//! The inside of `hipcc`, `hipconfig` and `hipshim`. The executables are the interface; this library
//! offers none. `docs/architecture.md` is the map.

mod args;
mod cmake;
mod error;
mod flagset;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod hipcc;
mod hipconfig;
mod install;
mod launch;
mod machine;
mod os;
mod plan;
mod session;
mod settings;
mod text;
mod tools;

use std::ffi::{OsString, c_char, c_int};

/// Defines C's `main` for one executable. Rust's own would ignore SIGPIPE and open closed standard
/// streams, and the compiler must inherit both as the caller left them.
#[doc(hidden)]
#[macro_export]
macro_rules! define_main {
    ($start:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn main(
            argc: std::ffi::c_int,
            argv: *const *const std::ffi::c_char,
        ) -> std::ffi::c_int {
            // SAFETY: these are the C runtime's own arguments.
            unsafe { $crate::start($crate::$start, argc, argv) }
        }
    };
}

/// # Safety
/// `argv` must point to `argc` C strings.
#[doc(hidden)]
pub unsafe fn start(
    program: fn(OsString, Vec<OsString>) -> c_int,
    argc: c_int,
    argv: *const *const c_char,
) -> c_int {
    // SAFETY: the caller's promise.
    let mut words = unsafe { os::process::arguments(argc, argv) };
    if let Some(filter) = os::env::text("HIPSHIM_LOG") {
        env_logger::Builder::new().parse_filters(&filter).init();
    }
    let name = if words.is_empty() {
        OsString::new()
    } else {
        words.remove(0)
    };
    program(name, words)
}

#[doc(hidden)]
pub fn hipcc(_name: OsString, arguments: Vec<OsString>) -> c_int {
    report("hipcc", hipcc::run(arguments))
}

#[doc(hidden)]
pub fn hipconfig(_name: OsString, arguments: Vec<OsString>) -> c_int {
    report("hipconfig", hipconfig::run(arguments))
}

/// Through a link with another program's name, it is that program.
#[doc(hidden)]
pub fn hipshim(name: OsString, arguments: Vec<OsString>) -> c_int {
    match os::fs::name(name.as_ref()) {
        "hipcc" => hipcc(name, arguments),
        "hipconfig" => hipconfig(name, arguments),
        cmake::LINKER_HELPER => report("hipcc", cmake::link(arguments)),
        name if name.starts_with(cmake::SCANNER) => report(name, cmake::scan(arguments)),
        _ => report("hipshim", tools::run(arguments)),
    }
}

fn report(program: &str, outcome: error::Result<c_int>) -> c_int {
    outcome.unwrap_or_else(|error| {
        os::output::stderr(format!("{program}: error: {error}\n"));
        1
    })
}

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0x6869_7063);
    proptest::test_runner::Config {
        rng_seed,
        cases: 512,
        failure_persistence: None,
        ..Default::default()
    }
}
