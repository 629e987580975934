//! Numbered slots that all of one user's processes share. Each is a lock on one byte of a file, so
//! the kernel frees it when its holder ends, however that happens.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

/// These are local to the machine, unlike a home directory, and the same in every environment.
const DIRECTORIES: [&str; 2] = ["/dev/shm", "/tmp"];

pub struct Slots(File);

impl Slots {
    /// This fails if the user cannot have a file of their own in the usual places.
    pub fn open() -> Option<Self> {
        // SAFETY: geteuid touches no memory.
        let user = unsafe { libc::geteuid() };
        let open = |directory: &&str| {
            let mut options = File::options();
            options
                .read(true)
                .write(true)
                .create(true)
                .mode(0o600)
                .custom_flags(libc::O_NOFOLLOW);
            let file = options
                .open(Path::new(directory).join(format!("hipshim-pool-{user}")))
                .ok()?;
            (file.metadata().ok()?.uid() == user).then_some(Self(file))
        };
        DIRECTORIES.iter().find_map(open)
    }

    /// Takes a slot unless another process has it. A slot that this process holds counts as free.
    pub fn try_take(&self, number: usize) -> bool {
        self.set(number, libc::F_WRLCK)
    }

    pub fn release(&self, number: usize) {
        self.set(number, libc::F_UNLCK);
    }

    fn set(&self, number: usize, state: libc::c_int) -> bool {
        // SAFETY: All zeros is a valid `flock`, and the pointer is to a live local variable.
        unsafe {
            let mut range: libc::flock = std::mem::zeroed();
            (range.l_type, range.l_start, range.l_len) = (state as _, number as _, 1);
            libc::fcntl(self.0.as_raw_fd(), libc::F_SETLK, &range) == 0
        }
    }
}
