//! Lists the objects and archives of a link, as the linker would find them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::request::Declarations;
use super::{Planner, Request};
use crate::args::linker::{self, LinkerWords};
use crate::args::{Argument, Language, OptionKind};
use crate::error::Result;
use crate::text;

/// The linker's options that change how the inputs after them are taken.
const SWITCHES: [(&str, Switch); 8] = [
    ("whole-archive", Switch::Whole(true)),
    ("no-whole-archive", Switch::Whole(false)),
    ("Bstatic", Switch::Static(true)),
    ("static", Switch::Static(true)),
    ("dn", Switch::Static(true)),
    ("Bdynamic", Switch::Static(false)),
    ("dy", Switch::Static(false)),
    ("call_shared", Switch::Static(false)),
];

#[derive(Clone, Copy)]
enum Switch {
    Whole(bool),
    Static(bool),
}

pub struct LinkInput {
    /// The input is the first of these that exists.
    pub candidates: Vec<PathBuf>,
    /// Whether every member of an archive is linked, and not only those that are used.
    pub is_whole: bool,
}

#[derive(Default)]
struct Linker {
    directories: Vec<PathBuf>,
    is_whole: bool,
    is_static: bool,
    inputs: Vec<LinkInput>,
    words: LinkerWords,
}

pub(super) fn list(
    given: &[Argument],
    request: &Request,
    planner: Planner,
) -> Result<Vec<LinkInput>> {
    let directories = given
        .iter()
        .filter(|argument| argument.kind == OptionKind::LibraryDirectory);
    let mut linker = Linker {
        directories: directories.map(|option| option.value().into()).collect(),
        is_static: request.kinds.has(OptionKind::StaticLink),
        ..Linker::default()
    };
    let mut declarations = Declarations::default();
    for argument in given {
        declarations.note(argument);
        let language = || {
            Language::of(
                &argument.word,
                declarations.language_of(argument),
                request.hip_suffixes,
            )
        };
        match argument.kind {
            // The word may be the value of the linker option before it.
            OptionKind::Input
                if language() == Language::Other
                    && linker.words.option_of(&argument.word).is_none() =>
            {
                linker.add(vec![argument.word.clone().into()])
            }
            OptionKind::Library => linker.add_library(argument.value()),
            OptionKind::LinkerWord | OptionKind::LinkerList => words_for_linker(argument, planner)?
                .iter()
                .for_each(|word| linker.read(word)),
            _ => {}
        }
    }
    Ok(linker.inputs)
}

/// The words of an `-Xlinker` or a `-Wl,`, with the linker's own response files read.
pub(super) fn words_for_linker(option: &Argument, planner: Planner) -> Result<Vec<OsString>> {
    if option.kind == OptionKind::LinkerWord {
        return Ok(vec![option.value().to_owned()]);
    }
    let words = text::split_at_commas(option.value())
        .map(OsString::from)
        .collect();
    Ok(planner
        .machine
        .read_response_files(words)?
        .into_words()
        .collect())
}

/// The name of the file that `-lNAME` or `-l:FILE` stands for.
pub(super) fn library_file(name: &OsStr, suffix: &str) -> OsString {
    let usual = || [OsStr::new("lib"), name, suffix.as_ref()].join(OsStr::new(""));
    text::strip_prefix(name, ":").map_or_else(usual, OsString::from)
}

impl Linker {
    fn read(&mut self, word: &OsStr) {
        match self.words.option_of(word) {
            Some("l" | "library") => return self.add_library(word),
            Some(_) => return,
            None => {}
        }
        let name = linker::name_of(word);
        match SWITCHES.iter().find(|(known, _)| Some(*known) == name) {
            Some((_, Switch::Whole(is_whole))) => self.is_whole = *is_whole,
            Some((_, Switch::Static(is_static))) => self.is_static = *is_static,
            None => match text::strip_prefix(word, "-l") {
                Some(library) if library.is_empty() => {}
                Some(library) => self.add_library(library),
                // A word could be the value of an unknown option, so only the usual suffixes count.
                None if [".a", ".o"]
                    .iter()
                    .any(|suffix| text::ends_with(word, suffix)) =>
                {
                    self.add(vec![word.into()])
                }
                None => {}
            },
        }
    }

    fn add_library(&mut self, name: &OsStr) {
        let shared = (!self.is_static).then(|| library_file(name, ".so"));
        let files = Vec::from_iter(shared.into_iter().chain([library_file(name, ".a")]));
        let candidates = self
            .directories
            .iter()
            .flat_map(|directory| files.iter().map(|file| directory.join(file)));
        self.add(candidates.collect());
    }

    fn add(&mut self, candidates: Vec<PathBuf>) {
        self.inputs.push(LinkInput {
            candidates,
            is_whole: self.is_whole,
        });
    }
}
