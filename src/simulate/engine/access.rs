//! Accesses: rules 3 to 8.

use std::cmp::Reverse;

use super::Engine;
use super::state::{Phase, Section};
use crate::model::TaskId;
use crate::simulate::levels::{Level, lowest_of};
use crate::simulate::script::{Made, Observer, Script};
use crate::simulate::setup::{Access, Guard};
use crate::time::UNBOUNDED;

const INHERITS: Guard = Guard::Mutex { inherits: true };

impl<'a, S: Script, O: Observer> Engine<'a, S, O> {
    pub(super) fn access_of(&self, task: TaskId) -> &'a Access {
        &self.state.setup.tasks[task].accesses[self.state.current[task].access]
    }

    /// The running job asks for the access that it has reached.
    pub(super) fn request(&mut self, task: TaskId) {
        let (access, state) = (self.access_of(task), &mut self.state);
        let length = if access.holds_others() { access.length } else { state.current[task].made.length };
        if access.within.is_none() && length > state.current[task].until_yield {
            return self.give_way(task);
        }
        let current = &mut state.current[task];
        current.made.request = state.now;
        if current.until_yield != UNBOUNDED {
            current.until_yield -= current.made.length;
        }
        if access.level > state.level(task) {
            state.queue_last(task, access.level);
        }
        // A local lock has no state. Only its ceiling keeps other users out.
        let has_queue = access.is_lock() && access.guard != Guard::Local;
        let (lock, current) = (&mut state.locks[access.resource], &mut state.current[task]);
        if !has_queue || *lock.holder.get_or_insert(task) == task {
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
            self.lend(task);
        }
    }

    /// What a job that waits for an `inherit` mutex gives its holder.
    fn lent_by(&self, waiter: TaskId) -> Level {
        self.state.released_level(waiter).max(self.state.current[waiter].inherited)
    }

    /// Rule 7: passes a waiter's priority down the line of holders. Each stays on its own core.
    fn lend(&mut self, mut waiter: TaskId) {
        while self.state.current[waiter].phase == Phase::Suspended
            && self.access_of(waiter).guard == INHERITS
            && let Some(holder) = self.state.locks[self.access_of(waiter).resource].holder
        {
            let (lent, state) = (self.lent_by(waiter), &mut self.state);
            if state.ranks[holder] > 0 && lent > state.level(holder) {
                state.queue_last(holder, lent);
            }
            state.current[holder].inherited = lent.max(state.current[holder].inherited);
            waiter = holder;
        }
    }

    /// Works out anew what `task` inherits, now that it has given up a lock or been handed one.
    fn inherit(&mut self, task: TaskId) {
        let mutexes = self.state.held(task).filter(|access| access.guard == INHERITS);
        let waiters = mutexes.flat_map(|access| &self.state.locks[access.resource].waiters);
        self.state.current[task].inherited = waiters.map(|&waiter| self.lent_by(waiter)).max().unwrap_or(0);
    }

    fn begin_access(&mut self, task: TaskId) {
        let current = &mut self.state.current[task];
        (current.phase, current.left, current.foretold) = (Phase::Access, current.span, false);
        current.made.enter = self.state.now;
        let access = current.access;
        match self.access_of(task).queue {
            Some(queue) => self.begin_step(task, access, queue),
            None => self.observer.begin_access(task, access, self.state.now),
        }
    }

    /// The job's access is over or, if that holds others, has paid its costs and goes on with its own steps.
    pub(super) fn end_access(&mut self, task: TaskId) {
        let holds_others = self.access_of(task).holds_others();
        let current = &mut self.state.current[task];
        current.phase = Phase::Work;
        let (made, executed) = (current.made, current.record.execution);
        if holds_others {
            self.state.sections[task].push(Section { made, executed });
        } else {
            self.leave(task, made);
        }
    }

    /// Ends the innermost section that holds others. Says whether there was one.
    pub(super) fn end_section(&mut self, task: TaskId) -> bool {
        let Some(Section { made, executed }) = self.state.sections[task].pop() else { return false };
        self.leave(task, Made { length: self.state.current[task].record.execution - executed, ..made });
        true
    }

    fn leave(&mut self, task: TaskId, made: Made) {
        let access = &self.state.setup.tasks[task].accesses[made.access];
        self.observer.made(task, &Made { leave: self.state.now, ..made });
        self.take_effect(task, made.access);
        if access.is_lock() {
            self.unlock(task, access);
        }
    }

    fn unlock(&mut self, task: TaskId, access: &Access) {
        if access.guard == INHERITS {
            self.inherit(task);
        }
        let (setup, state) = (self.state.setup, &mut self.state);
        state.queue_first(task, state.level(task));
        let urgency = |waiter: TaskId| match access.guard {
            Guard::Mutex { inherits: true } => {
                setup.tasks[waiter].level.max(lowest_of(state.current[waiter].inherited))
            }
            Guard::Suspend | Guard::Mutex { inherits: false } => setup.tasks[waiter].level,
            Guard::Spin | Guard::Local | Guard::WaitFree | Guard::Device => 0,
        };
        let waiters = &state.locks[access.resource].waiters;
        let next = (0..waiters.len()).min_by_key(|&at| Reverse(urgency(waiters[at])));
        let lock = &mut state.locks[access.resource];
        lock.holder = next.map(|at| lock.waiters.remove(at));
        let Some(next) = lock.holder else { return };
        self.begin_access(next);
        if access.guard == Guard::Spin {
            self.state.cores[setup.tasks[next].core].stale = true;
        } else {
            self.inherit(next);
            self.wake(next, task);
        }
    }

    /// An access that takes no time and finds no lock held cannot delay anybody, or be preempted.
    pub(super) fn instant_access(&mut self, task: TaskId, access: usize) {
        let now = self.state.now;
        self.observer.made(task, &Made { access, request: now, enter: now, leave: now, length: 0 });
        if self.access_of(task).queue.is_none() {
            self.observer.begin_access(task, access, now);
        }
        self.take_effect(task, access);
    }

    fn take_effect(&mut self, task: TaskId, at: usize) {
        let access = &self.state.setup.tasks[task].accesses[at];
        if let Some(queue) = access.queue {
            self.end_step(task, at, queue);
        }
        self.observer.end_access(task, at, &self.state.current[task].job, self.state.now);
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
