//! Makes files, in such a way that a failure leaves nothing half-written.

use std::fs::{DirBuilder, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, MemfdFlags, RenameFlags, memfd_create, renameat_with};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

pub use std::fs::{copy, create_dir, create_dir_all, remove_dir, remove_dir_all, rename};
pub use std::os::unix::fs::symlink;
pub use tempfile::TempDir;

use crate::error::{Error, Result};

/// The name of each temporary file and directory starts with this.
pub const TEMPORARY_NAME: &str = ".hipshim-tmp-";

/// Writes a file in a directory of our own.
pub fn file(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    create_dir_all(directory_of(path))?;
    std::fs::write(path, bytes)
}

/// Makes a file that only this user can read, in a directory that others may write too.
pub fn private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut options = File::options();
    options.write(true).create_new(true).mode(0o600);
    options.open(path)?.write_all(bytes)
}

/// Replaces a user's file in one step, and keeps its permissions and any symlink to it.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |file| file.write_all(bytes)).map_err(Error::file("write", path))
}

/// The same, for contents that are written piece by piece.
pub fn replace_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let old = std::fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // /dev/stdout or a pipe must be written to, not renamed over.
        return fill(&mut File::options().write(true).open(path)?);
    }
    let path = super::fs::resolved(path);
    let mut new = builder(0o666).tempfile_in(directory_of(&path))?;
    fill(new.as_file_mut())?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    let (file, name) = new.into_parts();
    close(file)?;
    name.persist(&path)?;
    Ok(())
}

/// NFS may report a full disk only now, and dropping a file would ignore that.
fn close(file: File) -> io::Result<()> {
    // SAFETY: Nothing else owns the descriptor.
    Ok(unsafe { rustix::io::try_close(file.into_raw_fd()) }?)
}

/// Makes a directory that only this user can enter, unless there is one already.
pub fn private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Marks a file as just used, if that can be done.
pub fn touch(path: &Path) {
    let _ = File::open(path).and_then(|file| file.set_modified(std::time::SystemTime::now()));
}

/// Renames `new` to `place`. Unlike `rename`, it can also put a directory in place of a file or a link,
/// and the other way round. What was there ends up beside `new`, or is gone.
pub fn swap_into_place(new: &Path, place: &Path) -> io::Result<()> {
    let old = std::fs::symlink_metadata(place).ok();
    if old.is_none_or(|old| !old.is_dir() && !super::fs::is_real_dir(new)) {
        return rename(new, place);
    }
    if renameat_with(CWD, new, CWD, place, RenameFlags::EXCHANGE).is_ok() {
        return Ok(());
    }
    // NFS cannot exchange two names, so there the place is empty for a moment.
    let mut aside = new.as_os_str().to_owned();
    aside.push(TEMPORARY_NAME);
    rename(place, aside)?;
    rename(new, place)
}

/// Removes a file or a link, and then each directory below `top` that this leaves empty.
pub fn remove_with_empty_parents(path: &Path, top: &Path) -> io::Result<()> {
    match std::fs::symlink_metadata(path) {
        Ok(file) if !file.is_dir() => std::fs::remove_file(path)?,
        _ => return Ok(()),
    }
    // A directory that still holds something refuses to go, which ends the climb.
    let mut parents = path.ancestors().skip(1).take_while(|parent| *parent != top);
    let _ = parents.try_for_each(remove_dir);
    Ok(())
}

pub fn remove_if_there(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Removes a file if it is there. A device or a link is left alone.
pub fn remove_regular_file(path: &Path) {
    if std::fs::symlink_metadata(path).is_ok_and(|file| file.is_file()) {
        // This follows a failure, whose own error is the one to report.
        let _ = std::fs::remove_file(path);
    }
}

/// A private directory under `TMPDIR`, which is removed when this value is dropped.
pub struct Scratch(PathBuf);

impl Scratch {
    /// A path for one, so that a job can name files in it before it exists.
    pub fn choose_path() -> PathBuf {
        Self::path_in(&std::env::temp_dir())
    }

    fn path_in(parent: &Path) -> PathBuf {
        let name = format!("{TEMPORARY_NAME}{:016x}", RandomState::new().hash_one(()));
        super::fs::absolute(&parent.join(name))
    }

    pub fn inside(parent: &Path) -> Result<Self> {
        Self::at(Self::path_in(parent))
    }

    pub fn new() -> Result<Self> {
        Self::at(Self::choose_path())
    }

    pub fn at(path: PathBuf) -> Result<Self> {
        if let Err(error) = DirBuilder::new().mode(0o700).create(&path) {
            let parent = directory_of(&path).display();
            return Err(Error::new(
                format!("cannot make a temporary directory in {parent}: {error}"),
                "set TMPDIR to a directory that you can write",
            ));
        }
        Ok(Self(path))
    }

    /// A second owner of the same directory, for a copy of this process.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The work is over, and a failure here would change nothing about its result.
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

/// A private directory whose contents can be renamed into `parent`. It is removed when dropped.
pub fn staging_directory(parent: &Path) -> io::Result<TempDir> {
    builder(0o700).tempdir_in(parent)
}

fn builder(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_NAME);
    builder.permissions(Permissions::from_mode(mode));
    builder
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a file in memory that later programs inherit, and returns the path that opens it.
pub fn inherited_file(bytes: &[u8]) -> io::Result<PathBuf> {
    // The copy stays clear of 0 to 2, which the caller may have closed.
    let kept = fcntl_dupfd_cloexec(memory_file(bytes)?, 3)?;
    fcntl_setfd(&kept, FdFlags::empty())?;
    Ok(format!("/proc/self/fd/{}", kept.into_raw_fd()).into())
}

pub(super) fn memory_file(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("hipshim", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    Ok(file)
}

/// Adds a line to a file that other processes add to as well. It never blocks for long.
pub fn append_line(path: &Path, line: &[u8]) -> io::Result<()> {
    let mut options = File::options();
    options.read(true).append(true).create(true);
    let mut file = options.custom_flags(libc::O_NONBLOCK).open(path)?;
    // One write is enough on a local disk. On NFS only the lock keeps two machines' lines apart.
    super::lock::try_lock_briefly(&file);
    // A line that a full disk has cut must not swallow this one.
    let mut last = *b"\n";
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.read_at(&mut last, end)?;
    }
    let start = if last == *b"\n" { "" } else { "\n" };
    file.write_all(&[start.as_bytes(), line, b"\n"].concat())
}
