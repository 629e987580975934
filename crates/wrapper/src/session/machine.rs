//! Answers the planner's questions from the real machine.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Session;
use super::rdc_objects::{self, Opened};
use super::unit_id;
use crate::args::{Argument, CommandLine, OptionKind};
use crate::flagset::{Fact, Placeholder, Switch};
use crate::install::{ClangConfig, Feature};
use crate::launcher;
use crate::plan::{LinkInput, Machine, RdcObjects};
use crate::settings::Chosen;
use base::error::Result;
use base::memo::Memo;
use base::os::fs::{self, FileId};
use base::os::write;
use binary::archive::{self, Archive};
use binary::layout;

/// The machine as one command sees it.
pub(super) struct RealMachine<'a> {
    session: &'a Session,
    /// The command's working directory, which is empty for this process's own.
    directory: &'a Path,
    archives: Memo<Option<FileId>, Option<Rc<Archive>>>,
}

impl<'a> RealMachine<'a> {
    pub fn new(session: &'a Session, directory: &'a Path) -> Self {
        Self { session, directory, archives: Memo::default() }
    }

    fn open(&self, input: &LinkInput) -> Option<Opened> {
        let map = |path: &PathBuf| Some((path.clone(), fs::map(&self.directory.join(path)).ok()?));
        let (path, file) = input.candidates.iter().find_map(map)?;
        if archive::is_archive(&file) {
            Some(Opened::Archive(self.archive(&path)?, input.is_whole))
        } else {
            Some(Opened::Object(path, file))
        }
    }

    /// Opens each archive once. A file that cannot be read as one is left for the linker to judge.
    pub fn archive(&self, path: &Path) -> Option<Rc<Archive>> {
        let path = self.directory.join(path);
        let open = || Archive::open(&path).ok().map(Rc::new);
        self.archives.get(fs::id(&path), open)
    }
}

impl Machine for RealMachine<'_> {
    fn has(&self, fact: Fact, given: &[Argument]) -> bool {
        match fact {
            Fact::CxxLibraryGiven => self.session.install.config_chooses_cxx_library(given),
            _ => self.session.install.has(fact),
        }
    }

    fn value_of(&self, placeholder: Placeholder) -> Option<OsString> {
        if placeholder != Placeholder::LargeLinkScript {
            return self.session.install.value_of(placeholder);
        }
        let script = write::inherited_file(layout::GPU_CODE_LAST.as_bytes());
        script.ok().map(Into::into)
    }

    fn compiler_takes(&self, option: OptionKind, given: &[Argument]) -> bool {
        let table = &self.session.table;
        let llvm = &self.session.install.llvm;
        let amds_knows = |switch| table.is_on(switch) && llvm.is_amds();
        match option {
            OptionKind::ParallelJobs => amds_knows(Switch::KnowsParallelJobs),
            OptionKind::OffloadJobs => amds_knows(Switch::KnowsOffloadJobs) || llvm.runs_offload_jobs(given),
            OptionKind::Compress => {
                table.is_on(Switch::CompressesGpuCode) && (llvm.major().is_none() || llvm.has(Feature::Compresses))
            }
            _ => true,
        }
    }

    fn unit_id(&self, words: &[&OsStr]) -> OsString {
        let launcher = self.session.launcher().ok().flatten();
        launcher::unit_id(launcher.map(Rc::as_ref), words).into()
    }

    fn read_source(&self, path: &Path) -> Vec<u8> {
        fs::map(&self.directory.join(path)).map(|text| text.to_vec()).unwrap_or_default()
    }

    fn mapped_unit_id(&self, source: &Path, words: &[&OsStr], maps: &[&OsStr]) -> Option<OsString> {
        unit_id::mapped(&self.directory.join(source), words, maps).map(Into::into)
    }

    fn config_arguments(&self, given: &[Argument]) -> Vec<Argument> {
        ClangConfig::read(&self.session.install.llvm, given).arguments
    }

    fn has_cxx_headers(&self, directory: &Path) -> bool {
        fs::is_file(&self.directory.join(directory).join("cstdlib"))
    }

    fn is_same_directory(&self, one: &Path, other: &Path) -> bool {
        fs::same_file(&self.directory.join(one), &self.directory.join(other))
    }

    fn gpus(&self) -> Result<Chosen<Vec<OsString>>> {
        self.session.install.gpus()
    }

    fn read_response_files(&self, words: Vec<OsString>) -> Result<CommandLine> {
        let line = CommandLine::read(words, self.directory)?;
        Ok(super::as_read_by(&self.session.install.llvm, line))
    }

    fn rdc_objects(&self, inputs: Vec<LinkInput>) -> RdcObjects {
        rdc_objects::find(|| inputs.iter().filter_map(|input| self.open(input)))
    }

    fn is_gpu_archive(&self, path: &Path) -> bool {
        self.archive(path).is_some_and(|archive| archive.holds_gpu_code())
    }
}
