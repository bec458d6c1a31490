//! How far execution times may grow, or must shrink, for all deadlines to hold.

use rayon::prelude::*;

use super::Analyzer;
use super::by_core::ByCore;
use super::workload::Workload;
use crate::deployment::Deployment;
use crate::model::{PerTask, TaskId};
use crate::time::Ns;

/// [`Margins::factor`] counts in parts of this.
const WHOLE: u64 = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Margins {
    /// The largest factor on all wcets and access lengths at which all deadlines hold, in
    /// thousandths. Zero if not even a thousandth would do.
    pub factor: u64,
    /// For each task, the largest wcet at which all deadlines hold if nothing else changes.
    /// `None` if there is none. It is never too large, and too small by under 0.1%.
    pub largest_wcets: PerTask<Option<Ns>>,
}

impl Analyzer<'_> {
    pub fn margins(&self, deployment: &Deployment<'_>) -> Margins {
        let tasks = (0..self.model.tasks.len()).into_par_iter();
        let wcets: Vec<_> = tasks.map(|task| self.largest_wcet(deployment, TaskId(task))).collect();
        Margins { factor: self.factor(deployment), largest_wcets: wcets.into() }
    }

    /// See [`Margins::factor`].
    pub fn factor(&self, deployment: &Deployment<'_>) -> u64 {
        let tasks = self.model.tasks.iter().zip(&self.workload.execution);
        let ceiling =
            tasks.map(|(task, execution)| task.deadline * WHOLE / execution.least).min().unwrap_or(WHOLE);
        let holds = |factor: u64| {
            let scale = |time: &mut Ns| {
                *time = Ns::try_from((u128::from(*time) * u128::from(factor)).div_ceil(WHOLE.into()))
                    .unwrap_or(Ns::MAX);
            };
            let mut scaled = self.clone();
            let Workload { execution, stretches, uses, .. } = &mut scaled.workload;
            let lengths = uses.iter_mut().flatten().map(|one| &mut one.length);
            execution
                .iter_mut()
                .chain(stretches.iter_mut().flatten())
                .chain(lengths)
                .for_each(|time| time.change(scale));
            scaled.feasible(deployment).is_some()
        };
        let (good, most) = if holds(WHOLE) { (WHOLE, ceiling) } else { (0, WHOLE.min(ceiling)) };
        largest(good, most, 1, holds)
    }

    fn largest_wcet(&self, deployment: &Deployment<'_>, task: TaskId) -> Option<Ns> {
        let (model, platform) = (self.model, self.platform);
        let (about, core) = (&model.tasks[task], deployment.core(task));
        // A wcet includes its accesses, so it cannot shrink below them.
        let least = platform.access_time(model, about, core).max(1);
        let (mut changed, now) = (self.clone(), about.wcet_on(core).max(least));
        let mut holds = |wcet| {
            let execution =
                platform.slowed(model, wcet, core).saturating_add(platform.pool_time(model, about, core));
            changed.workload.execution[task] = ByCore::same(execution);
            changed.feasible(deployment).is_some()
        };
        let precision = (now / WHOLE).max(1);
        if holds(now) {
            return Some(largest(now, about.deadline, precision, holds));
        }
        holds(least).then(|| largest(least, now, (least / WHOLE).max(1), holds))
    }
}

/// The largest value from `good` to `most` that `holds`, to within `precision`.
fn largest(mut good: u64, most: u64, precision: u64, mut holds: impl FnMut(u64) -> bool) -> u64 {
    let mut bad = most.max(good) + 1;
    while bad - good > precision {
        let middle = good + (bad - good) / 2;
        if holds(middle) { good = middle } else { bad = middle }
    }
    good
}
