//! Which limit stands in the way of a real-time run, and how to lift it.

use super::machine::system_text;

/// The bit of `CAP_SYS_NICE` in a set of capabilities.
const SYS_NICE: u64 = 1 << 23;

/// Why this process was refused real-time scheduling, and how to get it.
pub fn realtime_advice() -> String {
    let [limits, status, groups] =
        ["limits", "status", "cgroup"].map(|name| system_text(&format!("/proc/self/{name}")));
    advice(&limits, &status, &groups)
}

/// Why memory could not be locked, and how to allow it.
pub fn memory_advice() -> String {
    let limits = system_text("/proc/self/limits");
    format!(
        "memory could not be locked (RLIMIT_MEMLOCK: {} bytes), so the kernel may page it out\n  \
         = help: `ulimit -l unlimited`; in Docker, `--ulimit memlock=-1`",
        soft_limit(&limits, "Max locked memory")
    )
}

pub fn soft_limit<'a>(limits: &'a str, name: &str) -> &'a str {
    limits.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()).unwrap_or("unknown")
}

pub fn has_capability(status: &str, bit: u64) -> bool {
    let set =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("CapEff:")?.trim(), 16).ok());
    set.is_some_and(|set| set & bit != 0)
}

/// Whether a version 1 hierarchy has the `cpu` controller, by the lines of /proc/self/cgroup.
fn has_version_1(groups: &str) -> bool {
    groups
        .lines()
        .filter_map(|line| line.split(':').nth(1))
        .any(|names| names.split(',').any(|name| name == "cpu"))
}

fn advice(limits: &str, status: &str, groups: &str) -> String {
    let limit = soft_limit(limits, "Max realtime priority");
    if has_capability(status, SYS_NICE) || !matches!(limit, "0" | "1" | "unknown") {
        let way = if has_version_1(groups) {
            "give the group a cpu.rt_runtime_us (in Docker, `--cpu-rt-runtime 950000`), or run outside it"
        } else {
            "with cgroup v2 and CONFIG_RT_GROUP_SCHED only the root group has one: move there with \
             `echo $$ > /sys/fs/cgroup/cgroup.procs`, or set kernel.sched_rt_runtime_us to -1"
        };
        return format!(
            "real-time scheduling was refused, though the process has the right to ask for it\n  \
             = note: its control group may have no real-time budget, or it is in a sandbox or user namespace\n  \
             = help: {way}"
        );
    }
    format!(
        "real-time scheduling was refused: RLIMIT_RTPRIO is {limit}, and the process lacks CAP_SYS_NICE\n  \
         = help: run as root, or add `USER - rtprio 99` to /etc/security/limits.conf and log in again\n  \
         = help: in Docker, add `--cap-add SYS_NICE --ulimit rtprio=99 --ulimit memlock=-1`"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_names_the_limit_that_is_in_the_way() {
        let limits = |limit| format!("Max nice priority  0  0\nMax realtime priority     {limit}    99\n");
        let version_2 = advice(&limits(99), "", "3:cpuset:/\n0::/user.slice\n");
        assert!(version_2.contains("cgroup v2") && !version_2.contains("cpu.rt_runtime_us"), "{version_2}");
        let advice = |limits: &str, status| advice(limits, status, "2:cpu,cpuacct:/docker\n0::/\n");
        assert!(advice(&limits(99), "").contains("cpu.rt_runtime_us"));
        assert!(advice(&limits(0), "CapEff:\t00000000a80425fb\n").contains("RLIMIT_RTPRIO is 0"));
        assert!(advice(&limits(0), "CapEff:\t000001ffffffffff\n").contains("control group"));
        assert!(advice(&limits(99), "CapEff:\t0000000000000000\n").contains("control group"));
    }
}
