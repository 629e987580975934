//! Finds the GPU code in an object, an executable, a shared library, a bundle or a code object.

use std::borrow::Cow;

use bstr::ByteSlice;
use itertools::Itertools;
use object::{Object, ObjectSection, SectionKind};
use serde::{Deserialize, Serialize};

use super::bundle::{self, Bundle};
use super::{BITCODE_MAGIC, FATBIN_SECTION, Malformed, OFFLOADING_SECTION, code_object, malformed, offloading};
use crate::target_id::SPIRV;

/// TheRock's packaging leaves this section where it has moved the GPU code to archives.
const KPACK_SECTION: &str = ".rocm_kpack_ref";

/// No linker puts a bundle at a less aligned place than this.
const BUNDLE_ALIGNMENT: usize = 8;

/// The code for one target.
pub struct Image<'a> {
    pub target: String,
    pub form: CodeForm,
    pub size: u64,
    /// The size of the whole bundle that it is in, if that is compressed.
    pub compressed_size: Option<u64>,
    /// Under `Depth::Targets`, this is only the start of the code, or nothing.
    pub bytes: Cow<'a, [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "form", content = "code_object_version", rename_all = "snake_case")]
pub enum CodeForm {
    CodeObject(u32),
    /// LLVM bitcode, which is still to be linked.
    Bitcode,
    Spirv,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Only the list of targets is wanted, so as little as possible is read.
    Targets,
    Code,
}

/// Where a file's GPU code is.
#[derive(Debug, PartialEq)]
pub enum Whereabouts {
    /// Whatever there is has been visited.
    Inside,
    /// It was moved to these `.kpack` archives.
    Archives(Vec<String>),
    /// The file is LLVM bitcode with GPU code in it, which cannot be reached without LLVM.
    Bitcode,
    /// The file is of no kind that could hold GPU code.
    UnknownFormat,
}

#[derive(Deserialize)]
struct KpackReference {
    kpack_search_paths: Vec<String>,
}

/// Gets the images of one compilation unit, or of one device link.
pub type ImageVisitor<'v> = &'v mut dyn FnMut(Vec<Image>) -> Result<(), Malformed>;

pub fn visit(file: &[u8], depth: Depth, visitor: ImageVisitor) -> Result<Whereabouts, Malformed> {
    if bundle::is_bundle(file) {
        visit_bundles(file, depth, visitor)?;
    } else if file.starts_with(offloading::MAGIC) {
        visitor(packaged(file)?)?;
    } else if code_object::version(file).is_some() {
        visitor(vec![Image::of(code_object::target(file)?, file)])?;
    } else if file.starts_with(&object::elf::ELFMAG) {
        return visit_elf(file, depth, visitor);
    } else if !file.starts_with(BITCODE_MAGIC) {
        return Ok(Whereabouts::UnknownFormat);
    } else if super::has_gpu_code(file) {
        return Ok(Whereabouts::Bitcode);
    }
    Ok(Whereabouts::Inside)
}

fn visit_elf(file: &[u8], depth: Depth, visitor: ImageVisitor) -> Result<Whereabouts, Malformed> {
    let elf = object::File::parse(file)?;
    if let Some(section) = elf.section_by_name(KPACK_SECTION) {
        let reference: KpackReference = rmp_serde::from_slice(section.data()?)
            .map_err(|error| Malformed(format!("its list of .kpack archives is broken: {error}")))?;
        return Ok(Whereabouts::Archives(reference.kpack_search_paths));
    }
    if elf.sections().next().is_none() {
        return visit_without_sections(file, depth, visitor);
    }
    let mut unlinked = Vec::new();
    for section in elf.sections() {
        let name = section.name_bytes()?;
        if name == FATBIN_SECTION.as_bytes() {
            if section.kind() == SectionKind::UninitializedData {
                malformed!("its GPU code was stripped, as in a file of debug information");
            }
            visit_bundles(section.data()?, depth, visitor)?;
        } else if name == OFFLOADING_SECTION.as_bytes() {
            unlinked.extend(packaged(section.data()?)?);
        } else if let Some(target) = bundle::target_of_section(name) {
            unlinked.push(Image::of(target.into(), section.data()?));
        }
    }
    if !unlinked.is_empty() {
        visitor(unlinked)?;
    }
    Ok(Whereabouts::Inside)
}

/// A program whose table of sections was stripped still has its bundles, each at an aligned place.
fn visit_without_sections(file: &[u8], depth: Depth, visitor: ImageVisitor) -> Result<Whereabouts, Malformed> {
    let mut start = 0;
    let mut has_bundle = false;
    while start < file.len() {
        let rest = &file[start..];
        // The magic number can also be a mere string of the program's.
        if bundle::is_bundle(rest)
            && let Ok(bundle) = Bundle::parse(rest)
            && !bundle.entries.is_empty()
        {
            visitor(images_of(&bundle, depth)?)?;
            has_bundle = true;
            start += bundle.stored_size.next_multiple_of(BUNDLE_ALIGNMENT);
        } else {
            start += BUNDLE_ALIGNMENT;
        }
    }
    if !has_bundle && file.contains_str(super::REGISTRATION) {
        malformed!("its table of sections was stripped, and no bundle can be found without it");
    }
    Ok(Whereabouts::Inside)
}

/// A linked file has the bundles of its objects one after another, with zeros between them.
fn visit_bundles(mut rest: &[u8], depth: Depth, visitor: ImageVisitor) -> Result<(), Malformed> {
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        let bundle = Bundle::parse(&rest[start..])?;
        visitor(images_of(&bundle, depth)?)?;
        rest = &rest[start + bundle.stored_size..];
    }
    Ok(())
}

fn images_of<'a>(bundle: &Bundle<'a>, depth: Depth) -> Result<Vec<Image<'a>>, Malformed> {
    let mut entries = bundle.for_gpus().collect_vec();
    entries.sort_by_key(|(_, entry)| (entry.id.ends_with(SPIRV), entry.offset));
    // One command made all of a bundle's code objects, so the first has the version of them all. That
    // spares unpacking the rest.
    let (count, limit) = match depth {
        Depth::Code => (usize::MAX, u64::MAX),
        Depth::Targets if bundle.is_compressed() => (1, code_object::HEADER_SIZE),
        Depth::Targets => (usize::MAX, code_object::HEADER_SIZE),
    };
    let read = entries.iter().take(count).map(|(_, entry)| *entry);
    let contents = bundle.contents(&read.collect_vec(), limit)?;
    let first_form = CodeForm::of("", contents.first().map_or(&[], |first| first));
    let mut contents = contents.into_iter();
    let image = |(target, entry): (&str, &bundle::Entry)| {
        let bytes = contents.next();
        Image {
            target: target.into(),
            form: match &bytes {
                Some(bytes) => CodeForm::of(target, bytes),
                None if target == SPIRV => CodeForm::Spirv,
                None => first_form,
            },
            size: entry.size,
            compressed_size: bundle.is_compressed().then_some(bundle.stored_size as u64),
            bytes: bytes.unwrap_or_default(),
        }
    };
    Ok(entries.into_iter().map(image).collect())
}

fn packaged(section: &[u8]) -> Result<Vec<Image<'_>>, Malformed> {
    let images = offloading::images(section)?.into_iter();
    Ok(images.map(|image| Image::of(image.target, image.bytes)).collect())
}

impl<'a> Image<'a> {
    fn of(target: String, bytes: &'a [u8]) -> Self {
        Self {
            form: CodeForm::of(&target, bytes),
            target,
            size: bytes.len() as u64,
            compressed_size: None,
            bytes: bytes.into(),
        }
    }
}

impl CodeForm {
    fn of(target: &str, start: &[u8]) -> Self {
        match code_object::version(start) {
            Some(version) => Self::CodeObject(version),
            None if start.starts_with(BITCODE_MAGIC) => Self::Bitcode,
            None if target == SPIRV => Self::Spirv,
            None => Self::Other,
        }
    }
}

/// The shared libraries that a linked file names.
pub fn needed_libraries(file: &[u8]) -> Vec<String> {
    use object::elf::{DT_NEEDED, FileHeader64};
    use object::read::elf::{Dyn, FileHeader};
    let read = || -> Option<Vec<String>> {
        let sections = FileHeader64::<object::Endianness>::parse(file).ok()?;
        let endian = sections.endian().ok()?;
        let sections = sections.sections(endian, file).ok()?;
        let (entries, link) = sections.dynamic(endian, file).ok()??;
        let strings = sections.strings(endian, file, link).ok()?;
        entries
            .iter()
            .filter(|entry| entry.d_tag(endian) == DT_NEEDED)
            .map(|entry| Some(entry.string(endian, strings).ok()?.to_str_lossy().into()))
            .collect()
    };
    read().unwrap_or_default()
}
