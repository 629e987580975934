//! Decides which response files are passed on as they are, and which are replaced by their arguments.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::rc::Rc;

use itertools::chain;

use super::Request;
use crate::args::{Argument, Arguments, Origin, ResponseFile};
use crate::flagset::Platform;

pub(super) fn named_in(arguments: &[Argument]) -> Vec<Rc<ResponseFile>> {
    let runs = arguments.chunk_by(Argument::shares_file_with);
    runs.filter_map(|run| run[0].file.clone()).collect()
}

/// Detaches arguments from the files that cannot be passed on. It also returns those files, each
/// with the reason.
pub(super) fn settle(
    mut arguments: Vec<Argument>,
    files: Vec<Rc<ResponseFile>>,
    request: &Request,
    platform: Platform,
) -> (Vec<Argument>, Vec<(OsString, &'static str)>) {
    let obstacle = |file: &ResponseFile| {
        if !file.rereadable {
            Some("a pipe can be read only once")
        } else if file.has_empty_arg {
            Some("compilers differ in whether they keep its empty argument")
        } else if platform == Platform::Nvidia {
            Some("nvcc reads no response files")
        } else if request.uses_launcher {
            Some("a cache may split the file differently from clang")
        } else {
            None
        }
    };
    let mut passed_on = BTreeSet::new();
    for run in arguments.chunk_by_mut(Argument::shares_file_with) {
        let Some(file) = run[0].file.clone() else {
            continue;
        };
        if obstacle(&file).is_none() && run.args().count() == file.length {
            passed_on.insert(Rc::as_ptr(&file));
        } else {
            for argument in run {
                argument.file = None;
            }
        }
    }
    let mut inlined = Vec::new();
    for file in files.iter().filter(|file| !passed_on.contains(&Rc::as_ptr(file))) {
        let why = obstacle(file).unwrap_or("an argument in it is marked or rewritten");
        inlined.push((file.argument.clone(), why));
    }
    (arguments, inlined)
}

/// The command line, with `@FILE` in place of those that are still attached to a file.
pub(super) fn args(arguments: &[Argument]) -> impl Iterator<Item = (&OsStr, Origin)> {
    let runs = arguments.chunk_by(Argument::shares_file_with);
    runs.flat_map(|run| {
        let name = run[0].file.as_ref().map(|file| (&*file.argument, run[0].origin));
        let written_out = if name.is_some() { &[] } else { run }.iter();
        let args = written_out.flat_map(|argument| argument.args().map(|arg| (arg, argument.origin)));
        chain(name, args)
    })
}
