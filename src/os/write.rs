//! Making files, so that a failure leaves nothing half-written.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use std::fs::{copy, create_dir_all, hard_link, remove_dir, rename};
pub use std::os::unix::fs::symlink;
pub use tempfile::TempDir;

/// How the name of each temporary file and directory starts.
pub const TEMPORARY_NAME: &str = ".hipshim-tmp-";

/// Writes a file in a directory of our own.
pub fn file(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    create_dir_all(directory_of(path))?;
    std::fs::write(path, bytes)
}

/// Replaces a user's file in one step, keeping its permissions and any symlink to it.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let old = super::fs::metadata(path);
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
    new.persist(&path)?;
    Ok(())
}

/// A private directory under `TMPDIR`, removed when dropped.
pub fn scratch_directory() -> io::Result<TempDir> {
    builder(0o700).tempdir()
}

/// A private directory whose contents can be renamed into `parent`, removed when dropped.
pub fn staging_directory(parent: &Path) -> io::Result<TempDir> {
    builder(0o700).tempdir_in(parent)
}

fn builder(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder
        .prefix(TEMPORARY_NAME)
        .permissions(Permissions::from_mode(mode));
    builder
}

fn directory_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// A file in memory that the next program inherits, and that goes when it ends.
pub fn inherited_file(bytes: &[u8]) -> io::Result<PathBuf> {
    let checked = |descriptor| {
        if descriptor < 0 {
            Err(io::Error::last_os_error())
        } else {
            Ok(descriptor)
        }
    };
    // SAFETY: the name is a C string, and the new descriptor is nobody else's. glibc before 2.27 has no wrapper.
    let mut file = unsafe {
        File::from_raw_fd(checked(
            libc::syscall(libc::SYS_memfd_create, c"hipshim".as_ptr(), 0) as libc::c_int,
        )?)
    };
    file.write_all(bytes)?;
    // SAFETY: `file` is open. The copy is kept clear of 0 to 2, which the caller may have closed.
    let kept = checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD, 3) })?;
    Ok(format!("/proc/self/fd/{kept}").into())
}
