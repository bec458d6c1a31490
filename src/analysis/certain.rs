//! What holds under every choice of cores, priorities and mechanisms.

use super::by_core::ByCore;
use super::{Analyzer, Spacing, sum};
use crate::model::{CoreId, ResourceId, TaskId};
use crate::time::Ns;

/// A load of one whole core, in the units of [`Analyzer::load`].
pub const FULL_LOAD: u128 = 1 << 64;

impl Analyzer<'_> {
    /// The execution, the spacing and the deadline of each mode of `task`, or else its own.
    fn jobs(&self, task: TaskId) -> impl Iterator<Item = (&ByCore, Spacing, Ns)> {
        let (about, modes) = (&self.model.tasks[task], &self.workload.modes[task]);
        let own =
            modes.is_none().then(|| (&self.workload.execution[task], Spacing::of(about), about.deadline));
        let each = modes.iter().flat_map(|modes| &modes.executions).zip(about.pattern.modes());
        own.into_iter()
            .chain(each.map(|(execution, mode)| (execution, Spacing::every(mode.period), mode.deadline)))
    }

    /// The least that a job of `task` with this `execution` costs `core`.
    fn least_cost(&self, task: TaskId, execution: &ByCore, core: CoreId) -> Ns {
        let (costs, workload) = (self.platform.costs_on(core), &self.workload);
        sum([
            execution.on(core),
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
        let each = self.jobs(task).map(|(execution, spacing, _)| {
            let work = self.least_cost(task, execution, core).saturating_mul(spacing.count);
            u128::from(work) * FULL_LOAD / u128::from(spacing.period)
        });
        let load = each.max().unwrap_or(0);
        // Far past any machine, and low enough to add up.
        load.min(FULL_LOAD << 32)
    }

    /// The same, on whichever core.
    pub fn load(&self, task: TaskId) -> u128 {
        self.distinct_cores(task).map(|core| self.load_on(task, core)).min().unwrap_or(0)
    }

    /// No bound for the jobs of `task` with its shortest deadline is below this.
    pub fn least_response(&self, task: TaskId) -> Ns {
        let about = &self.model.tasks[task];
        let on = |core| {
            let pressed = self.jobs(task).filter(|&(.., deadline)| deadline == about.deadline);
            let cost = pressed.map(|(execution, ..)| self.least_cost(task, execution, core)).max();
            sum([cost.unwrap_or(0), self.platform.release_jitter(about, core), about.suspends()])
        };
        self.distinct_cores(task).map(on).min().unwrap_or(0)
    }

    /// Whether a lock on `resource` makes one of its users late wherever they run. Another user's
    /// section delays it by spinning, by waiting, by blocking, or as part of a more urgent job, unless
    /// their offsets or their line keep them apart.
    pub fn is_too_long_to_lock(&self, resource: ResourceId) -> bool {
        // Offsets can keep its users apart.
        if self.model.synchronized {
            return false;
        }
        let uses = &self.workload.uses[resource];
        let first = &self.workload.lines.first;
        !self.model.synchronized
            && uses.iter().any(|user| {
                let longest_other = uses
                    .iter()
                    .find(|other| first[other.task] != first[user.task])
                    .map_or(0, |other| other.length.least);
                longest_other > 0
                    && self.least_response(user.task).saturating_add(longest_other)
                        > self.model.tasks[user.task].deadline
            })
    }
}
