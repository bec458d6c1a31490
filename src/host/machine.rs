//! What this machine is, and what it lets this process do.

use std::fs;

use super::cpus::{allowed, confine};
use super::ffi;
use crate::deployment::Deployment;
use crate::error::{Error, Result};
use crate::model::{Choices, Model};
use crate::platform::Platform;
use crate::trace::Throttle;

const RELEASE: &str = "/proc/sys/kernel/osrelease";

#[derive(Clone, Debug)]
pub struct Machine {
    /// The CPUs that this process may use. Core n of a model runs on the nth.
    pub cpus: Vec<u32>,
    /// Whether the process may schedule in real time.
    pub realtime: bool,
    /// The levels that a model may use. The watchdog has one more.
    pub levels: usize,
    pub throttle: Option<Throttle>,
}

impl Machine {
    /// Also drops any real-time priority that the calling thread inherited, so that neither it nor
    /// the threads that it starts compete with the tasks.
    pub fn probe() -> Self {
        ffi::hm_set_level(ffi::HM_LEVEL_NORMAL);
        let granted = ffi::hm_levels_granted();
        let realtime = granted >= 2;
        let budget = |prefix: &str| {
            let setting = |name| system_text(&format!("{prefix}rt_{name}_us"));
            budget(&setting("runtime"), &setting("period"))
        };
        let budgets = [
            budget("/proc/sys/kernel/sched_"),
            budget("/sys/fs/cgroup/cpu/cpu."),
            fair_server(&system_text(RELEASE)),
        ];
        Self {
            cpus: allowed(),
            realtime,
            levels: usize::try_from(if realtime { granted } else { ffi::hm_levels() } - 1).unwrap_or(0),
            throttle: budgets.into_iter().flatten().min_by_key(|limit| limit.runtime * 1000 / limit.period),
        }
    }

    /// The same, if levels may only be the `priorities` of SCHED_FIFO, and with `cpus` before all others.
    pub fn probe_within(cpus: &[u32], priorities: Option<(u32, u32)>) -> Result<Self> {
        if let Some((lowest, highest)) = priorities
            && ffi::hm_use_priorities(lowest as i32, highest as i32) != ffi::HM_OK
        {
            return Err(Error::new(format!("cannot keep to the priorities {lowest}-{highest}"))
                .help("give two or more within 1-99, such as 10-49"));
        }
        let mut machine = Self::probe();
        // An isolated CPU lies outside the allowed set, so only trying tells.
        let refused = cpus.iter().find(|&&cpu| !confine(&[cpu]));
        confine(&machine.cpus);
        if let Some(cpu) = refused {
            return Err(Error::new(format!("this process may not use CPU {cpu}"))
                .help("name CPUs that are online and in its cpuset"));
        }
        machine.cpus.retain(|cpu| !cpus.contains(cpu));
        machine.cpus.splice(..0, cpus.iter().copied());
        Ok(machine)
    }

    /// This machine's limits, with no costs.
    pub fn limits(&self) -> Platform {
        Platform {
            description: self.description(),
            cpus: Some(self.cpus.len()),
            priority_levels: Some(self.levels),
            tick: ffi::hm_tick().max(1).unsigned_abs(),
            atomic_bytes: size_of::<usize>() as u64,
            throttle: self.throttle,
            ..Platform::default()
        }
    }

    /// `platform`, with no limit beyond this machine's.
    pub fn narrow(&self, platform: Platform) -> Platform {
        Platform {
            priority_levels: Some(
                platform.priority_levels.map_or(self.levels, |levels| levels.min(self.levels)),
            ),
            atomic_bytes: platform.atomic_bytes.min(size_of::<usize>() as u64),
            throttle: platform.throttle.or(self.throttle),
            ..platform
        }
    }

    fn description(&self) -> String {
        let cpuinfo = system_text("/proc/cpuinfo");
        let processor =
            cpuinfo.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1));
        format!(
            "{}, Linux {}{}",
            processor.map_or(std::env::consts::ARCH, str::trim),
            system_text(RELEASE).trim(),
            if self.realtime { "" } else { ", without real-time rights" }
        )
    }

    /// Refuses a model that this machine cannot run, whatever is chosen for it.
    pub fn admit(&self, model: &Model) -> Result<()> {
        let (name, cpus) = (&model.source.name, self.cpus.len());
        if model.cores > cpus {
            return Err(Error::new(format!(
                "{name} needs {} cores, and this process may use {cpus}",
                model.cores
            ))
            .help(format!("set cores = {cpus}, or allow it more CPUs (taskset, or a container's cpuset)"))
            .help("`hemiola plan` and `hemiola analyze` work for any number of cores"));
        }
        self.limits().admit(model)
    }

    /// Refuses choices that need more priority levels than this process has.
    pub fn admit_choices(&self, model: &Model, choices: &Choices) -> Result<()> {
        let limits = self.limits();
        let deployment = Deployment::borrowing(model, &limits, choices);
        let needed = deployment.levels().needed() + 1;
        deployment.admitted().map(drop).map_err(|error| {
            if usize::try_from(ffi::hm_levels()).is_ok_and(|all| needed <= all) {
                error.help(format!("or raise the limit on real-time priorities: `ulimit -r {needed}`"))
            } else {
                error
            }
        })
    }
}

/// A file under /proc, or nothing if it is hidden from this process.
pub fn system_text(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

/// Since 6.12, Linux gives starved normal threads 50ms of each second, whatever its other settings.
fn fair_server(release: &str) -> Option<Throttle> {
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(|number| number.parse::<u32>().ok());
    let version = (numbers.next()??, numbers.next()??);
    (version >= (6, 12)).then_some(Throttle { runtime: 950_000_000, period: 1_000_000_000 })
}

/// From a pair of the kernel's settings, in microseconds. A runtime of -1 sets no limit.
fn budget(runtime: &str, period: &str) -> Option<Throttle> {
    let time = |text: &str| Some(u64::from(text.trim().parse::<u32>().ok()?) * 1000);
    Some(Throttle { runtime: time(runtime)?, period: time(period)? })
        .filter(|limit| limit.runtime < limit.period)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn throttling_is_read_from_the_settings_and_the_version_of_the_kernel() {
        let stock = Throttle { runtime: 950_000_000, period: 1_000_000_000 };
        assert_eq!(budget("950000\n", "1000000\n"), Some(stock));
        assert_eq!((fair_server("6.12.0-rc1\n"), fair_server("6.1.0-13-amd64\n")), (Some(stock), None));
        for runtime in ["-1\n", "1000000\n", ""] {
            assert_eq!(budget(runtime, "1000000\n"), None);
        }
    }

    #[test]
    fn a_low_limit_on_priorities_is_named() {
        let text = r#"format = 1
            cores = 1
            task = [{ name = "a", period = "1s", wcet = "1ms", priority = 1 },
                    { name = "b", period = "1s", wcet = "1ms", priority = 2 }]"#;
        let model = Model::parse("m", text).unwrap();
        let machine = Machine { cpus: vec![0], realtime: true, levels: 1, throttle: None };
        let error = machine.admit_choices(&model, &model.choices().unwrap()).unwrap_err().to_string();
        assert!(error.contains("needs 2 priority levels") && error.contains("ulimit -r 3"), "{error}");
    }
}
