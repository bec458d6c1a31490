//! By how much a measured time may exceed the model's: what measuring it adds.

use super::Header;
use crate::deployment::Deployment;
use crate::model::{Access, CoreId, Function, TaskId};
use crate::time::Ns;

/// A time may also exceed the model's by this share of it.
pub const TOLERANCE_PERCENT: Ns = 2;
/// The limits of what one waking of the sampling thread leaves in a job. The first is the runtime's finest
/// resolution, and the second stands in for costs that were not measured.
const INTERRUPTION: (Ns, Ns) = (2_000, 10_000);
/// What timing one function adds to its job: at normal priority, where that takes two system calls, and otherwise.
const TIMING_A_CALL: [Ns; 2] = [1_000, 100];

#[derive(Clone, Copy)]
pub(super) struct Tolerance<'a> {
    pub header: &'a Header,
    pub deployment: &'a Deployment<'a>,
}

impl Tolerance<'_> {
    /// For any time that is measured on `core`.
    pub fn on(self, core: CoreId) -> Ns {
        if self.header.sampling.is_none() {
            // The runtime's resolution is four readings of its clocks, and a measurement takes two.
            return self.header.resolution / 2;
        }
        let costs = self.deployment.platform.costs_on(core);
        match costs.release.saturating_add(costs.context_switch.saturating_mul(2)) {
            0 => INTERRUPTION.1,
            cost => cost.clamp(INTERRUPTION.0, INTERRUPTION.1),
        }
    }

    /// For an access, whose measured length may hold part of its mechanism's cost.
    pub fn of_section(self, task: TaskId, access: &Access) -> Ns {
        self.on(self.deployment.core(task)).saturating_add(self.cost(task, access))
    }

    /// For a job, whose measured execution holds the costs of its accesses, which its wcet does not.
    pub fn of_job(self, at: TaskId) -> Ns {
        let (task, core) = (&self.deployment.model.tasks[at], self.deployment.core(at));
        let costs = self.deployment.platform.costs_on(core);
        let accesses = task.accesses.iter().map(|one| self.cost(at, one).saturating_mul(one.count));
        let transfers = task.transfers.iter().map(|one| costs.transfer(one.send).saturating_mul(one.count));
        let calls = self.deployment.model.functions_of(at).len() as Ns;
        if task.part.is_some() && calls == 0 {
            // It only starts or joins other parts, which is among the overheads.
            return task.deadline;
        }
        let timing = calls * TIMING_A_CALL[usize::from(self.header.realtime)];
        accesses.chain(transfers).chain([timing]).fold(self.on(core), Ns::saturating_add)
    }

    /// For one of the functions of `at`, likewise.
    pub fn of_function(self, at: TaskId, function: &Function) -> Ns {
        let (model, core) = (self.deployment.model, self.deployment.core(at));
        let shared = function.accesses.iter().filter(|one| !model.resources[one.resource].private);
        let costs = self.deployment.platform.costs_on(core);
        let transfers =
            model.tasks[at].transfers.iter().map(|one| costs.transfer(one.send).saturating_mul(one.count));
        let accesses = shared.map(|one| self.cost(at, one).saturating_mul(one.count));
        accesses.chain(transfers).fold(self.on(core), Ns::saturating_add)
    }

    /// By how much each piece of synthetic work can overshoot: a step before its end, and one after.
    pub fn of_burning(self) -> Ns {
        self.header.sampling.map_or(self.header.resolution, |_| INTERRUPTION.0).saturating_mul(2)
    }

    fn cost(self, task: TaskId, access: &Access) -> Ns {
        let Self { deployment, .. } = self;
        let (at, costs) = (access.resource, deployment.platform.costs_on(deployment.core(task)));
        let (resource, global) = (&deployment.model.resources[at], !deployment.protocol(at).is_local_lock());
        let own = costs.access(deployment.mechanism(at), global, access.write, resource.readers.len());
        own.saturating_add(costs.flow(resource, access.write))
    }
}

/// Whether `time` is longer than `allowed`, by more than measuring accounts for.
pub(super) fn is_over(time: Ns, allowed: Ns, tolerance: Ns) -> bool {
    time.saturating_sub(allowed) > tolerance.saturating_add(allowed / 100 * TOLERANCE_PERCENT)
}
