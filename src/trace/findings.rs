//! What a run showed, and the verdict that follows from it.

use super::chain::Latency;
use super::pool::Pools;
use super::usage::{Usage, Use};
use super::{Ending, Summary, Verdict};
use crate::model::{Model, PerChain, PerTask, QueueId, TaskId};
use crate::time::Ns;

/// A job is over its wcet if it exceeds it by more than this share of it, plus [`TOLERANCE`].
pub const TOLERANCE_PERCENT: Ns = 2;
pub const TOLERANCE: Ns = 10_000;

/// Why a response was above its bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Real-time scheduling was refused, so the bound does not apply.
    NotRealtime,
    /// It is within the bound recomputed with the time that the host or the kernel stole.
    Stolen,
    /// The same, and most of that time was the kernel's throttling of real-time threads.
    Throttling,
    /// A device kept it, or a job that could delay it, waiting for longer than the model says.
    Device,
    /// It, or a job that could delay it, had one of its task's rare page faults.
    PageFault,
    /// The events that would tell were lost.
    Lost,
    /// It, or a job that could delay it, ran for longer than its wcet.
    OverWcet,
    /// The task has no bound, so its deadline stands in, and the stolen time does not explain the miss.
    NoBound,
    Unexplained,
}

impl Cause {
    pub const ALL: [Self; 9] = [
        Self::NotRealtime,
        Self::Stolen,
        Self::Throttling,
        Self::Device,
        Self::PageFault,
        Self::Lost,
        Self::OverWcet,
        Self::NoBound,
        Self::Unexplained,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::NotRealtime => "not_realtime",
            Self::Stolen => "taken",
            Self::Throttling => "throttling",
            Self::Device => "late_device",
            Self::PageFault => "page_fault",
            Self::Lost => "events_lost",
            Self::OverWcet => "over_wcet",
            Self::NoBound => "no_bound",
            Self::Unexplained => "unexplained",
        }
    }
}

/// A response above its bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AboveBound {
    pub cause: Cause,
    pub task: TaskId,
    pub arrival: Ns,
    pub response: Ns,
    /// Its bound, or its deadline if it has none.
    pub limit: Ns,
    /// What the cores that it depends on lost while that could delay it.
    pub stolen: Ns,
}

#[derive(Clone, Debug, Default)]
pub struct TaskFindings {
    /// How many responses were above the bound, for each of [`Cause::ALL`].
    pub above_bound: [u64; Cause::ALL.len()],
    /// How many jobs were over their wcet.
    pub over_wcet: u64,
    /// How many more were, by so little and so seldom that a stall too short to see may be the cause.
    pub doubtful: u64,
    pub longest_execution: Ns,
}

#[derive(Clone, Copy, Debug)]
pub struct ChainFindings {
    pub latency: Latency,
    pub above_bound: bool,
    /// Whether its bounds rested on a response's that did not hold.
    pub explained: bool,
}

#[derive(Clone, Debug)]
pub struct Findings {
    pub realtime: bool,
    pub summary: Summary,
    pub tasks: PerTask<TaskFindings>,
    pub usage: PerTask<Usage>,
    pub chains: PerChain<ChainFindings>,
    /// The header's [`doubt`](super::Header::doubt).
    pub doubt: Ns,
    pub pools: Pools,
    /// For each of [`Cause::ALL`], the response that was furthest above its bound.
    pub worst: [Option<AboveBound>; Cause::ALL.len()],
    /// Queues that dropped messages, though the bounds rule that out.
    pub overflows: Vec<Overflow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow {
    pub queue: QueueId,
    pub dropped: u64,
    /// Whether its capacity rested on something that did not hold: a bound or a longest stall.
    pub explained: bool,
}

impl Findings {
    /// How many responses were above their bounds for this reason.
    pub fn count(&self, cause: Cause) -> u64 {
        self.tasks.iter().map(|task| task.above_bound[cause as usize]).sum()
    }

    pub fn jobs_over_wcet(&self) -> u64 {
        self.tasks.iter().map(|task| task.over_wcet).sum()
    }

    pub fn unexplained_overflows(&self) -> u64 {
        self.overflows.iter().filter(|overflow| !overflow.explained).count() as u64
    }

    /// How often a job made more accesses of one kind than its task declares.
    pub fn counts_exceeded(&self) -> u64 {
        self.usage.iter().flat_map(|task| &task.uses).map(|one| one.too_many).sum()
    }

    pub fn sections_too_long(&self) -> u64 {
        self.usage.iter().flat_map(|task| &task.uses).map(Use::too_long).sum()
    }

    pub fn stretches_too_long(&self) -> u64 {
        self.usage.iter().map(Usage::stretches_too_long).sum()
    }

    /// How often a job waited for devices for too long, or too often.
    pub fn waits_exceeded(&self) -> u64 {
        self.usage.iter().map(|task| task.waits.breaches()).sum()
    }

    /// All the ways in which jobs did more than the model says, but for their wcets.
    pub fn breaches(&self) -> u64 {
        self.counts_exceeded()
            + self.sections_too_long()
            + self.stretches_too_long()
            + self.waits_exceeded()
            + self.pools.items_over_time()
    }

    pub fn unexplained_chains(&self) -> u64 {
        self.chains.iter().filter(|chain| chain.above_bound && !chain.explained).count() as u64
    }

    /// Whether a job or a chain missed its deadline.
    pub fn has_missed(&self, model: &Model) -> bool {
        let mut chains = model.chains.iter().zip(&self.chains);
        self.summary.tasks.iter().any(|task| task.missed > 0 || task.skipped > 0)
            || chains
                .any(|(chain, found)| chain.deadline.is_some() && found.latency.reaction > chain.deadline)
    }

    pub fn verdict(&self) -> Verdict {
        let unexcused =
            self.count(Cause::NoBound) + self.count(Cause::Unexplained) + self.unexplained_overflows();
        let broken = self.summary.torn_reads + self.summary.steps.failures() + self.jobs_over_wcet();
        Verdict::of(
            broken + self.breaches() + self.unexplained_chains() + unexcused > 0,
            self.summary.end.is_none_or(|(_, ending)| ending == Ending::Watchdog)
                && self.summary.watchdog.is_some(),
            !self.realtime || self.worst.iter().any(Option::is_some) || !self.overflows.is_empty(),
        )
    }
}

/// Whether a job that executed for this long was over its `wcet`.
pub(super) fn is_over(execution: Ns, wcet: Ns) -> bool {
    execution.saturating_sub(wcet) > TOLERANCE + wcet / 100 * TOLERANCE_PERCENT
}
