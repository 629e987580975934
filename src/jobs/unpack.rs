//! Puts the members of archives with GPU code on a link line, for a clang that cannot read them.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use crate::args::{self, Argument, Origin};
use crate::binary::archive::{Archive, Extraction};
use crate::flagset::Platform;

/// Replaces each archive with GPU code by files in `scratch`.
pub(super) fn archives(
    planned: &[Argument],
    archives: &[Rc<Archive>],
    scratch: &Path,
) -> (Vec<Argument>, Vec<Extraction>) {
    let mut archives = archives.iter().cloned();
    let (mut arguments, mut extractions) = (Vec::new(), Vec::<Extraction>::new());
    let mut numbers = HashMap::new();
    for argument in planned {
        let is_archive = matches!(argument.origin, Origin::GpuArchive);
        let Some(archive) = is_archive.then(|| archives.next()).flatten() else {
            arguments.push(argument.clone());
            continue;
        };
        // Builds name an archive twice to resolve cycles, but its objects must be linked only once.
        let number = *numbers
            .entry(Rc::as_ptr(&archive))
            .or_insert(extractions.len());
        let mut files = Vec::new();
        if number == extractions.len() {
            extractions.push(Extraction::new(
                archive,
                &scratch.join(format!("archive-{number}")),
            ));
            files.clone_from(&extractions[number].objects);
        }
        files.extend(extractions[number].remainder.clone());
        arguments.extend(args::classify(files, Platform::Amd, Origin::GpuArchive));
    }
    (arguments, extractions)
}
