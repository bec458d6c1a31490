//! The work of a task with modes.
//!
//! The most that its jobs can ask for in a window is an unbounded knapsack: each job but the last
//! takes its mode's period of the window (Davis, Feld, Pollex and Slomka, RTAS 2014).

use std::collections::BTreeSet;

use super::by_core::ByCore;
use super::task::Task;
use crate::model::{self, Model};
use crate::platform::Platform;
use crate::time::{Ns, UNBOUNDED};

/// The knapsack is solved for this many sums of periods. Beyond them, the densest mode's load bounds it.
const MOST_SUMS: usize = 512;

/// A task's modes, before it has a core.
#[derive(Clone, Debug)]
pub struct Declared {
    pub executions: Vec<ByCore>,
    /// The least distinct times that a sequence of its jobs can span, from 0.
    sums: Vec<Ns>,
}

impl Declared {
    pub fn of(model: &Model, platform: &Platform, task: &model::Task) -> Option<Self> {
        let modes = task.pattern.modes();
        if modes.is_empty() {
            return None;
        }
        let (mut sums, mut next) = (Vec::with_capacity(MOST_SUMS), BTreeSet::<Ns>::from([0]));
        while let Some(sum) = next.pop_first().filter(|_| sums.len() < MOST_SUMS) {
            sums.push(sum);
            next.extend(modes.iter().map(|mode| sum + mode.period));
        }
        let execution = |mode: &model::Mode| {
            ByCore::new(&task.cores, !platform.core_costs.is_empty(), |core| {
                let alone =
                    platform.slowed(model, mode.wcet, core).max(platform.access_time(model, task, core));
                alone.saturating_add(platform.pool_time(model, task, core))
            })
        };
        Some(Self { executions: modes.iter().map(execution).collect(), sums })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub period: Ns,
    pub deadline: Ns,
    pub execution: Ns,
    /// With the overheads, which are the same in every mode.
    pub cost: Ns,
}

/// A task's modes on its core.
#[derive(Clone, Debug)]
pub struct Modes {
    pub each: Vec<Mode>,
    /// The one with the highest load.
    pub densest: Mode,
    pub least_cost: Ns,
    least_period: Ns,
    /// For each sum of periods, the most work of jobs whose periods add up to no more.
    packed: Vec<(Ns, Ns)>,
}

impl Modes {
    pub fn new(declared: &Declared, about: &model::Task, task: &Task) -> Self {
        let mode = |(mode, execution): (&model::Mode, &ByCore)| {
            let execution = execution.on(task.core);
            let cost = execution.saturating_add(task.cost - task.execution);
            Mode { period: mode.period, deadline: mode.deadline, execution, cost }
        };
        let each: Vec<_> = about.pattern.modes().iter().zip(&declared.executions).map(mode).collect();
        let mut packed: Vec<(Ns, Ns)> = Vec::with_capacity(declared.sums.len());
        // For each mode, how many sums leave room for one more of its jobs.
        let mut fitting = vec![0; each.len()];
        for &sum in &declared.sums {
            let mut most = 0;
            for (mode, fitting) in each.iter().zip(&mut fitting) {
                while packed.get(*fitting).is_some_and(|before| before.0 + mode.period <= sum) {
                    *fitting += 1;
                }
                if *fitting > 0 {
                    most = packed[*fitting - 1].1.saturating_add(mode.cost).max(most);
                }
            }
            packed.push((sum, most));
        }
        let weigh = |a: &Mode, b: &Mode| u128::from(a.cost) * u128::from(b.period);
        let denser = |a: Mode, b: &Mode| if weigh(b, &a) > weigh(&a, b) { *b } else { a };
        Self {
            densest: each.iter().fold(each[0], denser),
            least_cost: each.iter().fold(task.cost, |least, mode| least.min(mode.cost)),
            least_period: about.period,
            each,
            packed,
        }
    }

    /// The most work of the jobs that arrive from `span` before a job up to that job, without its own.
    pub fn before(&self, span: Ns) -> Ns {
        if span > self.packed[self.packed.len() - 1].0 {
            let work = u128::from(span) * u128::from(self.densest.cost) / u128::from(self.densest.period);
            return work.try_into().unwrap_or(UNBOUNDED);
        }
        self.packed[self.packed.partition_point(|&(sum, _)| sum <= span) - 1].1
    }

    /// The next time after `span` at which a job can arrive with more work, or more jobs, before it.
    /// Past the table it is a step of the shortest period.
    pub fn next_span(&self, span: Ns) -> Ns {
        let next = self.packed.get(self.packed.partition_point(|&(sum, _)| sum <= span));
        next.map_or(span.saturating_add(self.least_period), |&(sum, _)| sum)
    }
}
