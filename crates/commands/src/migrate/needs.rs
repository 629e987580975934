//! Sorts the flags that hipcc adds to a project into those that it depends on, and those that it does not.

use std::ffi::OsString;

use itertools::Itertools;
use serde::Serialize;

use super::project::Project;
use crate::additions::Addition;
use crate::job_options::JobOptions;
use base::error::Result;
use base::os::fs;
use base::text;
use wrapper::args::{self, Argument, Arguments, OptionKind, Origin};
use wrapper::flagset::Platform;
use wrapper::session::Command;

/// All the flags that one rule or variable adds.
#[derive(Default, Serialize)]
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
    let bare = project.bare_compile("hip")?;
    let whole = JobOptions::of(&bare, |_| true).ok();
    let groups = project.groups.iter().zip(project.group_sizes());
    let need = |additions: &[Addition]| {
        let users = groups.clone().filter(|(group, _)| by_rule(&group.additions).contains(&additions));
        let mut need = Need::new(additions);
        need.files = Some(users.clone().map(|(_, size)| size).sum());
        need.is_for_cxx = users.clone().any(|(group, _)| !group.is_c);
        let is_overridden =
            users.clone().all(|(group, _)| group.names_standard) && need.is_all_of(OptionKind::Standard);
        need.needless_because = if is_overridden {
            Some("the project's own option comes later, and wins")
        } else {
            need.why_needless(&bare, whole.as_ref())
        };
        need
    };
    let all = project.groups.iter().flat_map(|group| by_rule(&group.additions));
    Ok(all.unique().map(need).collect())
}

pub fn of_links(project: &Project) -> Result<Vec<Need>> {
    let bare = project.bare_link()?;
    let whole = JobOptions::of(&bare, |_| true).ok();
    let judge = |need: Need| Need { needless_because: need.why_needless(&bare, whole.as_ref()), ..need };
    let additions = project.link_additions()?;
    Ok(by_rule(&additions).map(Need::new).map(judge).collect())
}

fn by_rule(additions: &[Addition]) -> impl Iterator<Item = &[Addition]> {
    additions.chunk_by(|one, next| one.added_by == next.added_by)
}

impl Need {
    fn new(additions: &[Addition]) -> Self {
        Self {
            flags: text::strings(additions.iter().flat_map(|addition| &addition.args)),
            rule: additions[0].added_by,
            why: additions[0].why,
            additions: additions.to_vec(),
            ..Self::default()
        }
    }

    pub fn is_all_of(&self, kind: OptionKind) -> bool {
        self.arguments().iter().all(|flag| flag.kind == kind)
    }

    pub fn args(&self) -> impl Iterator<Item = &OsString> {
        self.additions.iter().flat_map(|addition| &addition.args)
    }

    fn arguments(&self) -> Vec<Argument> {
        args::classify(self.args(), Platform::Amd, Origin::User)
    }

    /// `whole` is what the compiler's jobs get from the `bare` command. If that is not known, or if the
    /// flags are not in that command, they count as needed.
    fn why_needless(&self, bare: &Command, whole: Option<&JobOptions>) -> Option<&'static str> {
        let arguments = self.arguments();
        let names_missing_directory = |flag: &Argument| {
            matches!(flag.kind, OptionKind::SystemInclude | OptionKind::LibraryDirectory)
                && !fs::exists(flag.value().as_ref())
        };
        if arguments.iter().all(names_missing_directory) {
            return Some("there is no such directory");
        }
        let is_own = |argument: &Argument| argument.origin.added_by() == Some(self.rule);
        let whole = whole.filter(|whole| {
            !whole.is_empty() && bare.plan.arguments.iter().any(is_own) && !arguments.has(OptionKind::Target)
        })?;
        let without = JobOptions::of(bare, |argument| !is_own(argument)).ok()?;
        (without == *whole).then_some("this compiler does the same without it")
    }
}
