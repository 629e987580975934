//! Answers the planner's questions from the real machine.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::rc::Rc;

use super::Session;
use super::rdc_objects::{self, Opened};
use super::unit_id;
use crate::args::{Argument, CommandLine};
use crate::binary::archive::{self, Archive};
use crate::binary::layout;
use crate::error::Result;
use crate::install::{Location, Property};
use crate::memo::Memo;
use crate::os::fs::{self, FileId};
use crate::os::write;
use crate::plan::{LinkInput, Machine, RdcObjects};
use crate::settings::Chosen;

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

    fn open(&self, input: &LinkInput) -> Option<Opened> {
        let mut files = input
            .candidates
            .iter()
            .map(|path| (path, fs::map(&self.directory.join(path))));
        let (path, file) = files.find_map(|(path, file)| Some((path, file.ok()?)))?;
        match archive::is_archive(&file) {
            true => Some(Opened::Archive(self.archive(path)?, input.is_whole)),
            false => Some(Opened::Object(path.clone(), file)),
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

    fn mapped_unit_id(&self, source: &Path, words: &[&OsStr], maps: &[&OsStr]) -> Option<OsString> {
        unit_id::mapped(&self.directory.join(source), words, maps).map(Into::into)
    }

    fn script_for_large_link(&self) -> Option<OsString> {
        write::inherited_file(layout::GPU_CODE_LAST.as_bytes())
            .ok()
            .map(Into::into)
    }

    fn gpus(&self) -> Result<Chosen<Vec<OsString>>> {
        self.session.install.gpus()
    }

    fn read_response_files(&self, words: Vec<OsString>) -> Result<CommandLine> {
        Ok(super::as_read_by(
            &self.session.install.llvm,
            CommandLine::read(words, self.directory)?,
        ))
    }

    fn rdc_objects(&self, inputs: Vec<LinkInput>) -> RdcObjects {
        rdc_objects::find(|| inputs.iter().filter_map(|input| self.open(input)))
    }

    fn runs_offload_jobs(&self, given: &[Argument]) -> bool {
        self.session.install.llvm.runs_offload_jobs(given)
    }

    fn config_chooses_cxx_library(&self, given: &[Argument]) -> bool {
        self.session.install.config_chooses_cxx_library(given)
    }

    fn is_gpu_archive(&self, path: &Path) -> bool {
        self.archive(path)
            .is_some_and(|archive| archive.holds_gpu_code())
    }
}
