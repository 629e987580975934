//! The compiler and the flags with which a project builds as it does through hipcc. An emitted file
//! holds a recipe, and `--verify` tries one.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::additions::{self, Addition, Role};
use super::project::{Group, Project};
use crate::args;
use crate::error::Result;
use crate::flagset::Switch;
use crate::os::fs;

/// The name of one list of words in a recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum List {
    Compiler(Stage),
    /// The flags that go before the project's own arguments.
    Flags(Stage),
    /// The flags that go after them.
    LastFlags(Stage),
    /// The flags of a numbered set of sources that need more than the others, and those sources.
    ExtraFlags(usize),
    ExtraSources(usize),
    /// The objects that an old clang would not find in a static library.
    RdcObjects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Cxx,
    C,
    Link,
}

/// One option with its value, or one path.
pub struct Line {
    pub words: Vec<OsString>,
    pub comment: Option<String>,
}

#[derive(Default)]
pub struct Recipe(pub BTreeMap<List, Vec<Line>>);

impl List {
    const STAGES: [(Stage, &str); 3] =
        [(Stage::Cxx, "CXX"), (Stage::C, "C"), (Stage::Link, "LINK")];

    pub fn name(self) -> String {
        let of = |stage| {
            Self::STAGES
                .iter()
                .find(|(known, _)| *known == stage)
                .map_or("", |(_, name)| name)
        };
        match self {
            Self::Compiler(stage) => format!("HIPCC_{}_COMPILER", of(stage)),
            Self::Flags(stage) => format!("HIPCC_{}_FLAGS", of(stage)),
            Self::LastFlags(stage) => format!("HIPCC_{}_LAST_FLAGS", of(stage)),
            Self::ExtraFlags(number) => format!("HIPCC_EXTRA_{number}_FLAGS"),
            Self::ExtraSources(number) => format!("HIPCC_EXTRA_{number}_SOURCES"),
            Self::RdcObjects => "HIPCC_RDC_OBJECTS".into(),
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let number = fs::numbers_in(name)
            .first()
            .map_or(0, |&number| number as usize);
        let by_stage = Self::STAGES.iter().flat_map(|&(stage, _)| {
            [
                Self::Compiler(stage),
                Self::Flags(stage),
                Self::LastFlags(stage),
            ]
        });
        by_stage
            .chain([
                Self::ExtraFlags(number),
                Self::ExtraSources(number),
                Self::RdcObjects,
            ])
            .find(|list| list.name() == name)
    }
}

impl Recipe {
    pub fn of(project: &Project) -> Result<Self> {
        let mut recipe = Self::default();
        let compiler = fs::absolute(&project.session.install.compiler()?.value);
        let mut extras = BTreeMap::<Vec<Addition>, BTreeSet<&Path>>::new();
        for (stage, is_c) in [(Stage::Cxx, false), (Stage::C, true)] {
            let groups = Vec::from_iter(project.groups.iter().filter(|group| group.is_c == is_c));
            if groups.is_empty() {
                continue;
            }
            recipe.add_path(List::Compiler(stage), &driver_for(stage, &compiler));
            let common = common_to(&groups, project, is_c)?;
            recipe.add_flags(stage, &common);
            let extra_of = |group: &Group| {
                Vec::from_iter(
                    group
                        .additions
                        .iter()
                        .filter(|addition| !common.contains(addition))
                        .cloned(),
                )
            };
            let by_group = Vec::from_iter(project.groups.iter().map(extra_of));
            for entry in project.entries.iter().filter(|entry| {
                project.groups[entry.group].is_c == is_c && !by_group[entry.group].is_empty()
            }) {
                extras
                    .entry(by_group[entry.group].clone())
                    .or_default()
                    .insert(&entry.source);
            }
        }
        for (index, (flags, sources)) in extras.into_iter().enumerate() {
            recipe
                .0
                .insert(List::ExtraFlags(index + 1), lines(flags.iter()));
            sources
                .into_iter()
                .for_each(|source| recipe.add_path(List::ExtraSources(index + 1), source));
        }

        recipe.add_flags(Stage::Link, &project.link_additions()?);
        // A link without -fgpu-rdc has no use for the targets, and must not warn of them.
        if let Some(flags) = recipe.0.get_mut(&List::Flags(Stage::Link)) {
            let [start, end] = args::NEVER_UNUSED.map(|word| Line {
                words: vec![word.into()],
                comment: None,
            });
            flags.insert(0, start);
            flags.push(end);
        }
        if project.session.table.is_on(Switch::UnpacksArchives) {
            let objects = project
                .entries
                .iter()
                .filter(|entry| entry.is_rdc)
                .filter_map(|entry| entry.object.as_deref());
            objects.for_each(|object| recipe.add_path(List::RdcObjects, object));
        }
        Ok(recipe)
    }

    pub fn words(&self, list: List) -> impl Iterator<Item = &OsStr> {
        self.0
            .get(&list)
            .into_iter()
            .flatten()
            .flat_map(|line| &line.words)
            .map(OsString::as_os_str)
    }

    /// The numbers of the sets of sources that need extra flags.
    pub fn extra_sets(&self) -> impl Iterator<Item = usize> {
        self.0.keys().filter_map(|list| {
            if let List::ExtraSources(number) = list {
                Some(*number)
            } else {
                None
            }
        })
    }

    fn add_path(&mut self, list: List, path: &Path) {
        self.0.entry(list).or_default().push(Line {
            words: vec![path.into()],
            comment: None,
        });
    }

    fn add_flags(&mut self, stage: Stage, additions: &[Addition]) {
        for (list, is_last) in [(List::Flags(stage), false), (List::LastFlags(stage), true)] {
            let flags = lines(
                additions
                    .iter()
                    .filter(|addition| addition.is_last == is_last),
            );
            self.0.extend((!flags.is_empty()).then_some((list, flags)));
        }
    }
}

/// The flags that every source of a language can be given: those that all of them get, and those that
/// the others override by themselves.
fn common_to(groups: &[&Group], project: &Project, is_c: bool) -> Result<Vec<Addition>> {
    let bare = project.bare_compile(if is_c { "c" } else { "hip" })?;
    // A default is included even if the project overrides it everywhere, for its other configurations.
    let defaults = additions::of(&bare.plan, &project.session)
        .into_iter()
        .filter(|addition| addition.role == Role::Default);
    let fullest = groups
        .iter()
        .max_by_key(|group| group.additions.len())
        .map_or(&[][..], |group| &group.additions);
    let mut common = Vec::from_iter(defaults.filter(|default| !fullest.contains(default)));
    let suits = |addition: &Addition, group: &Group| {
        group.additions.contains(addition)
            || addition.role == Role::Default
            || addition.role == Role::Language && group.names_language
    };
    common.extend(
        fullest
            .iter()
            .filter(|addition| groups.iter().all(|group| suits(addition, group)))
            .cloned(),
    );
    Ok(common)
}

/// Build tools check that the C compiler is no C++ compiler, and the other way round.
fn driver_for(stage: Stage, compiler: &Path) -> PathBuf {
    let plain = fs::name(compiler).replace("clang++", "clang");
    let driver = compiler.with_file_name(if stage == Stage::C {
        plain
    } else {
        plain.replace("clang", "clang++")
    });
    if fs::is_file(&driver) {
        driver
    } else {
        compiler.to_owned()
    }
}

/// The first flag of each rule gets the rule's reason as its comment.
fn lines<'a>(additions: impl Iterator<Item = &'a Addition>) -> Vec<Line> {
    let mut previous = None;
    let line = |addition: &Addition| {
        let is_first = previous.replace(addition.added_by) != Some(addition.added_by);
        Line {
            words: addition.words.clone(),
            comment: is_first.then(|| format!("{}: {}", addition.added_by, addition.why)),
        }
    };
    additions.map(line).collect()
}
