//! How much sooner an arrival could have come, had no time been stolen from whatever released it.
//!
//! A producer that was stalled catches up, and so releases its consumer's jobs closer together than it ever would.

use std::collections::VecDeque;

use crate::model::{PerTask, TaskId};
use crate::time::Ns;
use crate::trace::Gap;

/// So many of the last gaps are looked at.
const MOST_GAPS: usize = 64;

pub struct Bunching {
    gaps: VecDeque<Gap>,
    /// Each task's last arrival, and how late that may have been.
    last: PerTask<(Ns, Ns)>,
}

impl Bunching {
    pub fn new(tasks: usize) -> Self {
        Self { gaps: VecDeque::new(), last: vec![(0, 0); tasks].into() }
    }

    pub fn add(&mut self, gap: Gap) {
        self.gaps.drain(..usize::from(self.gaps.len() == MOST_GAPS));
        self.gaps.push_back(gap);
    }

    pub fn earliest(&mut self, task: TaskId, arrival: Ns, period: Ns) -> Ns {
        let near =
            self.gaps.iter().filter(|gap| gap.from < arrival && gap.until.saturating_add(period) > arrival);
        let stolen = near.map(Gap::length).fold(0, Ns::saturating_add);
        let (before, lateness) = self.last[task];
        // What is left of the last one's lateness, after a gap that was shorter than a period.
        let gap = arrival.saturating_sub(before);
        let left = if gap < period { lateness.saturating_sub(period - gap) } else { 0 };
        self.last[task] = (arrival, stolen.saturating_add(left));
        arrival.saturating_sub(self.last[task].1)
    }
}
