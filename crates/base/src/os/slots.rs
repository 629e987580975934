//! Numbered slots that all of one user's processes share. Each is a lock on one byte of a file, so
//! the kernel frees it when its holder ends, however that happens. The file's contents are a record that
//! the processes take turns to change.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{env, fs};

/// These are local to the machine, unlike a home directory, and the same in every environment.
const DIRECTORIES: [&str; 2] = ["/dev/shm", "/tmp"];

/// No core has this slot. It guards the record.
const RECORD_SLOT: u64 = 1 << 62;
const LARGEST_RECORD: u64 = 1 << 20;
/// The record is held for microseconds. A holder that takes longer has been stopped, and is passed over.
const TIME_FOR_RECORD: Duration = Duration::from_millis(500);

/// Closing the file frees all of this process's slots, however often it has the file open.
pub struct Slots(File);

/// The file's contents, while no other process changes them.
pub struct LockedContents<'a>(&'a Slots);

/// A process that holds a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder(pub i32);

impl Slots {
    /// This fails if the user cannot have a file of their own in the named place, or else the usual ones.
    pub fn open(named: Option<PathBuf>) -> Option<Self> {
        let name = format!("hipshim-pool-{}", env::user());
        let usual = DIRECTORIES.map(|directory| Path::new(directory).join(&name));
        let places = named.map_or(usual.to_vec(), |named| vec![named]);
        places.iter().find_map(|path| Self::at(path).ok())
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).create(true).mode(0o600);
        let file = options.custom_flags(libc::O_NOFOLLOW).open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.uid() != env::user() {
            return Err(io::Error::other("it is not an ordinary file of yours"));
        }
        Ok(Self(file))
    }

    /// Takes a slot, or says who has it. A slot that this process holds counts as free.
    pub fn try_take(&self, number: u64) -> Result<(), Holder> {
        if self.control(libc::F_SETLK, number, libc::F_WRLCK).is_some() {
            return Ok(());
        }
        let lock = self.control(libc::F_GETLK, number, libc::F_WRLCK);
        Err(Holder(lock.map_or(0, |lock| lock.l_pid)))
    }

    pub fn record(&self) -> LockedContents<'_> {
        let deadline = Instant::now() + TIME_FOR_RECORD;
        let is_working = |holder: Holder| !holder.is_stopped();
        while self.try_take(RECORD_SLOT).is_err_and(is_working) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(200));
        }
        LockedContents(self)
    }

    pub fn release(&self, number: u64) {
        self.control(libc::F_SETLK, number, libc::F_UNLCK);
    }

    fn control(&self, command: c_int, number: u64, state: c_int) -> Option<libc::flock> {
        // SAFETY: All zeros is a valid `flock`, and the pointer is to a live local variable.
        unsafe {
            let mut range: libc::flock = std::mem::zeroed();
            range.l_type = state as _;
            range.l_start = number as _;
            range.l_len = 1;
            (libc::fcntl(self.0.as_raw_fd(), command, &mut range) == 0).then_some(range)
        }
    }
}

impl LockedContents<'_> {
    /// The bytes may end with the rest of an earlier, longer record.
    pub fn read(&self) -> Vec<u8> {
        let Slots(file) = self.0;
        let size = file.metadata().map_or(0, |file| file.len());
        let mut bytes = vec![0; size.min(LARGEST_RECORD) as usize];
        let read = file.read_exact_at(&mut bytes, 0);
        read.map(|()| bytes).unwrap_or_default()
    }

    pub fn write(&self, bytes: &[u8]) {
        // If the file system is full, each command sees only its own jobs.
        let _ = self.0.0.write_all_at(bytes, 0);
    }
}

impl Drop for LockedContents<'_> {
    fn drop(&mut self) {
        self.0.release(RECORD_SLOT);
    }
}

impl Holder {
    /// Whether Ctrl-Z, a signal or a debugger has stopped it.
    pub fn is_stopped(self) -> bool {
        let status = fs::read_text(format!("/proc/{}/stat", self.0).as_ref()).unwrap_or_default();
        // The state follows the program's name, which is in brackets.
        status.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with(['T', 't']))
    }

    pub fn working_directory(self) -> Option<PathBuf> {
        fs::link_target(format!("/proc/{}/cwd", self.0).as_ref())
    }
}
