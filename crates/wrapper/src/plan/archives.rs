//! Finds the static archives whose GPU code an old clang would not see.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::given::Given;
use super::link_inputs::{args_for_linker, library_file};
use super::request::with_languages;
use super::rewrites::respelled;
use super::{Mode, Planner, RdcObjects, Request, Rewrite};
use crate::args::linker::LinkerArgs;
use crate::args::{Argument, OptionKind, Origin};
use crate::flagset::{Platform, Switch};
use base::error::Result;
use base::text;

const WHY: &str = "this release's clang finds no GPU code inside an archive, so its members are passed";

pub(super) fn rewrites(
    given: &Given,
    request: &Request,
    objects: &RdcObjects,
    planner: Planner,
) -> Result<Vec<Rewrite>> {
    let applies = planner.table.is_on(Switch::UnpacksArchives) && planner.platform == Platform::Amd;
    if !applies || request.mode != Mode::Link {
        return Ok(Vec::new());
    }
    let is_gpu_archive = |arg: &OsStr| is_archive_name(arg) && planner.machine.is_gpu_archive(Path::new(arg));
    let mut rewrites = Vec::new();
    let mut linker = LinkerArgs::default();
    for (position, (argument, declared)) in with_languages(&given.arguments).enumerate() {
        let is_source = || request.language_of(argument, declared).is_source();
        let for_linker: Vec<OsString> = match argument.kind {
            OptionKind::Input if is_archive_name(&argument.arg) && !is_source() => {
                vec![argument.arg.clone()]
            }
            OptionKind::LinkerArg | OptionKind::LinkerList => args_for_linker(argument, planner)?,
            // clang takes device functions from such a library, but would lose the kernels in it.
            OptionKind::Library => {
                let file = library_file(argument.value(), ".a");
                let mut archives = objects.essential_archives();
                let found = archives.find(|archive| archive.file_name() == Some(&file));
                Vec::from_iter(found.map(OsString::from))
            }
            OptionKind::Input => {
                linker.option_of(&argument.arg);
                continue;
            }
            _ => continue,
        };
        // An archive becomes an input of the driver, and the arguments around it still go to the linker.
        let for_driver = |arg: OsString| {
            if linker.option_of(&arg).is_none() && is_gpu_archive(&arg) {
                planner.classify([arg], Origin::GpuArchive)
            } else {
                planner.classify(["-Xlinker".into(), arg], respelled(argument))
            }
        };
        let replacement = Vec::from_iter(for_linker.into_iter().flat_map(for_driver));
        if replacement.iter().any(Argument::is_gpu_archive) {
            rewrites.push(Rewrite::replace(position, replacement, WHY));
        }
    }
    Ok(rewrites)
}

fn is_archive_name(arg: &OsStr) -> bool {
    !text::starts_with(arg, "-") && (text::ends_with(arg, ".a") || text::ends_with(arg, ".lo"))
}
