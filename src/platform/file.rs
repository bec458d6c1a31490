//! The platform's TOML format: its one reader and its one writer.

use std::fmt::Write;

use super::{Costs, Platform, Stalls, cores, measured_file};
use crate::error::Result;
use crate::input::{Fields, Problems, Source, Value, parse_toml};
use crate::time;
use crate::trace::Throttle;

const FORMAT: i64 = 1;
const KEYS: &[&str] = &[
    "format",
    "description",
    "statistic",
    "cpus",
    "priority_levels",
    "tick",
    "atomic_bytes",
    "costs",
    "core_costs",
    "foreign",
    "throttle",
    "stalls",
    "measured",
];
/// A thousandfold slowdown.
pub const MOST_INTERFERENCE: i64 = 100_000;

pub fn read(source: &Source) -> Result<Platform> {
    let tree = parse_toml(source)?;
    let mut problems = Problems::default();
    let platform =
        Fields::root(&tree, "platform", KEYS, FORMAT, &mut problems).map(|root| fill(&root, &mut problems));
    problems.finish(source)?;
    Ok(platform.unwrap_or_default())
}

fn fill(root: &Fields<'_>, problems: &mut Problems) -> Platform {
    let default = Platform::default();
    let table = root.get("costs").and_then(|value| value.table("table of costs", &cost_keys(), problems));
    let costs = table.map_or(default.costs.clone(), |table| costs(&table, &default.costs, problems));
    let mut text = |key| root.get(key).and_then(|value| value.text(problems)).unwrap_or("").to_owned();
    let (description, statistic) = (text("description"), text("statistic"));
    let mut count = |key, least| root.integer(key, least..=1 << 20, problems).map(|count| count as usize);
    let mut platform = Platform {
        description,
        statistic,
        cpus: count("cpus", 1),
        priority_levels: count("priority_levels", 1),
        atomic_bytes: count("atomic_bytes", 0).map_or(default.atomic_bytes, |bytes| bytes as u64),
        tick: root.get("tick").and_then(|value| value.positive_duration(problems)).unwrap_or(default.tick),
        costs,
        throttle: root.get("throttle").and_then(|table| throttle(table, problems)),
        stalls: root.get("stalls").and_then(|table| Stalls::read(table, problems)),
        measured: root.get("measured").map_or(Vec::new(), |table| measured_file::read(table, problems)),
        ..default
    };
    cores::read(&mut platform, root, problems);
    platform
}

fn throttle(table: Value<'_>, problems: &mut Problems) -> Option<Throttle> {
    let fields = table.table("throttle", &["runtime", "period"], problems)?;
    let [runtime, period] = [("runtime", "\"950ms\""), ("period", "\"1s\"")].map(|(key, example)| {
        fields.require(key, example, problems).and_then(|value| value.positive_duration(problems))
    });
    let (runtime, period) = (runtime?, period?);
    if runtime > period {
        problems
            .add(&fields.span_of("runtime"), "the `runtime` is longer than the `period`")
            .help("give the most that real-time threads may run in each period, or leave `throttle` out");
    }
    (runtime < period).then_some(Throttle { runtime, period })
}

pub fn cost_keys() -> Vec<&'static str> {
    [Costs::NAMES, &["cache_refill", "interference_percent"]].concat()
}

/// The costs in `table`, and for the rest those of `others`.
pub fn costs(table: &Fields<'_>, others: &Costs, problems: &mut Problems) -> Costs {
    let mut costs = others.clone();
    for (name, cost) in Costs::NAMES.iter().zip(costs.values_mut()) {
        *cost = table.duration(name, problems).unwrap_or(*cost);
    }
    costs.cache_refill = table.duration("cache_refill", problems).unwrap_or(others.cache_refill);
    let percent = table.integer("interference_percent", 0..=MOST_INTERFERENCE, problems);
    costs.interference_percent = percent.map_or(others.interference_percent, i64::unsigned_abs);
    costs
}

impl Platform {
    /// The platform as the text of a platform file.
    pub(crate) fn to_toml(&self) -> String {
        let mut text = format!("format = {FORMAT}\n");
        for (key, words) in [("description", &self.description), ("statistic", &self.statistic)] {
            if !words.is_empty() {
                _ = writeln!(text, "{key} = {}", toml_edit::Value::from(words));
            }
        }
        for (key, limit) in [("cpus", self.cpus), ("priority_levels", self.priority_levels)] {
            if let Some(limit) = limit {
                _ = writeln!(text, "{key} = {limit}");
            }
        }
        if let Some(Throttle { runtime, period }) = self.throttle {
            let [runtime, period] = [runtime, period].map(time::exact);
            _ = writeln!(text, "throttle = {{ runtime = \"{runtime}\", period = \"{period}\" }}");
        }
        _ = writeln!(
            text,
            "tick = \"{}\"\natomic_bytes = {}\n\n[costs]",
            time::exact(self.tick),
            self.atomic_bytes
        );
        let mut line = |setting: String, meaning: &str| _ = writeln!(text, "{setting:30} # {meaning}");
        for ((name, meaning), cost) in Costs::NAMES.iter().zip(Costs::MEANINGS).zip(self.costs.values()) {
            line(format!("{name} = \"{}\"", time::exact(cost)), meaning);
        }
        if self.costs.cache_refill > 0 {
            let setting = format!("cache_refill = \"{}\"", time::exact(self.costs.cache_refill));
            line(setting, "fetching a job's working set again, after each preemption");
        }
        if self.costs.interference_percent > 0 {
            let setting = format!("interference_percent = {}", self.costs.interference_percent);
            line(setting, "how much longer a job executes while other cores load the memory");
        }
        cores::write(self, &mut text);
        self.stalls.iter().for_each(|stalls| stalls.write(&mut text));
        measured_file::write(&self.measured, &mut text);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::{Distribution, Measurement};

    #[test]
    fn a_written_platform_reads_back_whole() {
        let mut platform = Platform {
            description: "a \"quoted\"\nname".into(),
            statistic: "p99".into(),
            cpus: Some(4),
            priority_levels: Some(30),
            tick: 1_000_000,
            atomic_bytes: 8,
            throttle: Some(Throttle { runtime: 950_000_000, period: 1_000_000_000 }),
            stalls: Some(Stalls { count: 3, longest: 1_200_001, total: 2_000_000, watched: 7_000_000_000 }),
            ..Platform::default()
        };
        platform.costs.values_mut().zip(1..).for_each(|(cost, at)| *cost = at * 1001);
        (platform.costs.cache_refill, platform.costs.interference_percent) = (12_345, 17);
        let figures =
            [Ok(Distribution::without(&[5, 3, 900], &[2]).unwrap()), Err("it needs\n\"two\" CPUs".into())];
        platform.measured.extend(figures.map(|figures| Measurement {
            name: "queue".into(),
            case: if figures.is_ok() { "100 bytes".into() } else { String::new() },
            cross: figures.is_ok(),
            cold: figures.is_err(),
            figures,
        }));
        assert_eq!(Platform::parse("p.toml", &platform.to_toml()).unwrap(), platform);
    }

    #[test]
    fn a_throttle_cannot_give_more_than_its_period() {
        let read = |runtime| {
            Platform::parse(
                "p",
                &format!("format = 1\nthrottle = {{ runtime = '{runtime}', period = '1s' }}"),
            )
        };
        assert!(read("2s").unwrap_err().to_string().contains("longer than the `period`"));
        assert_eq!(read("1s").unwrap().throttle, None);
    }

    #[test]
    fn no_stated_cost_is_zero_and_none_passes_for_measured() {
        let stated = Platform::stated();
        assert!(stated.costs.values().all(|cost| cost > 0));
        assert_eq!(Vec::from_iter(stated.assumptions().into_iter().map(|one| one.kind)), ["stated_costs"]);
    }
}
