//! Checks that a driver command which stands for some listed jobs has really run those jobs. Some clangs
//! treat a compile of one side differently, which would give a wrong object. The driver's log of its jobs
//! is among its diagnostics, so a cache stores it, and a hit is checked too.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use super::{ListedJob, Role, Tool};

#[derive(Clone, Debug)]
pub struct Expected {
    jobs: Vec<Outline>,
    may_be_preprocessed: bool,
}

/// What is left of a job once all that a cache may rewrite is taken out.
#[derive(Clone, Debug, PartialEq)]
struct Outline {
    tool: Tool,
    options: BTreeSet<Vec<OsString>>,
    has_unit_id: bool,
}

impl Expected {
    /// `may_be_preprocessed` says that the jobs may be given the preprocessed text in place of the source.
    pub fn of(jobs: &[&ListedJob], may_be_preprocessed: bool) -> Self {
        Self {
            jobs: jobs
                .iter()
                .map(|listed| Outline::of(listed, may_be_preprocessed))
                .collect(),
            may_be_preprocessed,
        }
    }

    /// A command that has failed need only have started with the right job.
    pub fn is_met_by(&self, logged: &[ListedJob], has_succeeded: bool) -> bool {
        let logged = Vec::from_iter(
            logged
                .iter()
                .map(|job| Outline::of(job, self.may_be_preprocessed)),
        );
        let mut wanted = self
            .jobs
            .iter()
            .take(if has_succeeded { usize::MAX } else { 1 });
        wanted.all(|job| {
            let is_logged = logged.contains(job);
            if !is_logged {
                let of_tool = logged.iter().filter(|other| other.tool == job.tool);
                let differences =
                    of_tool.flat_map(|other| other.options.symmetric_difference(&job.options));
                log::debug!(
                    "no job was like the listed one: {:?}",
                    Vec::from_iter(differences)
                );
            }
            is_logged
        })
    }
}

impl Outline {
    fn of(listed: &ListedJob, may_be_preprocessed: bool) -> Self {
        let kept = listed.options().filter_map(|option| match option.role {
            Role::Macro | Role::Header if may_be_preprocessed => None,
            Role::Plumbing | Role::Diagnostics | Role::SearchPath | Role::Directory => None,
            // ccache makes paths relative.
            Role::Header | Role::File => Some(Vec::from_iter(
                Path::new(option.value).file_name().map(OsString::from),
            )),
            _ => Some(option.words.to_vec()),
        });
        Self {
            tool: listed.tool,
            options: kept.collect(),
            has_unit_id: listed.has_unit_id(),
        }
    }
}
