//! The cores that tables name or number, with the speed and the scheduler of each.

use std::collections::{BTreeSet, HashMap};

use super::cells::{Cells, whole};
use super::columns::Role;
use super::vocabulary::is_one_of;
use super::words::squeezed;
use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::formats::draft::{Monotonic, natural};
use crate::formats::number::Decimal;
use crate::input::quoted;
use crate::model::{CoreId, MOST_CORES, PerCore};

#[derive(Clone, Default)]
pub struct Core<'a> {
    pub name: String,
    pub speed: Option<Decimal>,
    pub scheduler: Option<&'a str>,
}

pub struct Cores<'a> {
    pub all: PerCore<Core<'a>>,
    places: HashMap<String, CoreId>,
}

/// How a scheduler of this name treats its tasks.
#[derive(Clone, Copy)]
pub enum Policy {
    /// With the rule that gives the priorities, if it has one.
    Preemptive(Option<Monotonic>),
    NonPreemptive,
    Other,
}

const POLICIES: [(Policy, &str); 4] = [
    (
        Policy::Preemptive(None),
        "spp fp fpp fps fpps pfp fixedpriority fixedprioritypreemptive fifo rr osek preemptive",
    ),
    (Policy::Preemptive(Some(Monotonic::Rate)), "rm rms ratemonotonic"),
    (Policy::Preemptive(Some(Monotonic::Deadline)), "dm dms deadlinemonotonic"),
    (Policy::NonPreemptive, "spnp fpnp fpns npfp nonpreemptive"),
];

pub fn policy(name: &str) -> Policy {
    let name = squeezed(name);
    let name = name.trim_start_matches("sched").trim_end_matches("scheduler");
    POLICIES.iter().find(|(_, names)| is_one_of(names, name)).map_or(Policy::Other, |&(policy, _)| policy)
}

/// The cores in a cell such as `Core A`, `1`, `0,2` or `0-3`. None for any core.
pub fn named(text: &str) -> Vec<String> {
    let text = text.trim_matches(['[', ']', '{', '}']);
    if ["any", "all", "*", "-1", "auto"].contains(&text.to_lowercase().as_str()) {
        return Vec::new();
    }
    if let Some(number) = whole(text).filter(|_| !text.contains(',')) {
        return vec![number.to_string()];
    }
    let only_numbers = !text.contains(char::is_alphabetic);
    let parts = text.split(|c: char| ",;|/".contains(c) || (only_numbers && c == ' ')).map(str::trim);
    let expand = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match (first.parse::<u8>(), last.parse::<u8>()) {
            (Ok(first), Ok(last)) if first <= last => (first..=last).map(|core| core.to_string()).collect(),
            _ => vec![part.to_owned()],
        }
    };
    parts.filter(|part| !part.is_empty()).flat_map(expand).take(MOST_CORES + 1).collect()
}

/// `Core 1`, `core_1` and `CORE1` are the same.
fn key(name: &str) -> String {
    name.to_lowercase().replace([' ', '_', '\u{a0}'], "")
}

impl<'a> Cores<'a> {
    /// `listed` are the tables of cores, and `mentioned` the cores that other tables name.
    /// There are at least `count`.
    pub fn new(
        listed: &[Cells<'a>],
        mentioned: &BTreeSet<String>,
        count: Option<usize>,
        account: &mut Account,
    ) -> Result<Self> {
        let mut all = PerCore::new();
        for cells in listed {
            for row in &cells.table.grid.rows {
                let Some(name) = cells.text(row, Role::Core).or(cells.text(row, Role::Name)) else {
                    continue;
                };
                cells.check(row)?;
                let speed = cells.ratio(row, Role::Speed)?;
                if speed.is_some_and(Decimal::is_zero) {
                    return Err(cells.fault(row, Role::Speed, "is zero"));
                }
                all.push(Core { name: name.into(), speed, scheduler: cells.text(row, Role::Scheduler) });
            }
        }
        let numbers: Option<BTreeSet<_>> = mentioned.iter().map(|name| name.parse::<u8>().ok()).collect();
        if let Some((&first, &last)) =
            numbers.as_ref().filter(|_| all.is_empty()).and_then(|all| all.first().zip(all.last()))
        {
            let from_one = first == 1 && mentioned.len() == usize::from(last);
            if from_one {
                account
                    .assumed
                    .add("the cores are counted from 1, since none is 0; in a model they count from 0");
            }
            all.extend(
                (u8::from(from_one)..=last)
                    .map(|number| Core { name: number.to_string(), ..Core::default() }),
            );
        } else if all.is_empty() {
            all.extend(mentioned.iter().map(|name| Core { name: name.clone(), ..Core::default() }));
            all.sort_by_cached_key(|core| natural(&key(&core.name)));
            all.dedup_by_key(|core| key(&core.name));
        }
        while all.len() < count.unwrap_or(0) {
            all.push(Core::default());
        }
        if all.len() > MOST_CORES {
            return Err(Error::new(format!(
                "the tables name {} cores, and the limit is {MOST_CORES}",
                all.len()
            )));
        }
        let places: HashMap<_, _> = all.iter_enumerated().map(|(at, core)| (key(&core.name), at)).collect();
        if let Some(unknown) = mentioned.iter().find(|name| !places.contains_key(&key(name))) {
            return Err(Error::new(format!("the core {} is not in the table of cores", quoted(unknown))));
        }
        Ok(Self { all, places })
    }

    /// The cores in a cell.
    pub fn of(&self, text: &str) -> Vec<CoreId> {
        let places: BTreeSet<_> =
            named(text).iter().filter_map(|name| self.places.get(&key(name)).copied()).collect();
        places.into_iter().collect()
    }
}
