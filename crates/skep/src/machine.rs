//! What the defaults need to know of the machine.

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

/// What is assumed where the system does not say.
const ASSUMED_MEMORY: u64 = 8 << 30;

/// The bytes of memory that this process may use: the machine's, or the tightest limit of its cgroups and `ulimit`.
pub(crate) fn memory() -> u64 {
    static MEMORY: LazyLock<u64> = LazyLock::new(|| {
        let limits = cgroup_limits().into_iter().chain(process_limits());
        size_in("/proc/meminfo", "MemTotal:").into_iter().chain(limits).min().unwrap_or(ASSUMED_MEMORY)
    });
    *MEMORY
}

/// The most bytes of memory that this process has held.
pub(crate) fn peak_memory() -> Option<u64> {
    size_in("/proc/self/status", "VmHWM:")
}

fn size_in(file: &str, label: &str) -> Option<u64> {
    let info = fs::read_to_string(file).ok()?;
    let kilobytes = info.lines().find_map(|line| line.strip_prefix(label))?.trim_end_matches("kB");
    Some(kilobytes.trim().parse::<u64>().ok()? * 1024)
}

fn process_limits() -> Vec<u64> {
    let limits = fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let lines = limits.lines();
    let on_memory =
        lines.filter_map(|line| line.strip_prefix("Max data size").or(line.strip_prefix("Max address space")));
    on_memory.filter_map(|values| values.split_whitespace().next()?.parse().ok()).collect()
}

fn cgroup_limits() -> Vec<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut files = Vec::new();
    for line in groups.lines() {
        let (root, file, group) = match (line.strip_prefix("0::/"), line.split_once(":memory:/")) {
            (Some(group), _) => ("/sys/fs/cgroup", "memory.max", group),
            (_, Some((_, group))) => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        files.extend(Path::new(group).ancestors().map(|group| Path::new(root).join(group).join(file)));
    }
    files.iter().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).collect()
}

/// The user's name, as Hadoop finds it.
pub(crate) fn user() -> String {
    let named = ["HADOOP_USER_NAME", "USER", "LOGNAME"].into_iter().find_map(|key| env::var(key).ok());
    named.unwrap_or_else(|| "anonymous".to_owned())
}
