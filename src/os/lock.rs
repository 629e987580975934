//! A lock on a file, which the kernel releases when its holder ends.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub struct Lock {
    _file: File,
}

impl Lock {
    /// Makes the file if need be. If another process has the lock, `on_wait` runs before the wait.
    pub fn take(path: &Path, on_wait: impl FnOnce()) -> io::Result<Self> {
        // NFS locks only a file that is open for writing.
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .custom_flags(libc::O_NOFOLLOW)
            .open(path)?;
        // SAFETY: flock touches no memory.
        let lock = |operation| match unsafe { libc::flock(file.as_raw_fd(), operation) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        match lock(libc::LOCK_EX | libc::LOCK_NB) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                on_wait();
                lock(libc::LOCK_EX)?;
            }
            // Some parallel file systems are mounted without locks, and must still be usable.
            Err(error) if error.kind() != io::ErrorKind::Unsupported => return Err(error),
            _ => {}
        }
        Ok(Self { _file: file })
    }
}
