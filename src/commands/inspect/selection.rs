//! Chooses and orders the kernels that are shown.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use regex::Regex;
use serde::Serialize;

use super::File;
use super::inventory::NamedKernel;
use crate::binary::code_object::Kernel;
use crate::binary::demangle;
use crate::commands::figures::Column;

#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub file: &'a str,
    pub target: &'a str,
    pub kernel: &'a NamedKernel,
}

/// All the instances of one kernel template, for all targets.
#[derive(Serialize)]
pub struct Template {
    pub name: String,
    pub kernels: usize,
    pub bytes: u64,
}

pub fn kernels(files: &[File]) -> impl Iterator<Item = Located<'_>> {
    files.iter().flat_map(|file| {
        file.inventory.targets.iter().flat_map(|code| {
            code.kernels.iter().flatten().map(|kernel| Located {
                file: &file.path,
                target: &code.target,
                kernel,
            })
        })
    })
}

fn lists(files: &mut [File]) -> impl Iterator<Item = &mut Vec<NamedKernel>> {
    files
        .iter_mut()
        .flat_map(|file| &mut file.inventory.targets)
        .flat_map(|code| &mut code.kernels)
}

/// The worst come first: the largest figure, but the lowest occupancy.
pub fn rank(column: Column, kernel: &Kernel) -> Reverse<Option<u64>> {
    Reverse(column.of(kernel).map(|figure| {
        if column == Column::Occupancy {
            u64::MAX - figure
        } else {
            figure
        }
    }))
}

pub fn keep_matching(files: &mut [File], pattern: &Regex) {
    let names = demangle::names(kernels(files).map(|located| &*located.kernel.details.symbol));
    let matching = names
        .into_iter()
        .filter(|(symbol, name)| pattern.is_match(name) || pattern.is_match(symbol));
    let matching = HashSet::<String>::from_iter(matching.map(|(symbol, _)| symbol.to_owned()));
    lists(files).for_each(|list| list.retain(|kernel| matching.contains(&kernel.details.symbol)));
}

/// Sorts each list, and keeps the `top` worst kernels of all the lists together.
pub fn sort(files: &mut [File], column: Column, top: usize) {
    lists(files).for_each(|list| list.sort_by_key(|kernel| rank(column, &kernel.details)));
    let mut ranks = Vec::new();
    for (number, list) in lists(files).enumerate() {
        ranks.extend(
            list.iter()
                .map(|kernel| (rank(column, &kernel.details), number)),
        );
    }
    ranks.sort_unstable();
    let mut kept = HashMap::<usize, usize>::new();
    ranks
        .iter()
        .take(top)
        .for_each(|(_, number)| *kept.entry(*number).or_default() += 1);
    lists(files)
        .enumerate()
        .for_each(|(number, list)| list.truncate(kept.get(&number).copied().unwrap_or(0)));
}

pub fn fill_in_names(files: &mut [File]) {
    let names = demangle::names(kernels(files).map(|located| &*located.kernel.details.symbol));
    let names = Vec::from_iter(
        kernels(files).map(|located| names[&*located.kernel.details.symbol].clone()),
    );
    lists(files)
        .flatten()
        .zip(names)
        .for_each(|(kernel, name)| kernel.name = name);
}

/// The largest come first.
pub fn templates(files: &[File]) -> Vec<Template> {
    let mut sizes = HashMap::<String, (usize, u64)>::new();
    for Located { kernel, .. } in kernels(files) {
        let (count, bytes) = sizes
            .entry(demangle::template_of(&kernel.details.symbol))
            .or_default();
        (*count, *bytes) = (*count + 1, bytes.saturating_add(kernel.details.bytes));
    }
    let mut templates =
        Vec::from_iter(sizes.into_iter().map(|(name, (kernels, bytes))| Template {
            name,
            kernels,
            bytes,
        }));
    templates.sort_by(|one, other| (other.bytes, &one.name).cmp(&(one.bytes, &other.name)));
    templates
}
