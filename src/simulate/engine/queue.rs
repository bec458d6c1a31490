//! Queues. A send or a receive takes effect at its end, unless a rival has got in first.

use std::collections::VecDeque;

use super::Engine;
use crate::model::{QueueId, TaskId};
use crate::simulate::script::{Observer, Script};
use crate::simulate::setup::Access;
use crate::time::Ns;

/// What one queue has come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    /// The most messages that waited. A queue that must not overflow is simulated without a limit.
    pub peak: u64,
    pub dropped: u64,
    /// The most steps that one job repeated, as a sender or as a receiver.
    pub retries: u64,
}

impl Backlog {
    pub fn absorb(&mut self, other: &Self) {
        self.peak = self.peak.max(other.peak);
        self.dropped += other.dropped;
        self.retries = self.retries.max(other.retries);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Queue {
    waiting: u64,
    /// With an outside consumer, the last instant at which each waiting message is still there.
    leaving: VecDeque<Ns>,
    /// How often the oldest end has moved, and the newest.
    moves: [u64; 2],
    pub backlog: Backlog,
}

/// What a task's oldest job has done in one of its transfers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    made: u64,
    retries: u64,
    /// The queue's moves when the current step began, and whether it was full then.
    saw: [u64; 2],
    saw_full: bool,
}

impl<S: Script, O: Observer> Engine<'_, S, O> {
    /// Lets the outside consumer take what it may leave no longer, and says whether the queue is full.
    fn refresh(&mut self, at: QueueId) -> bool {
        let (about, queue) = (&self.state.setup.model.queues[at], &mut self.state.queues[at]);
        while queue.leaving.front().is_some_and(|&last| last < self.state.now) {
            queue.leaving.pop_front();
            queue.waiting -= 1;
            queue.moves[0] += 1;
            self.observer.taken(None, at, 1);
        }
        about.when_full.is_some() && Some(queue.waiting) == about.capacity
    }

    fn progress(&mut self, task: TaskId, access: usize) -> &mut Progress {
        &mut self.state.transfers[task][access - self.state.setup.model.tasks[task].accesses.len()]
    }

    pub(super) fn begin_step(&mut self, task: TaskId, access: usize, queue: QueueId) {
        let (saw_full, saw) = (self.refresh(queue), self.state.queues[queue].moves);
        let progress = self.progress(task, access);
        (progress.saw, progress.saw_full) = (saw, saw_full);
    }

    /// Whether the job has reached the end of a step on a queue, and must spend time on repeating it.
    pub(super) fn repeats_step(&mut self, task: TaskId) -> bool {
        let (setup, access) = (self.state.setup, self.state.current[task].access);
        let Access { queue: Some(queue), write, .. } = setup.tasks[task].accesses[access] else {
            return false;
        };
        self.refresh(queue);
        let (moves, progress) = (self.state.queues[queue].moves, *self.progress(task, access));
        let moved = |newest: bool| moves[usize::from(newest)] != progress.saw[usize::from(newest)];
        let forestalled = progress.saw_full && setup.model.queues[queue].evicts() && moved(false);
        if !(moved(write) || forestalled) {
            return false;
        }
        self.progress(task, access).retries += 1;
        let backlog = &mut self.state.queues[queue].backlog;
        backlog.retries = backlog.retries.max(progress.retries + 1);
        self.begin_step(task, access, queue);
        let current = &mut self.state.current[task];
        (current.left, current.foretold) = (current.job.pays(setup.costs(task).queue_retry), false);
        current.left > 0
    }

    pub(super) fn end_step(&mut self, task: TaskId, access: usize, queue: QueueId) {
        self.progress(task, access).made += 1;
        if self.state.setup.tasks[task].accesses[access].write {
            self.send(task, queue);
        } else {
            self.receive(Some(task), queue, 1);
        }
    }

    /// A job may skip a send, but not a receive: those that it has left out take it no time.
    pub(super) fn finish_transfers(&mut self, task: TaskId) {
        for (at, transfer) in self.state.setup.model.tasks[task].transfers.iter().enumerate() {
            let progress = std::mem::take(&mut self.state.transfers[task][at]);
            if !transfer.send {
                self.receive(Some(task), transfer.queue, transfer.count - progress.made);
            }
        }
    }

    fn send(&mut self, task: TaskId, at: QueueId) {
        let about = &self.state.setup.model.queues[at];
        if self.refresh(at) {
            self.state.queues[at].backlog.dropped += 1;
            if !about.evicts() {
                return;
            }
            self.receive(None, at, 1);
        }
        let queue = &mut self.state.queues[at];
        queue.leaving.extend(about.stall.map(|stall| self.state.now.saturating_add(stall)));
        queue.waiting += 1;
        queue.moves[1] += 1;
        queue.backlog.peak = queue.backlog.peak.max(queue.waiting);
        self.observer.sent(task, at);
    }

    fn receive(&mut self, task: Option<TaskId>, at: QueueId, most: u64) {
        let queue = &mut self.state.queues[at];
        let count = most.min(queue.waiting);
        queue.leaving.pop_front();
        queue.waiting -= count;
        queue.moves[0] += count;
        self.observer.taken(task, at, count);
    }
}
