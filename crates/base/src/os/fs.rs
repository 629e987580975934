//! Reads files and directories.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use bstr::ByteSlice;
use rustix::fs::{Access, Dir, FileType, Mode, OFlags};

use super::string;

/// The limit for settings, flagsets and the small files of an installation.
pub const SMALL_FILE_LIMIT: u64 = 1 << 20;

/// A file that is always there and always empty.
pub const EMPTY_FILE: &str = "/dev/null";

/// A directory that is never there, and so has nothing in it.
pub const EMPTY_DIRECTORY: &str = "/nonexistent/hipshim";

/// The paths by which a process names its own open files start like these.
pub const DESCRIPTOR_NAMES: [&str; 4] = ["/dev/std", "/dev/fd/", "/proc/self/", "/proc/thread-self/"];

/// The kernel follows no more links than this.
const MOST_LINKS: usize = 40;

/// Two paths lead to the same file if their device and inode numbers are equal.
pub type FileId = (u64, u64);

pub struct Contents {
    pub bytes: Vec<u8>,
    pub id: FileId,
    /// This is false for a pipe, which the next reader would find empty.
    pub rereadable: bool,
}

/// Reads a whole file or pipe of at most `limit` bytes. A device is refused unless it is empty.
pub fn read(path: &Path, limit: u64) -> io::Result<Contents> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let is_device = metadata.file_type().is_char_device() || metadata.file_type().is_block_device();
    let limit = if is_device { 0 } else { limit };
    let too_large = || {
        let reason =
            if is_device { "it is a device".to_owned() } else { format!("it is over the limit of {limit} bytes") };
        io::Error::new(io::ErrorKind::FileTooLarge, reason)
    };
    if metadata.len() > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(metadata.len() as usize + 1)?;
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(too_large());
    }
    Ok(Contents { bytes, id: id_of(&metadata), rereadable: metadata.is_file() })
}

/// Reads a small file of an installation, in which only ASCII matters.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = read(path, SMALL_FILE_LIMIT)?.bytes;
    Ok(bytes.to_str_lossy().trim_start_matches('\u{feff}').into())
}

/// A file's contents, of which only the parts that are used are read from disk.
pub struct Mapped(memmap2::Mmap);

pub fn map(path: &Path) -> io::Result<Mapped> {
    // Opening a named pipe would wait for its writer.
    if !std::fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // SAFETY: Like a linker, hipshim assumes that its inputs do not change while it reads them.
    unsafe { memmap2::Mmap::map(&File::open(path)?) }.map(Mapped)
}

impl Mapped {
    /// Frees the memory of what has been read. It is read again if it is used again.
    pub fn release(&self) {
        // SAFETY: The mapping is of a file, and is never written, so no contents are lost. A failure
        // only means that the memory stays in use.
        let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

impl std::ops::Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

fn metadata(path: &Path) -> Option<Metadata> {
    std::fs::metadata(path).ok()
}

fn type_of(path: &Path) -> Option<FileType> {
    rustix::fs::stat(path).ok().map(|file| FileType::from_raw_mode(file.st_mode))
}

pub fn exists(path: &Path) -> bool {
    type_of(path).is_some()
}

/// Whether a path leads to a pipe or a device, or through one of a process's descriptors. Another
/// process, or a second read, would not find the same there.
pub fn is_stream(path: &Path) -> bool {
    let follow = |link: &PathBuf| Some(link.with_file_name(link_target(link)?));
    let mut links = std::iter::successors(Some(absolute(path)), follow).take(MOST_LINKS);
    let is_descriptor = |link: PathBuf| resolved(&link.with_file_name("")).starts_with("/proc");
    metadata(path).is_some_and(|file| !file.is_file() && !file.is_dir()) || links.any(is_descriptor)
}

/// Whether a path is free, or has a plain file that the user may write.
pub fn is_replaceable(path: &Path) -> bool {
    match std::fs::symlink_metadata(path) {
        Ok(file) => file.is_file() && rustix::fs::access(path, Access::WRITE_OK).is_ok(),
        Err(_) => true,
    }
}

/// How someone else could change what is in a directory, as the end of a sentence about it.
pub fn who_else_can_change(directory: &Path) -> Option<&'static str> {
    let file = std::fs::symlink_metadata(directory).ok()?;
    if !file.is_dir() {
        Some("is not a directory")
    } else if file.uid() != super::env::user() {
        Some("belongs to another user")
    } else if [0o030, 0o003].iter().any(|write_and_enter| file.mode() & write_and_enter == *write_and_enter) {
        Some("can be written by other users")
    } else {
        None
    }
}

/// The bytes that this user may still write to the file system of a path.
pub fn free_space(path: &Path) -> Option<u64> {
    // Some virtual file systems report no size at all.
    let system = rustix::fs::statvfs(path).ok().filter(|system| system.f_blocks > 0)?;
    Some(system.f_bavail.saturating_mul(system.f_frsize))
}

/// When a file was last read.
pub fn last_read(path: &Path) -> Option<Duration> {
    metadata(path)?.accessed().ok()?.duration_since(UNIX_EPOCH).ok()
}

/// Whether it is a file of this user's, and not a link to one.
pub fn is_own_file(path: &Path) -> bool {
    std::fs::symlink_metadata(path).is_ok_and(|file| file.is_file() && file.uid() == super::env::user())
}

pub fn owner(path: &Path) -> Option<u32> {
    rustix::fs::stat(path).ok().map(|file| file.st_uid)
}

/// Whether the user can write in a directory, or could make it.
pub fn can_make_files_in(directory: &Path) -> bool {
    let directory = absolute(directory);
    let existing = directory.ancestors().find(|ancestor| exists(ancestor));
    existing.is_some_and(|existing| tempfile::tempfile_in(existing).is_ok())
}

pub fn is_dir(path: &Path) -> bool {
    type_of(path) == Some(FileType::Directory)
}

/// Whether it is a directory, and not a link to one.
pub fn is_real_dir(path: &Path) -> bool {
    std::fs::symlink_metadata(path).is_ok_and(|file| file.is_dir())
}

pub fn is_file(path: &Path) -> bool {
    type_of(path) == Some(FileType::RegularFile)
}

fn id_of(metadata: &Metadata) -> FileId {
    (metadata.dev(), metadata.ino())
}

pub fn id(path: &Path) -> Option<FileId> {
    metadata(path).map(|metadata| id_of(&metadata))
}

pub fn same_file(one: &Path, other: &Path) -> bool {
    id(one).is_some_and(|one| id(other) == Some(one))
}

/// The path with symlinks resolved, or as it is if it does not exist.
pub fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The path from the root, with its symlinks kept.
pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

pub fn link_target(path: &Path) -> Option<PathBuf> {
    std::fs::read_link(path).ok()
}

/// A directory's entries, ordered by the numbers in their names. A directory that cannot be read
/// has none.
pub fn entries(directory: &Path) -> Vec<PathBuf> {
    let mut entries = Vec::from_iter(names_in(directory).map(|name| directory.join(name)));
    entries.sort_by_cached_key(|path| (numbers_in(name(path)), path.clone()));
    entries
}

/// The names of a directory's entries, in no order.
pub fn names_in(directory: &Path) -> impl Iterator<Item = OsString> {
    let open = rustix::fs::open(directory, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
    let entries = open.and_then(Dir::new).into_iter().flatten().flatten();
    entries.map(|entry| string::owned(entry.file_name().to_bytes())).filter(|name| name != "." && name != "..")
}

/// The numbers in a name such as `rocm-6.2.4`, for ordering by version.
pub fn numbers_in(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// A path's last part, for comparing with known names. It is empty if it is not UTF-8.
pub fn name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

/// A directory's entries that have an extension.
pub fn with_extension(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let names = names_in(directory).filter(|name| has_extension(name.as_ref(), extension));
    let mut files = Vec::from_iter(names.map(|name| directory.join(name)));
    files.sort();
    files
}

/// A directory's entries, with the highest version in their names first.
pub fn newest_first(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(directory).into_iter().rev()
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

pub fn open(path: &Path) -> io::Result<File> {
    File::open(path)
}
