//! `hipshim migrate` shows what a project gets from hipcc, emits a file that replaces it, and verifies that.

mod emit;
mod needs;
mod project;
mod recipe;
mod summary;
mod verdicts;
mod verify;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use crate::Answer;
use crate::migrate::project::Project;
use crate::migrate::recipe::Recipe;
use crate::report::{Report, print_json};
use base::error::{Error, Result};
use base::os::{fs, output, write};
use emit::Format;
use summary::Migration;
use verdicts::{answer_of, verified_row};

#[derive(clap::Args)]
pub struct Options {
    /// The project's compile_commands.json, from a build with hipcc
    #[arg(required_unless_present = "verify")]
    database: Option<PathBuf>,
    /// Write a file with which the unchanged project builds without hipcc
    #[arg(long, value_enum, value_name = "KIND", ignore_case = true)]
    emit: Option<Format>,
    /// The file to write. With --verify, a file that is already there is checked as it is
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Compile entries with and without hipcc, and compare their code: all, N of them, or each FILE that is named
    #[arg(long, value_name = "N|FILE", num_args = 0..=1, action = clap::ArgAction::Append)]
    verify: Option<Vec<PathBuf>>,
    /// Print JSON, for tools
    #[arg(long)]
    json: bool,
}

impl Options {
    /// The argument after the last `--verify` is the database if no other argument is.
    fn database_and_choice(&self) -> Result<(PathBuf, verify::Sample)> {
        let mut choice = verify::Sample::default();
        for arg in self.verify.iter().flatten() {
            match arg.to_string_lossy().trim().parse::<NonZeroUsize>() {
                Ok(count) => choice.count = Some(count.get()),
                Err(_) => choice.files.push(arg.clone()),
            }
        }
        let database = self.database.clone().or_else(|| choice.files.pop());
        let remedy = "give the path of a compile_commands.json";
        let database = database.ok_or(Error::new("no database is named", remedy))?;
        Ok((database, choice))
    }
}

pub fn run(options: &Options) -> Result<Answer> {
    let file = options.output.as_deref().filter(|path| *path != Path::new("-"));
    let emits_to_stdout = options.emit.is_some() && file.is_none();
    if emits_to_stdout && options.json || file.is_some() && options.emit.is_none() && options.verify.is_none() {
        return Err(Error::new(
            "these options do not go together",
            "give -o FILE with --emit or --verify, and always if --emit and --json are both given",
        ));
    }
    let (database, choice) = &options.database_and_choice()?;
    let project = Project::read(database)?;
    let (recipe, format) = obtain_recipe(options, database, file, &project)?;
    let verify = || verify::run(&project, &recipe, format, choice);
    let verified = options.verify.is_some().then(verify).transpose()?;
    let answers = verified.iter().flatten().map(|entry| answer_of(&entry.outcome));
    let answer = answers.max().unwrap_or(Answer::Yes);

    let mut report = Report::default();
    if emits_to_stdout {
        output::warn("hipshim", &project.totals.warnings);
        report.section("Without hipcc", verified.iter().flatten().map(verified_row));
        report.print_to_stderr();
    } else if options.json {
        print_json(&Migration::of(&project, verified)?)?;
    } else if let Some(verified) = &verified {
        report.section("Without hipcc", verified.iter().map(verified_row));
        report.warnings(&project.totals.warnings);
        report.print()?;
    } else {
        Migration::of(&project, None)?.describe(&project, &recipe, &mut report);
        report.print()?;
    }
    Ok(answer)
}

/// Reads the file that is to be verified, or else makes the recipe and emits it if that is asked for.
fn obtain_recipe(
    options: &Options,
    database: &Path,
    file: Option<&Path>,
    project: &Project,
) -> Result<(Recipe, Format)> {
    let is_kept = |file: &&Path| options.emit.is_none() || fs::is_file(file);
    if let Some(file) = file.filter(is_kept).filter(|_| options.verify.is_some()) {
        output::stderr(format!("hipshim: verifying {} as it is\n", file.display()));
        return emit::read(file);
    }
    let recipe = Recipe::of(project)?;
    let Some(format) = options.emit else {
        return Ok((recipe, Format::Cmake));
    };
    let text = emit::write(&recipe, project, format)?;
    match file {
        Some(file) if fs::same_file(file, database) => {
            let cause = format!("{} is the database itself", file.display());
            return Err(Error::new(cause, "give -o another name"));
        }
        Some(file) => write::replace(file, text.as_bytes())?,
        None => output::stdout(text)?,
    }
    Ok((recipe, format))
}
