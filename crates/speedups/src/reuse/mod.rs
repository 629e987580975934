//! Every job after a front end is a function of its program, its arguments and the bytes of its inputs. Its output
//! is kept under a hash of those, so no header, time or include path is in a key, and nothing can go stale.

mod diagnostics;
mod entry;
mod front_end;
pub mod ir;
mod link;
mod pass;
mod pragmas;
mod program;

pub use link::link;
pub use pass::pass;

/// With these, inline assembly reads files that no key has.
const READS_FILE: [&str; 4] = [".incbin", ".include", ".INCBIN", ".INCLUDE"];
const ASSEMBLY_READS_FILE: &str = "its inline assembly reads a file";
