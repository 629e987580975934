//! Compiles entries through hipcc's command and by a recipe, and compares the objects. Nothing is
//! written into the build tree.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bstr::ByteSlice;
use itertools::{Itertools, chain};
use rayon::prelude::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};
use serde::Serialize;

use super::emit::Format;
use super::project::{Project, ProjectEntry};
use super::recipe::{ListName, Recipe, Stage};
use crate::lowering;
use base::error::{Error, Result};
use base::os::write::{self, Scratch};
use base::os::{Job, fs, output, process};
use base::text;
use binary::comparison::{Comparison, Fingerprint};
use wrapper::args::{self, Argument, OptionKind};
use wrapper::exec::cannot_run;
use wrapper::settings::Variable;

/// These options write files of their own, or put the command line into the object.
const LEFT_OUT: [OptionKind; 6] = [
    OptionKind::Output,
    OptionKind::DependencyFile,
    OptionKind::PreprocessorDependencies,
    OptionKind::RecordsCommand,
    OptionKind::NeedsDriver,
    OptionKind::Cuid,
];

/// clang would otherwise derive each CUID from its command line, and the two would differ.
const SAME_CUID: &str = "-cuid=hipshim";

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
pub struct Sample {
    pub count: Option<usize>,
    pub files: Vec<PathBuf>,
}

impl Sample {
    /// Entries with GPU code come first, and among those one of each group.
    fn entries<'a>(&self, project: &'a Project) -> Result<Vec<&'a ProjectEntry>> {
        let is_named =
            |entry: &ProjectEntry, file: &PathBuf| entry.source.ends_with(file) || fs::same_file(&entry.source, file);
        let is_unknown = |file: &&PathBuf| !project.entries.iter().any(|entry| is_named(entry, file));
        if let Some(file) = self.files.iter().find(is_unknown).map(|file| file.display()) {
            return Err(Error::new(
                format!("`{file}` after --verify is not a number of entries, nor a source that hipcc compiles"),
                "give 1 or more, a source of the database, or nothing to check them all",
            ));
        }
        let is_wanted =
            |entry: &&ProjectEntry| self.files.is_empty() || self.files.iter().any(|file| is_named(entry, file));
        let mut entries = Vec::from_iter(project.entries.iter().filter(is_wanted));
        let mut seen = HashSet::new();
        entries.sort_by_cached_key(|entry| {
            let lacks_code = !entry.seems_to_have_gpu_code();
            (lacks_code, !seen.insert((entry.group, lacks_code)))
        });
        entries.truncate(self.count.unwrap_or(usize::MAX));
        Ok(entries)
    }
}

pub fn run(project: &Project, recipe: &Recipe, format: Format, sample: &Sample) -> Result<Vec<Verified>> {
    // The flags of each source that needs more than the others.
    let mut extras = HashMap::<PathBuf, Vec<OsString>>::new();
    for number in recipe.extra_sets() {
        for source in recipe.args(ListName::ExtraSources(number)).unique() {
            let flags = extras.entry(project.directory.join(source)).or_default();
            flags.extend(recipe.args(ListName::ExtraFlags(number)).map(Into::into));
        }
    }
    let pair = |entry: &ProjectEntry| {
        let extra = extras.get(&entry.source).cloned().unwrap_or_default();
        Pair::new(entry, project, recipe, format, extra)
    };
    let pairs: Vec<_> = sample.entries(project)?.into_iter().map(pair).try_collect()?;

    let ended = AtomicUsize::new(0);
    let verify = |pair: &Pair| {
        let outcome = pair.compare().unwrap_or_else(|error| Outcome::Trouble { error: error.cause });
        let file = pair.source.display().to_string();
        let number = ended.fetch_add(1, Relaxed) + 1;
        output::stderr(format!("hipshim: compared {number} of {}: {file}\n", pairs.len()));
        Verified { file, outcome }
    };
    Ok(pairs.par_iter().with_max_len(1).map(verify).collect())
}

impl Pair {
    fn new(
        entry: &ProjectEntry,
        project: &Project,
        recipe: &Recipe,
        format: Format,
        extra: Vec<OsString>,
    ) -> Result<Self> {
        let Some((session, invocation)) = project.commands.read(&entry.args, &entry.directory)? else {
            let cause = format!("the hipcc of {} has gone", entry.source.display());
            return Err(Error::new(cause, "run the command again"));
        };
        let own = comparable(&invocation.arguments);
        let command = session.command(invocation)?;
        let is_c = project.groups[entry.group].is_c;
        let stage = if is_c { Stage::C } else { Stage::Cxx };
        let list = |list| Vec::from_iter(recipe.args(list).map(OsString::from));
        let first = list(ListName::Flags(stage));
        let last = list(ListName::LastFlags(stage));
        // The flags stand where the emitted file puts them.
        let args = match format {
            Format::Cmake => [first, extra, own, last].concat(),
            Format::Make => [first, extra, last, own].concat(),
        };
        let Some(compiler) = recipe.args(ListName::Compiler(stage)).next() else {
            let cause = format!("the emitted file has no {}", ListName::Compiler(stage).name());
            return Err(Error::new(cause, "emit it again from this database"));
        };
        let job = |args| command.job(chain(args, args::never_unused(vec![SAME_CUID.into()])));
        Ok(Self {
            source: entry.source.clone(),
            through_hipcc: job(comparable(&command.plan.arguments)),
            by_recipe: Job { program: compiler.into(), ..job(args) },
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
            return Ok(Outcome::Identical { has_gpu_code: binary::has_gpu_code(&expected) });
        }
        let [old, new] =
            [expected, actual].map(|object| Fingerprint::of(&object).map_err(|damage| Error::new(damage.0, "")));
        let lower = |target: &str, bitcode: &[u8]| lowering::to_object(&self.through_hipcc.program, target, bitcode);
        let Comparison { host_differs, targets } = old?.compare(new?, &lower);
        let kernels = targets.iter().flat_map(|target| &target.kernels);
        Ok(Outcome::Different {
            // The objects differ, if only in their debug information.
            host_differs: host_differs || targets.is_empty(),
            kernels: kernels.map(|kernel| kernel.name.clone()).collect(),
            functions: targets.iter().flat_map(|target| target.functions.clone()).collect(),
            targets: targets.into_iter().map(|target| target.target).collect(),
        })
    }
}

fn comparable(arguments: &[Argument]) -> Vec<OsString> {
    let is_kept = |argument: &&Argument| !LEFT_OUT.iter().any(|&kind| argument.is_or_forwards(kind));
    let kept = arguments.iter().filter(is_kept);
    kept.flat_map(Argument::args).map(OsString::from).collect()
}

/// Returns the object, or else the compiler's first error.
fn compile(job: &Job, scratch: &Path) -> Result<Vec<u8>, String> {
    let mut job = job.clone();
    let object = scratch.join("object.o");
    job.add_variable(Variable::TemporaryDirectory.name(), scratch);
    job.add_arguments(text::os_strings!["-o", &object]);
    let run = process::output(&job).map_err(|error| cannot_run(&job.program, &error).cause)?;
    if !run.status.success() {
        let error = run.stderr.lines().find(|line| line.contains_str("error"));
        return Err(error.map_or(run.status.to_string(), |line| line.to_str_lossy().into()));
    }
    let bytes = fs::map(&object).map(|object| object.to_vec());
    write::remove_regular_file(&object);
    bytes.map_err(|error| format!("the compiler wrote no object: {error}"))
}
