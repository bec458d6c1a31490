//! A model's choices and bounds: the part of a result that every command shares.

use std::cmp::Reverse;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::analysis::Analysis;
use crate::model::{Choices, Model};
use crate::time::Ns;

/// The rows are in the model's order.
#[derive(Clone)]
pub struct System {
    pub file: String,
    pub cores: usize,
    pub schedulable: bool,
    pub memory_bytes: Option<u64>,
    pub tasks: Vec<Task>,
    pub resources: Vec<Resource>,
    pub queues: Vec<Queue>,
    pub chains: Vec<Chain>,
    /// The tasks by core, the most urgent first.
    pub order: Vec<usize>,
}

#[derive(Clone, Serialize)]
pub struct Task {
    pub name: String,
    pub core: usize,
    pub priority: i64,
    pub period_ns: Ns,
    pub wcet_ns: Ns,
    pub deadline_ns: Ns,
    pub response_ns: Option<Ns>,
    pub slack_ns: Option<i64>,
    #[serde(skip)]
    pub is_handler: bool,
    /// Whether its wcet comes from measurements.
    #[serde(skip)]
    pub is_measured: bool,
}

#[derive(Clone, Serialize)]
pub struct Resource {
    pub name: String,
    pub mechanism: &'static str,
    pub buffers: Option<u64>,
    pub bytes: Option<u64>,
    /// The handlers that cannot run while one of its sections does.
    pub masks: Vec<String>,
    #[serde(skip)]
    pub is_local_lock: bool,
}

#[derive(Clone, Serialize)]
pub struct Queue {
    pub name: String,
    pub capacity: Option<u64>,
    pub needed_capacity: Option<u64>,
    pub bytes: Option<u64>,
    pub retries: Option<u64>,
    /// Whether it may overflow, and must not.
    #[serde(skip)]
    pub may_overflow: bool,
}

#[derive(Clone, Serialize)]
pub struct Chain {
    pub name: String,
    pub deadline_ns: Option<Ns>,
    pub reaction_ns: Option<Ns>,
    pub age_ns: Option<Ns>,
    #[serde(skip)]
    pub may_be_late: bool,
}

impl Task {
    pub fn may_be_late(&self) -> bool {
        self.response_ns.is_none_or(|response| response > self.deadline_ns)
    }
}

impl System {
    pub fn new(model: &Model, choices: &Choices, analysis: &Analysis) -> Self {
        let tasks =
            model.tasks.iter().zip(&analysis.responses).enumerate().map(|(at, (task, &bound))| Task {
                name: task.name.clone(),
                core: choices.core[at],
                priority: choices.priority[at],
                period_ns: task.period,
                wcet_ns: task.wcet_on(choices.core[at]),
                deadline_ns: task.deadline,
                response_ns: bound,
                slack_ns: bound.and_then(|bound| Some(task.deadline as i64 - i64::try_from(bound).ok()?)),
                is_handler: task.interrupt,
                is_measured: task.measured,
            });
        let handlers = model.handlers();
        let name = |task: usize| model.tasks[task].name.clone();
        let resources = analysis.buffers.iter().enumerate().map(|(at, buffers)| Resource {
            name: model.resources[at].name.clone(),
            mechanism: choices.mechanism[at].name(),
            buffers: buffers.count,
            bytes: buffers.bytes,
            masks: choices.masked_by(model, at, &handlers).into_iter().map(name).collect(),
            is_local_lock: choices.mechanism[at].is_lock() && !choices.is_global(model, at),
        });
        let queues = model.queues.iter().zip(&analysis.queues).map(|(queue, bound)| Queue {
            name: queue.name.clone(),
            capacity: bound.capacity,
            needed_capacity: bound.needed,
            bytes: bound.bytes,
            retries: bound.retries,
            may_overflow: !bound.meets(queue),
        });
        let chains = model.chains.iter().zip(&analysis.chains).map(|(chain, bound)| Chain {
            name: chain.name.clone(),
            deadline_ns: chain.deadline,
            reaction_ns: bound.reaction,
            age_ns: bound.age,
            may_be_late: !bound.meets(chain),
        });
        let mut order: Vec<_> = (0..model.tasks.len()).collect();
        order.sort_by_key(|&task| (choices.core[task], Reverse(choices.urgency(model, task))));
        Self {
            file: model.source.name.clone(),
            cores: model.cores,
            schedulable: analysis.schedulable,
            memory_bytes: analysis.memory,
            tasks: tasks.collect(),
            resources: resources.collect(),
            queues: queues.collect(),
            chains: chains.collect(),
            order,
        }
    }
}

/// A system, and what one command adds to each of its rows. A result flattens this into itself.
///
/// Each list has an item for each row of the system, or is empty.
pub struct Detailed<T = (), R = (), Q = (), C = ()> {
    pub system: System,
    pub tasks: Vec<T>,
    pub resources: Vec<R>,
    pub queues: Vec<Q>,
    pub chains: Vec<C>,
}

impl<T, R, Q, C> From<System> for Detailed<T, R, Q, C> {
    fn from(system: System) -> Self {
        Self { system, tasks: Vec::new(), resources: Vec::new(), queues: Vec::new(), chains: Vec::new() }
    }
}

impl<T: Serialize, R: Serialize, Q: Serialize, C: Serialize> Serialize for Detailed<T, R, Q, C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (system, mut object) = (&self.system, serializer.serialize_struct("System", 7)?);
        object.serialize_field("file", &system.file)?;
        object.serialize_field("schedulable", &system.schedulable)?;
        object.serialize_field("memory_bytes", &system.memory_bytes)?;
        object.serialize_field("tasks", &joined(&system.tasks, &self.tasks))?;
        object.serialize_field("resources", &joined(&system.resources, &self.resources))?;
        object.serialize_field("queues", &joined(&system.queues, &self.queues))?;
        object.serialize_field("chains", &joined(&system.chains, &self.chains))?;
        object.end()
    }
}

/// One object with the keys of both.
#[derive(Clone, Serialize)]
pub struct Joined<A, B> {
    #[serde(flatten)]
    pub first: A,
    #[serde(flatten)]
    pub second: B,
}

fn joined<'a, A, B>(rows: &'a [A], details: &'a [B]) -> Vec<Joined<&'a A, Option<&'a B>>> {
    rows.iter().enumerate().map(|(at, first)| Joined { first, second: details.get(at) }).collect()
}
