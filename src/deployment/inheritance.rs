//! The priorities that `inherit` mutexes pass on, and the inversions that mutexes leave.

use std::cmp::Reverse;

use super::{Deployment, Protocol, Urgency};
use crate::model::{Mechanism, PerCore, PerResource, ResourceId, TaskId};

/// A job can wait for a mutex while other tasks keep its holder from running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inversion {
    pub resource: ResourceId,
    pub waiter: TaskId,
    /// The one that most tasks can preempt.
    pub holder: TaskId,
    /// The first few of those tasks, the most urgent first.
    pub between: Vec<TaskId>,
    /// How many there are.
    pub count: usize,
}

const MOST_NAMED: usize = 16;

impl Deployment<'_> {
    /// For each resource, the highest urgency that a job can have inherited as it accesses it, if the
    /// resources with `inherits` are those that pass priorities on. Empty if no job can.
    pub fn inherited(&self, inherits: impl Fn(ResourceId) -> bool) -> PerResource<Urgency> {
        let mut pairs = Vec::new();
        for task in self.model.tasks.iter().filter(|task| task.has_nested_accesses()) {
            for inner in &task.accesses {
                let outers = task.outers(inner).filter(|&outer| inherits(outer));
                pairs.extend(outers.map(|outer| (outer, inner.resource)));
            }
        }
        let count = if pairs.is_empty() { 0 } else { self.model.resources.len() };
        let mut inherited: PerResource<_> = vec![Urgency::MIN; count].into();
        // The order of locks has no cycle, so this ends.
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for &(outer, inner) in &pairs {
                let passed = self.scope(outer).top().max(inherited[outer]);
                if passed > inherited[inner] {
                    (inherited[inner], grew) = (passed, true);
                }
            }
        }
        inherited
    }

    /// For each mutex, each user that can wait for a holder that others preempt.
    ///
    /// With `plain`, those are the tasks from the holder's priority up to the waiter's. On another core
    /// than the waiter's, more urgent tasks preempt the holder too, and inheritance does not stop them.
    pub fn inversions(&self) -> Vec<Inversion> {
        let model = self.model;
        let mut inversions = Vec::new();
        if !self.choices.mechanism.iter().any(|one| matches!(one, Mechanism::Inherit | Mechanism::Plain)) {
            return inversions;
        }
        let mut threads: PerCore<Vec<TaskId>> = vec![Vec::new(); model.cores].into();
        for (at, _) in model.tasks.iter_enumerated().filter(|(_, task)| !task.is_handler()) {
            threads[self.core(at)].push(at);
        }
        threads.iter_mut().for_each(|tasks| tasks.sort_by_key(|&task| Reverse(self.urgency(task))));
        for (resource, about) in model.resources.iter_enumerated() {
            let Protocol::Mutex { inherits } = self.protocol(resource) else { continue };
            let mut users: Vec<_> = about.users().collect();
            users.sort_unstable_by_key(|&task| (self.core(task), self.urgency(task), task));
            users.dedup();
            let cores: Vec<_> = users.chunk_by(|&a, &b| self.core(a) == self.core(b)).collect();
            for &waiter in &users {
                let each = cores.iter().filter_map(|users| {
                    let holder = users.iter().copied().find(|&holder| holder != waiter)?;
                    let tasks = &threads[self.core(holder)];
                    let from = |least| tasks.partition_point(|&task| self.urgency(task) >= least);
                    let (own, waiting) = (self.urgency(holder), self.urgency(waiter));
                    let level = if inherits { own.max(waiting) } else { own };
                    let first = if self.core(holder) == self.core(waiter) { from(waiting) } else { 0 };
                    let tasks = tasks.get(first..from(level))?;
                    let count = tasks.len().checked_sub(usize::from(own == level))?;
                    (count > 0).then_some((count, holder, tasks))
                });
                inversions.extend(each.max_by_key(|&(count, ..)| count).map(|(count, holder, tasks)| {
                    let between = tasks.iter().copied().filter(|&task| task != holder).take(MOST_NAMED);
                    Inversion { resource, waiter, holder, between: between.collect(), count }
                }));
            }
        }
        inversions
    }
}
