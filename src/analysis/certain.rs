//! What holds under every choice of cores, priorities and mechanisms.

use super::{Analyzer, sum};
use crate::model::{CoreId, ResourceId, TaskId};
use crate::time::Ns;

/// A load of one whole core, in the units of [`Analyzer::load`].
pub const FULL_LOAD: u128 = 1 << 64;

impl Analyzer<'_> {
    /// The least that a job of `task` costs `core`.
    fn least_cost(&self, task: TaskId, core: CoreId) -> Ns {
        let (costs, workload) = (self.platform.costs_on(core), &self.workload);
        sum([
            workload.execution[task].on(core),
            workload.signals[task].on(core),
            costs.release,
            costs.job,
            2 * costs.context_switch,
        ])
    }

    /// The cores of `task` that can differ in its times.
    fn distinct_cores(&self, task: TaskId) -> impl Iterator<Item = CoreId> {
        let task = &self.model.tasks[task];
        let alike = task.wcets.is_empty() && self.platform.core_costs.is_empty();
        task.cores.iter().copied().take(if alike { 1 } else { usize::MAX })
    }

    /// The share of `core` that `task` takes at least, rounded down.
    pub fn load_on(&self, task: TaskId, core: CoreId) -> u128 {
        let load =
            u128::from(self.least_cost(task, core)) * FULL_LOAD / u128::from(self.model.tasks[task].period);
        // Far past any machine, and low enough to add up.
        load.min(FULL_LOAD << 32)
    }

    /// The same, on whichever core.
    pub fn load(&self, task: TaskId) -> u128 {
        self.distinct_cores(task).map(|core| self.load_on(task, core)).min().unwrap_or(0)
    }

    /// No bound for `task` is below this.
    pub fn least_response(&self, task: TaskId) -> Ns {
        let about = &self.model.tasks[task];
        let on = |core| {
            sum([self.least_cost(task, core), self.platform.release_jitter(about, core), about.suspends()])
        };
        self.distinct_cores(task).map(on).min().unwrap_or(0)
    }

    /// Whether a lock on `resource` makes one of its users late wherever they run. Another user's
    /// section delays it by spinning, by waiting, by blocking, or as part of a more urgent job.
    pub fn is_too_long_to_lock(&self, resource: ResourceId) -> bool {
        // Offsets can keep its users apart.
        if self.model.synchronized {
            return false;
        }
        let uses = &self.workload.uses[resource];
        uses.iter().any(|user| {
            let longest_other =
                uses.iter().find(|other| other.task != user.task).map_or(0, |other| other.length.least);
            longest_other > 0
                && self.least_response(user.task).saturating_add(longest_other)
                    > self.model.tasks[user.task].deadline
        })
    }
}
