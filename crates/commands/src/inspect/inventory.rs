//! Lists the GPU code in a file.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::package::{self, File};
use base::error::Result;
use binary::Malformed;
use binary::code_object::{self, Kernel};
use binary::contents::{self, CodeForm, Depth, Image, Whereabouts};
use binary::demangle::demangled;
use binary::target_id::TargetId;

const MOST_EXAMPLES: usize = 3;

#[derive(Default, Serialize)]
pub struct Inventory {
    pub targets: Vec<Code>,
    /// The `.kpack` archives that the GPU code was moved to.
    pub kpack_archives: Vec<String>,
    /// The objects that are LLVM bitcode with GPU code in it, which cannot be read.
    pub bitcode_objects: Vec<String>,
    /// The room that its compressed bundles take in the file.
    pub compressed_bytes: u64,
    /// For a file without GPU code, the shared libraries that may have it.
    pub needed_libraries: Vec<String>,
    /// The compilation units, by the set of targets that they have.
    #[serde(skip)]
    pub units: BTreeMap<BTreeSet<TargetId>, Units>,
    #[serde(skip)]
    pub is_of_known_format: bool,
}

#[derive(Default)]
pub struct Units {
    pub count: usize,
    /// For some of them, a short description of which they are.
    pub examples: Vec<String>,
}

/// All of a file's code of one form for one target.
#[derive(Serialize)]
pub struct Code {
    pub target: String,
    #[serde(flatten)]
    pub form: CodeForm,
    /// How many compilation units or device links it comes from.
    pub count: usize,
    /// The size before any compression.
    pub bytes: u64,
    pub compressed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernels: Option<Vec<NamedKernel>>,
}

#[derive(Serialize)]
pub struct NamedKernel {
    /// It is filled in only for the kernels that are shown.
    pub name: String,
    #[serde(flatten)]
    pub details: Kernel,
    /// The number of its code object among those that were saved.
    #[serde(skip)]
    pub saved_as: usize,
}

/// Gets each image with the name of its file and with its kernels, of which it may drop some.
pub type Filter<'f> = &'f mut dyn FnMut(&str, &Image, &mut Vec<NamedKernel>);

impl Inventory {
    pub fn of(file: &File, depth: Depth, filter: Filter) -> Result<Self> {
        let mut inventory = Self { is_of_known_format: file.is_archive, ..Self::default() };
        for part in &file.parts {
            let place = contents::visit(part.bytes, depth, &mut |images| {
                inventory.add_unit(&part.name, file.is_archive, &images, depth, filter)?;
                (part.release)();
                Ok(())
            });
            match place.map_err(|error| package::damaged(&part.name, error))? {
                Whereabouts::Inside => {}
                Whereabouts::Archives(archives) => inventory.kpack_archives.extend(archives),
                Whereabouts::Bitcode => inventory.bitcode_objects.push(part.name.clone()),
                Whereabouts::UnknownFormat => continue,
            }
            inventory.is_of_known_format = true;
        }
        if let [part] = &file.parts[..]
            && !inventory.has_gpu_code()
        {
            inventory.needed_libraries = contents::needed_libraries(part.bytes);
        }
        inventory.targets.sort_by_cached_key(|code| (code.target.clone(), code.form));
        Ok(inventory)
    }

    fn add_unit(
        &mut self,
        name: &str,
        is_member: bool,
        images: &[Image],
        depth: Depth,
        filter: Filter,
    ) -> Result<(), Malformed> {
        let mut some_kernel = None;
        for image in images {
            let has_kernels = depth == Depth::Code && matches!(image.form, CodeForm::CodeObject(_));
            let found = has_kernels.then(|| code_object::kernels(&image.bytes));
            let found = found.transpose()?.unwrap_or_default();
            some_kernel = some_kernel.or_else(|| Some(found.first()?.symbol.clone()));
            let mut kernels = Vec::from_iter(found.into_iter().map(|details| NamedKernel {
                name: String::new(),
                details,
                saved_as: 0,
            }));
            filter(name, image, &mut kernels);
            let code = self.code_for(image, depth);
            code.count += 1;
            code.bytes = code.bytes.saturating_add(image.size);
            code.compressed |= image.compressed_size.is_some();
            if let Some(all) = &mut code.kernels {
                all.extend(kernels);
            }
        }
        let compressed = images.first().and_then(|image| image.compressed_size);
        self.compressed_bytes += compressed.unwrap_or(0);
        let targets = images.iter().filter_map(|image| TargetId::parse(&image.target));
        let targets = BTreeSet::from_iter(targets);
        if !targets.is_empty() {
            let units = self.units.entry(targets).or_default();
            units.count += 1;
            match some_kernel {
                _ if units.examples.len() == MOST_EXAMPLES => {}
                _ if is_member => units.examples.push(name.into()),
                Some(kernel) => units.examples.push(format!("the one with {}", demangled(&kernel))),
                None => {}
            }
        }
        Ok(())
    }

    fn code_for(&mut self, image: &Image, depth: Depth) -> &mut Code {
        let is_same = |code: &Code| code.target == image.target && code.form == image.form;
        let index = self.targets.iter().position(is_same).unwrap_or_else(|| {
            self.targets.push(Code {
                target: image.target.clone(),
                form: image.form,
                count: 0,
                bytes: 0,
                compressed: false,
                kernels: (depth == Depth::Code).then(Vec::new),
            });
            self.targets.len() - 1
        });
        &mut self.targets[index]
    }

    pub fn is_out_of_reach(&self) -> bool {
        !self.kpack_archives.is_empty() || !self.bitcode_objects.is_empty()
    }

    pub fn has_gpu_code(&self) -> bool {
        !self.targets.is_empty() || self.is_out_of_reach()
    }
}
