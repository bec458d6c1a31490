//! Where each process runs, under which scheduler, and at which priority.

use std::collections::HashMap;

use super::Index;
use super::index::name_in;
use super::quantity::priority;
use crate::error::Result;
use crate::formats::xml::Node;
use crate::input::quoted;

/// Algorithms that always run a most urgent job, by priorities that do not change.
const FIXED_PRIORITY: [&str; 7] = [
    "OSEK",
    "FixedPriorityPreemptive",
    "FixedPriorityPreemptiveWithBudgetEnforcement",
    "PriorityBased",
    "PriorityBasedRoundRobin",
    "DeadlineMonotonic",
    "RateMonotonic",
];

#[derive(Default)]
pub struct Allocation<'a> {
    pub units: Vec<Node<'a>>,
    pub algorithm: &'a str,
    /// Why the analysis does not hold for its scheduler.
    pub obstacle: Option<String>,
    pub priority: Option<i64>,
    /// Whether the priority is a custom property, whose meaning Amalthea does not define.
    pub is_custom: bool,
}

pub struct Allocations<'a, 'b> {
    index: &'b Index<'a>,
    /// The units that each scheduler is responsible for.
    pub units: HashMap<Node<'a>, Vec<Node<'a>>>,
    /// The elements that allocate each process.
    pub entries: HashMap<Node<'a>, Vec<Node<'a>>>,
    /// Whether priorities are attributes of the processes, where zero is left out.
    in_attributes: bool,
}

/// The name of a scheduler's algorithm, or nothing if it gives none.
pub fn algorithm<'a>(index: &Index<'a>, scheduler: Node<'a>) -> &'a str {
    let definition = index.find(scheduler, "definition", "scheduler definition").map(Node::name);
    definition.or(scheduler.child("schedulingAlgorithm").map(Node::class)).unwrap_or("")
}

/// Why the analysis does not hold for `scheduler`.
pub fn obstacle<'a>(index: &Index<'a>, scheduler: Node<'a>) -> Option<String> {
    let (name, algorithm) = (quoted(scheduler.name()), algorithm(index, scheduler));
    if scheduler.child("parentAssociation").is_some() {
        Some(format!("runs under {name}, which is one of a hierarchy of schedulers"))
    } else if algorithm.is_empty() && scheduler.references("definition").next().is_some() {
        Some(format!("runs under {name}, whose definition is not in the model"))
    } else if algorithm.is_empty() || FIXED_PRIORITY.contains(&algorithm) {
        None
    } else {
        Some(format!("runs under {name}, whose algorithm is {}", quoted(algorithm)))
    }
}

impl<'a, 'b> Allocations<'a, 'b> {
    pub fn read(index: &'b Index<'a>) -> Result<Self> {
        let (mut units, mut entries) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (tag, feature) in [("schedulerAllocation", "responsibility"), ("coreAllocation", "core")] {
            for entry in index.within("mappingModel", tag) {
                if let Some(scheduler) = index.one(entry, "scheduler", "scheduler")? {
                    units.entry(scheduler).or_default().extend(index.each(entry, feature, "core")?);
                }
            }
        }
        let kinds = [("taskAllocation", "task", "task"), ("isrAllocation", "isr", "interrupt")];
        for (tag, feature, family) in kinds {
            for entry in
                index.within("mappingModel", tag).chain(index.within("mappingModel", "processAllocation"))
            {
                let process = index.one(entry, feature, family)?.or(index.find(entry, "process", family));
                process.into_iter().for_each(|process| entries.entry(process).or_default().push(entry));
            }
        }
        let in_attributes = index.all("task").iter().any(|task| task.get("priority").is_some());
        Ok(Self { index, units, entries, in_attributes })
    }

    pub fn of(&self, process: Node<'a>) -> Result<Allocation<'a>> {
        let mut found = Allocation::default();
        let mut grouped = process.get("osekTaskGroup").is_some_and(|group| group != "0");
        for &entry in self.entries.get(&process).into_iter().flatten() {
            let controller = self.index.one(entry, "controller", "interrupt controller")?;
            let scheduler = controller.or(self.index.one(entry, "scheduler", "scheduler")?);
            let mut units = self.index.each(entry, "affinity", "core")?;
            units.extend(self.index.each(entry, "coreAffinity", "core")?);
            if let Some(scheduler) = scheduler {
                found.algorithm = algorithm(self.index, scheduler);
                found.obstacle = found.obstacle.or_else(|| obstacle(self.index, scheduler));
                if units.is_empty() {
                    units.extend(self.units.get(&scheduler).into_iter().flatten());
                }
            }
            found.units.extend(units);
            for holder in entry.all("schedulingParameters").chain([entry]) {
                if holder.get("priority").is_some() {
                    found.priority = Some(priority(holder, "priority")?);
                }
                let key = self.index.find(holder, "key", "parameter").map(|key| key.name().into());
                match (key.or(holder.references("key").next().map(name_in)).as_deref(), holder.child("value"))
                {
                    (Some("priority"), Some(value)) => found.priority = Some(priority(value, "value")?),
                    (Some("taskGroup"), Some(value)) => {
                        grouped |= value.get("value").is_some_and(|group| group != "0")
                    }
                    _ => {}
                }
            }
        }
        if grouped {
            found
                .obstacle
                .get_or_insert("is in an OSEK task group, whose members do not preempt each other".into());
        }
        if found.priority.is_none() && (self.in_attributes || process.get("priority").is_some()) {
            found.priority = Some(priority(process, "priority")?);
        } else if let (None, Some(value)) = (found.priority, process.property("priority")) {
            (found.priority, found.is_custom) = (Some(priority(value, "value")?), true);
        }
        Ok(found)
    }
}
