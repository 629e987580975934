//! Goes through the files in a directory, a wheel or a tarball. Nothing is written to disk.

use std::io::{Cursor, Read};
use std::path::Path;

use bstr::ByteSlice;
use object::read::archive::ArchiveFile;

use super::archive::{self, Archive};
use super::{BITCODE_MAGIC, Malformed, bundle, offloading};
use crate::error::{Error, Result};
use crate::os::fs;
use crate::text;

/// A packed file may expand to this many times its own size, within these bounds.
const MOST_EXPANSION: u64 = 200;
const LIMITS: (u64, u64) = (1 << 30, 64 << 30);
const MOST_FILES: usize = 1_000_000;

/// The start of a file that tells its format. A tar file's mark is the furthest in.
const START: u64 = 512;
const TAR_MARK: (usize, &[u8]) = (257, b"ustar");

/// One file, with its members if it is a static archive.
pub struct File<'a> {
    /// Its name for people.
    pub name: String,
    /// Its name within the directory or the package. It is empty for a file that was named itself.
    pub inner_name: String,
    pub is_archive: bool,
    /// A file of no known format in a package has none.
    pub parts: Vec<Part<'a>>,
}

pub struct Part<'a> {
    pub name: String,
    pub bytes: &'a [u8],
    /// Frees the memory of what has been read so far.
    pub release: Box<dyn Fn() + 'a>,
}

impl<'a> Part<'a> {
    fn new(name: String, bytes: &'a [u8], release: impl Fn() + 'a) -> Self {
        let release = Box::new(release);
        Self {
            name,
            bytes,
            release,
        }
    }
}

/// Gets each file, or why it cannot be read.
pub type Visitor<'v> = &'v mut dyn FnMut(Result<File>);

/// Returns whether the path is a directory or a package, and not a file by itself.
pub fn visit(path: &Path, visitor: Visitor) -> bool {
    if !fs::is_dir(path) {
        return visit_file(path, "", visitor);
    }
    // Symlinks are passed over, since a library has several to one file.
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let inner = entry.path().strip_prefix(path).unwrap_or(entry.path());
                visit_file(entry.path(), &inner.display().to_string(), visitor);
            }
            Ok(_) => {}
            Err(error) => visitor(Err(Error::new(error.to_string(), "check the permissions"))),
        }
    }
    true
}

pub fn damaged(name: &str, how: impl std::fmt::Display) -> Error {
    Error::new(
        format!("{name} is damaged or cut short: {how}"),
        "build, copy or install it again",
    )
}

fn visit_file(path: &Path, inner_name: &str, visitor: Visitor) -> bool {
    let name = path.display().to_string();
    let file = match fs::map(path) {
        Ok(file) => file,
        Err(error) => {
            visitor(Err(Error::file("read", path)(error)));
            return false;
        }
    };
    let mut package = Package {
        name: &name,
        inner_name,
        left: (file.len() as u64 * MOST_EXPANSION).clamp(LIMITS.0, LIMITS.1),
        count: 0,
        release: &|| file.release(),
        visitor,
    };
    if let Some(outcome) = package.visit(&file) {
        outcome.unwrap_or_else(|error| visitor(Err(error)));
        return true;
    }
    let archive = archive::is_archive(&file).then(|| Archive::open(path));
    let parts = match &archive {
        Some(Ok(archive)) => Ok(Vec::from_iter(archive.members.iter().map(|member| {
            Part::new(archive.name_of(member), member.bytes(), || member.release())
        }))),
        Some(Err(error)) => Err(damaged(&name, error)),
        None => Ok(vec![Part::new(name.clone(), &file, || file.release())]),
    };
    visitor(parts.map(|parts| File {
        name,
        inner_name: inner_name.into(),
        is_archive: archive.is_some(),
        parts,
    }));
    false
}

/// Whether a file starts like something that a compiler or a linker has made.
pub fn is_built(start: &[u8]) -> bool {
    let marks = [
        &object::elf::ELFMAG[..],
        &object::archive::MAGIC,
        BITCODE_MAGIC,
        offloading::MAGIC,
    ];
    bundle::is_bundle(start) || marks.iter().any(|mark| start.starts_with(mark))
}

struct Package<'a> {
    name: &'a str,
    inner_name: &'a str,
    /// How many more bytes it may expand to.
    left: u64,
    count: usize,
    release: &'a dyn Fn(),
    visitor: Visitor<'a>,
}

impl Package<'_> {
    /// Returns `None` if the bytes are no package.
    fn visit(&mut self, bytes: &[u8]) -> Option<Result<()>> {
        let mut stream: Box<dyn Read> = match bytes {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Some(self.visit_zip(bytes)),
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(bytes).ok()?),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                Box::new(lzma_rust2::XzReader::new(bytes, true))
            }
            [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(bytes)),
            _ => Box::new(bytes),
        };
        let mut start = Vec::new();
        stream.by_ref().take(START).read_to_end(&mut start).ok()?;
        let is_tar = start.get(TAR_MARK.0..)?.starts_with(TAR_MARK.1) && !is_built(&start);
        is_tar.then(|| self.visit_tar(start.chain(stream)))
    }

    fn visit_zip(&mut self, bytes: &[u8]) -> Result<()> {
        let name = self.name;
        let unreadable = |error| damaged(name, error);
        let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
        for index in 0..zip.len() {
            self.charge(zip.by_index_raw(index).map_err(unreadable)?.size())?;
        }
        for index in 0..zip.len() {
            let member = zip.by_index(index).map_err(unreadable)?;
            if member.is_file() {
                let inner = member.name_raw().to_str_lossy().into_owned();
                self.visit_member(&inner, member.size(), member)?;
            }
        }
        Ok(())
    }

    fn visit_tar(&mut self, stream: impl Read) -> Result<()> {
        // The outer limit also holds for the headers, of which a long name is one.
        let (name, mut tar) = (self.name, tar::Archive::new(stream.take(self.left)));
        for member in tar.entries().map_err(|error| damaged(name, error))? {
            let member = member.map_err(|error| damaged(name, error))?;
            let inner = String::from_utf8_lossy(&member.path_bytes()).into_owned();
            let size = member.size();
            self.charge(size.saturating_add(4 * START))?;
            let kind = member.header().entry_type();
            if kind.is_file() || kind.is_gnu_sparse() {
                self.visit_member(inner.trim_start_matches("./"), size, member)?;
            }
        }
        Ok(())
    }

    fn charge(&mut self, size: u64) -> Result<()> {
        self.count += 1;
        if size <= self.left && self.count <= MOST_FILES {
            self.left -= size;
            return Ok(());
        }
        let (least, most) = (text::size(LIMITS.0), text::size(LIMITS.1));
        let limit = format!("{MOST_EXPANSION} times its size ({least} at least, {most} at most)");
        let fault = format!("expands past the limit of {limit} or {MOST_FILES} files");
        let remedy = "if you trust it, unpack it and name the directory";
        Err(Error::new(format!("{} {fault}", self.name), remedy))
    }

    fn visit_member(&mut self, inner: &str, size: u64, stream: impl Read) -> Result<()> {
        let name = format!("{}({inner})", self.name);
        let mut stream = stream.take(size);
        let mut bytes = Vec::new();
        let unreadable = |error| damaged(&name, error);
        let mut start = stream.by_ref().take(START);
        start.read_to_end(&mut bytes).map_err(unreadable)?;
        let parts = if is_built(&bytes) {
            stream.read_to_end(&mut bytes).map_err(unreadable)?;
            parts_of(&name, &bytes).map_err(|error| damaged(&name, error))
        } else {
            Ok(Vec::new())
        };
        (self.release)();
        let path = [self.inner_name, inner].join("/");
        (self.visitor)(parts.map(|parts| File {
            inner_name: path.trim_start_matches('/').into(),
            is_archive: archive::is_archive(&bytes),
            name,
            parts,
        }));
        Ok(())
    }
}

fn parts_of<'a>(name: &str, bytes: &'a [u8]) -> Result<Vec<Part<'a>>, Malformed> {
    if !archive::is_archive(bytes) {
        return Ok(vec![Part::new(name.into(), bytes, || ())]);
    }
    let mut parts = Vec::new();
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let name = format!("{name}({})", member.name().as_bstr());
        parts.push(Part::new(name, member.data(bytes)?, || ()));
    }
    Ok(parts)
}
