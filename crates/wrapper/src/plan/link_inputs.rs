//! Lists the objects and archives of a link, as the linker would find them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use itertools::Itertools;

use super::request::with_languages;
use super::{Planner, Request};
use crate::args::linker::{self, LinkerArgs};
use crate::args::{Argument, Arguments, Language, OptionKind};
use base::error::Result;
use base::text;

// These options of the linker's change how the inputs after them are taken.
const STATIC: [&str; 3] = ["Bstatic", "static", "dn"];
const DYNAMIC: [&str; 3] = ["Bdynamic", "dy", "call_shared"];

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
    args: LinkerArgs,
}

pub(super) fn list(given: &[Argument], request: &Request, planner: Planner) -> Result<Vec<LinkInput>> {
    let mut linker = Linker {
        directories: given.paths(OptionKind::LibraryDirectory),
        is_static: request.kinds.has(OptionKind::StaticLink),
        ..Linker::default()
    };
    for (argument, declared) in with_languages(given) {
        let is_source = || request.language_of(argument, declared) != Language::Other;
        match argument.kind {
            // The argument may be the value of the linker option before it.
            OptionKind::Input if is_source() || linker.args.option_of(&argument.arg).is_some() => {}
            OptionKind::Input => linker.add(vec![argument.arg.clone().into()]),
            OptionKind::Library => linker.add_library(argument.value()),
            OptionKind::LinkerArg | OptionKind::LinkerList => {
                for arg in args_for_linker(argument, planner)? {
                    linker.read(&arg);
                }
            }
            _ => {}
        }
    }
    Ok(linker.inputs)
}

/// The arguments of an `-Xlinker` or a `-Wl,`, with the linker's own response files read.
pub(super) fn args_for_linker(option: &Argument, planner: Planner) -> Result<Vec<OsString>> {
    if option.kind == OptionKind::LinkerArg {
        return Ok(vec![option.value().to_owned()]);
    }
    let args = text::split_at_commas(option.value()).map(OsString::from);
    let line = planner.machine.read_response_files(args.collect())?;
    Ok(line.into_args().collect())
}

/// The name of the file that `-lNAME` or `-l:FILE` stands for.
pub(super) fn library_file(name: &OsStr, suffix: &str) -> OsString {
    let usual = || [OsStr::new("lib"), name, suffix.as_ref()].join(OsStr::new(""));
    text::strip_prefix(name, ":").map_or_else(usual, OsString::from)
}

impl Linker {
    fn read(&mut self, arg: &OsStr) {
        match self.args.option_of(arg) {
            Some("l" | "library") => return self.add_library(arg),
            Some(_) => return,
            None => {}
        }
        match (linker::name_of(arg), linker::library_of(arg)) {
            (Some("whole-archive"), _) => self.is_whole = true,
            (Some("no-whole-archive"), _) => self.is_whole = false,
            (Some(name), _) if STATIC.contains(&name) => self.is_static = true,
            (Some(name), _) if DYNAMIC.contains(&name) => self.is_static = false,
            (_, Some(library)) if !library.is_empty() => self.add_library(library),
            // An argument could be the value of an unknown option, so only the usual suffixes count.
            _ if text::ends_with(arg, ".a") || text::ends_with(arg, ".o") => self.add(vec![arg.into()]),
            _ => {}
        }
    }

    fn add_library(&mut self, name: &OsStr) {
        let shared = (!self.is_static).then(|| library_file(name, ".so"));
        let files = Vec::from_iter(shared.into_iter().chain([library_file(name, ".a")]));
        let pairs = self.directories.iter().cartesian_product(&files);
        self.add(pairs.map(|(directory, file)| directory.join(file)).collect());
    }

    fn add(&mut self, candidates: Vec<PathBuf>) {
        self.inputs.push(LinkInput { candidates, is_whole: self.is_whole });
    }
}
