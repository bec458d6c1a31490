//! The priority inversions that a model's mutexes allow, by name.

use serde::Serialize;

use crate::deployment::{Deployment, Protocol};
use crate::model::{CoreId, TaskId};

#[derive(Clone, Serialize)]
pub struct Inversion {
    pub resource: String,
    pub waiter: String,
    pub holder: String,
    /// The holder's.
    pub core: CoreId,
    /// The most urgent of the tasks that can preempt the holder as the waiter waits.
    pub between: Vec<String>,
    /// How many such tasks there are.
    pub between_count: usize,
    pub fix: &'static str,
    #[serde(skip)]
    pub task: TaskId,
}

pub fn of(deployment: &Deployment<'_>) -> Vec<Inversion> {
    let model = deployment.model;
    let name = |task: TaskId| model.tasks[task].name.clone();
    let named = deployment.inversions().into_iter().map(|one| {
        let is_plain = deployment.protocol(one.resource) == Protocol::Mutex { inherits: false };
        let fix = match (is_plain, deployment.scope(one.resource).is_global()) {
            (true, false) => "use mechanism = \"inherit\" (PTHREAD_PRIO_INHERIT), or a ceiling lock",
            (true, true) => "use mechanism = \"msrp\" or \"mpcp\", or \"inherit\" with its users on one core",
            (false, _) => "put the users on one core, or use mechanism = \"msrp\" or \"mpcp\"",
        };
        Inversion {
            resource: model.resources[one.resource].name.clone(),
            waiter: name(one.waiter),
            holder: name(one.holder),
            core: deployment.core(one.holder),
            between: one.between.into_iter().map(name).collect(),
            between_count: one.count,
            fix,
            task: one.waiter,
        }
    });
    named.collect()
}
