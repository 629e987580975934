//! The compiler and the flags with which a project builds as it does through hipcc. An emitted file
//! holds a recipe, and `--verify` tries one.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::project::{Group, Project};
use crate::additions::{self, Addition, Role};
use base::error::Result;
use base::os::fs;
use wrapper::args;
use wrapper::flagset::Switch;

/// The name of one list of arguments in a recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListName {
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
pub struct RecipeLine {
    pub args: Vec<OsString>,
    pub comment: Option<String>,
}

impl RecipeLine {
    pub fn of(args: Vec<OsString>) -> Self {
        let comment = None;
        Self { args, comment }
    }
}

#[derive(Default)]
pub struct Recipe(pub BTreeMap<ListName, Vec<RecipeLine>>);

impl ListName {
    pub fn name(self) -> String {
        let of = |stage| match stage {
            Stage::Cxx => "CXX",
            Stage::C => "C",
            Stage::Link => "LINK",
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
        let number = fs::numbers_in(name).first().map_or(0, |&n| n as usize);
        let mut lists = vec![Self::ExtraFlags(number), Self::ExtraSources(number), Self::RdcObjects];
        for list in [Self::Compiler, Self::Flags, Self::LastFlags] {
            lists.extend([Stage::Cxx, Stage::C, Stage::Link].map(list));
        }
        lists.into_iter().find(|list| list.name() == name)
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
            recipe.add_path(ListName::Compiler(stage), &driver_for(stage, &compiler));
            let common = common_to(&groups, project, is_c)?;
            recipe.add_flags(stage, &common);
            for entry in &project.entries {
                let group = &project.groups[entry.group];
                let own = group.additions.iter().filter(|addition| !common.contains(addition));
                if group.is_c == is_c && own.clone().next().is_some() {
                    let sources = extras.entry(own.cloned().collect()).or_default();
                    sources.insert(&entry.source);
                }
            }
        }
        for (number, (flags, sources)) in (1..).zip(extras) {
            recipe.0.insert(ListName::ExtraFlags(number), lines(flags.iter()));
            for source in sources {
                recipe.add_path(ListName::ExtraSources(number), source);
            }
        }
        recipe.add_flags(Stage::Link, &project.link_additions()?);
        // A link without -fgpu-rdc has no use for the targets, and must not warn of them.
        if let Some(flags) = recipe.0.get_mut(&ListName::Flags(Stage::Link)) {
            let [start, end] = args::NEVER_UNUSED.map(|arg| RecipeLine::of(vec![arg.into()]));
            flags.insert(0, start);
            flags.push(end);
        }
        if project.session.table.is_on(Switch::UnpacksArchives) {
            let entries = project.entries.iter().filter(|entry| entry.is_rdc);
            for object in entries.flat_map(|entry| &entry.object) {
                recipe.add_path(ListName::RdcObjects, object);
            }
        }
        Ok(recipe)
    }

    pub fn args(&self, list: ListName) -> impl Iterator<Item = &OsStr> {
        let lines = self.0.get(&list).into_iter().flatten();
        lines.flat_map(|line| &line.args).map(OsString::as_os_str)
    }

    /// The numbers of the sets of sources that need extra flags.
    pub fn extra_sets(&self) -> impl Iterator<Item = usize> {
        self.0.keys().filter_map(|list| match list {
            ListName::ExtraSources(number) => Some(*number),
            _ => None,
        })
    }

    fn add_path(&mut self, list: ListName, path: &Path) {
        let lines = self.0.entry(list).or_default();
        lines.push(RecipeLine::of(vec![path.into()]));
    }

    fn add_flags(&mut self, stage: Stage, additions: &[Addition]) {
        for (list, is_last) in [(ListName::Flags(stage), false), (ListName::LastFlags(stage), true)] {
            let flags = lines(additions.iter().filter(|addition| addition.is_last == is_last));
            self.0.extend((!flags.is_empty()).then_some((list, flags)));
        }
    }
}

/// The flags that every source of a language can be given: those that all of them get, and those that
/// the others override by themselves.
fn common_to(groups: &[&Group], project: &Project, is_c: bool) -> Result<Vec<Addition>> {
    let bare = project.bare_compile(if is_c { "c" } else { "hip" })?;
    let fullest = groups.iter().max_by_key(|group| group.additions.len());
    let fullest = fullest.map_or(&[][..], |group| &group.additions);
    // A default is included even if the project overrides it everywhere, for its other configurations.
    let mut common = additions::of(&bare.plan, &project.session);
    common.retain(|addition| addition.role == Role::Default && !fullest.contains(addition));
    let suits = |addition: &Addition, group: &Group| {
        group.additions.contains(addition)
            || addition.role == Role::Default
            || addition.role == Role::Language && group.names_language
    };
    let suits_all = |addition: &&Addition| groups.iter().all(|group| suits(addition, group));
    common.extend(fullest.iter().filter(suits_all).cloned());
    Ok(common)
}

/// Build tools check that the C compiler is no C++ compiler, and the other way round.
fn driver_for(stage: Stage, compiler: &Path) -> PathBuf {
    let plain = fs::name(compiler).replace("clang++", "clang");
    let driver = match stage {
        Stage::C => compiler.with_file_name(plain),
        _ => compiler.with_file_name(plain.replace("clang", "clang++")),
    };
    if fs::is_file(&driver) { driver } else { compiler.to_owned() }
}

/// The first flag of each rule gets the rule's reason as its comment.
fn lines<'a>(additions: impl Iterator<Item = &'a Addition>) -> Vec<RecipeLine> {
    let mut previous = None;
    let line = |addition: &Addition| {
        let is_first = previous.replace(addition.added_by) != Some(addition.added_by);
        RecipeLine {
            args: addition.args.clone(),
            comment: is_first.then(|| format!("{}: {}", addition.added_by, addition.why)),
        }
    };
    additions.map(line).collect()
}
