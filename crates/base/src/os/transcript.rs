//! A file in memory through which this process and other programs pass text.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::{MemoryFile, process, write};

pub struct Transcript(File);

impl Transcript {
    pub fn new() -> io::Result<Self> {
        write::memory_file(&[]).map(Self)
    }

    /// Reads standard input to its end, and becomes the standard input, so that several programs can read the text.
    pub fn of_stdin() -> io::Result<Self> {
        let mut copy = Self::new()?;
        io::copy(&mut io::stdin(), &mut copy.0)?;
        copy.0.rewind()?;
        process::pass_down(copy.0.as_raw_fd(), libc::STDIN_FILENO)?;
        Ok(copy)
    }

    /// The name by which any of this user's processes can open it, while this process lives.
    pub fn path(&self) -> io::Result<PathBuf> {
        // In a PID namespace, `/proc` may know this process by another number than its own.
        let process = std::fs::read_link("/proc/self")?;
        Ok(Path::new("/proc").join(process).join(format!("fd/{}", self.0.as_raw_fd())))
    }

    /// Lets later programs inherit it. Unlike `path`, the name that this returns is the same on every run.
    pub fn pass_down(&self) -> io::Result<PathBuf> {
        let place = MemoryFile::new(Vec::new());
        process::pass_down(self.0.as_raw_fd(), place.descriptor)?;
        std::fs::metadata(place.path())?;
        Ok(place.path())
    }

    /// Makes it the standard output of this process.
    pub fn take_stdout(&self) -> io::Result<()> {
        process::pass_down(self.0.as_raw_fd(), libc::STDOUT_FILENO)
    }

    /// A handle through which a child writes to it.
    pub(super) fn for_child(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut text = vec![0; self.0.metadata()?.len() as usize];
        self.0.read_exact_at(&mut text, 0)?;
        Ok(text)
    }
}
