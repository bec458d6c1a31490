//! Where each function runs, and what limits each split.

use serde::Serialize;

use crate::deployment::Deployment;
use crate::model::{Body, CoreId, TaskId};
use crate::plan::split::{Limit, limit};
use crate::time::Ns;

#[derive(Clone, Serialize)]
pub struct Function {
    pub name: String,
    pub task: String,
    pub core: CoreId,
    pub phase: u32,
    pub wcet_ns: Ns,
    #[serde(flatten)]
    pub seen: Option<Calls>,
    /// The task or the part that runs it, and its number in its body.
    #[serde(skip)]
    pub at: (TaskId, usize),
}

/// What a trace shows of a function.
#[derive(Clone, Serialize)]
pub struct Calls {
    pub calls: u64,
    pub execution_ns: Option<Ns>,
    pub over_wcet: u64,
}

/// A task that may be split.
#[derive(Clone, Serialize)]
pub struct Split {
    pub task: String,
    pub cores: Vec<CoreId>,
    /// How often a job's part waits for one on another core.
    pub waits: usize,
    pub parts: Vec<Part>,
    pub critical_path: Vec<String>,
    pub critical_path_ns: Ns,
    pub delay: Option<Delay>,
    #[serde(skip)]
    pub at: TaskId,
}

#[derive(Clone, Serialize)]
pub struct Part {
    pub name: String,
    pub core: CoreId,
    pub phase: u32,
    pub wcet_ns: Ns,
    /// The parts that it waits for.
    pub after: Vec<String>,
    pub functions: Vec<String>,
    #[serde(skip)]
    pub at: TaskId,
}

/// The signal whose delay by one period would shorten the critical path most.
#[derive(Clone, Serialize)]
pub struct Delay {
    pub resource: String,
    pub critical_path_ns: Ns,
}

/// By task. Those of one task and core are in the order that they run.
pub fn functions(deployment: &Deployment<'_>) -> Vec<Function> {
    let mut rows = Vec::new();
    for body in &deployment.model.bodies {
        for part in body.parts_or_whole() {
            rows.extend(part.functions.iter().map(|&at| Function {
                name: body.functions[at].name.clone(),
                task: deployment.model.tasks[body.task].name.clone(),
                core: deployment.core(part.task),
                phase: part.phase,
                wcet_ns: body.functions[at].wcet,
                seen: None,
                at: (part.task, at),
            }));
        }
    }
    rows
}

pub fn splits(deployment: &Deployment<'_>) -> Vec<Split> {
    deployment.model.bodies.iter().filter(|body| body.may_split).map(|body| split(deployment, body)).collect()
}

fn split(deployment: &Deployment<'_>, body: &Body) -> Split {
    let (model, mut waits) = (deployment.model, 0);
    let names = |functions: &[usize]| functions.iter().map(|&at| body.functions[at].name.clone()).collect();
    let parts = body.parts_or_whole().into_iter().enumerate().map(|(number, part)| {
        let (task, core) = (&model.tasks[part.task], deployment.core(part.task));
        let after = if number == 0 { &[] } else { task.after() };
        waits += after.iter().filter(|&&earlier| deployment.core(earlier) != core).count();
        Part {
            name: task.name.clone(),
            core,
            phase: part.phase,
            wcet_ns: part.functions.iter().map(|&at| body.functions[at].wcet).sum(),
            after: after.iter().map(|&earlier| model.tasks[earlier].name.clone()).collect(),
            functions: names(&part.functions),
            at: part.task,
        }
    });
    let parts: Vec<_> = parts.collect();
    let cores: std::collections::BTreeSet<_> = parts.iter().map(|part| part.core).collect();
    let Limit { path, length, delay } = limit(model, body);
    Split {
        task: model.tasks[body.task].name.clone(),
        cores: cores.into_iter().collect(),
        waits,
        parts,
        critical_path: names(&path),
        critical_path_ns: length,
        delay: delay.map(|(at, critical_path_ns)| Delay {
            resource: model.resources[at].name.clone(),
            critical_path_ns,
        }),
        at: body.task,
    }
}
