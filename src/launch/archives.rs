//! Takes the objects that hold unlinked GPU code out of static archives. The archives are only read.

use std::borrow::Cow;
use std::collections::HashMap;
use std::error::Error as StdError;
use std::ffi::{OsStr, OsString};
use std::io::Cursor;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ar_archive_writer::{
    ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream,
};
use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectSection};

use crate::error::{Error, Result};
use crate::os::{fs, write};
use crate::plan::{Origin, Word};

const ANY_SIZE: u64 = u64::MAX / 2;

type Fallible<T> = std::result::Result<T, Box<dyn StdError>>;

struct Member<'a> {
    name: &'a OsStr,
    data: Cow<'a, [u8]>,
}

/// False for a file that cannot be read as an archive, which the linker will then judge.
pub fn holds_gpu_code(path: &Path) -> bool {
    let Some(Ok(archive)) = fs::is_file(path).then(|| fs::read(path, ANY_SIZE)) else {
        return false;
    };
    members(path, &archive.bytes).is_ok_and(|members| members.iter().any(Member::is_bundled))
}

/// The planned words, with each such archive replaced by files in `scratch`.
pub fn unpack(words: &[Word], scratch: &Path) -> Result<Vec<OsString>> {
    let mut arguments = Vec::new();
    // Builds name an archive twice to resolve cycles. Its objects must not be linked twice.
    let mut remainders = HashMap::new();
    for word in words {
        if !matches!(word.origin, Origin::GpuArchive) {
            arguments.push(word.text.clone());
            continue;
        }
        let path = Path::new(&word.text);
        let id = fs::id(path);
        if !remainders.contains_key(&id) {
            let remainder = extract(
                path,
                &scratch.join(remainders.len().to_string()),
                &mut arguments,
            )
            .map_err(|error| {
                Error::new(
                    format!("cannot unpack {}: {error}", path.display()),
                    "rebuild it, and check that TMPDIR has room",
                )
            })?;
            remainders.insert(id, remainder);
        }
        arguments.extend(remainders[&id].clone());
    }
    Ok(arguments)
}

/// Adds the bundled members to `objects`, and returns an archive of the others if there are any.
fn extract(
    path: &Path,
    directory: &Path,
    objects: &mut Vec<OsString>,
) -> Fallible<Option<OsString>> {
    let archive = fs::read(path, ANY_SIZE)?;
    let (bundled, plain): (Vec<_>, Vec<_>) = members(path, &archive.bytes)?
        .into_iter()
        .partition(Member::is_bundled);
    for (number, member) in bundled.iter().enumerate() {
        // Members may share a name, and clang would compile one that is named like a source.
        let mut object = directory
            .join(number.to_string())
            .join(member.name)
            .into_os_string();
        if !object.as_bytes().ends_with(b".o") {
            object.push(".o");
        }
        write::file(object.as_ref(), &member.data)?;
        objects.push(object);
    }
    if plain.is_empty() {
        return Ok(None);
    }
    let plain: Vec<_> = plain
        .iter()
        .map(|member| {
            NewArchiveMember::new(
                &*member.data,
                &DEFAULT_OBJECT_READER,
                member.name.display().to_string(),
            )
        })
        .collect();
    let mut bytes = Cursor::new(Vec::new());
    write_archive_to_stream(&mut bytes, &plain, ArchiveKind::Gnu, false, None)?;
    let remainder = directory
        .join(path.file_name().unwrap_or_default())
        .with_extension("a");
    write::file(&remainder, bytes.into_inner())?;
    Ok(Some(remainder.into()))
}

fn members<'a>(path: &Path, archive: &'a [u8]) -> Fallible<Vec<Member<'a>>> {
    let mut members = Vec::new();
    for member in ArchiveFile::parse(archive)?.members() {
        let member = member?;
        let stored_name = Path::new(OsStr::from_bytes(member.name()));
        let data = match member.is_thin() {
            true => fs::read(&path.with_file_name(stored_name), ANY_SIZE)?
                .bytes
                .into(),
            false => member.data(archive)?.into(),
        };
        members.push(Member {
            name: stored_name.file_name().unwrap_or("member".as_ref()),
            data,
        });
    }
    Ok(members)
}

impl Member<'_> {
    /// clang bundles GPU code into named sections of an ELF object, or into a format of its own.
    fn is_bundled(&self) -> bool {
        let is_bundle =
            |name: &[u8]| memchr::memmem::find(name, b"__CLANG_OFFLOAD_BUNDLE__").is_some();
        match FileKind::parse(&*self.data) {
            Ok(FileKind::Elf32 | FileKind::Elf64) => {
                object::File::parse(&*self.data).is_ok_and(|file| {
                    file.sections()
                        .any(|section| section.name_bytes().is_ok_and(is_bundle))
                })
            }
            Ok(FileKind::Coff | FileKind::CoffBig) => false,
            _ => !self.data.is_empty() && !self.data.starts_with(b"\x7fELF"),
        }
    }
}
