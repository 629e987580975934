//! Turns arguments, settings and a table of rules into the compiler's arguments. The planner is
//! pure: whatever it must know about the machine, it asks of a [`Machine`].

mod archives;
mod device_link;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fixture;
mod given;
mod link_inputs;
mod markers;
mod nvcc;
mod precompiled;
mod request;
mod response_files;
mod rewrites;
mod rules;
mod splitting;
mod targets;
#[cfg(test)]
mod tests;
mod unchanged;

use std::ffi::{OsStr, OsString};
use std::path::Path;

pub use device_link::{RdcObject, RdcObjects, Usage};
pub use link_inputs::LinkInput;
pub use request::{Mode, Request};
pub use splitting::Splitting;
pub use targets::TargetsInUse;

use crate::args::{self, Argument, CommandLine, OptionKind, Origin};
use crate::error::Result;
use crate::flagset::{Block, Platform, Switch, Table};
use crate::install::{Location, Property};
use crate::settings::Chosen;
use crate::settings::Settings;
use given::Given;
use rewrites::Rewrite;
use rules::Rules;

/// Questions about the installation and the user's files. Each is asked only if its answer is used.
pub trait Machine {
    fn has(&self, property: Property) -> bool;
    fn locate(&self, location: Location) -> Option<OsString>;
    /// An ID for this compilation unit that differs from that of every other object in the build.
    fn unit_id(&self, words: &[&OsStr]) -> OsString;
    fn gpus(&self) -> Result<Chosen<Vec<OsString>>>;
    fn read_response_files(&self, words: Vec<OsString>) -> Result<CommandLine>;
    /// Whether this is a static archive with members that hold unlinked GPU code.
    fn is_gpu_archive(&self, path: &Path) -> bool;
    fn rdc_objects(&self, inputs: Vec<LinkInput>) -> RdcObjects;
    /// Whether `--offload-jobs=` has an effect among these arguments.
    fn runs_offload_jobs(&self, given: &[Argument]) -> bool;
    /// Whether one of clang's config files chooses the C++ library.
    fn config_chooses_cxx_library(&self, given: &[Argument]) -> bool;
}

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub settings: &'a Settings,
    pub table: &'a Table,
    pub platform: Platform,
    pub machine: &'a dyn Machine,
    /// Whether a launcher is to run the compiles.
    pub has_launcher: bool,
}

/// Something of the user's that does not reach the compiler as it was written.
#[derive(Debug)]
pub struct Change {
    pub from: Vec<OsString>,
    pub to: Vec<OsString>,
    pub why: &'static str,
    /// Whether the new words stand elsewhere in the command.
    pub is_moved: bool,
}

#[derive(Debug)]
pub struct Plan {
    /// An argument keeps its response file only if that file is passed on as it is.
    pub arguments: Vec<Argument>,
    pub request: Request,
    /// The GPUs that the command builds for, if it builds for any.
    pub targets: Option<TargetsInUse>,
    pub splitting: Option<Splitting>,
    pub changes: Vec<Change>,
    /// The response files whose words are passed instead, each with the reason.
    pub inlined: Vec<(OsString, &'static str)>,
    pub warnings: Vec<String>,
}

impl Plan {
    /// The words that the compiler gets.
    pub fn words(&self) -> impl Iterator<Item = (&OsStr, Origin)> {
        response_files::words(&self.arguments)
    }
}

impl Planner<'_> {
    pub fn plan(self, user: Vec<Argument>) -> Result<Plan> {
        // These rewrites change what the command asks for, so they come before it is read.
        let mut early = Vec::new();
        if self.platform == Platform::Amd {
            early.extend(nvcc::rewrites(&user));
            early.extend(
                precompiled::rewrites(&user)
                    .into_iter()
                    .filter(|_| self.settings.cxx_as_hip),
            );
        }
        let (user, mut changes) = rewrites::apply_to_list(user, early);
        let (given, request) = Given::gather(user, self, None)?;
        let objects = RdcObjects::of(&given.arguments, &request, self)?;
        let targets = targets::choose(&given, &request, &objects, self)?;
        let rules = Rules::new(self, &given, &request, &targets.for_rules);
        let added = rules.additions();
        let (splitting, job_options) = match self.platform {
            Platform::Amd => {
                splitting::choose(&given.arguments, self.settings, |option, given| {
                    self.compiler_acts_on(option, given)
                })?
            }
            Platform::Nvidia => (None, Vec::new()),
        };

        // An argument is rewritten once, by the first of these stages that has a use for it.
        let rewrites = Vec::from_iter(
            added
                .moved
                .into_iter()
                .chain(rules.in_place())
                .chain(job_options)
                .chain(targets.rewrites(&given, &request, added.pass_targets, self)?)
                .chain(rewrites::of_own_options(&given, self))
                .chain(archives::rewrites(&given, &request, &objects, self)?),
        );
        let warnings = [
            self.settings.warnings.clone(),
            targets.check(&objects, &request)?,
            rewrites::warnings(&given),
            rules.warnings(),
        ];
        let markers = rules.markers();
        let files = response_files::named_in(&given.arguments);

        let (parts, later_changes) = rewrites::apply(given, rewrites);
        changes.extend(later_changes);
        let arguments = self.assemble(added.blocks, parts);
        let arguments = markers::insert(arguments, &markers, request.hip_suffixes, self.platform)?;
        let (arguments, inlined) =
            response_files::settle(arguments, files, &request, self.platform);
        Ok(Plan {
            arguments,
            request,
            targets: targets.in_use(),
            splitting,
            changes,
            inlined,
            warnings: warnings.concat(),
        })
    }

    /// One block as the user's arguments shape it, for `--cxxflags`, `--ldflags` and `--cpp_config`.
    pub fn block(self, user: Vec<Argument>, block: Block) -> Result<Vec<OsString>> {
        let (given, request) = Given::gather(user, self, Some(block))?;
        let targets = targets::choose(&given, &request, &RdcObjects::default(), self)?;
        let rules = Rules::new(self, &given, &request, &targets.for_rules);
        let mut arguments = rules.flags(block).arguments;
        if !self.table.is_on(Switch::AppendLast) {
            let rewrites = targets.rewrites(&given, &request, true, self)?;
            arguments.extend_from_slice(rewrites::apply(given, rewrites).0.appended_to(block));
        }
        Ok(response_files::words(&arguments)
            .map(|(word, _)| word.to_owned())
            .collect())
    }

    /// Puts the rules' blocks, the variables' words and the user's arguments in their order.
    fn assemble(
        self,
        blocks: Vec<(Block, Vec<Argument>)>,
        mut parts: given::Parts,
    ) -> Vec<Argument> {
        let appends_last = self.table.is_on(Switch::AppendLast);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (block, flags) in blocks {
            let side = if block == Block::Tail {
                &mut after
            } else {
                &mut before
            };
            side.extend(flags);
            if !appends_last {
                side.extend_from_slice(parts.appended_to(block));
            }
        }
        if appends_last {
            after.extend(parts.compile);
            after.extend(parts.link);
        }
        parts.user.splice(..0, before);
        parts.user.extend(after);
        parts.user
    }

    /// Whether the compiler itself runs its jobs side by side under an option.
    fn compiler_acts_on(self, option: OptionKind, given: &[Argument]) -> bool {
        let amds_knows = |switch| self.table.is_on(switch) && self.machine.has(Property::AmdsClang);
        match option {
            OptionKind::ParallelJobs => amds_knows(Switch::KnowsParallelJobs),
            _ => amds_knows(Switch::KnowsOffloadJobs) || self.machine.runs_offload_jobs(given),
        }
    }

    fn classify(self, words: impl Into<CommandLine>, origin: Origin) -> Vec<Argument> {
        args::classify(words, self.platform, origin)
    }
}
