//! A project's hipcc entries, grouped by what hipcc adds to them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::additions::{self, Addition};
use super::effects;
use crate::args::{Argument, Arguments, HipSuffixes, Language, OFFLOAD_ARCH, OptionKind};
use crate::binary;
use crate::commands::logged::LoggedCommands;
use crate::commands::logged::database::{BEAR_REMEDY, Database};
use crate::error::{Error, Result};
use crate::flagset::Platform;
use crate::os::fs;
use crate::session::{Command, Invocation, Session};
use crate::settings::Settings;
use crate::text;

const SIGNS_OF_GPU_CODE: [&str; 6] = [
    "__global__",
    "__device__",
    "__constant__",
    "<<<",
    "hipLaunchKernel",
    "_LAMBDA",
];

pub struct Project {
    pub commands: LoggedCommands,
    pub session: Rc<Session>,
    /// The directory of the database.
    pub directory: PathBuf,
    pub entries: Vec<Entry>,
    pub groups: Vec<Group>,
    /// How many entries run another compiler, and whether any of those compiles C++.
    pub other_entries: usize,
    pub has_other_cxx: bool,
    /// The options that clang does not take as they are, with their replacements and their counts.
    pub edits: BTreeMap<(Vec<OsString>, Vec<OsString>), usize>,
    pub targets: BTreeSet<OsString>,
    /// The targets of the entries with `-fgpu-rdc`, if there are any.
    pub rdc_targets: Option<BTreeSet<OsString>>,
    pub warnings: BTreeSet<String>,
}

pub struct Entry {
    pub words: Vec<OsString>,
    pub directory: PathBuf,
    pub source: PathBuf,
    pub object: Option<PathBuf>,
    /// Whether its GPU code is left for the link.
    pub is_rdc: bool,
    pub group: usize,
}

impl Entry {
    /// The object tells, if it has been built. Otherwise the source's own text gives a hint.
    pub fn seems_to_have_gpu_code(&self) -> bool {
        match self
            .object
            .as_ref()
            .map(|object| fs::map(&self.directory.join(object)))
        {
            Some(Ok(object)) => binary::has_gpu_code(&object),
            _ => fs::map(&self.source).is_ok_and(|text| {
                SIGNS_OF_GPU_CODE
                    .iter()
                    .any(|sign| text::contains(&text, sign))
            }),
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
        let mut reader = Reader::default();
        database.for_each(
            |_, words, directory| match commands.read(&words, directory)? {
                Some((session, invocation)) => reader.add(session, invocation, words),
                None => {
                    reader.has_other_cxx |= words
                        .iter()
                        .any(|word| Language::of(word, None, HipSuffixes::ALL) == Language::Hip);
                    Ok(())
                }
            },
        )?;
        let (name, total) = (database.path().display(), database.entries.len());
        reader.settle_default_target();
        let session = reader.session.ok_or_else(|| {
            Error::new(
                format!("none of the {total} entries of {name} compiles a source with hipcc"),
                format!("configure the project with hipcc as its compiler; {BEAR_REMEDY}"),
            )
        })?;
        if session.install.platform.value != Platform::Amd {
            return Err(Error::new(
                "migrate needs clang, and the platform is nvidia",
                "use hipshim explain",
            ));
        }
        let groups = BTreeMap::from_iter(
            reader
                .groups
                .into_iter()
                .map(|(group, number)| (number, group)),
        );
        let Reader {
            entries,
            has_other_cxx,
            edits,
            targets,
            rdc_targets,
            warnings,
            ..
        } = reader;
        let other_entries = total - entries.len();
        Ok(Self {
            commands,
            session,
            directory: lexically_normal(database.path())
                .parent()
                .map(PathBuf::from)
                .unwrap_or_default(),
            entries,
            groups: groups.into_values().collect(),
            other_entries,
            has_other_cxx,
            edits,
            targets,
            rdc_targets,
            warnings,
        })
    }

    /// How many entries each group has.
    pub fn group_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.groups.len()];
        self.entries
            .iter()
            .for_each(|entry| sizes[entry.group] += 1);
        sizes
    }

    /// A compile of an empty file, with no option of the project's.
    pub fn bare_compile(&self, language: &str) -> Result<Command> {
        self.command(
            ["-x", language, "-c", fs::EMPTY_FILE]
                .map(OsString::from)
                .into(),
            &self.targets,
        )
    }

    /// A link as the project must have them. The database lists none.
    pub fn bare_link(&self) -> Result<Command> {
        let rdc = self.rdc_targets.as_ref().map(|_| "-fgpu-rdc");
        self.command(
            rdc.into_iter()
                .chain([fs::EMPTY_FILE])
                .map(OsString::from)
                .collect(),
            self.rdc_targets.as_ref().unwrap_or(&BTreeSet::new()),
        )
    }

    pub fn link_additions(&self) -> Result<Vec<Addition>> {
        let mut link = self.bare_link()?;
        // Here the targets count as added, since the project's own links may not name them.
        link.plan.targets = None;
        Ok(additions::of(&link.plan, &self.session))
    }

    fn command(&self, mut words: Vec<OsString>, targets: &BTreeSet<OsString>) -> Result<Command> {
        words.extend(
            targets
                .iter()
                .map(|target| text::concat(OFFLOAD_ARCH, target)),
        );
        self.session.command(Invocation::here(words)?)
    }
}

#[derive(Default)]
struct Reader {
    session: Option<Rc<Session>>,
    entries: Vec<Entry>,
    groups: HashMap<Group, usize>,
    has_other_cxx: bool,
    edits: BTreeMap<(Vec<OsString>, Vec<OsString>), usize>,
    targets: BTreeSet<OsString>,
    rdc_targets: Option<BTreeSet<OsString>>,
    warnings: BTreeSet<String>,
    default_target: std::cell::OnceCell<Option<OsString>>,
    /// The entries that name no target, by their numbers.
    without_target: Vec<usize>,
}

impl Reader {
    fn add(
        &mut self,
        session: Rc<Session>,
        invocation: Invocation,
        words: Vec<OsString>,
    ) -> Result<()> {
        let names_standard = invocation.arguments.has(OptionKind::Standard);
        let command = session.command(invocation)?;
        let (plan, request) = (&command.plan, &command.plan.request);
        let Some(source) = request
            .sources
            .iter()
            .find(|source| source.language.is_source())
        else {
            return Ok(());
        };
        let first = self.session.get_or_insert(session.clone());
        if first.install.clang_dir.value != session.install.clang_dir.value {
            self.warnings.insert(
                "the entries use several ROCms, and the emitted file is for the first".into(),
            );
        }
        self.warnings.extend(plan.warnings.iter().cloned());
        for (from, to) in additions::needed_edits(plan) {
            *self.edits.entry((from.to_vec(), to.to_vec())).or_default() += 1;
        }

        let additions = additions::of(plan, &session);
        let targets = Vec::from_iter(
            plan.arguments
                .of_kinds(OptionKind::TARGETS)
                .map(Argument::value)
                .map(OsString::from),
        );
        if request.compiles_hip && targets.is_empty() {
            self.default_target
                .get_or_init(|| effects::default_target(&command));
            self.without_target.push(self.entries.len());
        }
        let is_rdc = request.rdc && request.compiles_hip;
        if is_rdc {
            self.rdc_targets
                .get_or_insert_default()
                .extend(targets.iter().cloned());
        }
        self.targets.extend(targets);

        let group = Group {
            is_c: source.language == Language::C,
            names_language: source.is_declared,
            names_standard,
            additions,
        };
        let next = self.groups.len();
        let object =
            request.output.as_ref().map(PathBuf::from).or_else(|| {
                Some(Path::new(Path::new(&source.path).file_name()?).with_extension("o"))
            });
        self.entries.push(Entry {
            words,
            source: lexically_normal(&command.directory.join(&source.path)),
            object,
            is_rdc,
            directory: command.directory.clone(),
            group: *self.groups.entry(group).or_insert(next),
        });
        Ok(())
    }

    /// An entry that names no target gets clang's default. In a project that names others, that matters only
    /// if the entry has GPU code.
    fn settle_default_target(&mut self) {
        let Some(Some(option)) = self.default_target.take() else {
            return;
        };
        let (target, names_none) = (
            text::strip_prefix(&option, OFFLOAD_ARCH).map(OsString::from),
            self.targets.is_empty(),
        );
        let mut groups =
            BTreeMap::from_iter(self.groups.drain().map(|(group, number)| (number, group)));
        let count = groups.len();
        for &number in &self.without_target {
            let entry = &mut self.entries[number];
            if names_none || entry.seems_to_have_gpu_code() {
                let mut group = groups[&entry.group].clone();
                group
                    .additions
                    .insert(0, Addition::of_default_target(option.clone()));
                entry.group += count;
                groups.insert(entry.group, group);
                self.targets.extend(target.clone());
                self.rdc_targets
                    .iter_mut()
                    .filter(|_| entry.is_rdc)
                    .for_each(|targets| targets.extend(target.clone()));
            }
        }
        for entry in &mut self.entries {
            let next = self.groups.len();
            entry.group = *self
                .groups
                .entry(groups[&entry.group].clone())
                .or_insert(next);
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
