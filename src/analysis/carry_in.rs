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
        let best = self.best_mix();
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

    fn best_mix(&self) -> Mix {
        // Tracing back whichever task that helps is often the best mix, and always near it.
        let (mut greedy, mut least): (_, Ns) = (Mix::default(), 0);
        for (other, bit) in self.traceable() {
            let (task, plain) = (&self.system.tasks[other], self.interference(other, greedy.stalls));
            let is_least = plain <= task.cost || (greedy.stalls == 0 && !task.suspends());
            let lowest = if is_least { plain } else { self.traced(other, 0).min(plain) };
            least = least.saturating_add(lowest);
            let untraced = Mix { work: greedy.work.saturating_add(plain), ..greedy };
            let traced = (bit != 0 && lowest < plain).then(|| self.tracing(greedy, other, bit));
            greedy = traced.filter(|traced| traced.work < untraced.work).unwrap_or(untraced);
        }
        if greedy.work <= least {
            return greedy;
        }
        let mut mixes = vec![Mix::default()];
        for (other, bit) in self.traceable() {
            let (known, lowest) = (mixes.len(), self.traced(other, 0));
            for at in 0..known {
                let (before, plain) = (mixes[at], self.interference(other, mixes[at].stalls));
                mixes[at].work = before.work.saturating_add(plain);
                mixes.extend((bit != 0 && lowest < plain).then(|| self.tracing(before, other, bit)));
            }
            // The tasks that are left add at least `least`.
            least = least.saturating_sub(lowest);
            mixes.retain(|mix| mix.work.saturating_add(least) < greedy.work);
            match mixes.len() {
                0 => return greedy,
                1 => {}
                _ => self.keep_best(&mut mixes),
            }
        }
        mixes[mixes.len() - 1]
    }

    /// `mix`, with `other` traced back.
    fn tracing(&self, mix: Mix, other: TaskId, bit: u128) -> Mix {
        let stalls = mix.stalls.saturating_add(self.state.stalls[other]);
        Mix { stalls, work: mix.work.saturating_add(self.traced(other, stalls)), traced: mix.traced | bit }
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
    #[inline]
    fn traced(&self, other: TaskId, stalls: Ns) -> Ns {
        self.system.tasks[other].work_in(self.length.saturating_add(stalls), self.state.jitters[other])
    }

    /// Leaves them by rising stalls and falling work.
    fn keep_best(&self, mixes: &mut Vec<Mix>) {
        mixes.sort_unstable_by_key(|mix| (mix.stalls, mix.work));
        let mut least = UNBOUNDED;
        mixes.retain(|mix| {
            let is_better = mix.work < least;
            least = least.min(mix.work);
            is_better
        });
        if mixes.len() > MOST_MIXES {
            self.system.give_up();
            let mut place = mixes.len();
            mixes.retain(|_| {
                place -= 1;
                place.is_multiple_of(2)
            });
        }
    }
}
