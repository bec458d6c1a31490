//! Searches for the choices that a model leaves open. A candidate is judged only by [`crate::analysis`].
//!
//! Every search is steered by counts and seeds, never by the clock, which can only stop it. So one
//! that finishes gives the same plan every time, on any number of CPUs.

mod anneal;
mod branch;
mod control;
mod enumerate;
mod fewest_cores;
pub mod greedy;
mod judge;
mod mechanisms;
mod placement;
mod priorities;
mod reasons;
mod search;
#[cfg(test)]
mod tests;
mod trade_off;

pub use control::{Control, Progress};
pub use judge::{Score, WHOLE_SLACK};
pub use reasons::{Obstacle, Reason, reasons};
pub use trade_off::trade_off;

use crate::analysis::Bounds;
use crate::deployment::Deployment;
use crate::error::Result;
use crate::model::{Choices, Model};
use crate::platform::Platform;
use judge::{Aim, Judge};

/// How mechanisms are chosen: exactly and together with cores and priorities, or else on the first
/// cores and priorities that work. The heuristic is the paper's Algorithm 6, with its refinement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// Branch and bound.
    #[default]
    Exact,
    /// The heuristic of Han et al., for comparison.
    Greedy,
    /// Every combination, for comparison on small models.
    Exhaustive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Objective {
    /// The least memory, then the most slack.
    #[default]
    Memory,
    /// The most slack, then the least memory.
    Slack,
    /// The fewest cores, then the least memory.
    Cores,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub method: Method,
    pub objective: Objective,
    /// The most memory that a plan may use, in bytes.
    pub memory_budget: Option<u64>,
}

/// The best plan found or, if none meets the deadlines and the budget, the closest.
#[derive(Clone, Debug)]
pub struct Plan {
    pub choices: Choices,
    pub bounds: Bounds,
    /// `None` if it is only the closest.
    pub score: Option<Score>,
    /// Whether the analysis accepts no better plan or, with no `score`, none at all.
    pub proved: bool,
    /// No plan that meets the deadlines uses fewer bytes.
    pub lower_bound: u64,
    /// Whether the time limit or an interrupt ended the search.
    pub cut_short: bool,
}

impl Plan {
    pub fn is_optimal(&self) -> bool {
        self.proved && self.score.is_some()
    }

    pub fn cores_used(&self) -> usize {
        self.choices.core.iter().collect::<std::collections::BTreeSet<_>>().len()
    }
}

/// Makes the open choices of `model`.
///
/// Fails if the model cannot fit the platform's cores or priority levels whatever the deadlines.
pub fn plan(model: &Model, platform: &Platform, options: &Options, control: &Control<'_>) -> Result<Plan> {
    platform.admit(model)?;
    let budget = options.memory_budget.unwrap_or(u64::MAX);
    let judge = |aim| Judge::new(model, platform, aim, budget);
    let plan = match options.objective {
        Objective::Cores => fewest_cores::plan(&judge(Aim::Any), options.method, control),
        Objective::Memory => search::plan(&judge(Aim::Memory), options.method, control),
        Objective::Slack => search::plan(&judge(Aim::Slack), options.method, control),
    }?;
    Deployment::borrowing(model, platform, &plan.choices).admitted()?;
    Ok(plan)
}

/// The least memory of a model on the cores and priorities of `placed`, if it has a plan and that is
/// proved within a fixed effort. With `any`, the memory of the first plan found.
pub fn least_memory(model: &Model, platform: &Platform, placed: &Choices, any: bool) -> Option<u64> {
    const MOST_ANALYSES: u64 = 500_000;
    let control = &Control::unlimited();
    let judge = Judge::new(model, platform, if any { Aim::Any } else { Aim::Memory }, u64::MAX);
    let mut tree = branch::Tree::new(&judge, placed, None);
    tree.dive(control, u64::MAX);
    tree.run(control, MOST_ANALYSES);
    tree.best.as_ref().filter(|_| tree.is_finished()).map(|best| best.score.memory)
}

/// The fewest cores that can carry the load of `model`, whatever its deadlines.
pub fn cores_for_load(model: &Model, platform: &Platform) -> usize {
    Judge::new(model, platform, Aim::Any, u64::MAX).cores_for_load()
}
