//! Goes through the files in a directory, a wheel or a tarball. Nothing is written to disk.

use std::collections::HashMap;
use std::io::{Cursor, Read, Take};
use std::path::Path;

use bstr::ByteSlice;
use object::read::archive::ArchiveFile;

use base::error::{Error, Result};
use base::os::fs;
use base::text;
use binary::archive::{self, Archive};
use binary::{Malformed, is_built};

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
        Self { name, bytes, release }
    }
}

/// Gets each file, or why it cannot be read.
pub type FileVisitor<'v> = &'v mut dyn FnMut(Result<File>);

/// Returns whether the path is a directory or a package, and not a file by itself.
pub fn visit(path: &Path, visitor: FileVisitor) -> bool {
    if !fs::is_dir(path) {
        return visit_file(path, "", visitor);
    }
    // Symlinks are passed over, since a library has several to one file.
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let inner = entry.path().strip_prefix(path).unwrap_or(entry.path());
                visit_file(entry.path(), &name_of(text::bytes(inner)), visitor);
            }
            Ok(_) => {}
            Err(error) => visitor(Err(Error::new(error.to_string(), "check the permissions"))),
        }
    }
    true
}

pub fn damaged(name: &str, how: impl std::fmt::Display) -> Error {
    Error::new(format!("{name} is damaged or cut short: {how}"), "build, copy or install it again")
}

fn visit_file(path: &Path, inner_name: &str, visitor: FileVisitor) -> bool {
    let name = path.display().to_string();
    let file = match fs::map(path) {
        Ok(file) => file,
        Err(error) => {
            visitor(Err(Error::file("read", path)(error)));
            return false;
        }
    };
    let mut package = PackageReader {
        name: &name,
        inner_name,
        left: (file.len() as u64 * MOST_EXPANSION).clamp(LIMITS.0, LIMITS.1),
        count: 0,
        release: &|| file.release(),
        visitor,
    };
    let is_zip = is_zip(&file);
    if is_zip || is_tar(&file) {
        let outcome = if is_zip { package.visit_zip(&file) } else { package.visit_tar(&file) };
        outcome.unwrap_or_else(|error| visitor(Err(error)));
        return true;
    }
    let archive = archive::is_archive(&file).then(|| Archive::open(path));
    let parts = match &archive {
        Some(Ok(archive)) => Ok(Vec::from_iter(
            archive
                .members
                .iter()
                .map(|member| Part::new(archive.name_of(member), member.bytes(), || member.release())),
        )),
        Some(Err(error)) => Err(damaged(&name, error)),
        None => Ok(vec![Part::new(name.clone(), &file, || file.release())]),
    };
    visitor(parts.map(|parts| File { name, inner_name: inner_name.into(), is_archive: archive.is_some(), parts }));
    false
}

fn is_zip(bytes: &[u8]) -> bool {
    matches!(bytes, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])
}

/// It may be compressed.
fn is_tar(bytes: &[u8]) -> bool {
    let (place, mark) = TAR_MARK;
    let mut start = Vec::new();
    decompressed(bytes).take(START).read_to_end(&mut start).is_ok()
        && start.get(place..).is_some_and(|rest| rest.starts_with(mark))
        && !is_built(&start)
}

struct PackageReader<'a> {
    name: &'a str,
    inner_name: &'a str,
    /// How many more bytes it may expand to.
    left: u64,
    count: usize,
    release: &'a dyn Fn(),
    visitor: FileVisitor<'a>,
}

impl PackageReader<'_> {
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
                let inner = name_of(member.name_raw());
                self.visit_member(&[inner], member.size(), member)?;
            }
        }
        Ok(())
    }

    /// A hard link has no bytes of its own, so a second reading gives it those of the member that it names.
    fn visit_tar(&mut self, bytes: &[u8]) -> Result<()> {
        let mut holders = HashMap::new();
        let mut links = HashMap::<usize, Vec<String>>::new();
        self.read_tar(bytes, |package, place, member| {
            let inner = name_of(&member.path_bytes());
            let kind = member.header().entry_type();
            if kind.is_file() || kind.is_gnu_sparse() {
                package.visit_member(std::slice::from_ref(&inner), member.size(), member)?;
                holders.insert(inner, place);
            } else if kind.is_hard_link() {
                let target = name_of(&member.link_name_bytes().unwrap_or_default());
                let missing = || damaged(package.name, format!("{inner} is a link to {target}, which it lacks"));
                let holder = *holders.get(&target).ok_or_else(missing)?;
                if holders.insert(inner.clone(), holder) != Some(holder) {
                    links.entry(holder).or_default().push(inner);
                }
            }
            Ok(())
        })?;
        if links.is_empty() {
            return Ok(());
        }
        self.read_tar(bytes, |package, place, member| match links.get(&place) {
            Some(names) => package.visit_member(names, member.size(), member),
            None => Ok(()),
        })
    }

    fn read_tar(
        &mut self,
        bytes: &[u8],
        mut visit: impl FnMut(&mut Self, usize, &mut tar::Entry<Take<Box<dyn Read + '_>>>) -> Result<()>,
    ) -> Result<()> {
        let name = self.name;
        // The outer limit also holds for the headers, of which a long name is one.
        let mut tar = tar::Archive::new(decompressed(bytes).take(self.left));
        for (place, member) in tar.entries().map_err(|error| damaged(name, error))?.enumerate() {
            let mut member = member.map_err(|error| damaged(name, error))?;
            self.charge(member.size().saturating_add(4 * START))?;
            visit(self, place, &mut member)?;
        }
        Ok(())
    }

    fn charge(&mut self, size: u64) -> Result<()> {
        self.count += 1;
        if size <= self.left && self.count <= MOST_FILES {
            self.left -= size;
            return Ok(());
        }
        let least = text::size(LIMITS.0);
        let most = text::size(LIMITS.1);
        let limit = format!("{MOST_EXPANSION} times its size ({least} at least, {most} at most)");
        let problem = format!("expands past the limit of {limit} or {MOST_FILES} files");
        let remedy = "if you trust it, unpack it and name the directory";
        Err(Error::new(format!("{} {problem}", self.name), remedy))
    }

    /// The member's bytes are those of each of the `names`.
    fn visit_member(&mut self, names: &[String], size: u64, stream: impl Read) -> Result<()> {
        let mut stream = stream.take(size);
        let mut bytes = Vec::new();
        let unreadable = |error| damaged(&format!("{}({})", self.name, names[0]), error);
        stream.by_ref().take(START).read_to_end(&mut bytes).map_err(unreadable)?;
        if is_built(&bytes) {
            stream.read_to_end(&mut bytes).map_err(unreadable)?;
        }
        (self.release)();
        for (number, inner) in names.iter().enumerate() {
            if number > 0 {
                self.charge(bytes.len() as u64)?;
            }
            let name = format!("{}({inner})", self.name);
            let parts = if is_built(&bytes) { parts_of(&name, &bytes) } else { Ok(Vec::new()) };
            let parts = parts.map_err(|error| damaged(&name, error));
            let inner_name = [self.inner_name, inner].join("/").trim_start_matches('/').into();
            (self.visitor)(parts.map(|parts| File {
                inner_name,
                is_archive: archive::is_archive(&bytes),
                name,
                parts,
            }));
        }
        Ok(())
    }
}

fn decompressed(bytes: &[u8]) -> Box<dyn Read + '_> {
    match bytes {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => match zstd::Decoder::with_buffer(bytes) {
            Ok(decoder) => Box::new(decoder),
            Err(_) => Box::new(std::io::empty()),
        },
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(lzma_rust2::XzReader::new(bytes, true)),
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(bytes)),
        _ => Box::new(bytes),
    }
}

/// A path as it would be once unpacked. Bytes that are not UTF-8 are escaped, so that no two paths share a name.
fn name_of(path: &[u8]) -> String {
    let parts = path.split_str("/").filter(|part| !matches!(part, [] | [b'.']));
    let mut name = String::new();
    for chunk in bstr::join("/", parts).utf8_chunks() {
        name += &chunk.valid().replace('\\', "\\\\");
        name.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    name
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
