//! Holds a stream of events against the bounds, in memory that does not grow with the run.
//!
//! A response above its bound can be explained only when all that happened around it is known, and
//! tasks report at their own pace. So it waits until every task has reported past it.

use super::chain::ChainWatch;
use super::explain::Explainer;
use super::findings::{AboveBound, Cause, ChainFindings, Findings, Overflow, TaskFindings};
use super::limit::Limit;
use super::pool::Pools;
use super::usage::{self, Usage};
use super::{Event, Header, Job, LONGEST_BUSY, Maxima, QueueTotals, Summary, longest_busy};
use crate::analysis::Bounds;
use crate::deployment::Deployment;
use crate::model::{Model, PerChain, PerTask, TaskId};
use crate::time::{Ns, UNBOUNDED};

/// The judge looks at how far the tasks have come after this many jobs.
const STRIDE: u64 = 256;

pub struct Judge<'a> {
    header: &'a Header,
    model: &'a Model,
    bounds: &'a Bounds,
    chains: PerChain<ChainWatch>,
    executions: PerTask<Limit>,
    explainer: Explainer<'a>,
    findings: Findings,
    /// How far back a busy window can reach.
    memory: Ns,
    /// Each task's first arrival that has not been reported.
    unreported: PerTask<Ns>,
    latest_finish: Ns,
    /// All jobs that arrived before the first instant are known. Any gap that began before it was
    /// recorded by a job that arrived by the second.
    checkpoint: (Ns, Ns),
    waiting: Vec<Job>,
    jobs: u64,
}

impl<'a> Judge<'a> {
    pub fn new(header: &'a Header, deployment: &'a Deployment<'a>, bounds: &'a Bounds) -> Self {
        let (model, doubt) = (deployment.model, header.doubt());
        let mut explainer = Explainer::new(header, deployment, bounds);
        // A recorder's rings reach back to different times.
        model.tasks.keys().filter(|_| header.recorder).for_each(|task| explainer.add_loss(task));
        let longest_busy = header.watchdog.unwrap_or(0).clamp(longest_busy(model, bounds), LONGEST_BUSY.1);
        Self {
            header,
            model,
            bounds,
            chains: model.chains.iter().map(|chain| ChainWatch::new(model, chain)).collect(),
            executions: model.tasks.keys().map(|task| Limit::new(explainer.wcet(task), doubt)).collect(),
            explainer,
            findings: Findings {
                realtime: header.realtime,
                summary: Summary::new(header),
                tasks: vec![TaskFindings::default(); header.tasks.len()].into(),
                usage: model.tasks.keys().map(|task| Usage::new(deployment, task, doubt)).collect(),
                chains: PerChain::new(),
                doubt,
                pools: Pools::new(deployment, doubt),
                worst: Default::default(),
                overflows: Vec::new(),
            },
            // A job's own window, and then that of a job that it waited for.
            memory: 2 * longest_busy,
            unreported: model.tasks.iter().map(|task| task.offset).collect(),
            latest_finish: 0,
            checkpoint: (0, 0),
            waiting: Vec::new(),
            jobs: 0,
        }
    }

    pub fn add(&mut self, event: &Event) {
        match *event {
            Event::Maxima(maxima) => self.add_maxima(maxima),
            Event::Faults { task, .. } => self.explainer.add_faults(task),
            Event::Job(job) if self.header.realtime && self.findings.usage[job.task].waits.is_late() => {
                self.explainer.add_late_device(job)
            }
            _ => {}
        }
        self.findings.summary.add(event);
        self.findings.pools.add(event);
        usage::add(&mut self.findings.usage, event);
        self.chains.iter_mut().filter(|_| !self.header.recorder).for_each(|watch| watch.add(event));
        match *event {
            Event::Job(job) => {
                self.executions[job.task].add(job.execution);
                self.add_job(job);
            }
            Event::Unfinished(jobs) => {
                // It may have been waiting for a lock.
                let (task, arrival) = (jobs.task, jobs.arrival);
                self.add_job(Job {
                    task,
                    arrival,
                    start: arrival,
                    finish: jobs.at,
                    waits: 1,
                    ..Job::default()
                });
            }
            Event::Stolen(gap) if self.header.realtime => self.explainer.add_gap(gap, false),
            Event::Idle(gap) if self.header.realtime => self.explainer.add_gap(gap, true),
            Event::Dropped { task, .. } if self.header.realtime => self.explainer.add_loss(task),
            Event::Garbled { .. } if self.header.realtime => self.lose_track(),
            _ => {}
        }
    }

    pub fn finish(mut self) -> Findings {
        if self.findings.summary.end.is_none() && self.header.doubt() > 0 {
            // A program that crashed had not written all that happened around its last jobs.
            self.lose_track();
        }
        self.settle(UNBOUNDED);
        for (task, limit) in self.findings.tasks.iter_mut().zip(&self.executions) {
            (task.over_wcet, task.doubtful) = (limit.over(), limit.doubtful());
            task.longest_execution = limit.longest.unwrap_or(0);
        }
        for (at, watch) in std::mem::take(&mut self.chains).into_iter_enumerated() {
            let (chain, bound, latency) = (&self.model.chains[at], &self.bounds.chains[at], watch.finish());
            let is_above = |seen: Option<Ns>, bound: Option<Ns>| bound.is_some() && seen > bound;
            let above_bound = is_above(latency.reaction, bound.reaction) || is_above(latency.age, bound.age);
            let explained = !self.header.realtime || chain.tasks.iter().any(|&task| self.was_late(task));
            self.findings.chains.push(ChainFindings { latency, above_bound, explained });
        }
        self.findings.overflows =
            self.findings.summary.queues.iter().filter_map(|totals| self.overflow(totals)).collect();
        self.findings
    }

    /// Judges the longest execution and response, if they belong to jobs whose events are missing.
    fn add_maxima(&mut self, Maxima { task, arrival, response, execution, .. }: Maxima) {
        if self.executions[task].longest < Some(execution) {
            self.executions[task].add(execution);
        }
        if response > self.explainer.limit(task)
            && self.findings.summary.tasks[task].observed < Some(response)
        {
            let cause = match (self.header.realtime, self.header.measures_stolen_time()) {
                (false, _) => Cause::NotRealtime,
                (true, true) => Cause::Lost,
                // No event would have excused it.
                (true, false) => Cause::Unexplained,
            };
            self.note(&Job { task, arrival, finish: arrival + response, ..Job::default() }, cause, 0);
        }
    }

    fn lose_track(&mut self) {
        self.model.tasks.keys().for_each(|task| self.explainer.add_loss(task));
    }

    fn was_late(&self, task: TaskId) -> bool {
        self.findings.tasks[task].above_bound.iter().any(|&count| count > 0)
    }

    fn overflow(&self, totals: &QueueTotals) -> Option<Overflow> {
        let (queue, bound) = (self.model.queues.get(totals.queue)?, self.bounds.queues.get(totals.queue)?);
        let findings = &self.findings;
        let explained = !findings.realtime
            || findings.summary.dropped > 0
            || totals.longest_stall > queue.stall
            || queue.senders.iter().chain(&queue.receivers).any(|party| self.was_late(party.task));
        let QueueTotals { queue, dropped, .. } = *totals;
        (dropped > 0 && bound.cannot_overflow()).then_some(Overflow { queue, dropped, explained })
    }

    fn add_job(&mut self, job: Job) {
        let above = job.response() > self.explainer.limit(job.task);
        if !self.header.realtime {
            if above {
                self.note(&job, Cause::NotRealtime, 0);
            }
            return;
        }
        // An item over its time delays others just as a job over its wcet does.
        let overran = self.findings.pools.end_job(job.task);
        self.explainer.add_job(if overran { Job { execution: UNBOUNDED, ..job } } else { job });
        self.waiting.extend(above.then_some(job));
        self.unreported[job.task] = job.arrival.saturating_add(self.header.tasks[job.task].period);
        self.latest_finish = self.latest_finish.max(job.finish);
        self.jobs += 1;
        if self.jobs.is_multiple_of(STRIDE) {
            self.advance();
        }
    }

    fn advance(&mut self) {
        let reported = self.unreported.iter().copied().min().unwrap_or(UNBOUNDED);
        // A task that has been silent for longer than any job can last is waiting for its event.
        let reported = reported.max(self.latest_finish.saturating_sub(self.memory));
        let (known, recorded_by) = self.checkpoint;
        if reported > recorded_by {
            self.settle(known);
            let oldest = self.waiting.iter().map(|job| job.arrival).fold(known, Ns::min);
            self.explainer.forget_before(oldest.saturating_sub(self.memory));
            self.checkpoint = (reported.min(self.latest_finish), self.latest_finish);
        }
    }

    /// Explains the responses that ended by `known`.
    fn settle(&mut self, known: Ns) {
        self.explainer.settle(known);
        let ripe: Vec<_> = self.waiting.extract_if(.., |job| job.finish <= known).collect();
        for job in ripe {
            let (cause, stolen) = self.explainer.explain(&job);
            self.note(&job, cause, stolen);
        }
    }

    fn note(&mut self, job: &Job, cause: Cause, stolen: Ns) {
        let limit = self.explainer.limit(job.task);
        let late = AboveBound {
            cause,
            task: job.task,
            arrival: job.arrival,
            response: job.response(),
            limit,
            stolen,
        };
        let excess = |late: AboveBound| late.response - late.limit;
        self.findings.tasks[job.task].above_bound[cause as usize] += 1;
        let worst = &mut self.findings.worst[cause as usize];
        if worst.is_none_or(|worst| excess(late) > excess(worst)) {
            *worst = Some(late);
        }
    }

    /// How many jobs are in memory.
    #[cfg(test)]
    pub(super) fn remembered(&self) -> usize {
        self.waiting.len() + self.explainer.remembered()
    }
}
