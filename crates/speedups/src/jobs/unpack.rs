//! Puts the members of archives with GPU code on a link line, for a clang that cannot read them.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::Work;
use binary::archive::{Archive, Extraction};
use wrapper::args::{self, Argument, Arguments, Origin};
use wrapper::flagset::Platform;

impl Work {
    /// Replaces each archive with GPU code by files in `scratch`, and returns the new arguments. `archives`
    /// has one for each such argument.
    pub fn unpack(&mut self, planned: &[Argument], archives: &[Rc<Archive>], scratch: &Path) -> Vec<Argument> {
        let mut arguments = Vec::new();
        let mut remainders = HashMap::new();
        let mut archives = archives.iter();
        for argument in planned {
            let Some(archive) = argument.is_gpu_archive().then(|| archives.next()).flatten() else {
                arguments.push(argument.clone());
                continue;
            };
            // Builds name an archive twice to resolve cycles, but its objects must be linked only once.
            let mut files = Vec::new();
            let remainder = remainders.entry(Rc::as_ptr(archive)).or_insert_with(|| {
                let directory = scratch.join(format!("archive-{}", self.extractions.len()));
                let extraction = Extraction::new(archive.clone(), &directory);
                files.clone_from(&extraction.objects);
                let remainder = extraction.remainder.clone();
                self.extractions.push(extraction);
                remainder
            });
            files.extend(remainder.clone());
            arguments.extend(args::classify(files, Platform::Amd, Origin::GpuArchive));
        }
        if !self.extractions.is_empty() {
            self.job = self.job.with_arguments(arguments.args());
        }
        arguments
    }
}
