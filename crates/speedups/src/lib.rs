//! All that hipcc does for a planned command other than becoming it: splitting it into jobs, caching, preambles,
//! reuse, and keeping within memory. Each must give the planned command's result, or else is not done.

pub mod cache;
mod errand;
pub mod helper;
pub mod jobs;
pub mod listing;
mod on_miss;
pub mod preamble;
mod reuse;
pub mod run;
pub mod savings;
mod stand_in;
pub mod store;
mod work;

pub use errand::Errand;
