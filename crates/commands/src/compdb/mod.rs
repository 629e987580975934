//! `hipshim compdb` puts the real commands into a compilation database.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::logged::LoggedCommands;
use crate::logged::database::{BEAR_REMEDY, Database};
use base::error::Result;
use base::os::{output, write};
use base::text;
use wrapper::session::Command;
use wrapper::settings::Settings;

#[derive(clap::Args)]
pub struct Options {
    /// The compile_commands.json to read
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where to write, or - for standard output [default: replace IN]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let mut database = Database::read(&options.input)?;
    let commands = LoggedCommands::new(Settings::for_plain_commands);
    let mut rewritten = 0;
    let mut warnings = BTreeSet::new();
    let mut has_front_end_jobs = false;
    database.for_each(|entry, args, directory| {
        has_front_end_jobs |= args.iter().take(3).any(|arg| arg == "-cc1");
        let Some((session, invocation)) = commands.read(&args, directory)? else {
            return Ok(());
        };
        let command = session.command(invocation)?;
        rewritten += 1;
        warnings.extend(command.plan.warnings.iter().cloned());
        put_command(entry, &command)
    })?;
    if rewritten == 0 && (has_front_end_jobs || database.entries.is_empty()) {
        warnings.insert(format!("no entry runs hipcc, and clangd cannot use any that run clang -cc1; {BEAR_REMEDY}"));
    }
    output::warn("hipshim", warnings);

    if rewritten > 0
        && let Ok(json) = serde_json::to_vec_pretty(&database.entries)
    {
        database.bytes = [json, vec![b'\n']].concat();
    }
    match options.output.as_deref().unwrap_or(&database.path) {
        path if path == Path::new("-") => return output::stdout(&database.bytes),
        path if path == database.path && rewritten == 0 => {}
        path => write::replace(path, &database.bytes)?,
    }
    let count = database.entries.len();
    output::stderr(format!("hipshim: rewrote {rewritten} of {count} entries\n"));
    Ok(())
}

fn put_command(entry: &mut Value, command: &Command) -> Result<()> {
    let args = command.args().map(|arg| text::utf8(arg, "JSON"));
    let args = args.collect::<Result<Vec<_>>>()?;
    if let Some(line) = entry.get_mut("command") {
        *line = text::double_quoted_line(&args).into();
    }
    if let Some(list) = entry.get_mut("arguments") {
        *list = args.into();
    }
    Ok(())
}
