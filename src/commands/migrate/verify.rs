//! Compiles entries through hipcc's command and by a recipe, and compares the objects. Nothing is
//! written into the build tree.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Serialize;

use super::emit::Format;
use super::project::{Entry, Project};
use super::recipe::{List, Recipe, Stage};
use crate::args::{self, Argument, OptionKind};
use crate::binary::comparison::{Comparison, Fingerprint};
use crate::binary::{self, demangle};
use crate::commands::lowering;
use crate::error::{Error, Result};
use crate::os::write::{self, Scratch};
use crate::os::{Job, env, fs, output, process};
use crate::settings::Variable;

/// These options write files of their own, or put the command line into the object.
const LEFT_OUT: [OptionKind; 6] = [
    OptionKind::Output,
    OptionKind::DependencyFile,
    OptionKind::PreprocessorDependencies,
    OptionKind::RecordsCommand,
    OptionKind::NeedsDriver,
    OptionKind::UnitId,
];

/// clang would otherwise derive each unit's ID from its command line, and the two would differ.
const SAME_UNIT_ID: &str = "-cuid=hipshim";

#[derive(Serialize)]
pub struct Verified {
    pub file: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Outcome {
    Identical {
        has_gpu_code: bool,
    },
    Different {
        host_differs: bool,
        targets: BTreeSet<String>,
        kernels: BTreeSet<String>,
        functions: BTreeSet<String>,
    },
    FailsWithoutHipcc {
        error: String,
    },
    /// Nothing can be said, since it does not compile even through hipcc.
    Trouble {
        error: String,
    },
}

/// One entry's two compiles, which lack only the name of their output.
struct Pair {
    source: PathBuf,
    through_hipcc: Job,
    by_recipe: Job,
}

/// Which entries are compiled.
#[derive(Default)]
pub struct Choice {
    pub count: Option<usize>,
    pub files: Vec<PathBuf>,
}

impl Choice {
    /// Entries with GPU code come first, and among those one of each group.
    fn entries<'a>(&self, project: &'a Project) -> Result<Vec<&'a Entry>> {
        let is_named = |entry: &Entry, file: &PathBuf| {
            entry.source.ends_with(file) || fs::same_file(&entry.source, file)
        };
        if let Some(file) = self
            .files
            .iter()
            .find(|file| !project.entries.iter().any(|entry| is_named(entry, file)))
        {
            return Err(Error::new(
                format!(
                    "`{}` after --verify is not a number of entries, nor a source that hipcc compiles",
                    file.display()
                ),
                "give 1 or more, a source of the database, or nothing to check them all",
            ));
        }
        let is_wanted = |entry: &&Entry| {
            self.files.is_empty() || self.files.iter().any(|file| is_named(entry, file))
        };
        let (mut entries, mut seen) = (
            Vec::from_iter(project.entries.iter().filter(is_wanted)),
            HashSet::new(),
        );
        entries.sort_by_cached_key(|entry| {
            let lacks_code = !entry.seems_to_have_gpu_code();
            (lacks_code, !seen.insert((entry.group, lacks_code)))
        });
        entries.truncate(self.count.unwrap_or(usize::MAX));
        Ok(entries)
    }
}

pub fn run(
    project: &Project,
    recipe: &Recipe,
    format: Format,
    choice: &Choice,
) -> Result<Vec<Verified>> {
    let chosen = choice.entries(project)?.into_iter();
    let extra_sets = Vec::from_iter(recipe.extra_sets().map(|number| {
        (
            number,
            HashSet::<_>::from_iter(
                recipe
                    .words(List::ExtraSources(number))
                    .map(|source| project.directory.join(source)),
            ),
        )
    }));
    let pair = |entry: &Entry| {
        let sets = extra_sets
            .iter()
            .filter(|(_, sources)| sources.contains(&entry.source));
        Pair::new(
            entry,
            project,
            recipe,
            format,
            sets.map(|(number, _)| *number),
        )
    };
    let pairs = chosen.map(pair).collect::<Result<Vec<_>>>()?;

    let (pending, done) = (Mutex::new(pairs.iter().enumerate()), Mutex::new(Vec::new()));
    let work = || {
        while let Some((index, pair)) = pending.lock().ok().and_then(|mut pending| pending.next()) {
            let outcome = pair
                .compare()
                .unwrap_or_else(|error| Outcome::Trouble { error: error.cause });
            let Ok(mut done) = done.lock() else { return };
            done.push((
                index,
                Verified {
                    file: pair.source.display().to_string(),
                    outcome,
                },
            ));
            output::stderr(format!(
                "hipshim: compared {} of {}: {}\n",
                done.len(),
                pairs.len(),
                pair.source.display()
            ));
        }
    };
    std::thread::scope(|scope| (0..env::cores()).for_each(|_| drop(scope.spawn(work))));
    let mut done = done
        .into_inner()
        .unwrap_or_else(|poisoned| poisoned.into_inner());
    done.sort_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, verified)| verified).collect())
}

impl Pair {
    fn new(
        entry: &Entry,
        project: &Project,
        recipe: &Recipe,
        format: Format,
        extra_sets: impl Iterator<Item = usize>,
    ) -> Result<Self> {
        let vanished = || {
            Error::new(
                format!("the hipcc of {} has gone", entry.source.display()),
                "run the command again",
            )
        };
        let (session, invocation) = project
            .commands
            .read(&entry.words, &entry.directory)?
            .ok_or_else(vanished)?;
        let own = comparable(&invocation.arguments);
        let command = session.command(invocation)?;

        let stage = if project.groups[entry.group].is_c {
            Stage::C
        } else {
            Stage::Cxx
        };
        let list = |list| Vec::from_iter(recipe.words(list).map(OsString::from));
        let (first, last) = (list(List::Flags(stage)), list(List::LastFlags(stage)));
        let extra = Vec::from_iter(extra_sets.flat_map(|number| list(List::ExtraFlags(number))));
        // The flags stand where the emitted file puts them.
        let words = match format {
            Format::Cmake => [first, extra, own, last].concat(),
            Format::Make => [first, extra, last, own].concat(),
        };
        let compiler = recipe.words(List::Compiler(stage)).next().ok_or_else(|| {
            Error::new(
                format!("the emitted file has no {}", List::Compiler(stage).name()),
                "emit it again from this database",
            )
        })?;
        let job = |program: &Path, mut words: Vec<OsString>| {
            words.extend(args::never_unused(vec![SAME_UNIT_ID.into()]));
            Job {
                directory: Some(entry.directory.clone())
                    .filter(|directory| !directory.as_os_str().is_empty()),
                ..Job::new(program, words)
            }
        };
        Ok(Self {
            source: entry.source.clone(),
            through_hipcc: job(&command.compiler.value, comparable(&command.plan.arguments)),
            by_recipe: job(compiler.as_ref(), words),
        })
    }

    fn compare(&self) -> Result<Outcome> {
        let scratch = Scratch::new()?;
        let expected = match compile(&self.through_hipcc, scratch.path()) {
            Ok(object) => object,
            Err(error) => return Ok(Outcome::Trouble { error }),
        };
        let actual = match compile(&self.by_recipe, scratch.path()) {
            Ok(object) => object,
            Err(error) => return Ok(Outcome::FailsWithoutHipcc { error }),
        };
        if expected == actual {
            return Ok(Outcome::Identical {
                has_gpu_code: binary::has_gpu_code(&expected),
            });
        }
        let [old, new] = [expected, actual]
            .map(|object| Fingerprint::of(&object).map_err(|damage| Error::new(damage.0, "")));
        let lower = |target: &str, bitcode: &[u8]| {
            lowering::to_object(&self.through_hipcc.program, target, bitcode)
        };
        let Comparison {
            host_differs,
            targets,
        } = old?.compare(new?, &lower);
        let names = |symbols: Vec<&String>| {
            demangle::names(symbols.into_iter().map(String::as_str))
                .into_values()
                .collect()
        };
        Ok(Outcome::Different {
            // The objects differ, if only in their debug information.
            host_differs: host_differs || targets.is_empty(),
            kernels: names(
                targets
                    .values()
                    .flat_map(|target| &target.kernels)
                    .map(|kernel| &kernel.symbol)
                    .collect(),
            ),
            functions: names(
                targets
                    .values()
                    .flat_map(|target| &target.functions)
                    .collect(),
            ),
            targets: targets.into_keys().collect(),
        })
    }
}

fn comparable(arguments: &[Argument]) -> Vec<OsString> {
    let is_kept = |argument: &&Argument| {
        ![Some(argument.kind), argument.forwarded_kind()]
            .iter()
            .flatten()
            .any(|kind| LEFT_OUT.contains(kind))
    };
    arguments
        .iter()
        .filter(is_kept)
        .flat_map(Argument::words)
        .map(OsString::from)
        .collect()
}

/// Returns the object, or else the compiler's first error.
fn compile(job: &Job, scratch: &Path) -> Result<Vec<u8>, String> {
    let object = scratch.join("object.o");
    let mut job = job
        .clone()
        .with_variable(Variable::TemporaryDirectory.name(), scratch);
    job.arguments.extend(["-o".into(), object.clone().into()]);
    let run = process::output(&job)
        .map_err(|error| format!("cannot run {}: {error}", job.program.display()))?;
    let said = String::from_utf8_lossy(&run.stderr);
    if !run.status.success() {
        return Err(said
            .lines()
            .find(|line| line.contains("error"))
            .map_or(run.status.to_string(), String::from));
    }
    let bytes = fs::map(&object)
        .map(|object| object.to_vec())
        .map_err(|error| format!("the compiler wrote no object: {error}"));
    write::remove_regular_file(&object);
    bytes
}
