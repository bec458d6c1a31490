//! What differs from core to core: costs, and load that is not the model's.

use std::fmt::Write;

use super::{Costs, Platform, file};
use crate::input::{Fields, Problems};
use crate::model::{CoreId, MOST_CORES};
use crate::time::{self, Ns};

const FOREIGN_KEYS: &[&str] = &["name", "core", "time", "period", "jitter"];
const MOST_FOREIGN: usize = 1000;

/// Work outside the model, such as a driver's interrupts. It outranks everything, and no lock masks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Foreign {
    pub name: String,
    /// The cores that each carry all of it, ascending. Empty: all.
    pub cores: Vec<CoreId>,
    /// The longest that it runs each time.
    pub time: Ns,
    /// The least gap between two arrivals.
    pub period: Ns,
    pub jitter: Ns,
}

impl Platform {
    pub(crate) fn costs_on(&self, core: CoreId) -> &Costs {
        self.core_costs.get(&core).unwrap_or(&self.costs)
    }

    /// The costs of every kind of core.
    pub(crate) fn all_costs(&self) -> impl Iterator<Item = &Costs> + Clone {
        [&self.costs].into_iter().chain(self.core_costs.values())
    }

    pub(crate) fn foreign_on(&self, core: CoreId) -> impl Iterator<Item = &Foreign> {
        self.foreign.iter().filter(move |source| source.cores.is_empty() || source.cores.contains(&core))
    }

    /// Whether anything but copying costs time.
    pub(crate) fn has_overheads(&self) -> bool {
        let rest =
            |costs: &Costs| Costs { copy: 0, copy_per_kib: 0, interference_percent: 0, ..costs.clone() };
        self.all_costs().any(|costs| rest(costs) != Costs::default())
    }

    /// Whether the two cores cost the same and carry the same foreign load.
    pub(crate) fn are_alike(&self, one: CoreId, other: CoreId) -> bool {
        self.costs_on(one) == self.costs_on(other) && self.foreign_on(one).eq(self.foreign_on(other))
    }
}

/// Reads the `[[core_costs]]` and `[[foreign]]` tables into a platform that has its common costs.
pub fn read(platform: &mut Platform, root: &Fields<'_>, problems: &mut Problems) {
    let count = platform.cpus.unwrap_or(MOST_CORES).min(MOST_CORES);
    let keys = [&["core"], file::cost_keys().as_slice()].concat();
    for item in root.items("core_costs") {
        let Some(fields) = item.table("table of a core's costs", &keys, problems) else { continue };
        fields.require("core", "1", problems);
        let costs = file::costs(&fields, &platform.costs, problems);
        for core in cores(&fields, count, problems) {
            if platform.core_costs.insert(core, costs.clone()).is_some() {
                problems
                    .add(&fields.span_of("core"), format_args!("core {core} already has costs of its own"))
                    .help("join the two tables");
            }
        }
    }
    let items = root.items("foreign");
    if let Some(extra) = items.get(MOST_FOREIGN) {
        return problems
            .add(&extra.span(), format_args!("this platform has {} sources of foreign load", items.len()))
            .help(format_args!("the limit is {MOST_FOREIGN}"));
    }
    for item in items {
        let Some(fields) = item.table("foreign load", FOREIGN_KEYS, problems) else { continue };
        let name = fields.require("name", "\"ethernet\"", problems).and_then(|value| value.text(problems));
        let [time, period] = [("time", "\"20us\""), ("period", "\"1ms\"")].map(|(key, example)| {
            fields.require(key, example, problems).and_then(|value| value.positive_duration(problems))
        });
        if time.zip(period).is_some_and(|(time, period)| time >= period) {
            problems
                .add(&fields.span_of("time"), "this load leaves nothing of its core")
                .help("give a `time` below the `period`");
        }
        platform.foreign.push(Foreign {
            name: name.unwrap_or("").to_owned(),
            cores: cores(&fields, count, problems),
            time: time.unwrap_or(1),
            period: period.unwrap_or(1),
            jitter: fields.duration("jitter", problems).unwrap_or(0),
        });
    }
}

fn cores(fields: &Fields<'_>, count: usize, problems: &mut Problems) -> Vec<CoreId> {
    let items = fields.items("core");
    if let Some(list) = fields.get("core").filter(|_| items.is_empty()) {
        problems.add(&list.span(), "this list names no core").help("name one");
    }
    let numbers = items.into_iter().filter_map(|item| item.integer(0..=count as i64 - 1, problems));
    let mut cores: Vec<CoreId> = numbers.map(|core| CoreId(core as usize)).collect();
    cores.sort_unstable();
    cores.dedup();
    cores
}

pub fn write(platform: &Platform, text: &mut String) {
    for (core, costs) in &platform.core_costs {
        _ = writeln!(text, "\n[[core_costs]]\ncore = {core}");
        for (setting, _) in
            settings(costs).zip(settings(&platform.costs)).filter(|(own, common)| own != common)
        {
            _ = writeln!(text, "{setting}");
        }
    }
    for source in &platform.foreign {
        _ = writeln!(text, "\n[[foreign]]\nname = {}", toml_edit::Value::from(&source.name));
        if !source.cores.is_empty() {
            _ = writeln!(text, "core = {:?}", Vec::from_iter(source.cores.iter().map(|core| core.0)));
        }
        for (key, time) in [("time", source.time), ("period", source.period), ("jitter", source.jitter)] {
            _ = writeln!(text, "{key} = \"{}\"", time::exact(time));
        }
    }
}

/// Each of `costs` as a line of a file.
fn settings(costs: &Costs) -> impl Iterator<Item = String> {
    let times = Costs::NAMES.iter().zip(costs.values()).chain([(&"cache_refill", costs.cache_refill)]);
    times
        .map(|(name, cost)| format!("{name} = \"{}\"", time::exact(cost)))
        .chain([format!("interference_percent = {}", costs.interference_percent)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_and_foreign_load_read_back_whole() {
        let text = r#"
            format = 1
            costs = { job = "2us", release = "1us", interference_percent = 5 }
            core_costs = [{ core = [1, 2], job = "7us", cache_refill = "1us", interference_percent = 0 }]
            foreign = [{ name = "a \"b\"", core = 2, time = "5us", period = "1ms" }]
        "#;
        let platform = Platform::parse("p.toml", text).unwrap();
        let seen =
            [0, 1].map(CoreId).map(|core| (platform.costs_on(core).job, platform.costs_on(core).release));
        assert_eq!(seen, [(2000, 1000), (7000, 1000)]);
        assert_eq!(
            [(0, 3), (0, 1), (1, 2)].map(|(a, b)| platform.are_alike(CoreId(a), CoreId(b))),
            [true, false, false]
        );
        assert_eq!(Platform::parse("p.toml", &platform.to_toml()).unwrap(), platform);
    }

    #[test]
    fn impossible_cores_and_loads_are_refused() {
        let text = r#"
            format = 1
            cpus = 2
            core_costs = [{ core = 1 }, { core = [1, 2] }]
            foreign = [{ name = "a", time = "1ms", period = "1ms" }]
        "#;
        let message = Platform::parse("p.toml", text).unwrap_err().to_string();
        for cause in ["from 0 to 1", "core 1 already has costs", "leaves nothing of its core"] {
            assert!(message.contains(cause), "{message}");
        }
    }
}
