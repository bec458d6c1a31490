//! Where each process runs, under which scheduler, and at which priority.

use std::collections::HashMap;

use super::Index;
use super::index::name_in;
use super::quantity::{priority, time_of};
use crate::error::Result;
use crate::formats::draft::Monotonic;
use crate::formats::number::Round;
use crate::formats::xml::Node;
use crate::input::quoted;
use crate::time::Ns;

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

#[derive(Clone, Copy)]
enum Parameter {
    Priority,
    Group,
    Deadline,
    Budget,
    Harmless,
}

/// A scheduling parameter is known by a part of its name, in lower case. Tasks of one priority may delay each
/// other in a model, so a time slice changes no bound.
const PARAMETERS: [(&str, Parameter); 7] = [
    ("timeslice", Parameter::Harmless),
    ("quant", Parameter::Harmless),
    ("budget", Parameter::Budget),
    ("replenish", Parameter::Budget),
    ("taskgroup", Parameter::Group),
    ("deadline", Parameter::Deadline),
    ("priority", Parameter::Priority),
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
    /// Its OSEK task group.
    pub group: Option<&'a str>,
    pub deadline: Option<Ns>,
    /// A reason for each parameter that is not known.
    pub unknown: Vec<String>,
}

impl<'a> Allocation<'a> {
    pub fn monotonic(&self) -> Option<Monotonic> {
        match self.algorithm {
            "RateMonotonic" => Some(Monotonic::Rate),
            "DeadlineMonotonic" => Some(Monotonic::Deadline),
            _ => None,
        }
    }

    /// Takes in the parameter `key`, whose value is the attribute `value` of `node`.
    fn set(&mut self, key: &str, node: Node<'a>) -> Result<()> {
        let (name, text) = (key.to_lowercase(), node.get("value").filter(|text| !["", "0"].contains(text)));
        match PARAMETERS.iter().find(|(part, _)| name.contains(part)).map(|&(_, parameter)| parameter) {
            Some(Parameter::Priority) if name == "priority" => self.priority = Some(priority(node, "value")?),
            _ if text.is_none() => {}
            Some(Parameter::Group) => self.group = text,
            Some(Parameter::Deadline) if node.get("unit").is_some() => {
                self.deadline = self.deadline.into_iter().chain([time_of(node, Round::Down)?]).min();
            }
            Some(Parameter::Budget) => _ = self.obstacle.get_or_insert("runs within a budget".into()),
            Some(Parameter::Harmless) => {}
            Some(Parameter::Priority | Parameter::Deadline) | None => {
                self.unknown.push(format!("has the parameter {}, whose effect is not known", quoted(key)));
            }
        }
        Ok(())
    }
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
                let controller = index.find(entry, "scheduler", "interrupt controller");
                let scheduler = index
                    .one(entry, "scheduler", "scheduler")
                    .or_else(|fault| controller.map(Some).ok_or(fault));
                if let Some(scheduler) = scheduler? {
                    units.entry(scheduler).or_default().extend(index.each(entry, feature, "core")?);
                }
            }
        }
        let kinds = [("taskAllocation", "task", "task"), ("isrAllocation", "isr", "interrupt")];
        for (tag, feature, family) in kinds {
            let tags = [tag, "processAllocation", "executableAllocation"];
            for entry in tags.into_iter().flat_map(|tag| index.within("mappingModel", tag)) {
                let process = index.one(entry, feature, family)?.or(index.find(entry, "process", family));
                process.into_iter().for_each(|process| entries.entry(process).or_default().push(entry));
            }
        }
        let in_attributes = index.all("task").iter().any(|task| task.get("priority").is_some());
        Ok(Self { index, units, entries, in_attributes })
    }

    pub fn of(&self, process: Node<'a>) -> Result<Allocation<'a>> {
        let group = process.get("osekTaskGroup").filter(|&group| group != "0");
        let mut found = Allocation { group, ..Allocation::default() };
        let properties =
            ["osekTaskGroup", "taskGroup", "deadline"].map(|key| Some((key, process.property(key)?)));
        for (key, value) in
            properties.into_iter().flatten().chain(process.all("deadline").map(|time| ("deadline", time)))
        {
            found.set(key, value)?;
        }
        for &entry in self.entries.get(&process).into_iter().flatten() {
            let controller = self.index.one(entry, "controller", "interrupt controller")?;
            let controller = controller.or(self
                .index
                .find(entry, "scheduler", "interrupt controller")
                .filter(|_| process.tag() == "isrs"));
            let scheduler = if controller.is_some() {
                controller
            } else {
                self.index.one(entry, "scheduler", "scheduler")?
            };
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
                match (key.or(holder.references("key").next().map(name_in)), holder.child("value")) {
                    (Some(key), Some(value)) => found.set(&key, value)?,
                    _ if holder == entry => {}
                    _ => holder.children().try_for_each(|time| found.set(time.tag(), time))?,
                }
            }
            for extension in entry.all("parameterExtensions") {
                found.set(extension.get("key").unwrap_or(""), extension)?;
            }
        }
        if found.priority.is_none() && (self.in_attributes || process.get("priority").is_some()) {
            found.priority = Some(priority(process, "priority")?);
        } else if let (None, Some(value)) = (found.priority, process.property("priority")) {
            (found.priority, found.is_custom) = (Some(priority(value, "value")?), true);
        }
        Ok(found)
    }
}
