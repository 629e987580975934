//! The GPUs of this machine, as `rocm_agent_enumerator` would report them, but without starting Python.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::os::{Job, fs, process};
use crate::settings::Variable;
use crate::source::Chosen;

pub const ENUMERATOR: &str = "bin/rocm_agent_enumerator";
/// What the enumerator prints for a CPU.
pub const NO_GPU: &str = "gfx000";
const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology/nodes";

/// Names each kind of GPU once.
pub fn detect(rocm: &Path) -> Result<Chosen<Vec<OsString>>> {
    let enumerator = Variable::RocminfoPath
        .path()
        .map(|prefix| prefix.join(ENUMERATOR))
        .filter(|spacks| fs::exists(spacks))
        .unwrap_or_else(|| rocm.join(ENUMERATOR));
    let list = Variable::TargetList
        .path()
        .unwrap_or_else(|| fs::resolved(&enumerator).with_file_name("target.lst"));
    let topology = Variable::Topology
        .path()
        .unwrap_or_else(|| PathBuf::from(TOPOLOGY));

    let listed = if fs::exists(&list) {
        fs::read_text(&list).map_err(Error::file("read", &list))?
    } else {
        String::new()
    };
    let listed = parse_list(&listed);
    let (names, reason) = if !listed.is_empty() {
        (listed, "the enumerator's target.lst")
    } else if fs::is_dir(&topology) {
        from_topology(&topology)?
    } else {
        (
            parse_list(&process::answer(&Job::new(&enumerator, ["-t", "GPU"])).unwrap_or_default()),
            "rocm_agent_enumerator",
        )
    };
    let mut distinct = Vec::new();
    for name in names.into_iter().map(OsString::from) {
        if !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    Ok(Chosen::found(distinct, reason))
}

fn from_topology(topology: &Path) -> Result<(Vec<String>, &'static str)> {
    // Under a scheduler, the nodes of other jobs' GPUs cannot be read.
    let nodes = fs::entries(topology)
        .into_iter()
        .filter_map(|node| fs::read_text(&node.join("properties")).ok());
    let names: Vec<_> = nodes
        .filter_map(|properties| parse_node(&properties))
        .collect();
    let Some(setting) = Variable::GpuOverride.text().filter(|_| !names.is_empty()) else {
        return Ok((names, "the driver's topology"));
    };
    let name = parse_override(&setting).ok_or_else(|| {
        Error::new(
            format!("HSA_OVERRIDE_GFX_VERSION={setting} is not a GPU version"),
            "write three numbers, such as 10.3.0",
        )
    })?;
    Ok((vec![name], "HSA_OVERRIDE_GFX_VERSION"))
}

/// The names in `target.lst` or the enumerator's output, without their features.
pub fn parse_list(text: &str) -> Vec<String> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_';
    let name = |line: &str| {
        line.trim()
            .split(ends_name)
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase()
    };
    text.lines()
        .map(name)
        .filter(|name| name.starts_with("gfx") && name != "gfx" && name != NO_GPU)
        .collect()
}

/// The GPU that one node's `properties` describe. A CPU's node has none.
pub fn parse_node(properties: &str) -> Option<String> {
    let value = properties
        .lines()
        .find_map(|line| line.trim().strip_prefix("gfx_target_version"))?;
    let version = value
        .trim()
        .parse::<u32>()
        .ok()
        .filter(|&version| version != 0)?;
    Some(gpu_name(
        version / 10000,
        version / 100 % 100,
        version % 100,
    ))
}

pub fn parse_override(setting: &str) -> Option<String> {
    let numbers = setting
        .split('.')
        .map(|part| part.trim().parse().ok())
        .collect::<Option<Vec<_>>>()?;
    let [major, minor, step] = numbers[..] else {
        return None;
    };
    Some(gpu_name(major, minor, step))
}

fn gpu_name(major: u32, minor: u32, step: u32) -> String {
    format!("gfx{major}{minor:x}{step:x}")
}
