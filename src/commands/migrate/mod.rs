//! `hipshim migrate` shows what a project gets from hipcc, emits a file that replaces it, and verifies that.

pub mod additions;
pub mod effects;
mod emit;
mod needs;
mod project;
mod recipe;
mod summary;
mod verdicts;
mod verify;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use crate::commands::Answer;
use crate::commands::migrate::project::Project;
use crate::commands::migrate::recipe::Recipe;
use crate::commands::report::{NOTICE, Report, print_json, row};
use crate::error::{Error, Result};
use crate::os::{fs, output, write};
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
    /// The word after the last `--verify` is the database if no other word is.
    fn database_and_choice(&self) -> Result<(PathBuf, verify::Choice)> {
        let mut choice = verify::Choice::default();
        for word in self.verify.iter().flatten() {
            match word
                .to_str()
                .and_then(|word| word.trim().parse::<NonZeroUsize>().ok())
            {
                Some(count) => choice.count = Some(count.get()),
                None => choice.files.push(word.clone()),
            }
        }
        let database = self.database.clone().or_else(|| choice.files.pop());
        let missing = || {
            Error::new(
                "no database is named",
                "give the path of a compile_commands.json",
            )
        };
        Ok((database.ok_or_else(missing)?, choice))
    }
}

pub fn run(options: &Options) -> Result<Answer> {
    let file = options
        .output
        .as_deref()
        .filter(|path| *path != Path::new("-"));
    let emits_to_stdout = options.emit.is_some() && file.is_none();
    if emits_to_stdout && options.json
        || file.is_some() && options.emit.is_none() && options.verify.is_none()
    {
        return Err(Error::new(
            "these options do not go together",
            "give -o FILE with --emit or --verify, and always if --emit and --json are both given",
        ));
    }
    let (database, choice) = &options.database_and_choice()?;
    let project = Project::read(database)?;
    let (recipe, format) = obtain_recipe(options, database, file, &project)?;
    let verified = options
        .verify
        .as_ref()
        .map(|_| verify::run(&project, &recipe, format, choice))
        .transpose()?;
    let answer = verified
        .iter()
        .flatten()
        .map(|entry| answer_of(&entry.outcome))
        .max()
        .unwrap_or(Answer::Yes);

    let mut report = Report::default();
    if emits_to_stdout {
        project
            .warnings
            .iter()
            .for_each(|warning| output::warn("hipshim", warning));
        report.section("Without hipcc", verified.iter().flatten().map(verified_row));
        report.print_to_stderr();
    } else if options.json {
        print_json(&Migration::of(&project, verified)?)?;
    } else if let Some(verified) = &verified {
        report.section("Without hipcc", verified.iter().map(verified_row));
        report.section(
            "Warnings",
            project
                .warnings
                .iter()
                .map(|warning| row(NOTICE, [warning])),
        );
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
    if let Some(file) = file
        .filter(|file| options.verify.is_some() && (options.emit.is_none() || fs::is_file(file)))
    {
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
            return Err(Error::new(
                format!("{} is the database itself", file.display()),
                "give -o another name",
            ));
        }
        Some(file) => write::replace(file, |open| open.write_all(text.as_bytes()))
            .map_err(Error::file("write", file))?,
        None => output::stdout(text)?,
    }
    Ok((recipe, format))
}
