//! The worst sequences of modes of the more urgent tasks, by search.
//!
//! The knapsack of [`super::modes`] also counts sequences that let the window close early. This follows
//! only those that keep it open, so its result is exact.

use std::collections::BTreeMap;

use super::busy::{Diverged, Worst};
use super::response::Solver;
use super::sum;
use crate::model::TaskId;
use crate::time::Ns;

/// How many terms the searches for one task may add up, before it settles for the knapsacks.
pub const MOST_TERMS: u64 = 2_000_000;
/// A state is compared with this many before it, to see if one of them is worse in every way.
const COMPARED: usize = 32;

/// A time for each task whose sequences are searched: the four most urgent. Others count by their knapsacks.
pub type Each = [Ns; 4];

impl Solver<'_> {
    /// The longest that `window` grows under any sequences, up to `limit`. `None` if it has no task
    /// with modes, or the search takes too long.
    pub(super) fn search_modes(
        &mut self,
        task: TaskId,
        window: Worst,
        limit: Ns,
    ) -> Option<Result<Worst, Diverged>> {
        let system = self.system;
        let modal =
            system.higher(task).filter_map(|other| Some((other, system.tasks[other].modes.as_ref()?)));
        let modal: Vec<_> = modal.take(Each::default().len()).collect();
        if modal.is_empty() || self.search_terms_left == 0 {
            return None;
        }
        std::mem::swap(&mut self.terms_left, &mut self.search_terms_left);
        // From when each task next arrives, counted from its first: its work so far, and a start for the length.
        let mut open = BTreeMap::from([(Each::default(), (Each::default(), 0))]);
        let (mut done, mut worst): (Vec<(Each, Ns)>, _) = (Vec::new(), Ok(Worst { length: 0, ..window }));
        while let (Ok(longest), Some((next, (work, from)))) = (&mut worst, open.pop_first()) {
            let total = sum(work);
            let is_worse =
                |other: &(Each, Ns)| other.1 >= total && other.0.iter().zip(&next).all(|(a, b)| a <= b);
            if done.iter().rev().take(COMPARED).any(is_worse) {
                continue;
            }
            done.push((next, total));
            let settled = match self.settle(task, Worst { sequenced: Some(work), ..window }, from, limit) {
                Ok(settled) => settled,
                Err(diverged) => {
                    worst = Err(diverged);
                    break;
                }
            };
            if settled.length > longest.length {
                *longest = settled;
            }
            let is_due =
                |&at: &usize| next[at] < settled.length.saturating_add(self.state.jitters[modal[at].0]);
            let Some(at) = (0..modal.len()).filter(is_due).min_by_key(|&at| next[at]) else { continue };
            for mode in &modal[at].1.each {
                let (mut next, mut work) = (next, work);
                (next[at], work[at]) =
                    (next[at].saturating_add(mode.period), work[at].saturating_add(mode.cost));
                let known = open.entry(next).or_default();
                if sum(work) > sum(known.0) {
                    *known = (work, settled.length);
                }
            }
        }
        std::mem::swap(&mut self.terms_left, &mut self.search_terms_left);
        (self.search_terms_left > 0).then_some(worst)
    }
}
