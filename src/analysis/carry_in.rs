//! More urgent jobs that are suspended when a window opens.
//!
//! Each such task counts in one of two ways. Either its jobs have the jitter R − C, or the window is
//! traced back to where its pending job's began, and the time that this job stalls is jitter for it
//! and for all that are more urgent. Any mix is safe, so the least is taken: Theorem 1 of Chen,
//! Nelissen and Huang (ECRTS 2016), with waits for locks and blocking counted as suspension.

use super::demand::Window;
use crate::model::TaskId;
use crate::time::{Ns, UNBOUNDED};

/// More mixes than this, none better than another in both ways, are thinned out.
const MOST_MIXES: usize = 64;

/// A choice for the tasks so far, from the least urgent up.
#[derive(Clone, Copy, Default)]
struct Mix {
    /// The stalls of those that are traced back: the paper's Q.
    stalls: Ns,
    work: Ns,
    /// A bit for each of the tasks that can be traced back: the paper's x.
    traced: u128,
}

impl Window<'_> {
    /// The interference under the best mix. `each` is told every task's part of it, if it is given.
    pub fn carried_in(&self, each: Option<&mut dyn FnMut(TaskId, Ns)>) -> Ns {
        // By rising stalls and falling work. Most windows never need a second.
        let (mut first, mut others) = (Mix::default(), Vec::new());
        for (other, bit) in self.traceable() {
            let untraced =
                |mix: Mix| Mix { work: mix.work.saturating_add(self.interference(other, mix.stalls)), ..mix };
            let traced = |mix: Mix| {
                let stalls = mix.stalls.saturating_add(self.state.stalls[other]);
                let work = mix.work.saturating_add(self.traced(other, stalls));
                Mix { stalls, work, traced: mix.traced | bit }
            };
            let before = std::mem::replace(&mut first, Mix::default());
            first = untraced(before);
            let second = (bit != 0).then(|| traced(before)).filter(|second| second.work < first.work);
            if others.is_empty() {
                others.extend(second);
                continue;
            }
            for at in 0..others.len() {
                others.extend((bit != 0).then(|| traced(others[at])));
                others[at] = untraced(others[at]);
            }
            others.extend(second);
            self.keep_best(first, &mut others);
        }
        let best = others.last().copied().unwrap_or(first);
        if let Some(each) = each {
            let mut stalls: Ns = 0;
            for (other, bit) in self.traceable() {
                if best.traced & bit == 0 {
                    each(other, self.interference(other, stalls));
                } else {
                    stalls = stalls.saturating_add(self.state.stalls[other]);
                    each(other, self.traced(other, stalls));
                }
            }
        }
        best.work
    }

    /// The more urgent tasks from the least urgent up, each with its bit if it can be traced back.
    fn traceable(&self) -> impl Iterator<Item = (TaskId, u128)> {
        let mut next = 1u128;
        self.system.higher(self.task).rev().map(move |other| {
            let can = self.system.tasks[other].suspends() && self.state.stalls[other] != UNBOUNDED;
            let bit = if can { next } else { 0 };
            next <<= u32::from(can);
            (other, bit)
        })
    }

    /// The work of `other` in a window that opens `stalls` earlier, with none of its jobs pending.
    fn traced(&self, other: TaskId, stalls: Ns) -> Ns {
        self.system.tasks[other].work_in(self.length.saturating_add(stalls), self.state.jitters[other])
    }

    fn keep_best(&self, first: Mix, others: &mut Vec<Mix>) {
        others.sort_unstable_by_key(|mix| (mix.stalls, mix.work));
        let mut least = first.work;
        others.retain(|mix| {
            let is_better = mix.work < least;
            least = least.min(mix.work);
            is_better
        });
        if others.len() > MOST_MIXES {
            self.system.give_up();
            let mut place = others.len();
            others.retain(|_| {
                place -= 1;
                place.is_multiple_of(2)
            });
        }
    }
}
