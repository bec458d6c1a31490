//! One task's waits for devices, against its `suspends` and `suspensions`.

use super::limit::Limit;
use crate::model::Task;
use crate::time::{Ns, UNBOUNDED};

#[derive(Clone, Debug, Default)]
pub struct Waits {
    /// For how long each job surely waited. A stall can delay a device's answer by any time, so one that
    /// is late only now and then is judged by the responses.
    pub sure: Limit,
    /// The most time that a job spent in its waits, which includes getting its core back.
    pub longest: Option<Ns>,
    /// The most waits of one job, and how many jobs made more than they may.
    pub most: u64,
    pub too_many: u64,
    allowed: u64,
    /// The current job's waits, their time, and how much of that is sure.
    count: u64,
    time: Ns,
    known: Option<Ns>,
}

impl Waits {
    pub(super) fn new(task: &Task, tolerance: Ns) -> Self {
        let allowed = task.suspension().map_or(0, |suspension| suspension.count.unwrap_or(u64::MAX));
        Self { sure: Limit::new(task.suspends(), tolerance, UNBOUNDED), allowed, ..Self::default() }
    }

    pub(super) fn add(&mut self, length: Ns) {
        self.too_many += u64::from(self.count == self.allowed);
        (self.count, self.time) = (self.count + 1, self.time.saturating_add(length));
        (self.most, self.longest) = (self.most.max(self.count), self.longest.max(Some(self.time)));
    }

    pub(super) fn add_sure(&mut self, length: Ns) {
        self.sure.add(length);
        self.known = Some(length);
    }

    /// Whether the current job has waited for longer than the bounds allow for.
    pub(super) fn is_late(&self) -> bool {
        self.sure.is_exceeded_by(self.known.unwrap_or(self.time))
    }

    pub(super) fn end_job(&mut self) {
        (self.count, self.time, self.known) = (0, 0, None);
    }

    pub fn breaches(&self) -> u64 {
        self.sure.over() + self.too_many
    }
}
