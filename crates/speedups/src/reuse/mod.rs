//! Every job after the front end is a function of its program, its arguments and the bytes of its inputs. Its output is
//! cached under a hash of those, so no header, time or include path is in a key, and nothing can go stale.

mod dependencies;
mod dump;
mod entry;
mod full_lto;
mod history;
mod link;
mod pass;
mod thin_lto;
mod two_steps;
mod warnings;

pub use link::{link, unbundle};
pub use pass::{Attempt, Method, PassReuse};
