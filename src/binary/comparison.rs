//! Compares two objects: their host code, and their GPU code kernel by kernel.

use std::collections::{BTreeMap, BTreeSet};

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::contents::{self, Depth, Form};
use super::{Malformed, bundle, code_object};

/// Turns a target's bitcode into an object, so that its functions can be compared.
pub type Lower<'a> = &'a dyn Fn(&str, &[u8]) -> Option<Vec<u8>>;

#[derive(Default)]
pub struct Comparison {
    pub host_differs: bool,
    /// The targets whose code differs, or which only one of the objects has.
    pub targets: BTreeSet<String>,
    pub kernels: BTreeSet<String>,
    /// The GPU functions that differ and are not kernels.
    pub functions: BTreeSet<String>,
}

/// A function's instructions, and whether it is a kernel.
type Function = (Vec<u8>, bool);

pub fn compare(one: &[u8], other: &[u8], lower: Lower) -> Result<Comparison, Malformed> {
    if one == other {
        return Ok(Comparison::default());
    }
    let mut comparison = Comparison {
        host_differs: host_parts(one) != host_parts(other),
        ..Comparison::default()
    };
    let (ones, others) = (images(one)?, images(other)?);
    for target in ones
        .keys()
        .chain(others.keys())
        .filter(|target| ones.get(*target) != others.get(*target))
    {
        if !comparison.targets.insert(target.clone()) {
            continue;
        }
        let [one, other] = [&ones, &others].map(|images| match images.get(target) {
            Some((Form::Bitcode, bitcode)) => {
                functions(&lower(target, bitcode).unwrap_or_default())
            }
            Some((_, code)) => functions(code),
            None => BTreeMap::new(),
        });
        for (name, (_, is_kernel)) in one
            .iter()
            .chain(&other)
            .filter(|(name, _)| one.get(*name) != other.get(*name))
        {
            let list = if *is_kernel {
                &mut comparison.kernels
            } else {
                &mut comparison.functions
            };
            list.insert(super::demangle::demangled(name));
        }
    }
    Ok(comparison)
}

fn images(file: &[u8]) -> Result<BTreeMap<String, (Form, Vec<u8>)>, Malformed> {
    let mut all = BTreeMap::new();
    contents::visit(file, Depth::Code, &mut |images| {
        all.extend(
            images
                .into_iter()
                .map(|image| (image.target, (image.form, image.bytes.into_owned()))),
        );
        Ok(())
    })?;
    Ok(all)
}

/// Everything in an object but its GPU code. A file of any other format counts as one part.
fn host_parts(file: &[u8]) -> Vec<Vec<u8>> {
    if let Ok(bundle) = bundle::Bundle::parse(file) {
        let host = Vec::from_iter(
            bundle
                .entries
                .iter()
                .filter(|entry| bundle::target_of(&entry.id).is_none()),
        );
        return bundle
            .contents(&host, u64::MAX)
            .into_iter()
            .flatten()
            .map(Vec::from)
            .collect();
    }
    let Ok(elf) = object::File::parse(file) else {
        return vec![file.to_vec()];
    };
    let is_gpu_code =
        |name: &[u8]| code_object::version(file).is_some() || super::is_gpu_section(name);
    let sections = elf
        .sections()
        .filter(|section| !section.name_bytes().is_ok_and(is_gpu_code));
    sections
        .map(|section| {
            [
                section.name_bytes().unwrap_or_default(),
                section.data().unwrap_or_default(),
            ]
            .concat()
        })
        .collect()
}

fn functions(code: &[u8]) -> BTreeMap<String, Function> {
    let Ok(elf) = object::File::parse(code) else {
        return BTreeMap::new();
    };
    let kernels = BTreeMap::from_iter(
        code_object::kernels(code)
            .unwrap_or_default()
            .into_iter()
            .map(|kernel| (kernel.symbol.clone(), kernel)),
    );
    let function = |symbol: object::Symbol| {
        let section = elf.section_by_index(symbol.section_index()?).ok()?;
        let (name, instructions) = (
            symbol.name().ok()?,
            section.data_range(symbol.address(), symbol.size()).ok()??,
        );
        // A kernel also differs if it needs other resources.
        let resources = kernels
            .get(name)
            .map(|kernel| format!("{kernel:?}"))
            .unwrap_or_default();
        Some((
            name.to_owned(),
            (
                [instructions, resources.as_bytes()].concat(),
                kernels.contains_key(name),
            ),
        ))
    };
    elf.symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Text)
        .filter_map(function)
        .collect()
}
