//! Responses in a synchronized model, job by job.
//!
//! This is the busy window with static offsets (Tindell, 1994; Palencia and González Harbour, RTSS 1998), with
//! all periodic tasks as one transaction whose period is their hyperperiod. Every instant at which a window
//! can open is tried. All else that delays a job counts as it does without offsets.

#[cfg(test)]
pub(super) mod tests;

use super::busy::Worst;
use super::delays::{Cause, Delays, Parts};
use super::demand::{Scratch, State};
use super::response::{Goal, Solver};
use super::system::System;
use super::{FULL_LOAD, Method, Spacing, known, sum};
use crate::input::listed;
use crate::model::{self, Arrival, Assumption, TaskId};
use crate::time::{Ns, UNBOUNDED};

/// A hyperperiod with more jobs than this, of a task and those above it, is not followed.
const MOST_JOBS: u64 = 1_000_000;
/// How many terms may be added up for one task, and for all of a model together.
const MOST_TERMS: [u64; 2] = [8_000_000, 100_000_000];
/// A response is followed to this many deadlines or periods.
const HORIZON: u64 = 16;
/// No time is followed beyond this, so that a few of them add up within an [`Instant`].
pub const FARTHEST: Ns = 1 << 59;

/// A time from the model's zero. Arrivals are continued back before it, as they are in the steady state.
pub type Instant = i64;

/// The arrivals of a periodic task. Job 0 is its first.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    offset: Instant,
    pub period: Instant,
}

impl Grid {
    pub fn of(task: &model::Task) -> Option<Self> {
        let grid = Self { offset: task.offset as Instant, period: task.period as Instant };
        (task.arrival() == Arrival::Periodic).then_some(grid)
    }

    pub fn arrival(self, job: i64) -> Instant {
        self.offset + job * self.period
    }

    /// The last job that arrives at `time` or before.
    pub fn last_by(self, time: Instant) -> i64 {
        (time - self.offset).div_euclid(self.period)
    }

    /// The first job that arrives at `time` or after.
    fn first_from(self, time: Instant) -> i64 {
        self.last_by(time - 1) + 1
    }
}

/// The least common multiple of `periods`, if it is within [`FARTHEST`].
pub fn hyperperiod(periods: impl IntoIterator<Item = Ns>) -> Option<Ns> {
    periods.into_iter().try_fold(1, |span: Ns, period| {
        span.checked_mul(period / num_integer::gcd(span, period)).filter(|&span| span <= FARTHEST)
    })
}

/// What the offsets say of one task.
#[derive(Clone, Debug, Default)]
pub struct Phased {
    /// The bound of each job of a hyperperiod, from job 0 on. A sporadic task has one for all its jobs.
    /// Empty if the offsets say nothing.
    pub responses: Vec<Ns>,
    /// The work that it took.
    pub terms: u64,
    is_too_long: bool,
    longest: Longest,
}

/// The job with the longest response.
#[derive(Clone, Copy, Debug, Default)]
struct Longest {
    response: Ns,
    opening: Instant,
    /// Its place among the task's jobs in the window, from 1.
    nth: u64,
    length: Ns,
    /// The jobs and the length of a window that has the blocking of any.
    widest: (u64, Ns),
}

/// A periodic task's jobs, each of which is ready from `jitter` after its arrival at the latest.
#[derive(Clone, Copy)]
struct Stream {
    task: TaskId,
    grid: Grid,
    jitter: Instant,
    cost: Ns,
}

impl Stream {
    /// Its first job that may not have been released before `opening`.
    fn first(&self, opening: Instant) -> i64 {
        self.grid.first_from(opening - self.jitter)
    }

    /// The cost of its jobs that arrive before `end`, in a window from `opening`.
    fn demand(&self, opening: Instant, end: Instant) -> Ns {
        ((self.grid.first_from(end) - self.first(opening)).max(0) as u64).saturating_mul(self.cost)
    }
}

enum Stop {
    /// A response or a window passed its limit.
    Diverged,
    Exhausted,
}

/// The windows of one task over a hyperperiod.
struct Sweep<'a> {
    system: &'a System<'a>,
    state: &'a State,
    task: TaskId,
    /// The periodic tasks above it that never suspend.
    higher: Vec<Stream>,
    /// Itself, if it is periodic.
    own: Option<Stream>,
    /// One of its jobs, with its waits for devices.
    cost: Ns,
    /// A job that ends with such a wait needs its core again, so its window includes its last instant.
    tie: Ns,
    hyperperiod: Ns,
    /// The longest response that is of interest.
    limit: Ns,
    blocking: Ns,
    terms_left: u64,
}

impl<'a> Sweep<'a> {
    /// `None` if no periodic task is above `task`, or if there is no bound to be had.
    fn new(system: &'a System<'a>, state: &'a State, task: TaskId, limit: Ns) -> Option<Self> {
        let info = &system.tasks[task];
        let stream = |task: TaskId, cost| {
            let (grid, jitter) = (Grid::of(&system.model.tasks[task])?, state.jitters[task].min(FARTHEST));
            Some(Stream { task, grid, jitter: jitter as Instant, cost })
        };
        let steady = system.higher(task).filter(|&other| !system.tasks[other].suspends());
        let higher: Vec<_> = steady.filter_map(|other| stream(other, system.tasks[other].cost)).collect();
        let cost = info.cost.saturating_add(info.device.time);
        let own = stream(task, cost);
        let load = higher.iter().chain(&own).fold(0u128, |load, one| {
            load.saturating_add(u128::from(one.cost) * FULL_LOAD / one.grid.period as u128)
        });
        let is_possible = !higher.is_empty()
            && system.model.tasks[task].pattern.modes().is_empty()
            && load <= FULL_LOAD
            && higher.iter().map(|one| one.task).chain([task]).all(|one| state.jitters[one] < FARTHEST);
        let (tie, terms_left) = (Ns::from(info.device.time > 0), terms_allowed(system));
        is_possible.then_some(Self {
            system,
            state,
            task,
            higher,
            own,
            cost,
            tie,
            hyperperiod: 0,
            limit,
            blocking: 0,
            terms_left,
        })
    }

    /// Blocking is that of the widest window, and widens it in turn, so both rise until they agree.
    fn settle(&mut self, scratch: &mut Scratch) -> Result<(Vec<Ns>, Longest), Stop> {
        // Tasks that suspend count here too, so that no choice of a lock brings a hyperperiod within reach.
        let tasks = self.system.higher(self.task).chain([self.task]);
        let periods = tasks.filter_map(|one| Some(Grid::of(&self.system.model.tasks[one])?.period as Ns));
        self.hyperperiod = hyperperiod(periods.clone())
            .filter(|span| sum(periods.map(|period| span / period)) <= MOST_JOBS)
            .ok_or(Stop::Exhausted)?;
        // Each job takes at least three steps.
        if self.jobs().saturating_mul(3 * self.terms_per_step()) > self.terms_left {
            return Err(Stop::Exhausted);
        }
        let (mut widest, mut found) = ((1, self.cost), None);
        loop {
            let mut blocking = Delays::default();
            self.block(widest, scratch, &mut blocking);
            if let Some(found) = found.filter(|_| blocking.total <= self.blocking) {
                return Ok(found);
            }
            self.blocking = blocking.total;
            let (responses, longest) = self.all_windows()?;
            (widest, found) = (longest.widest, Some((responses, longest)));
        }
    }

    /// How many of the task's jobs get a bound of their own.
    fn jobs(&self) -> u64 {
        self.own.map_or(1, |own| self.hyperperiod / own.grid.period as Ns)
    }

    fn terms_per_step(&self) -> u64 {
        self.system.tasks[self.task].rank as u64 + 4
    }

    fn block(&self, (jobs, length): (u64, Ns), scratch: &mut Scratch, delays: &mut Delays) {
        let window = Worst::preemptive(jobs, length.saturating_add(self.tie));
        window.window(self.system, self.state, self.task).blocking(scratch, delays);
    }

    fn all_windows(&mut self) -> Result<(Vec<Ns>, Longest), Stop> {
        let (mut responses, mut longest) = (vec![0; self.jobs() as usize], Longest::default());
        // No window stays open for longer without a job of the task.
        let reach = self.least_length(1, self.hyperperiod, |sweep, length| {
            let mut delays = Delays::default();
            Worst::preemptive(0, length + sweep.tie)
                .window(sweep.system, sweep.state, sweep.task)
                .work(&mut delays);
            delays.total.saturating_add(sweep.blocking)
        });
        let reach = reach.unwrap_or(FARTHEST) as Instant;
        let mut opening = self.next_opening(0);
        let end = opening + self.hyperperiod as Instant;
        while opening < end {
            let useful = self.own.map_or(opening, |own| own.grid.arrival(own.first(opening)) - reach);
            if useful <= opening {
                self.follow(opening, &mut responses, &mut longest)?;
                opening += self.surely_busy(opening)? as Instant;
            }
            opening = self.next_opening(opening.max(useful));
        }
        Ok((responses, longest))
    }

    /// The first latest release from `time` on. A window that opens before it, and after the one before,
    /// holds the same jobs at first and ends no later.
    fn next_opening(&self, time: Instant) -> Instant {
        let streams = self.higher.iter().chain(&self.own);
        streams.map(|one| one.grid.arrival(one.first(time)) + one.jitter).min().unwrap_or(time)
    }

    /// How long the streams alone keep the core busy if each job is released as late as it can be. The window
    /// from `opening` holds all that one does which opens within that time.
    fn surely_busy(&mut self, opening: Instant) -> Result<Ns, Stop> {
        self.least_length(1, FARTHEST, |sweep, length| {
            let streams = sweep.higher.iter().chain(&sweep.own);
            sum(streams.map(|one| one.demand(opening, opening + length as Instant - one.jitter))).max(1)
        })
    }

    /// Bounds each job of the task in the window from `opening`.
    fn follow(&mut self, opening: Instant, responses: &mut [Ns], longest: &mut Longest) -> Result<(), Stop> {
        let spacing = Spacing::of(&self.system.model.tasks[self.task]);
        let earliest = opening - self.state.jitters[self.task] as Instant;
        let most = sum([self.hyperperiod, self.hyperperiod, self.limit]).min(FARTHEST);
        let mut length = 0;
        for before in 0u64.. {
            let (job, arrival) = match self.own {
                Some(own) => {
                    let job = own.first(opening) + before as i64;
                    (job, own.grid.arrival(job))
                }
                None => (0, earliest + spacing.span(before).min(2 * FARTHEST) as Instant),
            };
            if before == 0 && arrival > opening {
                length = self.least_length(1, most, |sweep, length| sweep.demand(opening, 0, length))?;
            }
            if arrival > opening && arrival >= opening + length as Instant {
                break;
            }
            let nth = before + 1;
            length =
                self.least_length(length.max(1), most, |sweep, length| sweep.demand(opening, nth, length))?;
            let response = (opening + length as Instant - arrival) as Ns;
            if response > self.limit {
                return Err(Stop::Diverged);
            }
            let known = &mut responses[job.rem_euclid(responses.len() as i64) as usize];
            *known = response.max(*known);
            longest.widest = (nth.max(longest.widest.0), length.max(longest.widest.1));
            if response > longest.response {
                *longest = Longest { response, opening, nth, length, ..*longest };
            }
        }
        Ok(())
    }

    fn demand(&self, opening: Instant, jobs: u64, length: Ns) -> Ns {
        let mut delays = Delays::default();
        self.work(opening, jobs, length, &mut delays);
        delays.total.saturating_add(self.blocking)
    }

    /// All but the blocking in a window with so many `jobs` of the task.
    fn work(&self, opening: Instant, jobs: u64, length: Ns, delays: &mut Delays) {
        let (system, length) = (self.system, length + self.tie);
        let is_stream = |task: TaskId| {
            system.model.tasks[task].arrival() == Arrival::Periodic && !system.tasks[task].suspends()
        };
        Worst::preemptive(jobs, length).window(system, self.state, self.task).work_without(is_stream, delays);
        for one in &self.higher {
            delays.add(Cause::Interference(one.task), one.demand(opening, opening + length as Instant));
        }
    }

    /// The least fixed point of `demand` from `length` on, if it is at most `most`.
    fn least_length(
        &mut self,
        mut length: Ns,
        most: Ns,
        demand: impl Fn(&Self, Ns) -> Ns,
    ) -> Result<Ns, Stop> {
        let terms = self.terms_per_step();
        loop {
            self.terms_left = self.terms_left.checked_sub(terms).ok_or(Stop::Exhausted)?;
            match demand(self, length) {
                needed if needed > most => return Err(Stop::Diverged),
                needed if needed <= length => return Ok(needed),
                needed => length = needed,
            }
        }
    }
}

fn terms_allowed(system: &System<'_>) -> u64 {
    MOST_TERMS[0].min(MOST_TERMS[1] / system.tasks.len() as u64)
}

impl Solver<'_> {
    /// The lesser of `free`, a bound on `task` for any offsets, and the bound for the model's own.
    pub(super) fn with_offsets(&mut self, task: TaskId, free: Ns) -> Ns {
        let (system, info) = (self.system, &self.system.tasks[task]);
        if self.phased.is_empty() || system.method == Method::Classic {
            return free;
        }
        let limit = if self.goal == Goal::Bounds || free <= info.deadline {
            info.deadline.max(info.period).saturating_mul(HORIZON).max(known(free).unwrap_or(0))
        } else {
            info.deadline
        };
        let mut phased = Phased::default();
        if let Some(mut sweep) = Sweep::new(system, &self.state, task, limit) {
            match sweep.settle(&mut self.scratch) {
                Ok(found) => (phased.responses, phased.longest) = found,
                Err(Stop::Diverged) => {}
                Err(Stop::Exhausted) => phased.is_too_long = true,
            }
            phased.terms = terms_allowed(system) - sweep.terms_left;
        }
        if phased.is_too_long && phased.terms > 0 {
            self.give_up();
        }
        let response = if phased.responses.is_empty() { UNBOUNDED } else { phased.longest.response };
        self.phased[task] = phased;
        free.min(response)
    }

    /// Where the bound of `task` comes from, if it is that for the model's offsets. `late` is the reason
    /// for its jitter.
    pub(super) fn parts_with_offsets(
        &mut self,
        task: TaskId,
        late: Cause,
        most_terms: usize,
    ) -> Option<Parts> {
        let phased = self.phased.get(task).filter(|phased| !phased.responses.is_empty())?;
        let Longest { response, opening, nth, length, widest } = phased.longest;
        let sweep =
            Sweep::new(self.system, &self.state, task, 0).filter(|_| response == self.reached[task])?;
        let mut delays = Delays::itemized();
        delays.add(late, response.saturating_sub(length));
        sweep.work(opening, nth, length, &mut delays);
        sweep.block(widest, &mut self.scratch, &mut delays);
        let head_start = delays.total.checked_sub(response)?;
        Some(delays.into_parts(head_start, most_terms))
    }

    /// Names the tasks whose bounds could not use the offsets.
    pub(super) fn offsets_unused(&self) -> Option<Assumption> {
        let tasks = self.phased.iter().zip(&self.system.model.tasks).filter(|(phased, _)| phased.is_too_long);
        let names = listed(tasks.map(|(_, task)| task.name.as_str()));
        let text = format!(
            "The hyperperiod is too long to follow for {names}, so their bounds are those for any offsets. \
             Periods that divide each other shorten it."
        );
        (!names.is_empty()).then(|| Assumption::new("long_hyperperiod", text))
    }
}
