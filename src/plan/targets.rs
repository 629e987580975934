//! Which GPUs a command builds for.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::edits::Edits;
use super::{Change, Draft, Mode, Origin, Word};
use crate::args::options::OFFLOAD_ARCH;
use crate::args::{Invocation, Item, Language, Meaning};
use crate::error::{Error, Result};
use crate::install::gpus::NO_GPU;
use crate::settings::{COMPILE_APPEND, Chosen, LINK_APPEND, Source};
use crate::text;

const NAMING: [Meaning; 2] = [Meaning::Target, Meaning::CudaTarget];
const NAMING_OR_CANCELLING: [Meaning; 3] =
    [Meaning::Target, Meaning::CudaTarget, Meaning::NoTarget];

#[derive(Default)]
pub(super) struct Targets {
    /// What `{target}` stands for.
    pub for_rules: Vec<OsString>,
    /// Those that reach the compiler where they were written.
    in_place: Vec<OsString>,
    source: Option<Source>,
    /// The positions of the user's options that `for_rules` stands in for.
    gathered: HashSet<usize>,
}

impl<'a> Draft<'a, '_> {
    pub(super) fn choose_targets(&mut self) -> Result<()> {
        let shape = &self.shape;
        if !(shape.hip || shape.links && shape.rdc) {
            return Ok(());
        }
        let (compiles, links) = (shape.c || shape.cxx, shape.links);
        self.gather_named()?;
        // A link takes the targets that its objects were compiled for, though it gets no compile flags.
        for (appended, variable, used, passed) in [
            (self.compile_append, COMPILE_APPEND, true, compiles),
            (self.link_append, LINK_APPEND, links, true),
        ] {
            for item in appended.all(&NAMING).filter(|_| used) {
                let names = self.names_in(appended, item)?;
                let list = if passed {
                    &mut self.targets.in_place
                } else {
                    &mut self.targets.for_rules
                };
                list.extend(names);
                self.targets
                    .source
                    .get_or_insert(Source::Variable(variable));
            }
        }
        if self.targets.source.is_none() && self.shape.mode != Mode::Query {
            let chosen = match &self.planner.settings.targets {
                Some(set) => Chosen {
                    value: self.resolve(set.value.iter().cloned())?,
                    source: set.source.clone(),
                },
                None => self.planner.machine.gpus()?,
            };
            (self.targets.for_rules, self.targets.source) = (chosen.value, Some(chosen.source));
        }
        let generates_gpu_code =
            matches!(self.shape.mode, Mode::Compile | Mode::Link) && !self.shape.host_only;
        if generates_gpu_code
            && self.targets.for_rules.is_empty()
            && self.targets.in_place.is_empty()
        {
            self.warnings.push(format!(
                "no GPU was named or found, so the code is for the compiler's default; \
                 name yours with {OFFLOAD_ARCH}gfx90a or HCC_AMDGPU_TARGET"
            ));
        }
        Ok(())
    }

    /// The targets move to the front of the command, so one that cancels earlier ones is settled here.
    fn gather_named(&mut self) -> Result<()> {
        let user = self.user;
        let Some(last) = user.all(&NAMING).next_back().map(|item| item.index) else {
            return Ok(());
        };
        let items = || {
            user.all(&NAMING_OR_CANCELLING)
                .take_while(|item| item.index <= last)
        };
        let cancels = items().any(|item| item.meaning == Meaning::NoTarget);
        let mut named = Vec::new();
        let mut cancelled_before = HashMap::new();
        for item in items() {
            let names = self.names_in(user, item)?;
            match item.meaning {
                Meaning::CudaTarget if !cancels => {
                    self.targets.in_place.extend(names);
                    continue;
                }
                Meaning::NoTarget => {
                    cancelled_before.extend(names.iter().map(|name| (identity(name), item.index)))
                }
                _ => named.extend(names.into_iter().map(|name| (item.index, name))),
            }
            self.targets.gathered.insert(item.index);
        }
        let stands = |index: usize, name: &OsStr| {
            cancelled_before
                .get(&identity(name))
                .is_none_or(|&at| at < index)
        };
        named.retain(|(index, name)| {
            !cancels || stands(*index, name) && stands(*index, "all".as_ref())
        });
        self.targets.for_rules = named.into_iter().map(|(_, name)| name).collect();
        self.targets.source = Some(Source::Option("the command line"));
        Ok(())
    }

    fn names_in(&self, invocation: &Invocation, item: &Item) -> Result<Vec<OsString>> {
        self.resolve(listed_in(invocation, item)?)
    }

    /// Drops the enumerator's name for a CPU, and replaces `native` if a GPU is there.
    fn resolve(&self, names: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>> {
        let mut resolved = Vec::new();
        for name in names.into_iter().filter(|name| name != NO_GPU) {
            let is_native = name.eq_ignore_ascii_case("native") && self.shape.mode != Mode::Query;
            let gpus = if is_native {
                self.planner.machine.gpus()?.value
            } else {
                Vec::new()
            };
            resolved.extend(if gpus.is_empty() { vec![name] } else { gpus });
        }
        Ok(resolved)
    }

    pub(super) fn rewrite_targets(&mut self) -> Result<()> {
        let user = self.user;
        let offloads_otherwise = user.has(Meaning::OpenMp)
            || user.has(Meaning::OpenMpTargets)
            || self.shape.has_input(Language::OtherGpu)
            || self.shape.device_only && !self.shape.has_input(Language::C);
        let is_needed = self.targets.source.is_some() || offloads_otherwise;
        let mut edits = std::mem::take(&mut self.edits);
        for item in user.all(&NAMING_OR_CANCELLING) {
            let why = if self.targets_placed && self.targets.gathered.contains(&item.index) {
                "the targets are passed among hipcc's own flags, one option each"
            } else if item.meaning == Meaning::NoTarget {
                continue;
            } else if is_needed || item.meaning == Meaning::CudaTarget {
                self.split_targets(user, item, Origin::Rewritten, &mut edits)?;
                continue;
            } else {
                listed_in(user, item)?;
                "nothing on this line builds GPU code, and clang would warn"
            };
            edits.replace(item, Vec::new());
            self.changes.push(Change::new(user.words(item), &[], why));
        }
        self.edits = edits;
        Ok(())
    }

    /// Leaves a target option where it is, as one option for each GPU.
    pub(super) fn split_targets(
        &mut self,
        invocation: &Invocation,
        item: &Item,
        origin: Origin<'a>,
        edits: &mut Edits<'a>,
    ) -> Result<()> {
        let names = self.names_in(invocation, item)?;
        let (given, value) = (invocation.word(item), invocation.value(item));
        let clang_knows_it = item.meaning == Meaning::CudaTarget
            || given.as_bytes().starts_with(OFFLOAD_ARCH.as_bytes());
        if !clang_knows_it || names != [value] {
            let words: Vec<_> = names
                .iter()
                .map(|name| Word {
                    text: text::concat(OFFLOAD_ARCH, name),
                    origin,
                })
                .collect();
            self.changes.push(Change::new(
                invocation.words(item),
                &words,
                "one plain option for each target",
            ));
            edits.replace(item, words);
        }
        Ok(())
    }

    pub(super) fn targets_in_use(&self) -> Option<Chosen<Vec<OsString>>> {
        let Targets {
            for_rules,
            in_place,
            source,
            ..
        } = &self.targets;
        Some(Chosen {
            value: [&for_rules[..], &in_place[..]].concat(),
            source: source.clone()?,
        })
    }
}

fn listed_in(invocation: &Invocation, item: &Item) -> Result<Vec<OsString>> {
    let names: Vec<_> = text::list_items(invocation.value(item).as_bytes())
        .map(text::word)
        .collect();
    if names.is_empty() {
        let cause = format!("{} names no GPU", invocation.word(item).display());
        return Err(Error::new(
            cause,
            "add a target such as gfx90a, or leave the option out to use this machine's GPU",
        ));
    }
    Ok(names)
}

/// A target's GPU and features, whose order does not matter to clang.
fn identity(name: &OsStr) -> Vec<Vec<u8>> {
    let mut parts: Vec<_> = name
        .as_bytes()
        .split(|&byte| byte == b':')
        .map(<[u8]>::to_vec)
        .collect();
    parts.sort();
    parts
}
