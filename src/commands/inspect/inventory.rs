//! Takes stock of the GPU code in a file, and judges whether it runs on a GPU.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use crate::binary::Malformed;
use crate::binary::archive::{self, Archive};
use crate::binary::code_object::{self, Kernel};
use crate::binary::contents::{self, Depth, Form, Image, Place};
use crate::binary::target_id::TargetId;
use crate::error::{Error, Result};
use crate::os::fs;

#[derive(Default, Serialize)]
pub struct Inventory {
    pub targets: Vec<Code>,
    /// The `.kpack` archives that the GPU code was moved to.
    pub kpack_archives: Vec<String>,
    /// The objects that are LLVM bitcode with GPU code in it, which cannot be read.
    pub bitcode_objects: Vec<String>,
    /// Each set of targets that some compilation unit has, with the number of such units.
    #[serde(skip)]
    units: BTreeMap<BTreeSet<TargetId>, usize>,
}

/// All of a file's code of one form for one target.
#[derive(Serialize)]
pub struct Code {
    pub target: String,
    #[serde(flatten)]
    pub form: Form,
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
    pub name: String,
    #[serde(flatten)]
    pub details: Kernel,
}

#[derive(Serialize)]
pub struct Verdict {
    pub gpu: String,
    /// This is `None` if the code is out of reach.
    pub runs: Option<bool>,
    pub why: String,
}

impl Inventory {
    pub fn of(path: &Path, depth: Depth) -> Result<Self> {
        let file = fs::map(path).map_err(Error::file("read", path))?;
        let damaged = |name: &str, damage: &dyn std::fmt::Display| {
            Error::new(
                format!("{name} is damaged or cut short: {damage}"),
                "build, copy or install it again",
            )
        };
        let (mut inventory, name) = (Self::default(), path.display().to_string());
        if archive::is_archive(&file) {
            let archive = Archive::open(path).map_err(|damage| damaged(&name, &damage))?;
            for member in &archive.members {
                let name = archive.name_of(member);
                inventory
                    .add(&name, member.bytes(), depth, &|| member.release())
                    .map_err(|damage| damaged(&name, &damage))?;
            }
        } else if !inventory
            .add(&name, &file, depth, &|| file.release())
            .map_err(|damage| damaged(&name, &damage))?
        {
            return Err(Error::new(
                format!(
                    "{name} is not an object, archive, executable, shared library or code object"
                ),
                "name a file that a compiler or a linker has made",
            ));
        }
        inventory
            .targets
            .sort_by_cached_key(|code| (code.target.clone(), code.form));
        Ok(inventory)
    }

    /// Returns whether the file is of a known format. `release` frees what has been read so far.
    fn add(
        &mut self,
        name: &str,
        file: &[u8],
        depth: Depth,
        release: &dyn Fn(),
    ) -> Result<bool, Malformed> {
        let place = contents::visit(file, depth, &mut |images| {
            self.add_unit(&images, depth)?;
            release();
            Ok(())
        })?;
        match place {
            Place::Inside => {}
            Place::Archives(archives) => self.kpack_archives.extend(archives),
            Place::Bitcode => self.bitcode_objects.push(name.into()),
            Place::UnknownFormat => return Ok(false),
        }
        Ok(true)
    }

    fn add_unit(&mut self, images: &[Image], depth: Depth) -> Result<(), Malformed> {
        let targets = BTreeSet::from_iter(
            images
                .iter()
                .filter_map(|image| TargetId::parse(&image.target)),
        );
        if !targets.is_empty() {
            *self.units.entry(targets).or_default() += 1;
        }
        for image in images {
            let known = self
                .targets
                .iter()
                .position(|code| code.target == image.target && code.form == image.form);
            let index = known.unwrap_or_else(|| {
                let kernels = (depth == Depth::Code).then(Vec::new);
                self.targets.push(Code {
                    target: image.target.clone(),
                    form: image.form,
                    count: 0,
                    bytes: 0,
                    compressed: false,
                    kernels,
                });
                self.targets.len() - 1
            });
            let code = &mut self.targets[index];
            (code.count, code.bytes) = (code.count + 1, code.bytes.saturating_add(image.size));
            code.compressed |= image.is_compressed;
            if let (Some(kernels), Form::CodeObject(_)) = (&mut code.kernels, image.form) {
                let named = |details: Kernel| NamedKernel {
                    name: crate::binary::demangle::demangled(&details.symbol),
                    details,
                };
                kernels.extend(code_object::kernels(&image.bytes)?.into_iter().map(named));
            }
        }
        Ok(())
    }

    pub fn is_out_of_reach(&self) -> bool {
        !self.kpack_archives.is_empty() || !self.bitcode_objects.is_empty()
    }

    /// A file runs on a GPU only if each of its compilation units has code for it.
    pub fn verdict(&self, gpu: &TargetId) -> Verdict {
        let code_for = |targets: &'_ BTreeSet<TargetId>| {
            let usable = targets.iter().filter(|target| target.runs_on(gpu));
            usable
                .min_by_key(|target| target.processor != gpu.processor)
                .map(TargetId::to_string)
        };
        let total: usize = self.units.values().sum();
        let lacking: usize = self
            .units
            .iter()
            .filter(|(targets, _)| code_for(targets).is_none())
            .map(|(_, count)| count)
            .sum();
        let used =
            Vec::from_iter(BTreeSet::from_iter(self.units.keys().filter_map(code_for))).join(", ");
        let similar = self
            .units
            .keys()
            .flatten()
            .find(|target| target.processor == gpu.processor);
        let (runs, why) = match similar {
            _ if lacking == 0 && self.is_out_of_reach() => {
                (None, "its GPU code cannot be read".into())
            }
            _ if total == 0 => (Some(false), "it has no GPU code".into()),
            _ if lacking == 0 => (Some(true), format!("it has code for {used}")),
            _ if lacking < total => (
                Some(false),
                format!("{lacking} of its {total} compilation units have no code for that GPU"),
            ),
            Some(other) => (
                Some(false),
                format!("its code for {other} needs other features"),
            ),
            None => (
                Some(false),
                format!(
                    "it has no code for that GPU; build it with --offload-arch={}",
                    gpu.processor
                ),
            ),
        };
        Verdict {
            gpu: gpu.to_string(),
            runs,
            why,
        }
    }
}
