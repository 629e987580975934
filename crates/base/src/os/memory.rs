//! How much memory is left, and how much a job holds.

use std::path::{Path, PathBuf};

use super::family::Process;
use super::fs;

const CGROUPS: &str = "/sys/fs/cgroup";

/// The files of one version of the kernel's memory controller.
struct Controller {
    /// Its name in `/proc/self/cgroup`, which is also its directory.
    name: &'static str,
    /// Past the lower of these, jobs are throttled or killed.
    limits: &'static [&'static str],
    usage: &'static str,
    /// The lines of `memory.stat` for the page cache, which counts as used but can be taken back.
    page_cache: [&'static str; 2],
}

const CONTROLLERS: [Controller; 2] = [
    Controller {
        name: "",
        limits: &["memory.max", "memory.high"],
        usage: "memory.current",
        page_cache: ["inactive_file", "active_file"],
    },
    Controller {
        name: "memory",
        limits: &["memory.limit_in_bytes"],
        usage: "memory.usage_in_bytes",
        page_cache: ["total_inactive_file", "total_active_file"],
    },
];

/// The bytes that can still be had: the least of what the machine and each cgroup above this process have.
pub fn available() -> Option<u64> {
    let machine = text("/proc/meminfo");
    let in_cgroups = left_in_cgroups(&text("/proc/self/cgroup"), CGROUPS.as_ref());
    let on_machine = field(&machine, "MemAvailable:").map(|kibibytes| kibibytes << 10);
    on_machine.into_iter().chain(in_cgroups).min()
}

fn left_in_cgroups(membership: &str, root: &Path) -> Option<u64> {
    let left_in = |controller: &Controller, directory: PathBuf| {
        let number = |name: &str| text(directory.join(name)).trim().parse::<u64>().ok();
        let limit = controller.limits.iter().filter_map(|name| number(name)).min()?;
        let usage = number(controller.usage)?;
        let stat = text(directory.join("memory.stat"));
        let cached = controller.page_cache.iter().filter_map(|name| field(&stat, name));
        Some(limit.saturating_sub(usage.saturating_sub(cached.sum())))
    };
    let left_under = |line: &str| {
        let (names, path) = line.split_once(':')?.1.split_once(":/")?;
        let controller = CONTROLLERS.iter().find(|known| names.split(',').any(|name| name == known.name))?;
        // In a container, the top of the tree is the container's own cgroup.
        let above = Path::new(path).ancestors();
        above.filter_map(|cgroup| left_in(controller, root.join(names).join(cgroup))).min()
    };
    membership.lines().filter_map(left_under).min()
}

/// The bytes that a process and all that it has started hold now.
pub fn held_by(process: u32) -> u64 {
    let held = |member: Process| field(&text(member.file("status")), "VmRSS:").unwrap_or(0) << 10;
    Process(process).with_descendants().into_iter().map(held).sum()
}

fn text(path: impl AsRef<Path>) -> String {
    fs::read_text(path.as_ref()).unwrap_or_default()
}

/// The number on the line that starts with a name.
fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut args = line.split_whitespace();
        (args.next()? == name).then(|| args.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left(membership: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        left_in_cgroups(membership, root.path())
    }

    #[test]
    fn the_tightest_cgroup_above_counts_and_its_page_cache_is_free() {
        let files = [
            ("job/memory.max", "1000\n"),
            ("job/memory.current", "900\n"),
            ("job/memory.stat", "anon 400\ninactive_file 300\nactive_file 200\n"),
            ("job/step/memory.max", "max\n"),
            ("job/step/memory.current", "5\n"),
        ];
        assert_eq!(left("0::/job/step\n", &files), Some(600));
        assert_eq!(left("0::/other\n", &files), None);
    }

    #[test]
    fn the_lower_of_the_two_limits_counts() {
        for (max, high, expected) in [("1000", "400", 300), ("max", "400", 300), ("1000", "max", 900)] {
            let files = [("job/memory.max", max), ("job/memory.high", high), ("job/memory.current", "100")];
            assert_eq!(left("0::/job\n", &files), Some(expected));
        }
    }

    #[test]
    fn a_container_with_the_first_version_sees_its_cgroup_at_the_top() {
        let files = [("memory/memory.limit_in_bytes", "1000"), ("memory/memory.usage_in_bytes", "300")];
        assert_eq!(left("5:cpu:/docker/a\n4:memory:/docker/a\n0::/\n", &files), Some(700));
    }
}
