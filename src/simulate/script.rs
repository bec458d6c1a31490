//! What the engine asks, and what it tells: the choices that the rules leave open, and the events.

use crate::model::{PerTask, QueueId, TaskId};
use crate::time::Ns;

/// When a job comes, and how much of each maximum it meets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Job {
    pub arrival: Ns,
    pub release: Ns,
    /// The part of each overhead that it pays, in percent.
    pub overheads: u8,
    /// How long it takes to become ready when another core wakes it.
    pub wake: Ns,
    /// Whether jobs of equal priority go before it, even those that come later.
    pub yields: bool,
    /// The position among its task's modes.
    pub mode: u8,
}

impl Job {
    /// What this job pays of an overhead that is at most `cost`.
    pub fn pays(&self, cost: Ns) -> Ns {
        match Ns::from(self.overheads) {
            100 => cost,
            percent => cost / 100 * percent + cost % 100 * percent / 100,
        }
    }
}

/// One access of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The position among the task's accesses.
    pub access: usize,
    /// 0 for a section that holds others, which takes its time in steps of its own.
    pub length: Ns,
}

/// Makes the choices that the scheduling rules leave open.
///
/// For each job the engine calls `work` and `access` in turn, until `access` gives `None`. It does the same
/// within each section that holds others, and there `None` ends the section.
pub trait Script {
    /// The next job of `task`. It is asked for at the start, and whenever the task releases a job.
    fn job(&mut self, task: TaskId) -> Option<Job>;

    /// The job of `task` that has this `arrival`, now that the one which it follows has ended.
    fn follow(&mut self, task: TaskId, arrival: Ns) -> Job;

    /// When a source of foreign load first runs. It has had all its jitter then, and later has none.
    fn foreign(&mut self, source: usize) -> Option<Ns>;

    /// How long the task's oldest job now works outside any access.
    fn work(&mut self, task: TaskId) -> Ns;

    /// What that job does, having `worked` so long. `None` ends it.
    fn access(&mut self, task: TaskId, worked: Ns) -> Option<Use>;
}

/// A job that has finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Finished {
    pub task: TaskId,
    pub arrival: Ns,
    /// When its core first turned to it.
    pub start: Ns,
    pub finish: Ns,
    /// The time that it had its core, with spinning and overheads.
    pub cpu: Ns,
    /// The part of that which counts towards its wcet.
    pub execution: Ns,
    /// How often it found a lock held.
    pub waits: u32,
    pub mode: u8,
}

/// An access that has ended, or a wait for a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Made {
    /// The position among the task's accesses.
    pub access: usize,
    pub request: Ns,
    pub enter: Ns,
    pub leave: Ns,
    /// The part of its time that counts towards the wcet.
    pub length: Ns,
}

/// Follows a simulation, and has no effect on it.
pub trait Observer {
    /// Gives each task's first arrival, before anything else.
    fn prepare(&mut self, _offsets: &PerTask<Ns>) {}
    /// Every arrival before `time` has happened.
    fn pass(&mut self, _time: Ns) {}
    fn start(&mut self, _task: TaskId, _job: &Job, _now: Ns) {}
    /// Not for a queue, where a step takes effect at its end.
    fn begin_access(&mut self, _task: TaskId, _access: usize, _now: Ns) {}
    fn end_access(&mut self, _task: TaskId, _access: usize, _job: &Job, _now: Ns) {}
    /// A message has got into `queue`.
    fn sent(&mut self, _task: TaskId, _queue: QueueId) {}
    /// So many have left it. With no task they were dropped, or taken by a consumer outside.
    fn taken(&mut self, _task: Option<TaskId>, _queue: QueueId, _count: u64) {}
    fn made(&mut self, _task: TaskId, _access: &Made) {}
    fn finish(&mut self, _job: &Finished) {}
}
