//! The packages in which the new offload driver keeps GPU code that is still to be linked.

use bstr::ByteSlice;

use super::bundle::number;
use super::{Malformed, malformed};

pub const MAGIC: &[u8] = b"\x10\xFF\x10\xAD";

/// LLVM numbered HIP 3 at first, and 4 once the kinds became bits.
const HIP_KINDS: [u64; 2] = [3, 4];
const ENTRY_SIZE: usize = 40;
const MAX_ENTRIES: u64 = 4096;
const MAX_STRINGS: u64 = 64;
const MAX_STRING_LENGTH: usize = 1024;

pub struct PackagedImage<'a> {
    pub target: String,
    /// OpenMP and CUDA use the same packages.
    pub is_hip: bool,
    pub bytes: &'a [u8],
}

/// The images of all the packages in a section.
pub fn images(mut section: &[u8]) -> Result<Vec<PackagedImage<'_>>, Malformed> {
    let mut images = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        section = &section[start..];
        let Some(mut header) = section.strip_prefix(MAGIC) else {
            malformed!("its GPU code is not an offload package");
        };
        let version = number::<4>(&mut header)?;
        let size = number::<8>(&mut header)?;
        let first_entry = number::<8>(&mut header)?;
        let count = number::<8>(&mut header)?;
        // The first version has one entry, and two numbers for each of its strings.
        let (count, string_size) = match version {
            1 => (1, 16),
            2 if count <= MAX_ENTRIES => (count as usize, 24),
            _ => malformed!("an offload package of version {version} claims {count} entries"),
        };
        let package = part(section, 0, size.max(1))?;
        for entry in part(package, first_entry, (count * ENTRY_SIZE) as u64)?.chunks(ENTRY_SIZE) {
            images.push(image(package, entry, string_size)?);
        }
        section = &section[package.len()..];
    }
    Ok(images)
}

fn image<'a>(package: &'a [u8], mut entry: &[u8], string_size: u64) -> Result<PackagedImage<'a>, Malformed> {
    let _image_kind = number::<2>(&mut entry)?;
    let offload_kind = number::<2>(&mut entry)?;
    let _flags = number::<4>(&mut entry)?;
    let strings = number::<8>(&mut entry)?;
    let string_count = number::<8>(&mut entry)?.min(MAX_STRINGS);
    let bytes = part(package, number::<8>(&mut entry)?, number::<8>(&mut entry)?)?;
    let text_at = |offset: u64| {
        let rest = package.get(offset as usize..).unwrap_or_default();
        let rest = &rest[..rest.len().min(MAX_STRING_LENGTH)];
        let end = rest.find_byte(0).unwrap_or(rest.len());
        rest[..end].to_str_lossy().into_owned()
    };
    let mut target = String::new();
    for mut pair in part(package, strings, string_count * string_size)?.chunks(string_size as usize) {
        if text_at(number::<8>(&mut pair)?) == "arch" {
            target = text_at(number::<8>(&mut pair)?);
        }
    }
    Ok(PackagedImage { target, is_hip: HIP_KINDS.contains(&offload_kind), bytes })
}

fn part(bytes: &[u8], offset: u64, size: u64) -> Result<&[u8], Malformed> {
    let rest = bytes.get(offset as usize..);
    let length = bytes.len();
    match rest.and_then(|rest| rest.get(..size as usize)) {
        Some(part) => Ok(part),
        None => {
            malformed!("an offload package claims {size} bytes at {offset}, but has only {length}")
        }
    }
}
