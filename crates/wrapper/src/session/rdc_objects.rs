//! Finds the `-fgpu-rdc` objects among a link's inputs, and works out which the linker will use.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;

use crate::plan::{Inclusion, RdcObject, RdcObjects};
use base::os::fs::Mapped;
use binary::archive::Archive;
use binary::layout;
use binary::unlinked::{self, LINKED_CODE, Symbols};

pub(super) enum Opened {
    Object(PathBuf, Mapped),
    /// An archive, and whether all its members are linked.
    Archive(Rc<Archive>, bool),
}

/// An object, or a member of an archive.
struct Candidate<'a> {
    name: String,
    archive: Option<&'a Path>,
    bytes: &'a [u8],
    usage: Inclusion,
}

pub(super) fn find<I: Iterator<Item = Opened>>(open_inputs: impl Fn() -> I) -> RdcObjects {
    // The usual link has no such object, and is not huge. It pays only for this look at the sections' names.
    let mut size = 0;
    let is_unusual = |input: Opened| {
        let objects = input.candidates();
        let mut files = objects.iter().map(|object| object.bytes);
        size += files.clone().map(|file| file.len() as u64).sum::<u64>();
        size >= layout::ROOMY || files.any(|file| unlinked::code_in(file).is_some())
    };
    if !open_inputs().any(is_unusual) {
        return RdcObjects::default();
    }
    let inputs = Vec::from_iter(open_inputs());
    let mut candidates = Vec::from_iter(inputs.iter().flat_map(Opened::candidates));
    let files = candidates.iter().map(|object| object.bytes).collect_vec();
    let symbols = files.iter().copied().map(unlinked::symbols_of).collect_vec();
    mark_needed_members(&mut candidates, &symbols);

    let describe = |object: Candidate| {
        Some(RdcObject {
            code: unlinked::code_in(object.bytes)?,
            name: object.name,
            archive: object.archive.map(PathBuf::from),
            usage: object.usage,
        })
    };
    let mut defined = symbols.iter().flat_map(|symbols| &symbols.defined);
    RdcObjects {
        need_gpu_code_last: layout::need_gpu_code_last(&files),
        are_linked_already: defined.any(|name| name.starts_with(LINKED_CODE.as_bytes())),
        objects: candidates.into_iter().filter_map(describe).collect(),
    }
}

/// Follows references from the named objects into archives, as the linker will.
fn mark_needed_members(candidates: &mut [Candidate], symbols: &[Symbols]) {
    let (mut pending, members): (Vec<_>, Vec<_>) =
        (0..candidates.len()).partition(|&index| candidates[index].usage != Inclusion::Unreferenced);
    let mut definers = HashMap::new();
    for &index in pending.iter().chain(&members) {
        for name in &symbols[index].defined {
            definers.entry(*name).or_insert(index);
        }
    }
    // The C runtime's own object refers to `main`.
    let mut wanted = vec![&b"main"[..]];
    loop {
        for index in pending.drain(..) {
            wanted.extend(&symbols[index].undefined);
        }
        let Some(name) = wanted.pop() else { return };
        if let Some(&index) = definers.get(name)
            && candidates[index].usage == Inclusion::Unreferenced
        {
            candidates[index].usage = Inclusion::Needed;
            pending.push(index);
        }
    }
}

impl Opened {
    fn candidates(&self) -> Vec<Candidate<'_>> {
        match self {
            Self::Object(path, bytes) => {
                vec![Candidate { name: path.display().to_string(), archive: None, bytes, usage: Inclusion::Named }]
            }
            Self::Archive(archive, is_whole) => {
                let usage = match is_whole {
                    true => Inclusion::Needed,
                    false => Inclusion::Unreferenced,
                };
                Vec::from_iter(archive.members.iter().map(|member| Candidate {
                    name: archive.name_of(member),
                    archive: Some(&archive.path),
                    bytes: member.bytes(),
                    usage,
                }))
            }
        }
    }
}
