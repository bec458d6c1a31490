//! The busy window of one task, given the bounds of all others.

use super::delays::Delays;
use super::demand::{State, Window};
use super::response::{Goal, Solver};
use super::system::System;
use super::task::Task;
use super::{FULL_LOAD, arrivals, less, sum};
use crate::model::TaskId;
use crate::time::{Ns, UNBOUNDED, gcd};

/// With global locks or devices a window may grow for ever. It is followed to this many deadlines or periods.
const HORIZON: u64 = 16;
/// How many terms may be added up for one task before it is given no bound.
const MOST_TERMS: u64 = 5_000_000;
/// What a step costs beyond its terms.
const STEP_TERMS: u64 = 16;
/// The same as [`MOST_TERMS`], once the task is known to miss its deadline.
const MOST_TERMS_WHEN_LATE: u64 = 200_000;

/// The window in which a task's worst job ends.
#[derive(Clone, Copy)]
pub struct Worst {
    pub jobs: u64,
    pub length: Ns,
    pub preemptible_for: Ns,
}

/// The window grew past its limit, where it had this demand, or the work allowed ran out.
struct Diverged(Ns);

impl Worst {
    pub fn preemptive(jobs: u64, length: Ns) -> Self {
        Self { jobs, length, preemptible_for: length }
    }

    #[inline]
    pub fn window<'a>(self, system: &'a System<'a>, state: &'a State, task: TaskId) -> Window<'a> {
        Window {
            system,
            state,
            task,
            jobs: self.jobs,
            length: self.length,
            preemptible_for: self.preemptible_for,
        }
    }

    /// A job whose last act is a wait for a device needs its core once more, to end. A job released at
    /// that very instant goes first, so the window includes it.
    fn reaching(self, task: &Task) -> Self {
        let tie = Ns::from(task.device.time > 0);
        Self {
            length: self.length.saturating_add(tie),
            preemptible_for: self.preemptible_for.saturating_add(tie),
            ..self
        }
    }
}

impl Solver<'_> {
    /// The longest response among the jobs of a busy window.
    pub(super) fn bound(&mut self, task: TaskId) -> Ns {
        let system = self.system;
        let (info, jitter) = (&system.tasks[task], self.state.jitters[task]);
        let core = &system.cores[info.core];
        let horizon = match self.goal {
            Goal::Verdict | Goal::Ranking => info.deadline,
            Goal::Bounds if core.is_coupled() || !system.waits[task].is_empty() => {
                let stolen = sum(system.cores.iter().map(|core| core.handlers.stolen));
                info.deadline
                    .max(info.period)
                    .saturating_add(stolen.saturating_mul(HORIZON))
                    .saturating_mul(HORIZON)
            }
            Goal::Bounds => UNBOUNDED - 1,
        };
        // A non-preemptive job counts as preemptive if granted MPCP sections can preempt it, or it suspends.
        let preemptive = info.preemptive || core.has_mpcp || info.suspends();
        self.terms_left = MOST_TERMS + 100 * system.sections.len() as u64;
        self.worst[task] = None;
        let (mut longest, mut worst) = (0, None);
        let (mut busy, mut start, mut most_jobs) = (self.windows[task], 0, u64::MAX);
        let mut jobs = 1u64;
        loop {
            let head_start = (jobs - 1).saturating_mul(info.period);
            let limit = horizon.saturating_add(head_start).saturating_sub(jitter).min(UNBOUNDED - 1);
            let window = if preemptive {
                self.settle(task, jobs, busy, limit, None).map(|length| Worst::preemptive(jobs, length))
            } else {
                self.settle_non_preemptive(task, jobs, &mut start, limit)
            };
            let window = match window {
                Ok(window) if jitter != UNBOUNDED => window,
                Err(Diverged(demand)) if self.goal == Goal::Ranking => {
                    return less(demand.saturating_add(jitter), head_start).max(info.deadline + 1);
                }
                _ => return UNBOUNDED,
            };
            let response = less(window.length.saturating_add(jitter), head_start);
            if response > longest {
                (longest, worst) = (response, Some(window));
            }
            if longest > info.deadline {
                self.terms_left = self.terms_left.min(MOST_TERMS_WHEN_LATE);
            }

            // The window is over if all work that it holds is done before the next job can be released.
            let next_release = jobs.saturating_mul(info.period).saturating_sub(jitter);
            busy = busy.max(window.length);
            let over = if preemptive {
                busy <= next_release
            } else {
                self.settle(task, jobs, busy, next_release, None).is_ok()
            };
            if jobs == 1 {
                self.windows[task] = busy;
                if !over {
                    match self.jobs_until_repeat(task) {
                        Ok(jobs) => most_jobs = jobs,
                        Err(Diverged(demand)) => {
                            return if self.goal == Goal::Ranking { demand } else { UNBOUNDED };
                        }
                    }
                }
            }
            if over || jobs >= most_jobs {
                break;
            }
            // Until something else is released, further jobs end one cost apart, each with a shorter response.
            let quiet =
                if preemptive && !core.is_coupled() { self.quiet_after(task, busy) / info.cost } else { 0 };
            jobs = jobs.saturating_add(quiet.max(1));
        }
        self.worst[task] = worst.map(|window| window.reaching(info));
        longest
    }

    /// How much a window of this `length` can grow before it holds a further release of another task.
    fn quiet_after(&self, task: TaskId, length: Ns) -> Ns {
        let system = self.system;
        let higher = system.higher(task).map(|other| (self.state.jitters[other], system.tasks[other].period));
        let handlers =
            system.cores[system.tasks[task].core].handlers.sources().map(|one| (one.jitter, one.period));
        let until_next = |(jitter, period): (Ns, Ns)| {
            arrivals(length, jitter, period)
                .saturating_mul(period)
                .saturating_sub(length.saturating_add(jitter))
        };
        higher.chain(handlers).map(until_next).min().unwrap_or(length)
    }

    /// The least window from `from` on that holds its own demand.
    ///
    /// More urgent jobs are counted up to `preemptible_for` if that is given.
    fn settle(
        &mut self,
        task: TaskId,
        jobs: u64,
        from: Ns,
        limit: Ns,
        preemptible_for: Option<Ns>,
    ) -> Result<Ns, Diverged> {
        let from = from.max(self.system.tasks[task].cost);
        let info = &self.system.tasks[task];
        self.least_fixed_point(task, from, limit, 0, |length| {
            Worst { jobs, length, preemptible_for: preemptible_for.unwrap_or(length) }.reaching(info)
        })
    }

    /// A non-preemptive job starts once all more urgent work is done, and then only handlers delay it.
    fn settle_non_preemptive(
        &mut self,
        task: TaskId,
        jobs: u64,
        start: &mut Ns,
        limit: Ns,
    ) -> Result<Worst, Diverged> {
        let system = self.system;
        let core = &system.cores[system.tasks[task].core];
        // A job released just as this one would start goes first. But a non-preemptive job that blocks
        // must have started before the window, which leaves no time for such a tie.
        let untied = core.local.is_empty()
            && core.msrp.is_empty()
            && !system.has_handlers
            && !core.has_devices
            && core.cooperative_ceiling.is_none()
            && system.lower(task).iter().any(|&other| !system.tasks[other].preemptive);
        let tie = Ns::from(!untied);
        let before = |start: Ns| Worst::preemptive(jobs - 1, start.saturating_add(tie).max(1));
        *start =
            self.least_fixed_point(task, *start, limit, system.prelude(system.tasks[task].core), before)?;
        let preemptible_for = before(*start).length;
        let length = self.settle(task, jobs, *start, limit, Some(preemptible_for))?;
        Ok(Worst { jobs, length, preemptible_for })
    }

    /// The least time from `from` on that covers `extra` and the demand of its `window`.
    fn least_fixed_point(
        &mut self,
        task: TaskId,
        from: Ns,
        limit: Ns,
        extra: Ns,
        window: impl Fn(Ns) -> Worst,
    ) -> Result<Ns, Diverged> {
        let system = self.system;
        let at = |time| window(time).window(system, &self.state, task);
        let (rank, sections) = (system.tasks[task].rank as u64, system.sections.len() as u64);
        let mut time = from;
        let mut steps = 0u64;
        loop {
            // Blocking is the costly part, so it is held still while the rest catches up.
            let (opened, blocking) = (time, self.memo.blocking(&at(time.min(limit)), &mut self.scratch));
            self.terms_left = self.terms_left.saturating_sub(sections / system.cores.len() as u64);
            loop {
                let mut work = Delays::default();
                at(time.min(limit)).work(&mut work);
                let demand = sum([extra, work.total, blocking]);
                self.terms_left = self.terms_left.saturating_sub(rank + STEP_TERMS);
                steps += 1;
                if time > limit {
                    return Err(Diverged(demand));
                }
                if self.terms_left == 0 {
                    self.give_up();
                    return Err(Diverged(UNBOUNDED));
                }
                // Each task's share is rounded down by less than one unit.
                if steps == 100
                    && load(system, task, false).saturating_add(2 * system.tasks.len() as u128) >= FULL_LOAD
                {
                    return Err(Diverged(UNBOUNDED));
                }
                if demand <= time {
                    break;
                }
                time = demand;
            }
            if time == opened || !system.cores[system.tasks[task].core].is_coupled() {
                return Ok(time);
            }
            if let Some(unfinished) = &mut self.hasty {
                *unfinished = true;
                return Ok(time);
            }
        }
    }

    /// After how many jobs the responses in an endless window repeat, if that is known.
    fn jobs_until_repeat(&self, task: TaskId) -> Result<u64, Diverged> {
        let system = self.system;
        let info = &system.tasks[task];
        let load = load(system, task, true);
        if load > FULL_LOAD {
            let scaled = (load >> 32).saturating_mul(info.deadline.into()) >> 32;
            return Err(Diverged(Ns::try_from(scaled).unwrap_or(UNBOUNDED).max(info.deadline + 1)));
        }
        let hyperperiod = sources(system, task, true)
            .try_fold(1, |lcm: Ns, (_, period)| lcm.checked_mul(period / gcd(lcm, period)));
        let fits = |span: &Ns| {
            sum(sources(system, task, true).map(|(cost, period)| cost.saturating_mul(span / period))) <= *span
        };
        let repeats = hyperperiod.filter(fits).filter(|_| !system.cores[info.core].is_coupled());
        Ok(repeats.map_or(u64::MAX, |span| span / info.period))
    }
}

/// The cost and period of all that recurs in a window of `task`, with or without its own jobs.
fn sources<'a>(system: &'a System<'_>, task: TaskId, own: bool) -> impl Iterator<Item = (Ns, Ns)> + 'a {
    let info = &system.tasks[task];
    let higher = system.higher(task).map(|other| (system.tasks[other].cost, system.tasks[other].period));
    let own = own.then_some((info.cost.saturating_add(info.device.time), info.period));
    higher.chain(own).chain(system.cores[info.core].handlers.sources().map(|one| (one.cost, one.period)))
}

/// The load of [`sources`], rounded down.
fn load(system: &System<'_>, task: TaskId, own: bool) -> u128 {
    sources(system, task, own).fold(0, |load, (cost, period)| {
        load.saturating_add(u128::from(cost) * FULL_LOAD / u128::from(period))
    })
}
