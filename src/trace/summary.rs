//! A trace's totals, in memory that does not grow with it.

use super::{Ending, Event, Header, Memory, QueueTotals, Stack, Steps};
use crate::model::{PerCore, PerTask};
use crate::time::Ns;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub tasks: PerTask<TaskSummary>,
    pub stolen: PerCore<StolenTime>,
    pub queues: Vec<QueueTotals>,
    pub steps: Steps,
    pub torn_reads: u64,
    pub overwritten_reads: u64,
    /// Events that were lost.
    pub dropped: u64,
    pub end: Option<(Ns, Ending)>,
    pub memory: Option<Memory>,
    /// The header's.
    pub recorder: bool,
    pub watchdog: Option<Ns>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaskSummary {
    /// Jobs that finished.
    pub jobs: u64,
    /// Jobs that finished after their deadline, or were unfinished when it had passed.
    pub missed: u64,
    /// Jobs that arrived before the one before them had finished.
    pub backlogged: u64,
    /// The longest response. An unfinished job counts with the time that it had waited.
    pub observed: Option<Ns>,
    /// Calls that came sooner than its period allows, and those of them that were lost.
    pub early_calls: u64,
    pub lost_calls: u64,
    /// Whether it belongs to a generated program, and has not been filled in.
    pub synthetic: bool,
    /// Jobs that never ran because of an overrun, and when one stopped the task.
    pub skipped: u64,
    pub halted: Option<Ns>,
    pub stack: Option<Stack>,
    period: Ns,
    deadline: Ns,
    last_finish: Ns,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StolenTime {
    pub total: Ns,
    pub longest: Ns,
    /// Apart from those: how long normal threads ran while a job was due.
    pub idle: Ns,
}

impl Summary {
    pub fn new(header: &Header) -> Self {
        let tasks = header.tasks.iter().map(|task| TaskSummary {
            period: task.period,
            deadline: task.deadline,
            ..TaskSummary::default()
        });
        Self {
            tasks: tasks.collect(),
            stolen: vec![StolenTime::default(); header.cores].into(),
            recorder: header.recorder,
            watchdog: header.watchdog,
            ..Self::default()
        }
    }

    /// When the last job that was recorded ended.
    pub fn last_finish(&self) -> Ns {
        self.tasks.iter().map(|task| task.last_finish).max().unwrap_or(0)
    }

    pub fn add(&mut self, event: &Event) {
        match *event {
            Event::Job(job) => {
                let task = &mut self.tasks[job.task];
                add(&mut task.jobs, 1);
                add(&mut task.missed, u64::from(job.response() > task.deadline));
                task.backlogged += u64::from(job.arrival < task.last_finish);
                task.observed = task.observed.max(Some(job.response()));
                task.last_finish = job.finish;
            }
            Event::Unfinished(jobs) => {
                let task = &mut self.tasks[jobs.task];
                let waited = jobs.at - jobs.arrival;
                add(
                    &mut task.missed,
                    waited.saturating_sub(task.deadline).div_ceil(task.period).min(jobs.count),
                );
                task.observed = task.observed.max(Some(waited));
            }
            Event::Stolen(gap) => {
                let stolen = &mut self.stolen[gap.core];
                add(&mut stolen.total, gap.length());
                stolen.longest = stolen.longest.max(gap.length());
            }
            Event::BadReads { torn, overwritten, .. } => {
                add(&mut self.torn_reads, torn);
                add(&mut self.overwritten_reads, overwritten);
            }
            Event::Queue(totals) => {
                add(&mut self.torn_reads, totals.torn);
                self.queues.push(totals);
            }
            Event::Dropped { count, .. } | Event::Garbled { count } => add(&mut self.dropped, count),
            Event::Early { task, call, arrival, lost } => {
                let task = &mut self.tasks[task];
                add(&mut task.early_calls, lost.saturating_add((call < arrival).into()));
                add(&mut task.lost_calls, lost);
            }
            Event::Synthetic { task } => self.tasks[task].synthetic = true,
            Event::Step(step) => self.steps.add(step),
            Event::Skipped { task, count, .. } => add(&mut self.tasks[task].skipped, count),
            Event::Halted { task, at } => self.tasks[task].halted = Some(at),
            Event::Maxima(maxima) => {
                let task = &mut self.tasks[maxima.task];
                task.jobs = task.jobs.max(maxima.jobs);
                task.missed = task.missed.max(maxima.missed);
                task.skipped = task.skipped.max(maxima.skipped);
                task.observed = task.observed.max(Some(maxima.response));
            }
            Event::Stack(stack) => self.tasks[stack.task].stack = Some(stack),
            Event::Memory(memory) => self.memory = Some(memory),
            Event::End { at, ending } => self.end = Some((at, ending)),
            Event::Idle(gap) => add(&mut self.stolen[gap.core].idle, gap.length()),
            Event::Access(_)
            | Event::Mark(_)
            | Event::Wait { .. }
            | Event::Waited { .. }
            | Event::Faults { .. }
            | Event::Stretch { .. }
            | Event::Item(_)
            | Event::Stage(_)
            | Event::Unknown => {}
        }
    }
}

fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}
