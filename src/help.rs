//! Help texts.

use base::error::Result;
use base::os::output;
use wrapper::settings::{Owner, Variable};

/// The text of `hipcc --hipcc-help`.
pub fn for_hipcc() -> String {
    let variables = Variable::ALL.iter().map(|variable| variable.describe());
    let own = variables.filter(|variable| variable.owner == Owner::User);
    let lines: String = own.map(|variable| format!("  {:32}{}\n", variable.name, variable.help)).collect();
    include_str!("hipcc-help.txt").replace("{variables}\n", &lines)
}

/// Prints clap's help or its complaint, and returns the exit status.
pub fn show_usage(usage: &clap::Error) -> Result<i32> {
    if usage.use_stderr() {
        output::stderr(usage.render().to_string());
    } else {
        output::styled(&usage.render().ansi().to_string())?;
    }
    Ok(usage.exit_code())
}
