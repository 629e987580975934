//! Reads static archives, and takes out the members that hold unlinked GPU code. An archive itself
//! is never changed.

use std::cell::OnceCell;
use std::error::Error as StdError;
use std::ffi::OsString;
use std::io::Cursor;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use bstr::ByteSlice;
use itertools::Itertools;
use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectSection};

use crate::bundle;
use base::error::{Error, Result};
use base::os::fs::{self, Mapped};
use base::os::{string, write};
use base::text;

type Fallible<T> = std::result::Result<T, Box<dyn StdError>>;

pub struct Archive {
    pub path: PathBuf,
    pub members: Vec<Member>,
}

pub struct Member {
    pub name: OsString,
    /// The archive itself, or for a thin archive the member's own file.
    file: Rc<Mapped>,
    range: Range<usize>,
    is_bundled: OnceCell<bool>,
}

/// The files that stand in for an archive on a link line.
pub struct Extraction {
    archive: Rc<Archive>,
    /// One object for each member with GPU code, in the archive's order.
    pub objects: Vec<PathBuf>,
    /// An archive of the other members, if there are any.
    pub remainder: Option<PathBuf>,
}

pub fn is_archive(bytes: &[u8]) -> bool {
    matches!(FileKind::parse(bytes), Ok(FileKind::Archive)) || bytes == object::archive::MAGIC
}

impl Archive {
    pub fn open(path: &Path) -> Fallible<Self> {
        let archive = Rc::new(fs::map(path)?);
        let mut members = Vec::new();
        let parsed = ArchiveFile::parse(&**archive)?;
        // The index shows whether members are missing at the end.
        if let Some(last) = parsed.symbols()?.and_then(Iterator::last) {
            parsed.member(last?.offset())?;
        }
        for member in parsed.members() {
            let member = member?;
            let stored_name = Path::new(string::borrowed(member.name()));
            let (file, range) = if member.is_thin() {
                let own = path.with_file_name(stored_name);
                let own = fs::map(&own).map_err(|error| format!("its member {}: {error}", own.display()))?;
                let length = own.len();
                (Rc::new(own), 0..length)
            } else {
                let start = member.file_range().0 as usize;
                let length = member.data(&**archive)?.len();
                (archive.clone(), start..start + length)
            };
            members.push(Member {
                name: stored_name.file_name().unwrap_or("member".as_ref()).into(),
                is_bundled: OnceCell::new(),
                file,
                range,
            });
        }
        Ok(Self { path: path.to_owned(), members })
    }

    /// A member's name as linkers write it.
    pub fn name_of(&self, member: &Member) -> String {
        format!("{}({})", self.path.display(), member.name.display())
    }

    pub fn holds_gpu_code(&self) -> bool {
        self.members.iter().any(Member::is_bundled)
    }

    fn members_where(&self, is_bundled: bool) -> impl Iterator<Item = &Member> {
        let members = self.members.iter();
        members.filter(move |member| member.is_bundled() == is_bundled)
    }
}

impl Member {
    /// Frees the memory of what has been read from its file.
    pub fn release(&self) {
        self.file.release();
    }

    /// Whether it holds unlinked GPU code.
    fn is_bundled(&self) -> bool {
        *self.is_bundled.get_or_init(|| is_bundled(self.bytes()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.file[self.range.clone()]
    }
}

/// clang bundles GPU code into named sections of an ELF object, or into a format of its own.
fn is_bundled(bytes: &[u8]) -> bool {
    let is_bundle = |name: &[u8]| name.contains_str(bundle::MAGIC);
    match FileKind::parse(bytes) {
        Ok(FileKind::Elf32 | FileKind::Elf64) => object::File::parse(bytes)
            .is_ok_and(|file| file.sections().any(|section| section.name_bytes().is_ok_and(is_bundle))),
        Ok(FileKind::Coff | FileKind::CoffBig) => false,
        _ => !bytes.is_empty() && !bytes.starts_with(b"\x7fELF"),
    }
}

impl Extraction {
    /// Chooses the names of the files. Nothing is written yet.
    pub fn new(archive: Rc<Archive>, directory: &Path) -> Self {
        // Members may share a name, and clang would compile one that is named like a source.
        let object = |(number, member): (usize, &Member)| {
            let path = directory.join(number.to_string()).join(&member.name);
            let has_suffix = text::ends_with(path.as_ref(), ".o");
            PathBuf::from(text::append(path, if has_suffix { "" } else { ".o" }))
        };
        let name = archive.path.file_name().unwrap_or_default();
        let has_others = archive.members_where(false).next().is_some();
        Self {
            objects: Vec::from_iter(archive.members_where(true).enumerate().map(object)),
            remainder: has_others.then(|| directory.join(name).with_extension("a")),
            archive,
        }
    }

    pub fn write(&self) -> Result<()> {
        self.try_write().map_err(|error| {
            let cause = format!("cannot unpack {}: {error}", self.archive.path.display());
            Error::new(cause, "rebuild it, and check that TMPDIR has room")
        })
    }

    fn try_write(&self) -> Fallible<()> {
        for (member, path) in self.archive.members_where(true).zip(&self.objects) {
            write::file(path, member.bytes())?;
        }
        let Some(remainder) = &self.remainder else {
            return Ok(());
        };
        let members = self.archive.members_where(false).map(|member| {
            let name = member.name.display().to_string();
            NewArchiveMember::new(member.bytes(), &DEFAULT_OBJECT_READER, name)
        });
        let members = members.collect_vec();
        let mut bytes = Cursor::new(Vec::new());
        write_archive_to_stream(&mut bytes, &members, ArchiveKind::Gnu, false, None)?;
        Ok(write::file(remainder, bytes.into_inner())?)
    }
}
