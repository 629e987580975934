//! Chooses and orders the kernels that are shown.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use regex::Regex;
use serde::Serialize;

use super::InspectedFile;
use super::inventory::NamedKernel;
use crate::figures::Column;
use binary::code_object::Kernel;
use binary::demangle;

#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub file: &'a str,
    pub target: &'a str,
    pub kernel: &'a NamedKernel,
}

/// All the instances of one kernel template, for all targets.
#[derive(Default, Serialize)]
pub struct Template {
    pub name: String,
    pub kernels: usize,
    pub bytes: u64,
}

pub fn kernels(files: &[InspectedFile]) -> impl Iterator<Item = Located<'_>> {
    files.iter().flat_map(|file| {
        file.inventory.targets.iter().flat_map(|code| {
            code.kernels.iter().flatten().map(|kernel| Located { file: &file.path, target: &code.target, kernel })
        })
    })
}

fn lists(files: &mut [InspectedFile]) -> impl Iterator<Item = &mut Vec<NamedKernel>> {
    let codes = files.iter_mut().flat_map(|file| &mut file.inventory.targets);
    codes.flat_map(|code| &mut code.kernels)
}

/// The worst come first: the largest figure, but the lowest occupancy.
pub fn rank(column: Column, kernel: &Kernel) -> Reverse<Option<u64>> {
    Reverse(column.of(kernel).map(|figure| match column {
        Column::Occupancy => u64::MAX - figure,
        _ => figure,
    }))
}

fn names_in(files: &[InspectedFile]) -> HashMap<String, String> {
    demangle::names(kernels(files).map(|located| &*located.kernel.details.symbol))
}

pub fn keep_matching(files: &mut [InspectedFile], pattern: &Regex) {
    let mut names = names_in(files);
    names.retain(|symbol, name| pattern.is_match(name) || pattern.is_match(symbol));
    for list in lists(files) {
        list.retain(|kernel| names.contains_key(&kernel.details.symbol));
    }
}

/// Sorts each list, and keeps the `top` worst kernels of all the lists together.
pub fn sort(files: &mut [InspectedFile], column: Column, top: usize) {
    let mut ranks = Vec::new();
    for (number, list) in lists(files).enumerate() {
        list.sort_by_key(|kernel| rank(column, &kernel.details));
        ranks.extend(list.iter().map(|kernel| (rank(column, &kernel.details), number)));
    }
    ranks.sort_unstable();
    let kept = ranks.iter().take(top).map(|(_, number)| *number).counts();
    for (number, list) in lists(files).enumerate() {
        list.truncate(kept.get(&number).copied().unwrap_or(0));
    }
}

pub fn fill_in_names(files: &mut [InspectedFile]) {
    let names = names_in(files);
    for kernel in lists(files).flatten() {
        kernel.name.clone_from(&names[&kernel.details.symbol]);
    }
}

/// The largest come first.
pub fn templates(files: &[InspectedFile]) -> Vec<Template> {
    let mut templates = HashMap::<String, Template>::new();
    for Located { kernel, .. } in kernels(files) {
        let name = demangle::template_of(&kernel.details.symbol);
        let template = templates.entry(name.clone()).or_default();
        template.name = name;
        template.kernels += 1;
        template.bytes = template.bytes.saturating_add(kernel.details.bytes);
    }
    let order = |template: &Template| (Reverse(template.bytes), template.name.clone());
    templates.into_values().sorted_by_cached_key(order).collect()
}
