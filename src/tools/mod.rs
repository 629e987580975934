//! `hipshim`: the commands for people.

pub mod explain;
mod terminal;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use crate::error::Result;
use crate::os::output;

/// Explain, check and set up hipshim's hipcc
#[derive(Parser)]
#[command(name = "hipshim", version)]
struct Interface {
    #[command(subcommand)]
    tool: Tool,
}

#[derive(Subcommand)]
enum Tool {
    /// Show the command that hipcc would run, and the reason for each flag
    Explain(explain::Options),
}

pub fn run(arguments: Vec<OsString>) -> Result<i32> {
    let interface = match Interface::try_parse_from(["hipshim".into()].into_iter().chain(arguments)) {
        Ok(interface) => interface,
        Err(usage) => return show_usage(&usage),
    };
    match interface.tool {
        Tool::Explain(options) => explain::run(options)?,
    }
    Ok(0)
}

/// Prints clap's help or its complaint, and gives the exit status.
pub fn show_usage(usage: &clap::Error) -> Result<i32> {
    if usage.use_stderr() {
        output::stderr(usage.render().to_string());
    } else {
        output::styled(&usage.render().ansi().to_string())?;
    }
    Ok(usage.exit_code())
}
