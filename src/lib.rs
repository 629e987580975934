//! The three programs. A call to `hipcc` goes from [`define_main`] through [`start`] to `hipcc::main`, which plans one
//! command with the `wrapper` crate and becomes it. The programs are the interface; this library offers none.

mod cmake;
mod help;
#[doc(hidden)]
pub mod hipcc;
#[doc(hidden)]
pub mod hipconfig;
#[doc(hidden)]
pub mod hipshim;

use std::ffi::{OsString, c_char, c_int};

use base::error::Result;
use base::os::{output, process};
use speedups::InternalCall;
use wrapper::settings::Variable;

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
            unsafe { $crate::start($crate::$program::main, argc, argv) }
        }
    };
}

/// How one of the programs was called.
#[doc(hidden)]
pub struct Call {
    name: OsString,
    args: Vec<OsString>,
}

/// Runs a program, and returns its exit status.
///
/// # Safety
/// `argv` must point to `argc` C strings.
#[doc(hidden)]
pub unsafe fn start(program: fn(Call) -> c_int, argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: The caller has made the same promise.
    let mut args = unsafe { process::arguments(argc, argv) }.into_iter();
    process::reserve_standard_descriptors();
    let name = args.next().unwrap_or_default();
    if let Some(filter) = Variable::Log.text() {
        env_logger::Builder::new().parse_filters(&filter).init();
    }
    program(Call { name, args: args.collect() })
}

/// Runs `program`, unless it is the speed-ups that have made this call.
fn unless_internal(mut call: Call, program: impl FnOnce(Call) -> c_int) -> c_int {
    match InternalCall::of(&call.name, &mut call.args) {
        Some(internal) => exit_status("hipcc", internal.run(call.args)),
        None => program(call),
    }
}

fn exit_status(program: &str, outcome: Result<c_int>) -> c_int {
    outcome.unwrap_or_else(|error| {
        output::error(program, &error);
        1
    })
}
