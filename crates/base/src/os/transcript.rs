//! A file in memory in which other programs leave text for this process.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use super::{MemoryFile, process, write};

pub struct Transcript(File);

impl Transcript {
    pub fn new() -> io::Result<Self> {
        write::memory_file(&[]).map(Self)
    }

    /// The name by which any of this user's processes can open it, while this process lives.
    pub fn path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd()).into()
    }

    /// Lets later programs inherit it. Unlike `path`, the name that this returns is the same on every run.
    pub fn pass_down(&self) -> io::Result<PathBuf> {
        let place = MemoryFile::new(Vec::new());
        process::pass_down(self.0.as_raw_fd(), place.descriptor)?;
        Ok(place.path())
    }

    /// Makes it the standard output of this process.
    pub fn take_stdout(&self) -> io::Result<()> {
        process::pass_down(self.0.as_raw_fd(), libc::STDOUT_FILENO)
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        std::fs::read(self.path())
    }
}
