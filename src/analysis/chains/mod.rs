//! End-to-end latencies of cause-effect chains. docs/chains.md gives the argument.
//!
//! Each job of the last task is traced back to the oldest sample that it can build on, with every read as early
//! and every write as late as it can be (Günzel et al., RTAS 2021). The reaction time comes from the same
//! traces: it runs from one job's sample to the end of the next job (Günzel et al., ECRTS 2023).

mod backlog;
mod route;
#[cfg(test)]
mod tests;

pub use route::{Link, Route, Unbounded, route};

use super::offsets::{FARTHEST, Grid, Instant, hyperperiod};
use super::response::Solver;
use super::{QueueBound, Spacing, known, may_drop_jobs, sum};
use crate::deployment::Deployment;
use crate::input::listed;
use crate::model::{Assumption, Chain, Communication, Model, PerChain, QueueId, TaskId};
use crate::time::{Ns, UNBOUNDED};
use backlog::Backlog;
use route::Carrier;

/// How many links may be traced for one chain, and for all of a model together.
const MOST_STEPS: [u64; 2] = [4_000_000, 100_000_000];
/// How many unfinished jobs of a writer are looked at one by one.
const MOST_PENDING: i64 = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChainBound {
    /// From any moment until the last task finishes a job that reflects the input of that moment.
    pub reaction: Option<Ns>,
    /// From the first task's arrival until the end of any job of the last that builds on its input.
    pub age: Option<Ns>,
    /// Why one of those is missing.
    pub unbounded: Option<Unbounded>,
    /// Whether its hyperperiod was too long to trace each job.
    is_coarse: bool,
    /// The links that were traced.
    pub(super) steps: u64,
}

impl ChainBound {
    pub fn meets(&self, chain: &Chain) -> bool {
        chain
            .against_limits([self.reaction, self.age])
            .all(|(time, limit)| time.is_some_and(|time| time <= limit))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Figure {
    Reaction,
    Age,
}

/// When a job's result is sure to be there for a job of the next task, or has left the chain.
#[derive(Clone, Copy, Default)]
struct Handover {
    /// No sooner than this after the job's arrival,
    after: Ns,
    /// and perhaps no sooner than its end.
    at_end: bool,
    /// The longest from its arrival to that of a job of the next task that builds on it.
    lag: Ns,
}

/// One task of a chain.
struct Stage<'a> {
    /// Stages with the same clock have known phases. A sporadic task has none.
    clock: Option<(Option<TaskId>, Grid)>,
    response: Ns,
    /// The bounds of single jobs, in a cycle. Empty if they are not known.
    responses: &'a [Ns],
    handover: Handover,
}

impl Stage<'_> {
    fn grid_on(&self, clock: Option<TaskId>) -> Option<Grid> {
        self.clock.filter(|own| own.0 == clock).map(|own| own.1)
    }

    /// The longest from the arrival of any job to its handover.
    fn longest(&self) -> Ns {
        self.handover.after.max(if self.handover.at_end { self.response } else { 0 })
    }

    fn handed_over(&self, grid: Grid, job: i64) -> Instant {
        let own = job.checked_rem_euclid(self.responses.len() as i64).map(|at| self.responses[at as usize]);
        let time = self.longest().min(own.map_or(UNBOUNDED, |own| own.max(self.handover.after)));
        grid.arrival(job) + time as Instant
    }

    /// The arrival of the latest job that is sure to have handed over by `time`.
    fn source(&self, grid: Grid, time: Instant) -> Instant {
        let [sure, newest] =
            [self.longest(), self.handover.after].map(|wait| grid.last_by(time - wait as Instant));
        let mut pending = sure + 1..=newest.min(sure + MOST_PENDING);
        grid.arrival(pending.rfind(|&job| self.handed_over(grid, job) <= time).unwrap_or(sure))
    }
}

/// Bounds the chains of one deployment.
pub struct Tracer<'a> {
    pub deployment: &'a Deployment<'a>,
    pub solver: &'a Solver<'a>,
}

impl<'a> Tracer<'a> {
    pub fn bound(&self, chain: &Chain, route: &Route) -> ChainBound {
        let mut bound = ChainBound { reaction: None, age: None, unbounded: None, is_coarse: false, steps: 0 };
        let mut latency = |figure| {
            let stages = self.stages(chain, route.as_ref().map_err(|&cause| cause)?, figure)?;
            known(self.latency(&stages, figure, &mut bound)).ok_or(Unbounded::TooLong)
        };
        let (reaction, age) = (latency(Figure::Reaction), latency(Figure::Age));
        ChainBound { reaction: reaction.ok(), age: age.ok(), unbounded: reaction.and(age).err(), ..bound }
    }

    fn stages(&self, chain: &Chain, links: &[Link], figure: Figure) -> Result<Vec<Stage<'a>>, Unbounded> {
        let (model, solver) = (self.deployment.model, self.solver);
        let stage = |(at, &task): (usize, &TaskId)| {
            let handover = match links.get(at) {
                Some(link) => self.handover(link, figure)?,
                None => self.exit(task, figure)?,
            };
            if handover.lag == UNBOUNDED {
                let has_none = solver.state.responses[task] == UNBOUNDED;
                return Err(if has_none { Unbounded::NoResponse(task) } else { Unbounded::TooLong });
            }
            let clock = || (!model.synchronized).then(|| model.first_of(task));
            let phased = solver.phased.get(task).filter(|_| handover.at_end);
            Ok(Stage {
                clock: Grid::of(&model.tasks[task]).map(|grid| (clock(), grid)),
                response: solver.state.responses[task],
                responses: phased.map_or(&[], |phased| &phased.responses),
                handover,
            })
        };
        chain.tasks.iter().enumerate().map(stage).collect()
    }

    /// The largest gap between two jobs of `task` that run.
    fn gap(&self, task: TaskId) -> Result<Ns, Unbounded> {
        let model = self.deployment.model;
        let gap = model.tasks[task].max_gap();
        gap.filter(|_| !may_drop_jobs(model, task, &self.solver.state.responses))
            .ok_or(Unbounded::DropsJobs(task))
    }

    /// When the writes of `task` show at the earliest, if that is not as it makes them.
    fn logical_end(&self, task: TaskId) -> Option<Ns> {
        let task = &self.deployment.model.tasks[task];
        (task.communication == Communication::Let).then(|| task.longest_deadline())
    }

    fn exit(&self, task: TaskId, figure: Figure) -> Result<Handover, Unbounded> {
        let after = self.logical_end(task).unwrap_or(0);
        let wait = if figure == Figure::Reaction { self.gap(task)? } else { 0 };
        Ok(Handover {
            after,
            at_end: true,
            lag: after.max(self.solver.state.responses[task]).saturating_add(wait),
        })
    }

    fn handover(&self, link: &Link, figure: Figure) -> Result<Handover, Unbounded> {
        let (writer, gap) = (link.writer, self.gap(link.writer)?);
        let is_logical = self.logical_end(writer).or(self.logical_end(link.reader)).is_some();
        let at = |after, at_end| self.handover_at(link, gap, after, at_end);
        let by = |carrier| {
            Ok(match carrier {
                Carrier::Flow { delay } => at(delay * self.deployment.model.tasks[writer].period, false),
                Carrier::Latest if is_logical => at(self.logical_end(writer).unwrap_or(0), true),
                Carrier::Latest if link.follows => Handover::default(),
                Carrier::Release => Handover::default(),
                Carrier::Latest if writer != link.reader => {
                    self.ready_first(link).map_or_else(|| at(0, true), |after| at(after, false))
                }
                Carrier::Latest | Carrier::Memory => Handover { after: 1, at_end: false, lag: gap },
                Carrier::Queue(queue) => self.through_queue(link, queue, figure)?,
            })
        };
        link.carriers.iter().try_fold(Handover::default(), |all, &carrier| {
            let Handover { after, at_end, lag } = by(carrier)?;
            Ok(Handover { after: all.after.max(after), at_end: all.at_end || at_end, lag: all.lag.max(lag) })
        })
    }

    /// If the reader cannot start while the writer has a job to do: how long after its arrival that holds.
    fn ready_first(&self, link: &Link) -> Option<Ns> {
        let [from, to] = [link.writer, link.reader].map(|task| &self.solver.system.tasks[task]);
        (from.core == to.core && from.priority > to.priority && !from.suspends() && !from.uses_mutex)
            .then(|| self.solver.state.jitters[link.writer])
    }

    /// A reader builds on a job until the next one, at most `gap` later, has handed over.
    fn handover_at(&self, link: &Link, gap: Ns, after: Ns, at_end: bool) -> Handover {
        let model = self.deployment.model;
        let longest = after.max(if at_end { self.solver.state.responses[link.writer] } else { 0 });
        let (mut lag, first) = (longest.saturating_add(gap), model.first_of(link.writer));
        let grids = Grid::of(&model.tasks[link.writer]).zip(Grid::of(&model.tasks[link.reader]));
        if let Some((from, to)) = grids.filter(|_| model.synchronized && lag < FARTHEST) {
            // Their arrivals differ by a constant and a multiple of this (Kloda et al., ETFA 2018).
            let step = num_integer::gcd(from.period, to.period);
            lag -= 1 + (lag as Instant - 1 - to.arrival(0) + from.arrival(0)).rem_euclid(step) as Ns;
        } else if first == model.first_of(link.reader) {
            // They arrive together, so the reader is a whole number of jobs ahead.
            lag = lag.min(Spacing::of(&model.tasks[first]).arrivals(longest, 0).saturating_mul(gap));
        }
        Handover { after, at_end, lag }
    }

    fn through_queue(&self, link: &Link, at: QueueId, figure: Figure) -> Result<Handover, Unbounded> {
        let (model, responses) = (self.deployment.model, &self.solver.state.responses);
        let (queue, writer) = (&model.queues[at], link.writer);
        let (gap, visit) = (self.gap(writer)?, self.gap(link.reader)?);
        if let Some(late) =
            queue.senders.iter().chain(&queue.receivers).find(|one| responses[one.task] == UNBOUNDED)
        {
            return Err(Unbounded::NoResponse(late.task));
        }
        if !QueueBound::of(self.deployment, at, responses).cannot_overflow() {
            return Err(Unbounded::Overflow(at));
        }
        let is_alone = queue.senders.len() == 1;
        if link.follows && is_alone && queue.senders[0].count <= queue.receivers[0].count {
            return Ok(Handover::default());
        }
        let backlog = Backlog { model, queue, writer, responses };
        let sent = self.ready_first(link).filter(|_| is_alone).unwrap_or(responses[writer]);
        // A job builds on all that it takes, and that may have come just after its predecessor looked.
        let older = if figure == Figure::Age { visit.saturating_sub(gap) } else { 0 };
        let steady = self.handover_at(link, gap, sum([sent, backlog.in_steady_state(), older]), false);
        let Some(late) = backlog.after_late_start().map(|late| late.saturating_add(older)) else {
            return Ok(steady);
        };
        // Only a job that arrives strictly later is sure to take it.
        let piled = self.handover_at(link, gap, late.saturating_add(1), false);
        let lag = steady.lag.max(piled.lag.min(late.saturating_add(gap)));
        Ok(Handover { after: steady.after.max(piled.after), at_end: false, lag })
    }

    /// The chain is cut where the clock changes, and each part has its own worst case.
    fn latency(&self, mut stages: &[Stage<'_>], figure: Figure, bound: &mut ChainBound) -> Ns {
        let (mut total, mut next_job) = (0, figure == Figure::Reaction);
        while let Some(last) = stages.last() {
            let first =
                last.clock.and_then(|(clock, _)| stages.iter().position(|one| one.grid_on(clock).is_some()));
            let (rest, part) = stages.split_at(first.unwrap_or(stages.len() - 1));
            let lags = sum(part.iter().map(|stage| stage.handover.lag));
            let traced = (part.len() > 1 && lags < FARTHEST).then(|| self.trace(part, next_job, bound));
            total = lags.min(traced.flatten().unwrap_or(UNBOUNDED)).saturating_add(total);
            (stages, next_job) = (rest, true);
        }
        total
    }

    /// The longest from a sample to the handover of a job of the last stage that builds on it, or of the
    /// `next_job` after that one. The first and the last stage have the same clock.
    fn trace(&self, stages: &[Stage<'_>], next_job: bool, bound: &mut ChainBound) -> Option<Ns> {
        let (last, earlier) = stages.split_last()?;
        let (clock, grid) = last.clock?;
        let cycles = stages.iter().filter_map(|stage| {
            Some(stage.grid_on(clock)?.period as Ns * stage.responses.len().max(1) as Ns)
        });
        let allowed = MOST_STEPS[0].min(MOST_STEPS[1] / self.deployment.model.chains.len() as u64);
        let jobs = hyperperiod(cycles).map(|span| span / grid.period as Ns);
        let Some(jobs) = jobs.filter(|&jobs| jobs <= allowed / stages.len() as u64) else {
            bound.is_coarse = true;
            if stages.iter().all(|stage| stage.responses.len() <= 1) {
                return None;
            }
            // The chain's own periods may repeat sooner than the tasks above them do.
            self.solver.give_up();
            let plain: Vec<_> = stages.iter().map(|stage| Stage { responses: &[], ..*stage }).collect();
            return self.trace(&plain, next_job, bound);
        };
        bound.steps += jobs * stages.len() as u64;
        let latency = |job: i64| {
            let sample =
                earlier.iter().rev().fold(grid.arrival(job), |time, stage| match stage.grid_on(clock) {
                    Some(grid) => stage.source(grid, time),
                    None => time - stage.handover.lag as Instant,
                });
            (last.handed_over(grid, job + i64::from(next_job)) - sample) as Ns
        };
        (0..jobs as i64).map(latency).max()
    }
}

/// What the bounds of these chains leave out.
pub fn assumptions(
    model: &Model,
    routes: &PerChain<Route>,
    bounds: &PerChain<ChainBound>,
) -> Vec<Assumption> {
    let names = |keep: &dyn Fn(&[Link], &ChainBound) -> bool| {
        let kept =
            model.chains.keys().filter(|&at| routes[at].as_ref().is_ok_and(|links| keep(links, &bounds[at])));
        Some(listed(kept.map(|at| model.chains[at].name.as_str()))).filter(|names| !names.is_empty())
    };
    let coarse = names(&|_, bound| bound.is_coarse).map(|names| {
        let text = format!(
            "The hyperperiod is too long to follow each job of {names}, so their bounds may be loose."
        );
        Assumption::new("long_hyperperiod", text)
    });
    let lossy = names(&|links, _| links.iter().any(|link| link.has_lossy)).map(|names| {
        let text = format!(
            "The data of {names} takes a way that is sure to arrive, and not a resource with a second writer or \
             a queue that may lose it."
        );
        Assumption::new("chain_links", text)
    });
    coarse.into_iter().chain(lossy).collect()
}
