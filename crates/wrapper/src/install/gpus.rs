//! Finds this machine's GPUs as `rocm_agent_enumerator` would, but without starting Python.

use std::ffi::OsString;
use std::path::Path;

use itertools::Itertools;

use crate::settings::{Chosen, Variable};
use base::error::{Error, Result};
use base::os::{Job, fs, process};
use binary::target_id::TargetId;

pub const ENUMERATOR: &str = "bin/rocm_agent_enumerator";
/// What the enumerator prints for a CPU.
pub const NO_GPU: &str = "gfx000";
const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology/nodes";

const NO_RETRY: &str = "/sys/module/amdgpu/parameters/noretry";

/// For these APUs, the driver's default has XNACK on in some kernels and off in others.
const XNACK_MAY_BE_ON: [&str; 4] = ["gfx801", "gfx902", "gfx909", "gfx90c"];

// These are parts of a node's `capability`, as the kernel's kfd_sysfs.h defines them.
const REVISION_BITS: u64 = 0xF << 22;
const SRAM_ECC_BIT: u64 = 1 << 26;

/// The GPUs whose first revision has a target of its own, if the runtime is asked to report it.
const WITH_STRICT_VARIANT: [&str; 1] = ["gfx1250"];

/// One GPU of the driver's topology.
pub struct Node {
    pub name: String,
    capability: Option<u64>,
    is_overridden: bool,
}

/// Names each kind of GPU once.
pub fn detect(rocm: &Path) -> Result<Chosen<Vec<OsString>>> {
    let spacks = Variable::RocminfoPath.path();
    let root = spacks.filter(|root| fs::exists(&root.join(ENUMERATOR)));
    let enumerator = root.as_deref().unwrap_or(rocm).join(ENUMERATOR);
    let usual_list = || fs::resolved(&enumerator).with_file_name("target.lst");
    let list = Variable::TargetList.path().unwrap_or_else(usual_list);

    let mut names = Vec::new();
    let mut reason = "the enumerator's target.lst";
    if fs::exists(&list) {
        names = parse_list(&fs::read_text(&list).map_err(Error::file("read", &list))?);
    }
    if names.is_empty() {
        reason = "the driver's topology";
        for node in nodes()? {
            names.push(node.name);
            if node.is_overridden {
                reason = Variable::GpuOverride.name();
            }
        }
    }
    if names.is_empty() {
        let printed = process::answer(&Job::new(&enumerator, ["-t", "GPU"])).unwrap_or_default();
        names = parse_list(&printed);
        reason = "rocm_agent_enumerator";
    }
    let names = names.into_iter().unique().map(OsString::from);
    Ok(Chosen::found(names.collect(), reason))
}

/// Each kind of GPU in the driver's topology, with the features that the runtime would report.
pub fn with_features() -> Result<Vec<TargetId>> {
    let describe = |node: Node| {
        let mut gpu = TargetId::parse(&node.name)?;
        let noretry = fs::read_text(NO_RETRY.as_ref()).unwrap_or_default();
        let xnack = xnack(&gpu.processor, Variable::Xnack.text().as_deref(), &noretry);
        let sramecc = node.capability.map(|bits| bits & SRAM_ECC_BIT != 0);
        for (name, state) in [("xnack", xnack), ("sramecc", sramecc)] {
            gpu.features.extend(state.map(|is_on| (name.into(), is_on)));
        }
        Some(gpu)
    };
    Ok(nodes()?.into_iter().filter_map(describe).unique().collect())
}

/// Whether XNACK is on, as far as `HSA_XNACK` and the driver's `noretry` tell.
pub fn xnack(processor: &str, asked: Option<&str>, noretry: &str) -> Option<bool> {
    match (asked, noretry.trim()) {
        (Some("1"), _) => Some(true),
        (Some("0"), _) | (_, "1") => Some(false),
        (_, "0") => Some(true),
        _ => (!XNACK_MAY_BE_ON.contains(&processor)).then_some(false),
    }
}

fn nodes() -> Result<Vec<Node>> {
    let topology = Variable::Topology.path().unwrap_or(TOPOLOGY.into());
    let reports_strict = Variable::DisableStrict.get() == Some("0".into());
    let mut nodes = Vec::new();
    for directory in fs::entries(&topology) {
        // Under a scheduler, the nodes of other jobs' GPUs cannot be read.
        let properties = fs::read_text(&directory.join("properties")).unwrap_or_default();
        let Some(mut node) = parse_node(&properties) else {
            continue;
        };
        if let Some((variable, setting)) = Variable::GpuOverride.for_node(fs::name(&directory)) {
            let cause = format!("{variable}={setting} is not a GPU version");
            let invalid = Error::new(cause, "write three numbers, such as 10.3.0");
            node.name = parse_override(&setting).ok_or(invalid)?;
            node.is_overridden = true;
        }
        let is_first_revision = node.capability.map(|bits| bits & REVISION_BITS) == Some(0);
        if reports_strict && is_first_revision && WITH_STRICT_VARIANT.contains(&&*node.name) {
            node.name += "-strict";
        }
        nodes.push(node);
    }
    Ok(nodes)
}

/// The names in `target.lst` or in the enumerator's output, without their features.
pub fn parse_list(text: &str) -> Vec<String> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_';
    text.lines()
        .filter_map(|line| line.trim().split(ends_name).next())
        .map(str::to_ascii_lowercase)
        .filter(|name| name.starts_with("gfx") && name != "gfx" && name != NO_GPU)
        .collect()
}

/// The GPU that one node's `properties` describe. A CPU's node has none.
pub fn parse_node(properties: &str) -> Option<Node> {
    let number = |key: &str| {
        let lines = properties.lines().map(str::trim);
        let mut pairs = lines.filter_map(|line| line.split_once(char::is_whitespace));
        let (_, value) = pairs.find(|(name, _)| *name == key)?;
        value.trim().parse::<u64>().ok()
    };
    let version = number("gfx_target_version").filter(|&version| version != 0)?;
    let name = gpu_name(version / 10000, version / 100 % 100, version % 100);
    Some(Node { name, capability: number("capability"), is_overridden: false })
}

pub fn parse_override(setting: &str) -> Option<String> {
    let numbers = setting.split('.').map(|part| part.trim().parse().ok());
    let (major, minor, step) = numbers.collect_tuple()?;
    Some(gpu_name(major?, minor?, step?))
}

fn gpu_name(major: u64, minor: u64, step: u64) -> String {
    format!("gfx{major}{minor:x}{step:x}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn xnack_follows_the_variable_then_the_driver_and_may_be_unknown() {
        for (processor, asked, noretry, is_on) in [
            ("gfx90a", None, "-1\n", Some(false)),
            ("gfx90a", None, "0\n", Some(true)),
            ("gfx90a", Some("0"), "0\n", Some(false)),
            ("gfx90c", None, "", None),
            ("gfx902", None, "1\n", Some(false)),
            ("gfx902", Some("1"), "", Some(true)),
        ] {
            assert_eq!(super::xnack(processor, asked, noretry), is_on, "{processor} {asked:?} {noretry}");
        }
    }
}
