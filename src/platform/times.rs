//! How long a model's work takes on one core of a platform.

use super::Platform;
use crate::model::{Access, CoreId, Model, Release, Task};
use crate::time::Ns;

impl Platform {
    /// How long work of this `time` takes while the model's other cores load the memory.
    pub(crate) fn slowed(&self, model: &Model, time: Ns, core: CoreId) -> Ns {
        match self.costs_on(core).interference_percent {
            percent @ 1.. if model.cores > 1 => {
                Ns::try_from((u128::from(time) * u128::from(100 + percent)).div_ceil(100)).unwrap_or(Ns::MAX)
            }
            _ => time,
        }
    }

    /// How long copying `size` bytes takes.
    pub(crate) fn copying(&self, model: &Model, size: u64, core: CoreId) -> Ns {
        self.slowed(model, self.costs_on(core).copying(size), core)
    }

    /// How long one such access lasts, without its mechanism's overhead.
    pub(crate) fn length(&self, model: &Model, access: &Access, core: CoreId) -> Ns {
        match access.length {
            Some(length) => self.slowed(model, length, core),
            None => self.copying(model, model.resources[access.resource].size, core),
        }
    }

    /// The length and the count of each outermost access of one job, and of each copy of a message.
    fn accesses<'a>(
        &'a self,
        model: &'a Model,
        task: &'a Task,
        core: CoreId,
    ) -> impl Iterator<Item = (Ns, u64)> {
        let lengths = task
            .accesses
            .iter()
            .filter(|access| access.within.is_none())
            .map(move |access| (self.length(model, access, core), access.count));
        let copies = task
            .transfers
            .iter()
            .map(move |one| (self.copying(model, model.queues[one.queue].size, core), one.count));
        lengths.chain(copies)
    }

    /// How long all accesses of one job last, with the copying of its messages.
    pub(crate) fn access_time(&self, model: &Model, task: &Task, core: CoreId) -> Ns {
        self.accesses(model, task, core)
            .fold(0, |sum, (length, count)| sum.saturating_add(length.saturating_mul(count)))
    }

    /// The longest that a job of `task` executes outside any pool: its wcet, or its accesses if they
    /// take longer here.
    pub(crate) fn execution(&self, model: &Model, task: &Task, core: CoreId) -> Ns {
        self.access_time(model, task, core).max(self.slowed(model, task.wcet_on(core), core))
    }

    /// The longest that a cooperative job executes between two yield points. No access holds one.
    pub(crate) fn stretch(&self, model: &Model, task: &Task, core: CoreId) -> Option<Ns> {
        let given = self.slowed(model, task.stretch()?, core);
        Some(self.accesses(model, task, core).fold(given, |longest, (length, _)| longest.max(length)))
    }

    /// The longest that a job of `task` spends on its pool's stages: no worker idles while an item is
    /// left, so the items of a stage take so many rounds on the slowest core.
    pub(crate) fn pool_time(&self, model: &Model, task: &Task, core: CoreId) -> Ns {
        let Some(pool) = task.pool() else { return 0 };
        let stages = pool.stages.iter().map(|stage| {
            let item = pool.slowest(core, |core| {
                self.slowed(model, stage.time, core).saturating_add(self.costs_on(core).pool_item)
            });
            let rounds = stage.items.div_ceil(pool.cores.len() as u64 + 1);
            rounds
                .saturating_mul(item)
                .saturating_add(pool.slowest(core, |core| self.costs_on(core).pool_stage))
        });
        stages.fold(0, Ns::saturating_add)
    }

    /// The longest time from an arrival of `task` to its release.
    pub(crate) fn release_jitter(&self, task: &Task, core: CoreId) -> Ns {
        let on_tick = task.max_gap() == Some(task.period)
            && task.period.is_multiple_of(self.tick)
            && task.offset.is_multiple_of(self.tick);
        let by_clock = !task.is_handler() && matches!(task.release, Release::Clock(_));
        task.jitter
            + self.costs_on(core).release_latency
            + if by_clock && !on_tick { self.tick - 1 } else { 0 }
    }
}
