//! When a task's next job may arrive, given those before it.

use std::collections::VecDeque;

use super::script::Job;
use super::setup::Task;
use crate::time::Ns;

/// What a task's later arrivals depend on.
#[derive(Clone, Default)]
pub struct Arrivals {
    pub last: Option<Job>,
    /// Of a task with bursts: its last arrivals, up to one burst of them.
    recent: VecDeque<Ns>,
}

impl Arrivals {
    pub fn add(&mut self, task: &Task, job: Job) {
        self.last = Some(job);
        if let Some(burst) = task.burst {
            if self.recent.len() as u64 == burst.count {
                self.recent.pop_front();
            }
            self.recent.push_back(job.arrival);
        }
    }

    /// The earliest next arrival. With a `max_gap`, the earliest from which the task can go on keeping it:
    /// a burst that is used up too soon would leave a longer pause.
    pub fn earliest(&self, task: &Task, max_gap: Option<Ns>) -> Ns {
        let Some(last) = self.last else { return 0 };
        let Some(burst) = task.burst else {
            return last.arrival.saturating_add(task.mode(&last).period);
        };
        let unused = burst.count - self.recent.len() as u64;
        let window_ends = self.recent[0].saturating_add(task.period);
        let by_count = window_ends.saturating_sub(unused.saturating_mul(max_gap.unwrap_or(Ns::MAX)));
        by_count.max(last.arrival.saturating_add(burst.gap))
    }
}
