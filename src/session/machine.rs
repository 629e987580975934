//! Answers the planner's questions from the real machine.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::rc::Rc;

use super::Session;
use crate::archive::Archive;
use crate::args::CommandLine;
use crate::error::Result;
use crate::install::{Location, Property};
use crate::memo::Memo;
use crate::os::fs::{self, FileId};
use crate::plan::Machine;
use crate::source::Chosen;

/// The machine as one command sees it.
pub(super) struct RealMachine<'a> {
    session: &'a Session,
    /// The command's working directory, which is empty for this process's own.
    directory: &'a Path,
    archives: Memo<Option<FileId>, Option<Rc<Archive>>>,
}

impl<'a> RealMachine<'a> {
    pub fn new(session: &'a Session, directory: &'a Path) -> Self {
        Self {
            session,
            directory,
            archives: Memo::default(),
        }
    }

    /// Opens each archive once. A file that cannot be read as one is left for the linker to judge.
    pub fn archive(&self, path: &Path) -> Option<Rc<Archive>> {
        let path = self.directory.join(path);
        self.archives
            .get(fs::id(&path), || Archive::open(&path).ok().map(Rc::new))
    }
}

impl Machine for RealMachine<'_> {
    fn has(&self, property: Property) -> bool {
        self.session.install.has(property)
    }

    fn locate(&self, location: Location) -> Option<OsString> {
        self.session.install.locate(location)
    }

    fn unit_id(&self, words: &[&OsStr]) -> OsString {
        let launcher = self.session.launcher().ok().flatten();
        launcher
            .map(|launcher| launcher.unit_id(words))
            .unwrap_or_default()
            .into()
    }

    fn gpus(&self) -> Result<Chosen<Vec<OsString>>> {
        self.session.install.gpus()
    }

    fn read_response_files(&self, words: Vec<OsString>) -> Result<CommandLine> {
        CommandLine::read(words, self.directory)
    }

    fn is_gpu_archive(&self, path: &Path) -> bool {
        self.archive(path)
            .is_some_and(|archive| archive.holds_gpu_code())
    }
}
