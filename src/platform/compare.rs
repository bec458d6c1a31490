//! The figures of two platforms or of two runs, paired by name.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::{Costs, Platform, Statistic};
use crate::time::Ns;

/// One figure of one side. Smaller is better.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Key {
    /// The kind of figure, such as "costs".
    pub group: &'static str,
    /// The cost, the procedure or the task.
    pub name: String,
    /// What sets it apart from others of its name.
    pub detail: String,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[serde(rename = "ns")]
    Time,
    /// What is added to a whole of 100.
    Percent,
    Count,
}

pub type Figures = Vec<(Key, u64)>;

#[derive(Serialize)]
pub struct Pair {
    #[serde(flatten)]
    pub key: Key,
    pub old: Option<u64>,
    pub new: Option<u64>,
}

/// How much worse a figure may get.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub percent: u64,
    /// A time that grows by no more than this has not regressed.
    pub noise: Ns,
}

impl Platform {
    /// The costs, also of each core to which this platform or the `other` gives costs of its own,
    /// and this `statistic` of each measurement.
    pub(crate) fn figures(&self, other: &Self, statistic: Statistic) -> Figures {
        let cost = |name: &str, detail: &str, unit| Key {
            group: "costs",
            name: name.into(),
            detail: detail.into(),
            unit,
        };
        let of_costs = |costs: &Costs, detail: &str| {
            let times = Costs::NAMES
                .iter()
                .copied()
                .zip(costs.values())
                .chain([("cache_refill", costs.cache_refill)]);
            let mut figures: Figures =
                times.map(|(name, time)| (cost(name, detail, Unit::Time), time)).collect();
            figures.push((cost("interference_percent", detail, Unit::Percent), costs.interference_percent));
            figures
        };
        let mut figures = vec![(cost("tick", "", Unit::Time), self.tick)];
        figures.extend(of_costs(&self.costs, ""));
        for &core in self.core_costs.keys().chain(other.core_costs.keys()).collect::<BTreeSet<_>>() {
            figures.extend(of_costs(self.costs_on(core), &format!("core {core}")));
        }
        // With none on one side, there is nothing to hold them against.
        for found in self.measured.iter().filter(|_| !other.measured.is_empty()) {
            let words = [found.case.as_str(), found.placement(), found.cache()];
            let detail = words[usize::from(found.case.is_empty())..].join(", ");
            let key = Key { group: "measured", name: found.name.clone(), detail, unit: Unit::Time };
            figures.extend(found.figures.as_ref().ok().map(|spread| (key, statistic.of(spread))));
        }
        figures
    }
}

/// In the order of `old`, and then what only `new` has.
pub fn pair_up(old: Figures, new: Figures) -> Vec<Pair> {
    let mut rest: HashMap<Key, u64> = new.iter().cloned().collect();
    let mut pairs: Vec<Pair> =
        old.into_iter().map(|(key, old)| Pair { new: rest.remove(&key), old: Some(old), key }).collect();
    pairs.extend(
        new.into_iter().filter_map(|(key, _)| Some(Pair { new: Some(rest.remove(&key)?), old: None, key })),
    );
    pairs
}

impl Pair {
    fn wholes(&self) -> Option<(u128, u128)> {
        let whole = |figure: u64| u128::from(figure) + if self.key.unit == Unit::Percent { 100 } else { 0 };
        Some((whole(self.old?), whole(self.new?)))
    }

    /// None if a side is missing, or the old figure is zero.
    pub fn change_percent(&self) -> Option<f64> {
        self.wholes()
            .filter(|&(old, _)| old > 0)
            .map(|(old, new)| (new as f64 - old as f64) * 100.0 / old as f64)
    }

    /// A figure that has gone counts too, or a broken measurement would pass every gate.
    pub fn regressed(&self, tolerance: Tolerance) -> bool {
        let Some((old, new)) = self.wholes() else { return self.new.is_none() };
        let noise = if self.key.unit == Unit::Time { tolerance.noise } else { 0 };
        new > old + u128::from(noise) && new * 100 > old * (100 + u128::from(tolerance.percent))
    }
}
