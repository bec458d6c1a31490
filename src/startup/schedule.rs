//! Schedules of a model's steps, and the two that need no search.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::model::{CoreId, PerCore, PerStep, Place, Step, StepId};
use crate::time::Ns;

/// A core for each step and an order, from which the starts follow. Steps keep the model's numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// Every step by its start. Each comes after those that it waits for.
    pub sequence: Vec<StepId>,
    pub core: PerStep<CoreId>,
    pub start: PerStep<Ns>,
    /// When the last step ends.
    pub makespan: Ns,
}

impl Schedule {
    /// Starts each step of `sequence` as soon as its core and the steps that it waits for allow.
    pub(super) fn new(steps: &PerStep<Step>, mut sequence: Vec<StepId>, core: PerStep<CoreId>) -> Self {
        let mut free_at: PerCore<_> = vec![0; core.iter().max().map_or(0, |core| core.0 + 1)].into();
        let mut start: PerStep<_> = vec![0; steps.len()].into();
        for &step in &sequence {
            let ready = steps[step].after.iter().map(|&earlier| start[earlier] + steps[earlier].time).max();
            start[step] = free_at[core[step]].max(ready.unwrap_or(0));
            free_at[core[step]] = start[step] + steps[step].time;
        }
        sequence.sort_by_key(|&step| start[step]);
        Self { sequence, core, start, makespan: free_at.into_iter().max().unwrap_or(0) }
    }

    /// The schedule that `plan` wrote into the model, if every step has a place that it may take.
    ///
    /// Only the cores and the order are kept, so it stays valid when times or links are edited.
    pub fn written(steps: &PerStep<Step>) -> Option<Self> {
        let place = |step: &Step| step.planned.filter(|place| step.cores.contains(&place.core));
        let places: PerStep<_> = steps.iter().map(place).collect::<Option<_>>()?;
        let sequence = in_order(steps, |step| (places[step].start, steps[step].time > 0));
        Some(Self::new(steps, sequence, places.iter().map(|place| place.core).collect()))
    }

    /// What a dynamic start-up does if the times are exact: a free core takes the ready step that
    /// comes first in [`by_urgency`].
    pub fn dynamic(steps: &PerStep<Step>, cores: usize) -> Self {
        let (order, followers) = (by_urgency(steps), followers(steps));
        let mut rank: PerStep<_> = vec![0; steps.len()].into();
        order.iter().enumerate().for_each(|(at, &step)| rank[step] = at);
        let mut waits_for: PerStep<_> = steps.iter().map(|step| step.after.len()).collect();
        let mut freed: Vec<_> = steps.keys().filter(|&step| waits_for[step] == 0).collect();
        // The ranks of the ready steps that are tied to each core, and then of those that are not.
        let (mut ready, untied) = (PerCore::from(vec![BinaryHeap::new(); cores + 1]), CoreId(cores));
        let mut running: PerCore<Option<(Ns, StepId)>> = vec![None; cores].into();
        let (mut sequence, mut core_of, mut now) = (Vec::new(), PerStep::from(vec![None; steps.len()]), 0);
        loop {
            for step in freed.drain(..) {
                let heaps = if steps[step].tied { &steps[step].cores[..] } else { &[untied] };
                heaps.iter().for_each(|&heap| ready[heap].push(Reverse(rank[step])));
            }
            for (core, slot) in running.iter_mut_enumerated().filter(|(_, slot)| slot.is_none()) {
                while ready[core].peek().is_some_and(|first| core_of[order[first.0]].is_some()) {
                    ready[core].pop();
                }
                let heap = if ready[core].peek() > ready[untied].peek() { core } else { untied };
                if let Some(step) = ready[heap].pop().map(|first| order[first.0]) {
                    (*slot, core_of[step]) = (Some((now + steps[step].time, step)), Some(core));
                    sequence.push(step);
                }
            }
            let Some(&(next, _)) = running.iter().flatten().min() else { break };
            now = next;
            for (_, step) in running.iter_mut().filter_map(|slot| slot.take_if(|(end, _)| *end == now)) {
                for &later in &followers[step] {
                    waits_for[later] -= 1;
                    freed.extend((waits_for[later] == 0).then_some(later));
                }
            }
        }
        Self::new(steps, sequence, core_of.into_iter().flatten().collect())
    }

    /// The opposite of [`Self::written`].
    pub fn write(&self, steps: &mut PerStep<Step>) {
        for (at, step) in steps.iter_mut_enumerated() {
            step.planned = Some(Place { core: self.core[at], start: self.start[at] });
        }
    }
}

fn followers(steps: &PerStep<Step>) -> PerStep<Vec<StepId>> {
    let mut followers: PerStep<_> = vec![Vec::new(); steps.len()].into();
    for (at, step) in steps.iter_enumerated() {
        step.after.iter().for_each(|&earlier| followers[earlier].push(at));
    }
    followers
}

/// The steps by ascending `key`, except that none comes before one that it waits for.
pub(super) fn in_order<K: Ord>(steps: &PerStep<Step>, key: impl Fn(StepId) -> K) -> Vec<StepId> {
    let followers = followers(steps);
    let mut waits_for: PerStep<_> = steps.iter().map(|step| step.after.len()).collect();
    let entry = |step| Reverse((key(step), step));
    let mut ready: BinaryHeap<_> = steps.keys().filter(|&step| waits_for[step] == 0).map(entry).collect();
    let mut order = Vec::with_capacity(steps.len());
    while let Some(Reverse((_, step))) = ready.pop() {
        order.push(step);
        for &later in &followers[step] {
            waits_for[later] -= 1;
            ready.extend((waits_for[later] == 0).then(|| entry(later)));
        }
    }
    order
}

/// For each step, the longest path from its start to the end.
fn paths(steps: &PerStep<Step>) -> PerStep<Ns> {
    let mut paths: PerStep<_> = vec![0; steps.len()].into();
    for step in in_order(steps, |_| 0).into_iter().rev() {
        paths[step] += steps[step].time;
        for &earlier in &steps[step].after {
            paths[earlier] = paths[earlier].max(paths[step]);
        }
    }
    paths
}

/// The steps by the longest path that each begins, the longest first.
pub fn by_urgency(steps: &PerStep<Step>) -> Vec<StepId> {
    let paths = paths(steps);
    in_order(steps, |step| Reverse(paths[step]))
}

/// The longest chain of steps that wait for each other. No number of cores is faster than it.
pub fn critical_path(steps: &PerStep<Step>) -> Vec<StepId> {
    let (paths, followers) = (paths(steps), followers(steps));
    let longest = |among: &[StepId]| among.iter().copied().min_by_key(|&step| Reverse(paths[step]));
    let first: Vec<_> = steps.keys().filter(|&step| steps[step].after.is_empty()).collect();
    std::iter::successors(longest(&first), |&step| longest(&followers[step])).collect()
}
