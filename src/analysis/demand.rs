//! All that can keep a task's busy window open.

use super::delays::{Cause, Delays};
use super::handlers::total;
use super::local::{Blockers, Opportunities};
use super::system::{Section, System};
use super::task::Task;
use super::{Method, arrivals, classic, less, mpcp, msrp};
use crate::model::{PerTask, TaskId};
use crate::time::Ns;

/// The bounds assumed for every task while one is being bounded.
#[derive(Clone, Debug)]
pub struct State {
    pub responses: PerTask<Ns>,
    /// From an arrival until the job can run: its jitter, or its wait for another task.
    pub jitters: PerTask<Ns>,
}

/// A busy window of one task. It opens when nothing at least as urgent is ready on the core.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub system: &'a System<'a>,
    pub state: &'a State,
    pub task: TaskId,
    /// How many of the task's own jobs run in it.
    pub jobs: u64,
    pub length: Ns,
    /// More urgent jobs released after this do not run in it, because the task cannot be preempted.
    pub preemptible_for: Ns,
}

/// Lists that are reused from one window to the next.
#[derive(Default)]
pub struct Scratch {
    pub blockers: Blockers,
    pub msrp: msrp::Scratch,
    pub mpcp: mpcp::Scratch,
}

impl Window<'_> {
    /// The most jobs of `other` that are unfinished at some time in the window.
    #[inline]
    pub fn pending(&self, other: TaskId) -> u64 {
        self.pending_within(self.length, other)
    }

    /// A job that arrived up to one response earlier may still be running when an interval opens.
    #[inline]
    pub fn pending_within(&self, length: Ns, other: TaskId) -> u64 {
        arrivals(length, self.state.responses[other], self.system.tasks[other].period)
    }

    /// The most times that `section` is entered by jobs that are pending in the window.
    #[inline]
    pub fn instances(&self, section: &Section) -> u64 {
        self.pending(section.task).saturating_mul(section.count)
    }

    /// The most jobs of `other`, which is on the core and at least as urgent, that run in the window.
    #[inline(always)]
    pub fn running(&self, other: TaskId) -> u64 {
        let task = &self.system.tasks[other];
        if other == self.task {
            self.jobs
        } else if task.suspends() {
            self.pending(other)
        } else {
            arrivals(self.open_to(task), self.state.jitters[other], task.period)
        }
    }

    /// For how long jobs of `higher` can be released and still run in the window.
    #[inline(always)]
    fn open_to(&self, higher: &Task) -> Ns {
        if higher.is_handler { self.length } else { self.preemptible_for }
    }

    /// The longest that one request of `own`, an MPCP section of the task, waits.
    pub fn request_wait(&self, own: &Section) -> Ns {
        let limit = self.length.max(self.system.tasks[self.task].deadline).saturating_mul(2);
        mpcp::request_wait(self.system, own, limit, |length, task| self.pending_within(length, task))
    }

    /// The task's own jobs, more urgent ones and the handlers: all but what locks add.
    pub fn work(&self, delays: &mut Delays) {
        self.work_without(|_| false, delays);
    }

    /// The same without the more urgent tasks to `skip`, whose jobs the caller counts.
    #[inline(always)]
    pub fn work_without(&self, skip: impl Fn(TaskId) -> bool, delays: &mut Delays) {
        let task = &self.system.tasks[self.task];
        if self.jobs > 0 {
            delays.add(Cause::Execution, task.execution);
            delays.add(Cause::Overheads, task.cost - task.execution);
            delays.add_each(Cause::Backlog, self.jobs - 1, task.cost);
            delays.add_each(Cause::Suspension, self.jobs, task.device.time);
        }
        for other in self.system.higher(self.task).filter(|&other| !skip(other)) {
            let higher = &self.system.tasks[other];
            // A job that suspends can put off all its work to the end of its response: jitter R − C.
            let jitter = if higher.suspends() {
                less(self.state.responses[other], higher.cost)
            } else {
                self.state.jitters[other]
            };
            let jobs = arrivals(self.open_to(higher), jitter, higher.period);
            delays.add_each(Cause::Interference(other), jobs, higher.cost);
        }
        if self.system.has_handlers {
            self.handlers(delays);
        }
    }

    fn handlers(&self, delays: &mut Delays) {
        let task = &self.system.tasks[self.task];
        let core = &self.system.cores[task.core];

        delays.add(
            Cause::Overheads,
            total(&core.handlers.releases, self.length).saturating_add(core.handlers.stolen),
        );
        delays.add(Cause::Foreign, total(&core.handlers.foreign, self.length));
        for &other in self.system.lower(self.task).iter().filter(|_| core.has_devices) {
            // A less urgent job is woken again only if it has run, for which the task must suspend.
            let paid = self.system.tasks[other].device.paid;
            let wakes = if task.suspends() { self.pending(other).saturating_mul(paid) } else { paid.min(1) };
            delays.add_each(Cause::Overheads, wakes, core.release);
        }
    }

    /// Spinning, waiting, and blocking by less urgent jobs.
    pub fn blocking(&self, scratch: &mut Scratch, delays: &mut Delays) {
        if self.system.method == Method::Classic {
            return classic::blocking(self, delays);
        }
        let Scratch { blockers, msrp, mpcp } = scratch;
        blockers.gather(self);
        msrp::spinning(self, msrp, blockers, delays);
        if self.system.tasks[self.task].uses_mpcp() {
            mpcp::waiting_and_blocking(self, mpcp, blockers, delays);
        } else {
            blockers.charge(self, Opportunities::without_mpcp(self), delays);
        }
    }
}
