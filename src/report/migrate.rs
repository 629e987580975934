//! `hipshim migrate` shows what a project gets from hipcc, emits a file that replaces it, and verifies that.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::layout::{ADDED, NOTICE, PLAIN, REMOVED, Report, Row, print_json, row};
use super::{Answer, cmake_text};
use crate::args::OptionKind;
use crate::error::{Error, Result};
use crate::migrate::additions::Role;
use crate::migrate::emit::{self, Format};
use crate::migrate::needs::{self, Need};
use crate::migrate::project::Project;
use crate::migrate::recipe::{List, Recipe, Stage};
use crate::migrate::verify::{self, Outcome, Verified};
use crate::os::{fs, output, write};
use crate::text;

#[derive(clap::Args)]
pub struct Options {
    /// The project's compile_commands.json, from a build with hipcc
    database: PathBuf,
    /// Write a file with which the unchanged project builds without hipcc
    #[arg(long, value_enum, value_name = "KIND", ignore_case = true)]
    emit: Option<Format>,
    /// The file to write. With --verify, a file that is already there is checked as it is
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Compile N entries (default: all) with and without hipcc, and compare their code
    #[arg(long, value_name = "N")]
    verify: Option<Option<NonZeroUsize>>,
    /// Print JSON, for tools
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Migration {
    hipcc_entries: usize,
    other_entries: usize,
    groups: Vec<GroupEntry>,
    compile: Vec<Need>,
    link: Vec<Need>,
    edits: Vec<Edit>,
    warnings: Vec<String>,
    verified: Option<Vec<Verified>>,
}

#[derive(Serialize)]
struct GroupEntry {
    files: usize,
    example: String,
    flags: Vec<String>,
}

/// An option of the project's that clang does not take as it is.
#[derive(Serialize)]
struct Edit {
    from: String,
    to: String,
    files: usize,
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
    let project = Project::read(&options.database)?;
    let (recipe, format) = obtain_recipe(options, file, &project)?;
    let verified = options
        .verify
        .map(|count| verify::run(&project, &recipe, format, count.map(NonZeroUsize::get)))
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
        Some(file) if fs::same_file(file, &options.database) => {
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

fn answer_of(outcome: &Outcome) -> Answer {
    match outcome {
        Outcome::Identical => Answer::Yes,
        Outcome::Different { .. } | Outcome::FailsWithoutHipcc { .. } => Answer::No,
        Outcome::Trouble { .. } => Answer::Trouble,
    }
}

impl Migration {
    fn of(project: &Project, verified: Option<Vec<Verified>>) -> Result<Self> {
        let mut groups = Vec::<GroupEntry>::new();
        for (number, (group, files)) in project.groups.iter().zip(project.group_sizes()).enumerate()
        {
            let flags = Vec::from_iter(
                group
                    .additions
                    .iter()
                    .flat_map(|addition| &addition.words)
                    .map(|word| word.display().to_string()),
            );
            let example = || {
                project
                    .entries
                    .iter()
                    .find(|entry| entry.group == number)
                    .map(|entry| entry.source.display().to_string())
            };
            match groups.iter_mut().find(|known| known.flags == flags) {
                Some(known) => known.files += files,
                None => groups.push(GroupEntry {
                    files,
                    example: example().unwrap_or_default(),
                    flags,
                }),
            }
        }
        let edits = project.edits.iter().map(|((from, to), &files)| Edit {
            from: text::shown(from),
            to: text::shown(to),
            files,
        });
        Ok(Self {
            hipcc_entries: project.entries.len(),
            other_entries: project.other_entries,
            groups,
            compile: needs::of_compiles(project)?,
            link: needs::of_links(project)?,
            edits: edits.collect(),
            warnings: project.warnings.iter().cloned().collect(),
            verified,
        })
    }

    fn describe(&self, project: &Project, recipe: &Recipe, report: &mut Report) {
        report.heading("Entries");
        report.line(&format!(
            "hipcc compiles {}, and other compilers {}. They are grouped by what hipcc adds:",
            text::counted(self.hipcc_entries, "file"),
            self.other_entries,
        ));
        report.table(&Vec::from_iter(self.groups.iter().map(|group| {
            row(
                PLAIN,
                [
                    &text::counted(group.files, "file"),
                    &format!("such as {}", group.example),
                ],
            )
        })));

        let files = |need: &Need| {
            need.files
                .map_or("links".into(), |files| text::counted(files, "file"))
        };
        for (title, needs) in [
            ("Compiles depend on", &self.compile),
            ("Links depend on", &self.link),
        ] {
            let needed = needs.iter().filter(|need| need.needless_because.is_none());
            report.section(
                title,
                needed.map(|need| {
                    row(
                        ADDED,
                        [
                            &text::shown(need.words()),
                            &files(need),
                            need.rule,
                            need.why,
                        ],
                    )
                }),
            );
        }
        let needless = self.compile.iter().chain(&self.link).filter_map(|need| {
            Some(row(
                PLAIN,
                [
                    &text::shown(need.words()),
                    &files(need),
                    need.needless_because?,
                ],
            ))
        });
        report.section("No action needed", needless);
        let edits = self.edits.iter().map(|edit| {
            let action = if edit.to.is_empty() {
                "remove it".into()
            } else {
                format!("write {}", edit.to)
            };
            row(
                REMOVED,
                [&edit.from, &text::counted(edit.files, "file"), &action],
            )
        });
        report.section(
            "Options to change in the project, because clang does not take them",
            edits,
        );
        let archives = recipe.0.contains_key(&List::RdcObjects).then_some("This clang finds no GPU code in a static library. The emitted file links the objects themselves.");
        report.section(
            "Warnings",
            self.warnings
                .iter()
                .map(String::as_str)
                .chain(archives)
                .map(|warning| row(NOTICE, [warning])),
        );

        report.heading("The lasting form, in CMake's own HIP language");
        self.lasting_form(project, recipe)
            .iter()
            .for_each(|line| report.line(line));
    }

    /// CMake itself gives the language, the targets and the runtime.
    fn lasting_form(&self, project: &Project, recipe: &Recipe) -> Vec<String> {
        let compiler = recipe.words(List::Compiler(Stage::Cxx)).map(|path| {
            format!(
                "set(CMAKE_HIP_COMPILER {})",
                cmake_text::option(&[path.into()])
            )
        });
        let targets = Vec::from_iter(
            project
                .targets
                .iter()
                .map(|target| cmake_text::option(std::slice::from_ref(target))),
        );
        let mut lines = Vec::from_iter(compiler);
        lines.push(format!(
            "set(CMAKE_HIP_ARCHITECTURES {})",
            targets.join(" ")
        ));
        lines.extend(
            [
                "enable_language(HIP)",
                "set_source_files_properties(YOUR_SOURCES PROPERTIES LANGUAGE HIP)",
            ]
            .map(String::from),
        );

        let is_cmakes = |need: &Need| {
            need.additions[0].role == Role::Language
                || need
                    .arguments()
                    .iter()
                    .all(|flag| flag.kind == OptionKind::Target)
        };
        let needed = self
            .compile
            .iter()
            .filter(|need| need.is_for_cxx && need.needless_because.is_none() && !is_cmakes(need));
        let options = Vec::from_iter(
            needed
                .flat_map(|need| &need.additions)
                .map(|addition| format!("  {}", cmake_text::option(&addition.words))),
        );
        if !options.is_empty() {
            lines.extend(
                ["target_compile_options(YOUR_TARGET PRIVATE".into()]
                    .into_iter()
                    .chain(options)
                    .chain([")".into()]),
            );
        }
        lines.extend(
            project
                .rdc_targets
                .as_ref()
                .map(|_| "target_link_options(YOUR_TARGET PRIVATE -fgpu-rdc --hip-link)".into()),
        );
        lines
    }
}

fn verified_row(entry: &Verified) -> Row {
    let names = |names: &std::collections::BTreeSet<String>| {
        Vec::from_iter(names.iter().map(String::as_str)).join("; ")
    };
    let (style, result) = match &entry.outcome {
        Outcome::Identical => (ADDED, "host and GPU code are identical".into()),
        Outcome::FailsWithoutHipcc { error } => (REMOVED, format!("does not compile: {error}")),
        Outcome::Trouble { error } => (
            NOTICE,
            format!("does not compile even through hipcc: {error}"),
        ),
        Outcome::Different {
            host_differs,
            targets,
            kernels,
            functions,
        } => {
            let mut text = format!(
                "host code {}, and GPU code ",
                if *host_differs {
                    "differs"
                } else {
                    "is identical"
                }
            );
            text += &if targets.is_empty() {
                "is identical".into()
            } else {
                format!("differs for {}", names(targets))
            };
            // Other functions are named only if no kernel differs, since they can be many.
            for (kind, list) in [("kernel", kernels), ("function", functions)] {
                if !list.is_empty() {
                    text += &format!(", in {}: {}", text::counted(list.len(), kind), names(list));
                    break;
                }
            }
            (REMOVED, text)
        }
    };
    row(style, [&entry.file, &result])
}
