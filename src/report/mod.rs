//! The reports that `hipshim` prints for people and tools.

pub mod compare;
pub mod doctor;
pub mod explain;
mod explain_json;
pub mod flagsets;
mod installation;
mod layout;
mod reference;
mod rule_text;
