//! clang's offload bundles, plain and compressed. A bundle holds one file for each target.

use std::borrow::Cow;
use std::io::{self, Read};

use zstd::zstd_safe::{find_frame_compressed_size, get_error_name};

use itertools::Itertools;

use super::{Malformed, malformed};

pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";

const MAX_ENTRIES: u64 = 4096;
const MAX_ID_LENGTH: u64 = 1024;
/// The most that one compressed bundle may hold.
const MAX_UNPACKED: u64 = 16 << 30;

pub struct Bundle<'a> {
    pub entries: Vec<Entry>,
    /// The bundle's bytes, or its compressed stream.
    stored: &'a [u8],
    compression: Option<Compression>,
    /// How much room it takes in its file.
    pub stored_size: usize,
}

pub struct Entry {
    /// The offload kind, the triple and the target, such as `hipv4-amdgcn-amd-amdhsa--gfx90a`.
    pub id: String,
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone, Copy)]
enum Compression {
    Zlib,
    Zstd,
}

pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

/// The GPU target in an entry's ID. The host's entry has none.
pub fn target_of(id: &str) -> Option<&str> {
    // The triple has three or four parts, and the target's own name may have dashes in it.
    match id.find("-gfx").or(id.find("-amdgcnspirv")) {
        _ if id.starts_with("host-") => None,
        Some(dash) => Some(&id[dash + 1..]),
        None => Some(id.trim_end_matches('-').split_once('-')?.1),
    }
}

/// An `-fgpu-rdc` object has each entry in a section that is named after it.
pub fn target_of_section(name: &[u8]) -> Option<&str> {
    target_of(str::from_utf8(name.strip_prefix(MAGIC)?).ok()?)
}

impl<'a> Bundle<'a> {
    /// Reads the list of entries of the bundle that `bytes` starts with.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        if let Some(header) = bytes.strip_prefix(COMPRESSED_MAGIC) {
            return Self::parse_compressed(header);
        }
        let (entries, end) = read_entries(bytes, bytes.len() as u64)?;
        Ok(Self { entries, stored: bytes, compression: None, stored_size: end as usize })
    }

    fn parse_compressed(after_magic: &'a [u8]) -> Result<Self, Malformed> {
        let mut rest = after_magic;
        let version = number::<2>(&mut rest)?;
        let method = number::<2>(&mut rest)?;
        let (stored_size, unpacked_size) = match version {
            1 => (None, number::<4>(&mut rest)?),
            2 => (Some(number::<4>(&mut rest)?), number::<4>(&mut rest)?),
            3 => (Some(number::<8>(&mut rest)?), number::<8>(&mut rest)?),
            _ => malformed!("a compressed bundle has the unknown version {version}"),
        };
        let _hash = number::<8>(&mut rest)?;
        let compression = match method {
            0 => Compression::Zlib,
            1 => Compression::Zstd,
            _ => malformed!("a bundle is compressed by the unknown method {method}"),
        };
        if unpacked_size > MAX_UNPACKED {
            malformed!("a compressed bundle claims {unpacked_size} bytes, past the limit of {MAX_UNPACKED}");
        }
        let header_size = COMPRESSED_MAGIC.len() + after_magic.len() - rest.len();
        let stream_size = match stored_size {
            Some(total) => total.saturating_sub(header_size as u64),
            None => compression.stream_size(rest, unpacked_size)?,
        };
        check_size(stream_size, rest.len() as u64)?;
        let stored = &rest[..stream_size as usize];
        let (entries, _) = read_entries(compression.decoder(stored)?, unpacked_size)?;
        Ok(Self { entries, stored, compression: Some(compression), stored_size: header_size + stored.len() })
    }

    /// The entries for GPUs, each with its target.
    pub fn for_gpus(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().filter_map(|entry| Some((target_of(&entry.id)?, entry)))
    }

    /// The contents of the entries for the host.
    pub fn host_code(&self) -> Result<Vec<Cow<'a, [u8]>>, Malformed> {
        let entries = self.entries.iter().filter(|entry| target_of(&entry.id).is_none());
        self.contents(&entries.collect_vec(), u64::MAX)
    }

    pub fn is_compressed(&self) -> bool {
        self.compression.is_some()
    }

    /// Up to `limit` bytes from the start of each of the entries. A compressed bundle is unpacked
    /// once, and only as far as these reach.
    pub fn contents(&self, entries: &[&Entry], limit: u64) -> Result<Vec<Cow<'a, [u8]>>, Malformed> {
        let Some(compression) = self.compression else {
            let part = |entry: &&Entry| self.stored[entry.offset as usize..][..entry.size.min(limit) as usize].into();
            return Ok(entries.iter().map(part).collect());
        };
        let mut stream = compression.decoder(self.stored)?;
        let mut position = 0;
        let mut in_file_order = Vec::from_iter(entries.iter().enumerate());
        in_file_order.sort_by_key(|(_, entry)| (entry.offset, entry.size));
        let mut contents = vec![Cow::default(); entries.len()];
        for (index, entry) in in_file_order {
            let Some(gap) = entry.offset.checked_sub(position) else {
                malformed!("a bundle's entries overlap");
            };
            io::copy(&mut stream.by_ref().take(gap), &mut io::sink())?;
            let length = entry.size.min(limit);
            contents[index] = read_exactly(&mut stream, length)?.into();
            position = entry.offset + length;
        }
        Ok(contents)
    }
}

impl Compression {
    fn decoder<'a>(self, stream: &'a [u8]) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(stream)?.single_frame()),
        })
    }

    /// The first version of the format does not say where its stream ends.
    fn stream_size(self, bytes: &[u8], unpacked_size: u64) -> Result<u64, Malformed> {
        match self {
            Self::Zstd => match find_frame_compressed_size(bytes) {
                Ok(size) => Ok(size as u64),
                Err(code) => malformed!("a compressed bundle is broken: {}", get_error_name(code)),
            },
            Self::Zlib => {
                let mut decoder = flate2::bufread::ZlibDecoder::new(bytes).take(unpacked_size + 1);
                io::copy(&mut decoder, &mut io::sink())?;
                Ok(decoder.get_ref().total_in())
            }
        }
    }
}

/// Returns the entries, and where the bundle ends. `available` is the most that it can hold.
fn read_entries(mut stream: impl Read, available: u64) -> Result<(Vec<Entry>, u64), Malformed> {
    if read_exactly(&mut stream, MAGIC.len() as u64)? != MAGIC {
        malformed!("its GPU code is not an offload bundle");
    }
    let count = number::<8>(&mut stream)?;
    if count > MAX_ENTRIES {
        malformed!("a bundle claims {count} entries, past the limit of {MAX_ENTRIES}");
    }
    let mut entries = Vec::new();
    let mut header_size = MAGIC.len() as u64 + 8;
    let mut end = 0;
    for _ in 0..count {
        let offset = number::<8>(&mut stream)?;
        let size = number::<8>(&mut stream)?;
        let id_length = number::<8>(&mut stream)?;
        if id_length > MAX_ID_LENGTH {
            malformed!("a bundle claims a name of {id_length} bytes, past the limit of {MAX_ID_LENGTH}");
        }
        end = end.max(offset.saturating_add(size));
        check_size(end, available)?;
        header_size += 3 * 8 + id_length;
        let id = String::from_utf8_lossy(&read_exactly(&mut stream, id_length)?).into_owned();
        entries.push(Entry { id, offset, size });
    }
    Ok((entries, end.max(header_size)))
}

fn check_size(claimed: u64, available: u64) -> Result<(), Malformed> {
    if claimed > available {
        malformed!("a bundle claims {claimed} bytes, but only {available} are there");
    }
    Ok(())
}

/// A little-endian number of `SIZE` bytes.
pub(super) fn number<const SIZE: usize>(stream: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    stream.read_exact(&mut bytes[..SIZE])?;
    Ok(u64::from_le_bytes(bytes))
}

/// Memory grows with what is really there, and not with the length that was claimed.
fn read_exactly(stream: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if stream.take(length).read_to_end(&mut bytes)? as u64 == length {
        Ok(bytes)
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}
