//! Mutexes with priority inheritance, and with no protocol.
//!
//! A mutex is *contained* if it inherits, its users share a core, and so it is with every mutex that is
//! taken within it. Its holder then runs in the waiter's place, so the wait is blocking, as Sha, Rajkumar
//! and Lehoczky bound it (IEEE Trans. Computers, 1990). A wait for any other mutex is a suspension that
//! lasts as long as others can keep the holder from running (Brandenburg and Bastoni, RTLWS 2012).

mod by_request;
mod by_window;

use std::cmp::Reverse;

use super::delays::{Cause, Delays};
use super::demand::Window;
use super::system::{Section, System};
use super::{less, sum};
use crate::deployment::{Protocol, Urgency};
use crate::model::{PerResource, PerTask, ResourceId, TaskId};
use crate::time::Ns;

/// Empty if no resource is a mutex.
#[derive(Default)]
pub struct Mutexes {
    /// Each task's sections on all locks, the longest with its spin first.
    sections: PerTask<Vec<usize>>,
    /// Whether each resource is a mutex that is not contained.
    suspends: PerResource<bool>,
}

impl System<'_> {
    pub(super) fn index_mutexes(&mut self) {
        let mut sections: PerTask<_> = vec![Vec::new(); self.tasks.len()].into();
        for (at, section) in self.sections.iter().enumerate() {
            sections[section.task].push(at);
        }
        sections.iter_mut().for_each(|list| list.sort_by_key(|&at| Reverse(self.kept(&self.sections[at]))));
        let is_open = |(resource, protocol): (ResourceId, &Option<Protocol>)| {
            let (Some(Protocol::Mutex { inherits }), [first, .., last]) = (protocol, self.lock(resource))
            else {
                return false;
            };
            !inherits || first.core != last.core
        };
        let mut suspends: PerResource<_> = self.protocols.iter_enumerated().map(is_open).collect();
        for &resource in self.workload.nesting.order.iter().filter(|&&one| self.lock(one).len() > 1) {
            let holds_open =
                |section: &Section| self.within(section).iter().flatten().any(|one| suspends[one.resource]);
            suspends[resource] = suspends[resource] || self.lock(resource).iter().any(holds_open);
        }
        for section in self.sections.iter().filter(|section| suspends[section.resource]) {
            let task = &mut self.tasks[section.task];
            task.mutex_waits = task.mutex_waits.saturating_add(section.count);
            self.cores[section.core].has_mutex_waits = true;
        }
        self.mutexes = Mutexes { sections, suspends };
    }

    fn within(&self, section: &Section) -> &[Vec<super::nesting::Inner>] {
        &self.workload.nesting.of_use(section.resource, section.task).within
    }

    fn is_mutex(&self, resource: ResourceId) -> bool {
        matches!(self.protocols[resource], Some(Protocol::Mutex { .. }))
    }

    fn inherits(&self, resource: ResourceId) -> bool {
        self.protocols[resource] == Some(Protocol::Mutex { inherits: true })
    }

    fn sections_of(&self, task: TaskId) -> impl Iterator<Item = &Section> {
        self.mutexes.sections[task].iter().map(|&at| &self.sections[at])
    }

    /// The longest that `section` keeps its core.
    fn kept(&self, section: &Section) -> Ns {
        if self.protocols[section.resource] == Some(Protocol::Msrp) {
            section.with_spin()
        } else {
            section.length
        }
    }

    /// Whether `section`, of a less urgent task, can run while a job is ready at `level`.
    fn outranks(&self, section: &Section, level: Urgency) -> bool {
        section.ceiling >= level || matches!(self.protocols[section.resource], Some(Protocol::Mpcp(_)))
    }

    /// The least level at which the holder of `section` runs while a job waits for it at `level`.
    fn holding_level(&self, section: &Section, level: Urgency) -> Urgency {
        if self.inherits(section.resource) { section.priority.max(level) } else { section.priority }
    }
}

impl Window<'_> {
    /// All that mutexes add to the window.
    pub(super) fn mutexes(&self, delays: &mut Delays) {
        let system = self.system;
        if system.tasks[self.task].is_handler || !system.cores[system.tasks[self.task].core].has_mutexes {
            return;
        }
        self.inherited_blocking(delays);
        self.mutex_waits(delays);
        for other in system.higher(self.task).filter(|&other| self.state.polls[other] > 0) {
            delays.add_each(Cause::Interference(other), self.pending(other), self.state.polls[other]);
        }
    }

    /// At each opportunity, every less urgent task can take or queue for one mutex. It then runs that
    /// section whenever it inherits the task's priority or a higher one.
    fn inherited_blocking(&self, delays: &mut Delays) {
        let (system, task) = (self.system, &self.system.tasks[self.task]);
        let requests = sum(system.mpcp_of(self.task).iter().map(|own| own.count));
        let waits = sum([task.device.waits, task.mutex_waits, requests]);
        let opportunities = waits.saturating_mul(self.jobs).saturating_add(1);
        for &other in system.lower(self.task).iter().filter(|&&other| system.tasks[other].uses_mutex) {
            let (jobs, raised) = (self.pending(other), system.raised(other, task.priority));
            let polls = self.state.polls[other];
            if raised > 0 {
                // It raises itself again as soon as it has the mutex, and no section spans a yield point.
                let stretches = system.tasks[other].whole_job().div_ceil(raised).saturating_mul(jobs);
                delays.add_each(
                    Cause::NonPreemptive(other),
                    opportunities.min(stretches),
                    raised.saturating_add(polls),
                );
                continue;
            }
            let mut left = opportunities;
            let boosted = |one: &&Section| system.inherits(one.resource) && one.ceiling >= task.priority;
            for section in system.sections_of(other).filter(boosted) {
                let taken = left.min(jobs.saturating_mul(section.count));
                let polls = if system.workload.nesting.order.is_empty() { 0 } else { polls };
                delays.add_each(
                    Cause::Blocking(section.resource),
                    taken,
                    section.length.saturating_add(polls),
                );
                left -= taken;
            }
        }
    }

    fn mutex_waits(&self, delays: &mut Delays) {
        if self.system.tasks[self.task].mutex_waits > 0 && self.jobs > 0 {
            let (mut by_request, mut by_window) = (delays.alternative(), delays.alternative());
            by_request::charge(self, &mut by_request);
            by_window::charge(self, &mut by_window);
            delays.add_lesser(by_request, by_window);
        }
    }

    /// The task's sections on mutexes that it may suspend for.
    fn requests(&self) -> impl Iterator<Item = &Section> {
        self.system.sections_of(self.task).filter(|own| self.system.mutexes.suspends[own.resource])
    }

    /// The longest that the task keeps its core as it waits. On Linux, the first waiter for an `inherit`
    /// mutex polls it while the holder runs on another core.
    pub fn polls(&self) -> Ns {
        if !self.requests().any(|own| self.system.inherits(own.resource)) {
            return 0;
        }
        let mut waits = Delays::default();
        by_request::charge(self, &mut waits);
        waits.total.min(by_window::remote_sections(self))
    }

    /// The work of `other` in any interval of this `length`, with its spinning and polling.
    fn preempting(&self, other: TaskId, length: Ns) -> Ns {
        let (task, response) = (&self.system.tasks[other], self.state.responses[other]);
        let more = task.spin.saturating_add(self.state.polls[other]);
        let work = task.work_in(length, less(response, task.least_cost()));
        work.saturating_add(self.pending_within(length, other).saturating_mul(more))
    }

    /// What waking the jobs of `other` from their devices costs its core in an interval of this `length`.
    fn wakes(&self, other: TaskId, length: Ns) -> Ns {
        let task = &self.system.tasks[other];
        let each = task.device.paid.saturating_mul(self.system.cores[task.core].release);
        self.pending_within(length, other).saturating_mul(each)
    }
}
