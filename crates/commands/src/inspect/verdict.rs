//! Judges whether a file runs on a GPU.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::inventory::Inventory;
use base::error::{Error, Result};
use base::text;
use binary::target_id::{SPIRV, TargetId};
use wrapper::install::gpus;

#[derive(Serialize)]
pub struct Verdict {
    pub gpu: String,
    /// This is `None` if it cannot be told.
    pub runs: Option<bool>,
    pub why: String,
}

/// The GPUs in the values of `--require`.
pub fn required(lists: &[String]) -> Result<Vec<TargetId>> {
    let is_known = |gpu: &TargetId| {
        let has_usual_features = gpu.features.keys().all(|name| name == "xnack" || name == "sramecc");
        has_usual_features && (gpu.processor.starts_with("gfx") || gpu.processor == SPIRV)
    };
    let parse = |name: String| {
        TargetId::parse(&name).filter(is_known).ok_or(Error::new(
            format!("--require names `{name}`, which is not a GPU target"),
            "write one such as gfx90a or gfx90a:sramecc+:xnack-",
        ))
    };
    // An empty value is kept, so that it is refused.
    let names_in = |list: &String| match text::strings(text::list(list.as_ref())) {
        none if none.is_empty() => vec![list.clone()],
        names => names,
    };
    lists.iter().flat_map(names_in).map(parse).collect()
}

/// A GPU that does not say has the driver's default for XNACK, where there is one.
pub fn of(inventory: &Inventory, gpu: &TargetId) -> Verdict {
    let with_xnack = |is_on| {
        let mut assumed = gpu.clone();
        assumed.features.insert("xnack".into(), is_on);
        judge(inventory, &assumed)
    };
    let stated = gpu.features.get("xnack").copied();
    let (runs, why) = match stated.or(gpus::xnack(&gpu.processor, None, "")) {
        Some(is_on) => with_xnack(is_on),
        None if with_xnack(true).0 == with_xnack(false).0 => with_xnack(false),
        None => (
            None,
            format!(
                "that depends on whether XNACK is on, which is not known; say so with --require {gpu}:xnack- or {gpu}:xnack+"
            ),
        ),
    };
    Verdict { gpu: gpu.to_string(), runs, why }
}

/// A file runs on a GPU only if each of its compilation units has code for it.
fn judge(inventory: &Inventory, gpu: &TargetId) -> (Option<bool>, String) {
    let code_for = |targets: &'_ BTreeSet<TargetId>| {
        let usable = targets.iter().filter(|target| target.runs_on(gpu));
        usable.min_by_key(|target| target.processor != gpu.processor).map(TargetId::to_string)
    };
    let units = &inventory.units;
    let total: usize = units.values().map(|units| units.count).sum();
    let without = units.iter().filter(|(targets, _)| code_for(targets).is_none());
    let lacking: usize = without.clone().map(|(_, units)| units.count).sum();
    let mut targets = units.keys().flatten();
    let why_not = match targets.find(|target| target.processor == gpu.processor) {
        _ if lacking == 0 && inventory.is_out_of_reach() => {
            return (None, "its GPU code cannot be read".into());
        }
        _ if total == 0 && inventory.needed_libraries.is_empty() => "it has no GPU code".into(),
        _ if total == 0 => "it has no GPU code of its own; inspect the libraries that it needs".into(),
        _ if lacking == 0 => {
            let used = units.keys().filter_map(code_for).sorted().dedup().join(", ");
            return (Some(true), format!("it has code for {used}"));
        }
        _ if lacking < total => {
            let examples = Vec::from_iter(without.flat_map(|(_, units)| units.examples.clone()));
            let which = match examples.len() {
                0 => String::new(),
                count if count < lacking => format!(", such as {}", examples.join("; ")),
                _ => format!(": {}", examples.join("; ")),
            };
            format!("{lacking} of its {total} compilation units have no code for that GPU{which}")
        }
        Some(other) => format!("its code for {other} needs other features"),
        None => format!("it has no code for that GPU; build it with --offload-arch={}", gpu.processor),
    };
    (Some(false), why_not)
}
