//! Sorts the flags that hipcc adds to a project into those that it depends on, and those that it does not.

use std::ffi::OsString;

use serde::Serialize;

use super::additions::Addition;
use super::effects::Effects;
use super::project::Project;
use crate::args::{self, Arguments, OptionKind, Origin};
use crate::error::Result;
use crate::flagset::Platform;
use crate::os::fs;
use crate::session::Command;

/// All the flags that one rule or variable adds.
#[derive(Serialize)]
pub struct Need {
    pub flags: Vec<String>,
    pub rule: &'static str,
    pub why: &'static str,
    /// How many entries get them. Links are not counted, since the database lists none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<usize>,
    /// Why the project can do without them, if it can.
    pub needless_because: Option<&'static str>,
    #[serde(skip)]
    pub additions: Vec<Addition>,
    #[serde(skip)]
    pub is_for_cxx: bool,
}

pub fn of_compiles(project: &Project) -> Result<Vec<Need>> {
    let mut needs = Vec::<(Need, bool)>::new();
    for (group, size) in project.groups.iter().zip(project.group_sizes()) {
        for additions in by_rule(&group.additions) {
            let index = needs
                .iter()
                .position(|(need, _)| need.additions == additions)
                .unwrap_or_else(|| {
                    needs.push((Need::new(additions), true));
                    needs.len() - 1
                });
            let (need, always_names_standard) = &mut needs[index];
            *need.files.get_or_insert(0) += size;
            need.is_for_cxx |= !group.is_c;
            *always_names_standard &= group.names_standard;
        }
    }
    let bare = project.bare_compile("hip")?;
    let whole = Effects::of(&bare, |_| true).ok();
    let judge = |(mut need, always_names_standard): (Need, bool)| {
        let is_overridden = always_names_standard
            && need
                .arguments()
                .iter()
                .all(|flag| flag.kind == OptionKind::Standard);
        need.needless_because = is_overridden
            .then_some("the project's own option comes later, and wins")
            .or_else(|| need.why_needless(&bare, whole.as_ref()));
        need
    };
    Ok(needs.into_iter().map(judge).collect())
}

pub fn of_links(project: &Project) -> Result<Vec<Need>> {
    let bare = project.bare_link()?;
    let whole = Effects::of(&bare, |_| true).ok();
    let judge = |need: Need| Need {
        needless_because: need.why_needless(&bare, whole.as_ref()),
        ..need
    };
    Ok(by_rule(&project.link_additions()?)
        .map(Need::new)
        .map(judge)
        .collect())
}

fn by_rule(additions: &[Addition]) -> impl Iterator<Item = &[Addition]> {
    additions.chunk_by(|one, next| one.added_by == next.added_by)
}

impl Need {
    fn new(additions: &[Addition]) -> Self {
        let flags = additions
            .iter()
            .flat_map(|addition| &addition.words)
            .map(|word| word.display().to_string())
            .collect();
        let Addition { added_by, why, .. } = additions[0];
        Self {
            flags,
            rule: added_by,
            why,
            files: None,
            needless_because: None,
            additions: additions.to_vec(),
            is_for_cxx: false,
        }
    }

    pub fn words(&self) -> impl Iterator<Item = &OsString> {
        self.additions.iter().flat_map(|addition| &addition.words)
    }

    pub fn arguments(&self) -> Vec<args::Argument> {
        args::classify(self.words(), Platform::Amd, Origin::User)
    }

    /// `whole` is what the compiler's jobs get from the `bare` command. If that is not known, or if the
    /// flags are not in that command, they count as needed.
    fn why_needless(&self, bare: &Command, whole: Option<&Effects>) -> Option<&'static str> {
        let arguments = self.arguments();
        let directories = Vec::from_iter(
            arguments.of_kinds([OptionKind::SystemInclude, OptionKind::LibraryDirectory]),
        );
        if directories.len() == arguments.len()
            && directories
                .iter()
                .all(|option| !fs::exists(option.value().as_ref()))
        {
            return Some("there is no such directory");
        }
        let is_own = |argument: &args::Argument| argument.origin.added_by() == Some(self.rule);
        let whole = whole.filter(|whole| {
            !whole.is_empty()
                && bare.plan.arguments.iter().any(is_own)
                && !arguments.has(OptionKind::Target)
        })?;
        let without = Effects::of(bare, |argument| !is_own(argument)).ok()?;
        (without == *whole).then_some("this compiler does the same without it")
    }
}
