//! Priorities as an order, and their numbers around those that the model fixes.

use std::cmp::Reverse;

use super::control::Control;
use super::judge::{Found, Judge};
use crate::model::{Choices, Model, PerTask, TaskId};

/// The work spent on bringing a plan's priorities into the order of its deadlines.
const SORTING_WORK: u64 = 2_000_000;

/// The tasks by urgency, the most urgent first. Those in one tier have equal priorities.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    tiers: Vec<Vec<TaskId>>,
}

impl Order {
    /// Only the tasks whose priorities the model fixes.
    pub fn of_fixed(model: &Model) -> Self {
        let fixed = model.tasks.iter_enumerated().filter_map(|(at, task)| Some((at, task.priority?)));
        Self::of(fixed.collect())
    }

    pub fn of_priorities(priorities: &PerTask<i64>) -> Self {
        Self::of(priorities.keys().zip(priorities.iter().copied()).collect())
    }

    fn of(mut tasks: Vec<(TaskId, i64)>) -> Self {
        tasks.sort_by_key(|&(_, priority)| Reverse(priority));
        let tiers = tasks.chunk_by(|a, b| a.1 == b.1);
        Self { tiers: tiers.map(|tier| tier.iter().map(|&(task, _)| task).collect()).collect() }
    }

    /// The tasks whose priorities are open, the one with the least time after its release first.
    pub fn open_tasks(model: &Model) -> Vec<TaskId> {
        let mut open: Vec<TaskId> =
            model.tasks.keys().filter(|&task| model.tasks[task].priority.is_none()).collect();
        open.sort_by_key(|&task| urgency(model, task));
        open
    }

    /// Deadline-monotonic, with `per_tier` of the open tasks in each tier.
    pub fn by_deadline(model: &Model, per_tier: usize) -> Self {
        let mut order = Self::of_fixed(model);
        let mut place = 0;
        for tier in Self::open_tasks(model).chunks(per_tier) {
            place += order.tiers[place..]
                .iter()
                .take_while(|fixed| urgency(model, fixed[0]) <= urgency(model, tier[0]))
                .count();
            order.tiers.insert(place, tier.to_vec());
            place += 1;
        }
        order
    }

    /// How many places a further task can take: even ones lie between tiers, odd ones in a tier.
    pub fn places(&self) -> usize {
        2 * self.tiers.len() + 1
    }

    /// The place of the tier that holds `task`.
    pub fn place_of(&self, task: TaskId) -> usize {
        2 * self.tiers.iter().take_while(|tier| !tier.contains(&task)).count() + 1
    }

    pub fn insert(&mut self, task: TaskId, place: usize) {
        if place.is_multiple_of(2) {
            self.tiers.insert(place / 2, vec![task])
        } else {
            self.tiers[place / 2].push(task)
        }
    }

    pub fn remove(&mut self, task: TaskId) {
        let at = self.place_of(task) / 2;
        self.tiers[at].retain(|&other| other != task);
        if self.tiers[at].is_empty() {
            self.tiers.remove(at);
        }
    }

    /// A priority for each task. Where fixed numbers leave too little room, tiers share one. Tasks
    /// that are not in the order get less than all that are.
    pub fn numbered(&self, model: &Model) -> PerTask<i64> {
        let fixed: Vec<Option<i64>> =
            self.tiers.iter().map(|tier| tier.iter().find_map(|&task| model.tasks[task].priority)).collect();
        let mut priorities: PerTask<_> = vec![i64::MIN; model.tasks.len()].into();
        let (mut above, mut start) = (None, 0);
        while start < fixed.len() {
            let open = fixed[start..].iter().take_while(|fixed| fixed.is_none()).count();
            let below = fixed.get(start + open).copied().flatten();
            for (at, tier) in self.tiers[start..].iter().take(open + 1).enumerate() {
                let number = match (above, below) {
                    (Some(above), None) => above - 1 - at as i64,
                    (_, below) => (below.unwrap_or(0) + (open - at) as i64).min(above.unwrap_or(i64::MAX)),
                };
                let number = number.clamp(i32::MIN.into(), i32::MAX.into());
                tier.iter().for_each(|&task| priorities[task] = number);
            }
            (above, start) = (below, start + open + 1);
        }
        priorities
    }
}

/// A plan that is as good as `found`, with its priorities in the order of the deadlines as far as can be.
pub fn nearer_to_deadline_order(judge: &Judge<'_>, mut found: Found, control: &Control<'_>) -> Found {
    let (model, mut analyses) = (judge.model(), judge.analyses_for(SORTING_WORK));
    let mut adopt = |found: &mut Found, priority: PerTask<i64>| {
        if priority == found.choices.priority {
            return Some(true);
        }
        analyses = analyses.checked_sub(1).filter(|_| !control.must_stop())?;
        let as_good = |other: &Found| {
            other.score.memory <= found.score.memory
                && other.score.slack >= found.score.slack
                && judge.cost(&other.score) <= judge.cost(&found.score)
        };
        let other = judge.accept(Choices { priority, ..found.choices.clone() }).filter(as_good);
        Some(other.map(|other| *found = other).is_some())
    };
    if adopt(&mut found, Order::by_deadline(model, 1).numbered(model)) != Some(false) {
        return found;
    }
    let mut open = Order::open_tasks(model);
    open.sort_by_key(|&task| Reverse(found.choices.priority[task]));
    for sorted in 1..open.len() {
        for at in (1..=sorted).rev() {
            let (above, below, mut priority) = (open[at - 1], open[at], found.choices.priority.clone());
            if urgency(model, above) <= urgency(model, below) {
                break;
            }
            priority.swap(above, below);
            match adopt(&mut found, priority) {
                Some(true) => open.swap(at - 1, at),
                Some(false) => break,
                None => return found,
            }
        }
    }
    found
}

fn urgency(model: &Model, at: TaskId) -> (bool, u64, u64, usize) {
    let task = &model.tasks[at];
    let window = task.deadline.saturating_sub(task.jitter + task.suspends());
    (!task.is_handler(), window, task.period, model.line_of(at).count())
}
