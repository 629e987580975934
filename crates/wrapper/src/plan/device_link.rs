//! Keeps a link from giving a program without its kernels. clang does not complain when an object
//! has no code for a target, or when nothing links the code that it has.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Mode, Planner, Request, link_inputs};
use crate::args::{Argument, OFFLOAD_ARCH, OptionKind};
use crate::flagset::Platform;
use base::error::{Error, Result};
use base::text;
use binary::target_id::TargetId;
use binary::unlinked::UnlinkedCode;

/// An object among a link's inputs that was compiled with `-fgpu-rdc`.
#[derive(Clone, Debug)]
pub struct RdcObject {
    /// Its path, or its archive's with its own name in brackets.
    pub name: String,
    pub archive: Option<PathBuf>,
    pub code: UnlinkedCode,
    pub usage: Inclusion,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inclusion {
    /// It is named on the command line.
    Named,
    /// The linker will take it out of its archive.
    Needed,
    /// It is in an archive, and no other object refers to it.
    Unreferenced,
}

#[derive(Default)]
pub struct RdcObjects {
    pub objects: Vec<RdcObject>,
    /// Whether some input is the result of a device link that was run by hand.
    pub are_linked_already: bool,
    /// Whether all the link's objects, of any kind, have more GPU code than the usual layout has room for.
    pub need_gpu_code_last: bool,
}

impl RdcObjects {
    pub(super) fn of(given: &[Argument], request: &Request, planner: Planner) -> Result<Self> {
        // A partial link without -fgpu-rdc leaves the GPU code for a later link.
        let leaves_gpu_code = request.kinds.has(OptionKind::PartialLink) && !request.rdc;
        if planner.platform != Platform::Amd || request.mode != Mode::Link || leaves_gpu_code {
            return Ok(Self::default());
        }
        let inputs = link_inputs::list(given, request, planner)?;
        Ok(planner.machine.rdc_objects(inputs))
    }

    /// The objects that the program would be broken without.
    fn essential(&self) -> impl Iterator<Item = &RdcObject> {
        self.objects.iter().filter(|object| object.is_essential())
    }

    /// The archives that have such objects.
    pub(super) fn essential_archives(&self) -> impl Iterator<Item = &Path> {
        self.essential().filter_map(|object| object.archive.as_deref())
    }

    /// The targets for a link that names none: those that all its kernels were compiled for.
    pub(super) fn targets(&self) -> Vec<OsString> {
        let mut deciding = Vec::from_iter(self.essential());
        if deciding.is_empty() {
            deciding.extend(&self.objects);
        }
        let all = BTreeSet::from_iter(deciding.iter().flat_map(|object| &object.code.targets));
        let mut chosen = all.clone();
        chosen.retain(|target| deciding.iter().all(|object| object.has(target)));
        // If they have none in common, the check of the targets will name an object that lacks one.
        if chosen.is_empty() {
            chosen = all;
        }
        // clang refuses a processor both with and without a feature.
        let is_most_specific =
            |target: &&&TargetId| !(chosen.iter()).any(|other| other != *target && target.links_into(other));
        let specific = chosen.iter().filter(is_most_specific);
        specific.map(|target| target.to_string().into()).collect()
    }

    /// Refuses a link that is sure to lose kernels, and returns warnings for one that may.
    pub(super) fn check(&self, targets: &[OsString], request: &Request) -> Result<Vec<String>> {
        let targets = TargetId::parse_all(targets);
        let mut warnings = Vec::new();
        for object in &self.objects {
            let problem = match targets.iter().find(|target| !object.has(target)) {
                _ if !request.rdc && (self.are_linked_already || !object.code.is_used_by_host) => {
                    continue;
                }
                _ if !request.rdc => Error::new(
                    format!(
                        "{} was compiled with -fgpu-rdc, but this link lacks that option, so its kernels would be lost",
                        object.name
                    ),
                    "add -fgpu-rdc to the link; under libtool, write -Wc,-fgpu-rdc",
                ),
                Some(missing) => object.lacks(missing),
                None => continue,
            };
            // A source on the same line may refer to any member of an archive.
            let may_matter =
                object.usage == Inclusion::Named || object.code.is_used_by_host && request.compiles_source();
            if object.is_essential() {
                return Err(problem);
            } else if may_matter && warnings.is_empty() {
                warnings.push(format!("{}; {}", problem.cause, problem.remedy));
            }
        }
        Ok(warnings)
    }

    /// A warning if the targets that were taken from the objects leave out one of a named object's.
    pub(super) fn warning_of_unused_target(&self, targets: &[OsString]) -> Option<String> {
        let linked = TargetId::parse_all(targets);
        let is_linked = |own: &TargetId| linked.iter().any(|target| own.links_into(target));
        let mut named = self.essential().filter(|object| object.usage == Inclusion::Named);
        named.find_map(|object| {
            let unused = object.code.targets.iter().find(|own| !is_linked(own))?;
            Some(format!(
                "{} has code for {unused}, but other objects do not, so the link is only for {}",
                object.name,
                text::shown(targets)
            ))
        })
    }
}

impl RdcObject {
    fn is_essential(&self) -> bool {
        self.code.is_used_by_host && self.usage != Inclusion::Unreferenced
    }

    fn has(&self, target: &TargetId) -> bool {
        self.code.targets.iter().any(|own| own.links_into(target))
    }

    fn lacks(&self, target: &TargetId) -> Error {
        let name = &self.name;
        let own = self.code.targets.iter().join(", ");
        Error::new(
            format!("the link is for {target}, but {name} has GPU code only for {own}"),
            format!("compile it with {OFFLOAD_ARCH}{target}, or link for the targets that it has"),
        )
    }
}
