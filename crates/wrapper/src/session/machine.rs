//! Answers the planner's questions from the real machine.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Session;
use super::rdc_objects::{self, Opened};
use crate::args::{Argument, CommandLine, MINIMAL_RUNTIME, OptionIndex, OptionKind};
use crate::base_dir::BaseDir;
use crate::cuid;
use crate::flagset::{InstallFact, InstallValue, Switch};
use crate::install::Feature;
use crate::plan::{LinkInput, Machine, RdcObjects};
use crate::probe;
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
    base_dir: OnceCell<Option<BaseDir>>,
}

impl<'a> RealMachine<'a> {
    pub fn new(session: &'a Session, directory: &'a Path) -> Self {
        Self { session, directory, archives: Memo::default(), base_dir: OnceCell::new() }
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
    fn has(&self, fact: InstallFact, given: &[Argument]) -> bool {
        match fact {
            InstallFact::GpuUbsanRuntime if !OptionIndex::new(given).find(&MINIMAL_RUNTIME).is_empty() => {
                self.session.install.has_gpu_runtime("libclang_rt.ubsan_minimal")
            }
            _ => self.session.install.has(fact),
        }
    }

    fn value_of(&self, value: InstallValue) -> Option<OsString> {
        self.session.install.value_of(value)
    }

    fn large_link_script(&self) -> Option<OsString> {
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

    fn clang_version(&self) -> Option<u32> {
        self.session.install.llvm.major()
    }

    fn cuid(&self, source: &Path, arguments: &[Argument]) -> OsString {
        let base = self.base_dir.get().and_then(Option::as_ref);
        cuid::of(&self.directory.join(source), arguments, &self.session.install.llvm, base).into()
    }

    fn base_dir(&self, uses_launcher: bool) -> Option<&BaseDir> {
        let find = || {
            let launcher = if uses_launcher { self.session.launcher().ok().flatten() } else { None };
            BaseDir::of(&self.session.settings, launcher.map(Rc::as_ref), self.directory)
        };
        self.base_dir.get_or_init(find).as_ref()
    }

    fn may_be_probe(&self, source: &Path) -> bool {
        probe::may_be_probe(&self.directory.join(source))
    }

    fn config_arguments(&self, given: &[Argument]) -> Vec<Argument> {
        self.session.install.config_arguments(given)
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

    fn read_response_files(&self, args: Vec<OsString>) -> Result<CommandLine> {
        let line = CommandLine::read(args, self.directory)?;
        Ok(super::as_read_by(&self.session.install.llvm, line))
    }

    fn rdc_objects(&self, inputs: Vec<LinkInput>) -> RdcObjects {
        rdc_objects::find(|| inputs.iter().filter_map(|input| self.open(input)))
    }

    fn is_gpu_archive(&self, path: &Path) -> bool {
        self.archive(path).is_some_and(|archive| archive.holds_gpu_code())
    }
}
