//! A project's hipcc entries, grouped by what hipcc adds to them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
use itertools::{Itertools, chain};

use crate::additions::{self, Addition};
use crate::job_options;
use crate::logged::LoggedCommands;
use crate::logged::database::{BEAR_REMEDY, Database};
use base::error::{Error, Result};
use base::os::fs;
use base::text;
use speedups::jobs;
use wrapper::args::{Arguments, HipSuffixes, Language, OFFLOAD_ARCH, OptionKind};
use wrapper::session::{Command, Invocation, Session};
use wrapper::settings::Settings;

/// A source with one of these probably has GPU code.
const SIGNS: &str = "__global__ __device__ __constant__ <<< hipLaunchKernel _LAMBDA";

pub struct Project {
    pub commands: LoggedCommands,
    pub session: Rc<Session>,
    /// The directory of the database.
    pub directory: PathBuf,
    /// How many entries run another compiler.
    pub other_entries: usize,
    pub entries: Vec<ProjectEntry>,
    pub groups: Vec<Group>,
    pub totals: Totals,
}

/// What holds for all the entries together.
#[derive(Default)]
pub struct Totals {
    /// Whether another compiler compiles some C++.
    pub has_other_cxx: bool,
    /// The options that clang does not take as they are, with their replacements and their counts.
    pub edits: BTreeMap<(Vec<OsString>, Vec<OsString>), usize>,
    pub targets: BTreeSet<OsString>,
    /// The targets of the entries with `-fgpu-rdc`, if there are any.
    pub rdc_targets: Option<BTreeSet<OsString>>,
    pub warnings: BTreeSet<String>,
}

pub struct ProjectEntry {
    pub args: Vec<OsString>,
    pub directory: PathBuf,
    pub source: PathBuf,
    pub object: Option<PathBuf>,
    /// Whether its GPU code is left for the link.
    pub is_rdc: bool,
    /// Whether it is HIP, and no GPU is named for it.
    lacks_target: bool,
    pub group: usize,
}

impl ProjectEntry {
    /// The object tells, if it has been built. Otherwise the source's own text gives a hint.
    pub fn seems_to_have_gpu_code(&self) -> bool {
        let has_sign = |text: fs::Mapped| SIGNS.split(' ').any(|sign| text.contains_str(sign));
        let object = self.object.as_ref().map(|name| self.directory.join(name));
        match object.and_then(|path| fs::map(&path).ok()) {
            Some(object) => binary::has_gpu_code(&object),
            None => fs::map(&self.source).is_ok_and(has_sign),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Group {
    pub is_c: bool,
    /// Whether the project itself names the language, and the standard.
    pub names_language: bool,
    pub names_standard: bool,
    pub additions: Vec<Addition>,
}

impl Project {
    pub fn read(path: &Path) -> Result<Self> {
        let mut database = Database::read(path)?;
        let commands = LoggedCommands::new(Settings::for_plain_commands);
        let mut reader = ProjectReader::default();
        database.for_each(|_, args, directory| {
            if let Some((session, invocation)) = commands.read(&args, directory)? {
                return reader.add(session, invocation, args);
            }
            let is_cxx = |arg: &OsString| Language::of(arg, None, HipSuffixes::ALL) == Language::Hip;
            reader.totals.has_other_cxx |= args.iter().any(is_cxx);
            Ok(())
        })?;
        let name = database.path.display();
        let total = database.entries.len();
        reader.settle_default_target();
        let session = reader.session.ok_or(Error::new(
            format!("none of the {total} entries of {name} compiles a source with hipcc"),
            format!("configure the project with hipcc as its compiler; {BEAR_REMEDY}"),
        ))?;
        job_options::require_clang(&session, "migrate")?;
        Ok(Self {
            commands,
            session,
            directory: lexically_normal(&database.path.join("..")),
            other_entries: total - reader.entries.len(),
            entries: reader.entries,
            groups: reader.groups.in_order(),
            totals: reader.totals,
        })
    }

    /// How many entries each group has.
    pub fn group_sizes(&self) -> Vec<usize> {
        let sizes = self.entries.iter().map(|entry| entry.group).counts();
        (0..self.groups.len()).map(|group| sizes[&group]).collect()
    }

    /// A compile of an empty file, with no option of the project's.
    pub fn bare_compile(&self, language: &str) -> Result<Command> {
        self.command(&["-x", language, "-c"], &self.totals.targets)
    }

    /// A link as the project must have them. The database lists none.
    pub fn bare_link(&self) -> Result<Command> {
        match &self.totals.rdc_targets {
            Some(targets) => self.command(&["-fgpu-rdc"], targets),
            None => self.command(&[], &BTreeSet::new()),
        }
    }

    pub fn link_additions(&self) -> Result<Vec<Addition>> {
        let mut link = self.bare_link()?;
        // Here the targets count as added, since the project's own links may not name them.
        link.plan.targets = None;
        Ok(additions::of(&link.plan, &self.session))
    }

    fn command(&self, options: &[&str], targets: &BTreeSet<OsString>) -> Result<Command> {
        let targets = targets.iter().map(|name| text::concat(OFFLOAD_ARCH, name));
        let options = chain(options.iter().map(OsString::from), targets);
        self.session.command_for_empty_file(options)
    }
}

/// Numbers the groups in the order in which they are met.
#[derive(Default)]
struct Groups(HashMap<Group, usize>);

impl Groups {
    fn number_of(&mut self, group: Group) -> usize {
        let next = self.0.len();
        *self.0.entry(group).or_insert(next)
    }

    fn in_order(self) -> Vec<Group> {
        let sorted = self.0.into_iter().sorted_by_key(|(_, number)| *number);
        sorted.map(|(group, _)| group).collect()
    }
}

#[derive(Default)]
struct ProjectReader {
    session: Option<Rc<Session>>,
    entries: Vec<ProjectEntry>,
    groups: Groups,
    totals: Totals,
    default_target: std::cell::OnceCell<Option<OsString>>,
}

impl ProjectReader {
    fn add(&mut self, session: Rc<Session>, invocation: Invocation, args: Vec<OsString>) -> Result<()> {
        let names_standard = invocation.arguments.has(OptionKind::Standard);
        let command = session.command(invocation)?;
        let plan = &command.plan;
        let request = &command.plan.request;
        let totals = &mut self.totals;
        let Some(source) = request.compiled_sources().next() else {
            return Ok(());
        };
        let first = self.session.get_or_insert(session.clone());
        if first.install.clang_dir.value != session.install.clang_dir.value {
            let warning = "the entries use several ROCms, and the emitted file is for the first";
            totals.warnings.insert(warning.into());
        }
        totals.warnings.extend(plan.warnings.iter().cloned());
        for edit in additions::needed_edits(plan) {
            let args = (edit.from.clone(), edit.to.clone());
            *totals.edits.entry(args).or_default() += 1;
        }
        let targets = plan.arguments.named_targets();
        let lacks_target = request.compiles_hip && targets.is_empty();
        if lacks_target {
            self.default_target.get_or_init(|| job_options::default_target(&command));
        }
        let is_rdc = request.rdc && request.compiles_hip;
        totals.add_targets(&targets, is_rdc);

        let named_object = request.output.clone().map(PathBuf::from);
        self.entries.push(ProjectEntry {
            args,
            source: lexically_normal(&command.directory.join(&source.path)),
            object: named_object.or_else(|| jobs::default_object(&source.path)),
            is_rdc,
            lacks_target,
            directory: command.directory.clone(),
            group: self.groups.number_of(Group {
                is_c: source.language == Language::C,
                names_language: source.is_declared,
                names_standard,
                additions: additions::of(plan, &session),
            }),
        });
        Ok(())
    }

    /// An entry that names no target gets clang's default. In a project that names others, that matters only
    /// if the entry has GPU code.
    fn settle_default_target(&mut self) {
        let Some(Some(option)) = self.default_target.take() else {
            return;
        };
        let target = Vec::from_iter(text::strip_prefix(&option, OFFLOAD_ARCH).map(OsString::from));
        let addition = Addition::of_default_target(option);
        let names_none = self.totals.targets.is_empty();
        let earlier = std::mem::take(&mut self.groups).in_order();
        for entry in &mut self.entries {
            let mut group = earlier[entry.group].clone();
            if entry.lacks_target && (names_none || entry.seems_to_have_gpu_code()) {
                group.additions.insert(0, addition.clone());
                self.totals.add_targets(&target, entry.is_rdc);
            }
            entry.group = self.groups.number_of(group);
        }
    }
}

impl Totals {
    fn add_targets(&mut self, targets: &[OsString], is_rdc: bool) {
        self.targets.extend(targets.to_vec());
        if is_rdc {
            self.rdc_targets.get_or_insert_default().extend(targets.to_vec());
        }
    }
}

/// A path without `.` and `..`, as Make's `abspath` and CMake write it.
fn lexically_normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in fs::absolute(path).components() {
        match component {
            std::path::Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}
