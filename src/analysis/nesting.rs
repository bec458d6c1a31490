//! Sections that hold others: each is lengthened by the overheads and the spinning of those within.
//!
//! The order of locks has no cycle, so the innermost are done first. Two limits of Biondi, Brandenburg
//! and Wieder (RTSS 2016) apply: sections under a common lock cannot meet, and a core that spins on a
//! lock holds none that is taken within it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use petgraph::graphmap::DiGraphMap;

use super::sum;
use super::system::{Section, System};
use crate::deployment::Protocol;
use crate::model::{CoreId, Model, ResourceId, TaskId};
use crate::time::Ns;

/// An access within a section, at any depth.
#[derive(Clone, Copy, Debug)]
pub struct Inner {
    pub resource: ResourceId,
    pub write: bool,
    /// In each such section.
    pub count: u64,
}

/// How one task's accesses to one resource nest.
#[derive(Clone, Debug, Default)]
pub struct Nested {
    /// What is within each of them.
    pub within: Vec<Vec<Inner>>,
    /// The locks that any of them is within.
    pub outers: Vec<ResourceId>,
    /// The locks that all of them are within.
    guards: Vec<ResourceId>,
}

#[derive(Clone, Debug, Default)]
pub struct Nesting {
    /// The resources in nested sections, each after all that are taken within it.
    pub order: Vec<ResourceId>,
    uses: BTreeMap<(ResourceId, TaskId), Nested>,
}

static FLAT: Nested = Nested { within: Vec::new(), outers: Vec::new(), guards: Vec::new() };

impl Nesting {
    pub fn of(model: &Model) -> Self {
        let (mut uses, mut order) = (BTreeMap::new(), DiGraphMap::<ResourceId, ()>::new());
        for (at, task) in model.tasks.iter_enumerated().filter(|(_, task)| task.has_nested_accesses()) {
            let mut within = vec![Vec::new(); task.accesses.len()];
            for inner in &task.accesses {
                for outer in std::iter::successors(inner.within, |&outer| task.accesses[outer].within) {
                    let count = inner.count / task.accesses[outer].count;
                    within[outer].push(Inner { resource: inner.resource, write: inner.write, count });
                    order.add_edge(inner.resource, task.accesses[outer].resource, ());
                }
            }
            for (access, within) in task.accesses.iter().zip(within) {
                let outers: Vec<_> = task.outers(access).collect();
                let nested: &mut Nested = uses
                    .entry((access.resource, at))
                    .or_insert_with(|| Nested { guards: outers.clone(), ..Nested::default() });
                nested.guards.retain(|guard| outers.contains(guard));
                nested.outers.extend(outers);
                nested.within.extend((!within.is_empty()).then_some(within));
            }
        }
        let order = petgraph::algo::toposort(&order, None).expect("a model's locks have an order");
        Self { order, uses }
    }

    pub fn of_use(&self, resource: ResourceId, task: TaskId) -> &Nested {
        self.uses.get(&(resource, task)).unwrap_or(&FLAT)
    }

    /// Whether `other` can hold its lock while `task` asks for it, perhaps `within` a lock.
    pub fn can_meet(&self, task: TaskId, within: Option<ResourceId>, other: &Section) -> bool {
        let own = &self.of_use(other.resource, task).guards;
        let is_held = |guard: &ResourceId| Some(*guard) == within || own.contains(guard);
        other.task != task && !self.of_use(other.resource, other.task).guards.iter().any(is_held)
    }
}

impl System<'_> {
    /// Lengthens the sections that hold others. `overhead` is that of one access on a core.
    pub(super) fn nest(&mut self, overhead: impl Fn(Inner, CoreId) -> Ns) {
        let nesting = &self.workload.nesting;
        for &resource in &nesting.order {
            let range = self.locks[resource].clone();
            let mut cores: Vec<_> = self.lock(resource).iter().map(|section| section.core).collect();
            cores.dedup();
            for at in range.clone() {
                let section = &self.sections[at];
                let added = |waiter: Option<CoreId>| {
                    let each = |&inner: &Inner| {
                        let spin = self.inner_spin(section, inner.resource, waiter);
                        sum([overhead(inner, section.core), spin]).saturating_mul(inner.count)
                    };
                    let nests = nesting.of_use(resource, section.task).within.iter();
                    nests.map(|within| sum(within.iter().map(each))).max().unwrap_or(0)
                };
                // On two cores, whoever spins for this section is on the other one.
                let is_pair = cores.len() == 2 && self.protocols[resource] == Some(Protocol::Msrp);
                let waiter = cores.iter().copied().find(|&core| is_pair && core != section.core);
                let (awaited, all) = (added(waiter), added(None));
                let section = &mut self.sections[at];
                (section.length, section.unawaited) = (section.length.saturating_add(awaited), all - awaited);
            }
            self.sections[range].sort_by_key(|section| (section.core, Reverse(section.length)));
        }
    }

    /// The longest spin on `inner` within `outer`, while the core of `waiter` spins on that.
    fn inner_spin(&self, outer: &Section, inner: ResourceId, waiter: Option<CoreId>) -> Ns {
        let others = self.lock(inner).chunk_by(|a, b| a.core == b.core).filter(|group| {
            self.protocols[inner] == Some(Protocol::Msrp)
                && ![Some(outer.core), waiter].contains(&Some(group[0].core))
        });
        let can_meet =
            |other: &&Section| self.workload.nesting.can_meet(outer.task, Some(outer.resource), other);
        sum(others.filter_map(|group| group.iter().find(can_meet)).map(|longest| {
            longest.length.saturating_add(self.cores[longest.core].handlers.added_to_spin(longest.length))
        }))
    }
}
