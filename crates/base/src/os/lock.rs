//! A lock on a file, which the kernel releases when its holder ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{FlockOperation, flock};

const TRIES: usize = 200;

pub struct Lock {
    _file: File,
}

impl Lock {
    /// Makes the file if need be. If another process has the lock, `on_wait` runs before the wait.
    pub fn take(path: &Path, on_wait: impl FnOnce()) -> io::Result<Self> {
        let file = open(path)?;
        if !try_lock(&file)? {
            on_wait();
            flock(&file, FlockOperation::LockExclusive)?;
        }
        Ok(Self { _file: file })
    }

    /// Waits only a moment, since a holder may have been stopped.
    pub fn take_briefly(path: &Path) -> Option<Self> {
        let file = open(path).ok()?;
        try_lock_briefly(&file).then_some(Self { _file: file })
    }

    /// The same, unless it would have to wait.
    pub fn try_take(path: &Path) -> Option<Self> {
        let file = open(path).ok()?;
        try_lock(&file).ok()?.then_some(Self { _file: file })
    }
}

fn open(path: &Path) -> io::Result<File> {
    // NFS locks only a file that is open for writing.
    File::options().write(true).create(true).truncate(false).custom_flags(libc::O_NOFOLLOW).open(path)
}

pub(super) fn try_lock_briefly(file: &File) -> bool {
    for _ in 0..TRIES {
        match try_lock(file) {
            Ok(false) => std::thread::sleep(Duration::from_millis(1)),
            tried => return tried.is_ok(),
        }
    }
    false
}

fn try_lock(file: &File) -> io::Result<bool> {
    match flock(file, FlockOperation::NonBlockingLockExclusive).map_err(io::Error::from) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        // Some parallel file systems are mounted without locks, and must still be usable.
        Err(error) if error.kind() != io::ErrorKind::Unsupported => Err(error),
        _ => Ok(true),
    }
}
