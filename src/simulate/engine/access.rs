//! Accesses: rules 3 to 6.

use std::cmp::Reverse;

use super::Engine;
use super::state::Phase;
use crate::model::TaskId;
use crate::simulate::script::{Made, Observer, Script};
use crate::simulate::setup::{Access, Guard};
use crate::time::UNBOUNDED;

impl<'a, S: Script, O: Observer> Engine<'a, S, O> {
    fn access_of(&self, task: TaskId) -> &'a Access {
        &self.state.setup.tasks[task].accesses[self.state.current[task].access]
    }

    /// The running job asks for the access that it has reached.
    pub(super) fn request(&mut self, task: TaskId) {
        let (access, state) = (self.access_of(task), &mut self.state);
        if state.current[task].made.length > state.current[task].until_yield {
            return self.give_way(task);
        }
        let current = &mut state.current[task];
        current.made.request = state.now;
        if current.until_yield != UNBOUNDED {
            current.until_yield -= current.made.length;
        }
        // A local lock has no state. Only its ceiling keeps other users out.
        let global = matches!(access.guard, Guard::Spin | Guard::Suspend);
        if access.level > state.own_level(task) {
            state.queue_last(task, access.level);
        }
        let (lock, current) = (&mut state.locks[access.resource], &mut state.current[task]);
        if !global || !std::mem::replace(&mut lock.held, true) {
            return self.begin_access(task);
        }
        lock.waiters.push(task);
        current.record.waits = current.record.waits.saturating_add(1);
        if access.guard == Guard::Spin {
            current.phase = Phase::Spin;
        } else {
            current.phase = Phase::Suspended;
            current.is_raised &= state.setup.keeps_core;
            state.dequeue(task);
        }
    }

    fn begin_access(&mut self, task: TaskId) {
        let current = &mut self.state.current[task];
        (current.phase, current.left, current.foretold) = (Phase::Access, current.span, false);
        current.made.enter = self.state.now;
        let access = current.access;
        match self.access_of(task).queue {
            Some(queue) => self.begin_step(task, access, queue),
            None => self.observer.begin_access(task, access),
        }
    }

    pub(super) fn end_access(&mut self, task: TaskId) {
        let access = self.access_of(task);
        self.observer.made(task, &Made { leave: self.state.now, ..self.state.current[task].made });
        if let Some(queue) = access.queue {
            return self.end_step(task, self.state.current[task].access, queue);
        }
        self.observer.end_access(task, self.state.current[task].access);
        if access.guard == Guard::WaitFree {
            return self.feed_readers(task, access);
        }
        let (setup, state) = (self.state.setup, &mut self.state);
        state.queue_first(task, state.own_level(task));
        let lock = &mut state.locks[access.resource];
        let next = match access.guard {
            Guard::Suspend => {
                (0..lock.waiters.len()).min_by_key(|&at| Reverse(setup.tasks[lock.waiters[at]].level))
            }
            _ => (!lock.waiters.is_empty()).then_some(0),
        };
        lock.held = next.is_some();
        let Some(next) = next.map(|at| lock.waiters.remove(at)) else { return };
        self.begin_access(next);
        if access.guard == Guard::Suspend {
            self.wake(next, task);
        } else {
            self.state.cores[setup.tasks[next].core].stale = true;
        }
    }

    /// An access that takes no time and finds no lock held cannot delay anybody, or be preempted.
    pub(super) fn instant_access(&mut self, task: TaskId, access: usize) {
        let now = self.state.now;
        self.observer.made(task, &Made { access, request: now, enter: now, leave: now, length: 0 });
        if let Some(queue) = self.access_of(task).queue {
            return self.end_step(task, access, queue);
        }
        self.observer.begin_access(task, access);
        self.observer.end_access(task, access);
        self.feed_readers(task, self.access_of(task));
    }

    fn feed_readers(&mut self, task: TaskId, access: &Access) {
        if !(access.flow && access.write) {
            return;
        }
        self.state.written[access.resource] += 1;
        for &reader in &self.state.setup.model.resources[access.resource].readers {
            if self.state.current[reader].phase == Phase::Starved && self.is_fed(reader) {
                self.state.current[reader].phase = Phase::Fresh;
                self.wake(reader, task);
            }
        }
    }
}
