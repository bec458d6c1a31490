//! Model, choices and platform in; bounds out. Pure. docs/analysis.md gives the argument for each formula.
//!
//! All sums saturate, and a time that reaches [`UNBOUNDED`] has no known bound.

mod buffers;
mod busy;
mod by_core;
mod certain;
mod chains;
mod classic;
mod demand;
mod handlers;
mod delays;
mod local;
mod margins;
mod memo;
mod mpcp;
mod msrp;
mod queues;
mod response;
mod system;
mod task;
#[cfg(test)]
mod tests;
mod workload;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use buffers::Buffers;
pub use certain::FULL_LOAD;
pub use chains::ChainBound;
pub use delays::{Cause, Parts};
pub use margins::Margins;
pub use queues::QueueBound;

use crate::model::{Choices, Mechanism, MechanismSet, Model, Overrun};
use crate::platform::{Costs, Platform};
use crate::time::{Ns, UNBOUNDED};
use response::{Goal, Solver};
use workload::Workload;

/// How blocking is bounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Each critical section delays a job at most once.
    #[default]
    Tight,
    /// Each request meets the longest sections: Han et al.'s formulas, corrected.
    Classic,
}

/// The bounds of a complete model. Each holds even if another task misses its deadline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub(crate) responses: Vec<Option<Ns>>,
    pub(crate) buffers: Vec<Buffers>,
    pub(crate) queues: Vec<QueueBound>,
    pub(crate) chains: Vec<ChainBound>,
    pub(crate) memory: Option<u64>,
    pub(crate) schedulable: bool,
}

impl Bounds {
    /// Whether every task and every chain meets its deadline, and no queue overflows that must not.
    pub fn schedulable(&self) -> bool {
        self.schedulable
    }

    /// Each task's longest response in nanoseconds, in the model's order. `None`: no bound is known.
    pub fn responses_ns(&self) -> &[Option<u64>] {
        &self.responses
    }

    /// The sum of size × buffers. `None` if a buffer count needs a response that has no bound.
    pub fn memory_bytes(&self) -> Option<u64> {
        self.memory
    }
}

/// What misses its deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Late {
    Task(usize),
    Chain(usize),
    /// The receivers of this queue, which may overflow.
    Queue(usize),
}

/// A quick judgement of a candidate, for searches.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// If nothing is late, these are the bounds. Otherwise they only rank candidates.
    pub responses: Vec<Ns>,
    /// The reaction time of each chain, likewise.
    pub reactions: Vec<Ns>,
    /// Where each task's iteration ended: a start for a candidate whose bounds are no lower.
    windows: Vec<Ns>,
}

impl Estimate {
    /// One that says nothing of chains.
    pub fn of_responses(responses: Vec<Ns>) -> Self {
        Self { windows: vec![0; responses.len()], responses, reactions: Vec::new() }
    }
}

/// A model on a platform, ready to be analysed under many choices.
#[derive(Clone)]
pub struct Analyzer<'a> {
    pub model: &'a Model,
    pub platform: &'a Platform,
    method: Method,
    workload: Workload,
    /// Shared with its clones.
    gave_up: Arc<AtomicBool>,
}

impl<'a> Analyzer<'a> {
    pub fn new(model: &'a Model, platform: &'a Platform, method: Method) -> Self {
        Self { model, platform, method, workload: Workload::new(model, platform), gave_up: Arc::default() }
    }

    /// Whether any candidate was rejected only because its analysis took too long. A search that
    /// met one has proved nothing.
    pub fn has_given_up(&self) -> bool {
        self.gave_up.load(Ordering::Relaxed)
    }

    pub fn analyze(&self, choices: &Choices) -> Bounds {
        let system = self.system(choices, &[], &[], Goal::Bounds);
        self.summarize(choices, &Solver::solve(&system, Goal::Bounds, None))
    }

    /// The analysis, and where each task's bound comes from, with up to `most_terms` single causes.
    pub fn explain(&self, choices: &Choices, most_terms: usize) -> (Bounds, Vec<Parts>) {
        let system = self.system(choices, &[], &[], Goal::Bounds);
        let mut solver = Solver::solve(&system, Goal::Bounds, None);
        let parts = (0..self.model.tasks.len()).map(|task| solver.parts(task, most_terms)).collect();
        (self.summarize(choices, &solver), parts)
    }

    /// Each task's bound if each core also loses `stolen[core]`, at the worst moments.
    pub fn responses_with_stolen(&self, choices: &Choices, stolen: &[Ns]) -> Vec<Option<Ns>> {
        let system = self.system(choices, &[], stolen, Goal::Bounds);
        Solver::solve(&system, Goal::Bounds, None).state.responses.into_iter().map(known).collect()
    }

    /// The bounds if every deadline holds, and `None` as soon as one does not.
    ///
    /// Unless `open` is empty it replaces the mechanisms of `choices`. A resource with several left
    /// counts with no blocking and the least of their overheads, so the bounds are at most those of
    /// any way to choose. `start` is an earlier result for the same tasks with no fewer left.
    pub fn feasible(
        &self,
        choices: &Choices,
        open: &[MechanismSet],
        start: Option<&Estimate>,
    ) -> Option<Estimate> {
        self.verdict(choices, open, start).ok()
    }

    /// Like [`Self::feasible`], and names one that is late.
    pub fn verdict(
        &self,
        choices: &Choices,
        open: &[MechanismSet],
        start: Option<&Estimate>,
    ) -> Result<Estimate, Late> {
        let system = self.system(choices, open, &[], Goal::Verdict);
        let estimate = self.condense(Solver::solve(&system, Goal::Verdict, start));
        let task = estimate
            .responses
            .iter()
            .zip(&self.model.tasks)
            .position(|(&response, task)| response > task.deadline);
        let chain = estimate
            .reactions
            .iter()
            .zip(&self.model.chains)
            .position(|(&reaction, chain)| chain.deadline.is_some_and(|deadline| reaction > deadline));
        let queue = || self.overflows(&estimate.responses).next().map(|(queue, ..)| Late::Queue(queue));
        task.map(Late::Task).or(chain.map(Late::Chain)).or_else(queue).map_or(Ok(estimate), Err)
    }

    /// Like [`Self::feasible`], but goes on after a miss and says how bad it is.
    pub fn estimate(&self, choices: &Choices, open: &[MechanismSet]) -> Estimate {
        let system = self.system(choices, open, &[], Goal::Ranking);
        self.condense(Solver::solve(&system, Goal::Ranking, None))
    }

    /// Each response and limited reaction time, with its deadline. Then, for each queue that may overflow
    /// and must not, its need with its capacity.
    pub fn against_deadlines<'e>(&'e self, estimate: &'e Estimate) -> impl Iterator<Item = (Ns, Ns)> + 'e {
        let tasks =
            estimate.responses.iter().zip(&self.model.tasks).map(|(&time, task)| (time, task.deadline));
        let chains = estimate.reactions.iter().zip(&self.model.chains);
        let overflows = self.overflows(&estimate.responses).map(|(_, needed, capacity)| (needed, capacity));
        tasks.chain(chains.filter_map(|(&time, chain)| Some((time, chain.deadline?)))).chain(overflows)
    }

    /// What `mechanism` adds to a read or a write of `resource`, on a core with these `costs`.
    pub fn overhead(
        &self,
        costs: &Costs,
        resource: usize,
        mechanism: Mechanism,
        global: bool,
        write: bool,
    ) -> Ns {
        // With MPCP the job is switched out as it suspends, in at the grant, and perhaps out at the unlock.
        // It may meet another job's section at the grant, and again as it drops.
        let suspends = mechanism == Mechanism::Mpcp && global;
        let switches =
            if suspends { 3 * (costs.context_switch + costs.cache_refill) + 2 * costs.lend } else { 0 };
        let resource = &self.model.resources[resource];
        let access = costs.access(mechanism, global, write, resource.readers.len());
        sum([access, switches, costs.flow(resource, write)])
    }

    /// The bytes that `resource` needs under `mechanism` with these responses, saturating.
    pub fn bytes(&self, resource: usize, mechanism: Mechanism, responses: &[Ns]) -> u64 {
        self.buffer_count(resource, mechanism, responses).saturating_mul(self.model.resources[resource].size)
    }

    fn condense(&self, solver: Solver<'_>) -> Estimate {
        let reaction =
            |chain| chains::bound(solver.system, &solver.state, chain).reaction.unwrap_or(UNBOUNDED);
        let reactions = self.model.chains.iter().map(reaction).collect();
        Estimate { reactions, responses: solver.reached, windows: solver.windows }
    }

    fn summarize(&self, choices: &Choices, solver: &Solver<'_>) -> Bounds {
        let (model, state) = (self.model, &solver.state);
        let buffers: Vec<_> = choices
            .mechanism
            .iter()
            .enumerate()
            .map(|(at, &mechanism)| self.buffers(at, mechanism, &state.responses))
            .collect();
        let chains: Vec<_> =
            model.chains.iter().map(|chain| chains::bound(solver.system, state, chain)).collect();
        let queues: Vec<_> =
            (0..model.queues.len()).map(|at| self.queue_bound(at, choices, &state.responses)).collect();
        let mut bytes =
            buffers.iter().map(|buffers| buffers.bytes).chain(queues.iter().map(|queue| queue.bytes));
        Bounds {
            schedulable: !solver.missed
                && queues.iter().zip(&model.queues).all(|(bound, queue)| bound.meets(queue))
                && chains.iter().zip(&model.chains).all(|(bound, chain)| bound.meets(chain)),
            memory: bytes.try_fold(0u64, |sum, bytes| sum.checked_add(bytes?)),
            responses: state.responses.iter().copied().map(known).collect(),
            buffers,
            queues,
            chains,
        }
    }
}

fn known(time: Ns) -> Option<Ns> {
    (time != UNBOUNDED).then_some(time)
}

/// Whether an overrun may keep a job of `task` from running, so that its gaps have no bound.
fn may_drop_jobs(model: &Model, task: usize, responses: &[Ns]) -> bool {
    model
        .line_of(task)
        .any(|at| model.tasks[at].overrun != Overrun::CatchUp && responses[at] > model.tasks[at].period)
}

/// The most arrivals, at least `period` apart, in a window of `length` that is widened by `reach`.
fn arrivals(length: Ns, reach: Ns, period: Ns) -> u64 {
    match length.saturating_add(reach) {
        0 => 0,
        // Most windows are shorter than most periods, and a division is slow.
        span if span <= period => 1,
        UNBOUNDED => u64::MAX,
        span => (span - 1) / period + 1,
    }
}

/// `time` less `earlier`, where a time with no bound still has none.
fn less(time: Ns, earlier: Ns) -> Ns {
    if time == UNBOUNDED { UNBOUNDED } else { time.saturating_sub(earlier) }
}

fn sum(terms: impl IntoIterator<Item = u64>) -> u64 {
    terms.into_iter().fold(0, u64::saturating_add)
}
