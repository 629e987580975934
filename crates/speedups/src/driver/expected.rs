//! Checks that a driver command which stands for some listed jobs has really run those jobs. Some clangs
//! treat a compile of one side differently, which would give a wrong object. The driver's log of its jobs
//! is among its diagnostics, so a cache stores it, and a hit is checked too.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use itertools::Itertools;

use super::{DriverJob, Role, Tool};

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
    has_cuid: bool,
}

impl Expected {
    /// `may_be_preprocessed` says that the jobs may be given the preprocessed text in place of the source.
    pub fn of(jobs: &[&DriverJob], may_be_preprocessed: bool) -> Self {
        let outline = |listed: &&DriverJob| Outline::of(listed, may_be_preprocessed);
        Self { jobs: jobs.iter().map(outline).collect(), may_be_preprocessed }
    }

    /// A command that has failed need only have started with the right job.
    pub fn is_met_by(&self, logged: &[DriverJob], has_succeeded: bool) -> bool {
        let outline = |listed| Outline::of(listed, self.may_be_preprocessed);
        let logged = logged.iter().map(outline).collect_vec();
        let count = if has_succeeded { usize::MAX } else { 1 };
        let mut wanted = self.jobs.iter().take(count);
        let Some(missing) = wanted.find(|job| !logged.contains(job)) else {
            return true;
        };
        for job in logged.iter().filter(|job| job.tool == missing.tool) {
            let differences = &job.options ^ &missing.options;
            log::debug!("a job differs from the listed one in {differences:?}");
        }
        false
    }
}

impl Outline {
    fn of(listed: &DriverJob, may_be_preprocessed: bool) -> Self {
        let kept = listed.options().filter_map(|option| match option.role {
            Role::Macro | Role::Header if may_be_preprocessed => None,
            Role::Plumbing | Role::Diagnostics | Role::BackEndDiagnostics | Role::SearchPath | Role::Directory => None,
            // ccache makes paths relative.
            Role::Header | Role::File | Role::BitcodeLibrary => {
                Some(Vec::from_iter(Path::new(option.value).file_name().map(OsString::from)))
            }
            _ => Some(option.args.to_vec()),
        });
        Self { tool: listed.tool, options: kept.collect(), has_cuid: listed.has_cuid() }
    }
}
