//! The bounds of all tasks together: each holds given the others.

use rayon::prelude::*;

use super::busy::Worst;
use super::delays::{Cause, Delays, Parts};
use super::demand::{Scratch, State};
use super::memo::Memo;
use super::offsets::Phased;
use super::system::System;
use super::{Estimate, less};
use crate::model::{PerTask, TaskId};
use crate::time::{Ns, UNBOUNDED};

/// After this many rounds over all tasks, a late task whose bound still grows is given none.
const MOST_ROUNDS_WHEN_LATE: usize = 6;
/// The same, for any task.
const MOST_ROUNDS: usize = 1000;
/// A system with more critical sections than this is split among the CPUs, into so many parts. The
/// number is fixed so that every machine gives the same bounds.
const MOST_SECTIONS_UNSPLIT: usize = 10_000;
const PARTS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// A bound for every task that has one.
    Bounds,
    /// Stop at the first miss.
    Verdict,
    /// Stop each task at its deadline, and give the demand there as a measure of its lateness.
    Ranking,
}

pub struct Solver<'a> {
    pub system: &'a System<'a>,
    pub(super) goal: Goal,
    pub state: State,
    /// The responses. For [`Goal::Ranking`], `state` holds them cut off at the deadlines.
    pub reached: PerTask<Ns>,
    /// The length of each task's busy window of one job, so far.
    pub windows: PerTask<Ns>,
    pub missed: bool,
    pub(super) worst: PerTask<Option<Worst>>,
    /// Empty unless the model is synchronized.
    pub(super) phased: PerTask<Phased>,
    pub(super) scratch: Scratch,
    pub(super) memo: Memo,
    pub(super) terms_left: u64,
    /// In the first round the other bounds are still far off, so a window may be left short of its
    /// fixed point. This then says whether one was.
    pub(super) hasty: Option<bool>,
}

impl<'a> Solver<'a> {
    /// Raises all bounds from below until each holds given the others.
    pub fn solve(system: &'a System<'a>, goal: Goal, start: Option<&Estimate>) -> Self {
        let mut solver = Self::new(system, goal, start);

        if goal == Goal::Bounds && system.sections.len() > MOST_SECTIONS_UNSPLIT {
            solver.iterate_in_parts();
        } else {
            solver.iterate();
        }
        solver
    }

    fn new(system: &'a System<'a>, goal: Goal, start: Option<&Estimate>) -> Self {
        let least = || system.tasks.iter().map(|task| task.cost.saturating_add(task.jitter)).collect();
        let responses: PerTask<Ns> = start.map_or_else(least, |start| start.responses.clone());
        let mut solver = Self {
            system,
            goal,
            reached: responses.clone(),
            state: State { responses, jitters: system.tasks.iter().map(|task| task.jitter).collect() },
            windows: start.map_or_else(|| vec![0; system.tasks.len()].into(), |start| start.windows.clone()),
            missed: false,
            worst: vec![None; system.tasks.len()].into(),
            phased: vec![Phased::default(); if system.model.synchronized { system.tasks.len() } else { 0 }]
                .into(),
            scratch: Scratch::default(),
            memo: Memo::new(system),
            terms_left: 0,
            hasty: None,
        };
        if start.is_none()
            && !system.model.synchronized
            && system.cores.iter().any(|core| core.has_global_locks())
        {
            solver.start_without_locks();
        }
        solver
    }

    /// A few cheap steps that leave out the locks, so that the costly ones start near the end.
    fn start_without_locks(&mut self) {
        let mut previous: Option<TaskId> = None;
        for task in self.system.by_core() {
            let info = &self.system.tasks[task];
            if !info.preemptive {
                continue;
            }
            // The window holds all that the window of a more urgent task does.
            let before = previous.replace(task).filter(|&other| {
                self.system.tasks[other].core == info.core
                    && self.system.tasks[other].priority > info.priority
            });

            let mut length = before.map_or(0, |other| self.windows[other]).saturating_add(info.cost);
            for _ in 0..4 {
                let mut delays = Delays::default();
                Worst::preemptive(1, length).window(self.system, &self.state, task).work(&mut delays);
                if delays.total == length || delays.total.saturating_add(info.jitter) > info.deadline {
                    break;
                }
                length = delays.total;
            }
            self.windows[task] = length;
            self.reached[task] = length.saturating_add(info.jitter);
            self.state.responses[task] = self.reached[task];
        }
    }

    fn iterate(&mut self) {
        // How many tasks in a row have kept their bounds.
        let (system, mut settled) = (self.system, 0);
        for round in (0..).take_while(|_| !system.tasks.is_empty()) {
            for task in system.by_core() {
                settled = if self.update(task, round) { 0 } else { settled + 1 };
                if settled == system.tasks.len() || (self.missed && self.goal == Goal::Verdict) {
                    return;
                }
            }
        }
    }

    /// Each part updates its own tasks for a round, and then they tell each other.
    fn iterate_in_parts(&mut self) {
        let order: Vec<_> = self.system.by_core().collect();
        let shares = order.chunks(order.len().div_ceil(PARTS));
        let mut parts: Vec<_> =
            shares.map(|tasks| (tasks, Self::new(self.system, self.goal, None))).collect();
        for round in 0.. {
            let rounds = parts
                .par_iter_mut()
                .map(|(tasks, part)| tasks.iter().filter(|&&task| part.update(task, round)).count());
            let changed: usize = rounds.sum();
            for (tasks, part) in &parts {
                self.missed |= part.missed;
                for &task in *tasks {
                    (self.reached[task], self.worst[task]) = (part.reached[task], part.worst[task]);
                    self.state.responses[task] = part.state.responses[task];
                    self.state.jitters[task] = part.state.jitters[task];
                    if let Some(phased) = part.phased.get(task) {
                        self.phased[task].clone_from(phased);
                    }
                }
            }
            if changed == 0 {
                return;
            }
            parts.iter_mut().for_each(|(_, part)| part.state = self.state.clone());
        }
    }

    /// Bounds `task` again, and says whether other tasks could be affected.
    fn update(&mut self, task: TaskId, round: usize) -> bool {
        let system = self.system;
        let info = &system.tasks[task];
        let independent = !system.has_waits && !system.cores[info.core].is_coupled();
        let given_up = self.reached[task] == UNBOUNDED
            || (self.goal == Goal::Ranking && self.reached[task] > info.deadline);
        if round > 0 && (independent || given_up) {
            return false;
        }
        let jitter = self.jitter(task).0;
        let changed = jitter != std::mem::replace(&mut self.state.jitters[task], jitter);
        self.hasty = (round == 0).then_some(false);
        let free = self.bound(task);
        let mut response = self.with_offsets(task, free).max(self.reached[task]);
        let changed = changed || self.hasty == Some(true);
        let most_rounds = if response > info.deadline && self.goal == Goal::Bounds {
            MOST_ROUNDS_WHEN_LATE
        } else {
            MOST_ROUNDS
        };
        if response > self.reached[task] && round >= most_rounds {
            self.give_up();
            response = UNBOUNDED;
        }
        self.missed |= response > info.deadline;
        self.reached[task] = response;
        let assumed = if self.goal == Goal::Ranking { response.min(info.deadline) } else { response };
        changed | (assumed != std::mem::replace(&mut self.state.responses[task], assumed))
    }

    /// Notes that a verdict rests on the effort allowed, and not on the system.
    pub(super) fn give_up(&self) {
        if self.goal != Goal::Bounds {
            self.system.gave_up.store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }

    /// The longest time from an arrival of `task` until its job can run, and the reason.
    fn jitter(&self, task: TaskId) -> (Ns, Cause) {
        let reader = &self.system.tasks[task];
        let waits = self.system.waits[task].iter().map(|wait| {
            let writer = &self.system.tasks[wait.writer];
            let written = if writer.core != reader.core {
                self.state.responses[wait.writer].saturating_add(self.system.wake_latency)
            } else if writer.priority >= reader.priority && !writer.suspends() {
                // Once released, this writer keeps the window open and counts as interference.
                self.state.jitters[wait.writer]
            } else {
                self.state.responses[wait.writer]
            };
            (less(written, wait.lead), wait.cause)
        });
        waits.fold(
            (reader.jitter, Cause::Jitter),
            |longest, wait| if wait.0 > longest.0 { wait } else { longest },
        )
    }

    /// Where the bound of `task` comes from.
    pub fn parts(&mut self, task: TaskId, most_terms: usize) -> Parts {
        if let Some(parts) = self.parts_with_offsets(task, self.jitter(task).1, most_terms) {
            return parts;
        }
        let info = &self.system.tasks[task];
        let mut delays = Delays::itemized();
        let worst = self.worst[task].filter(|_| self.reached[task] != UNBOUNDED);
        let bounded = self.state.clone();
        if worst.is_none() {
            // The demand within the deadline, if every other task met its own.
            for (at, other) in self.system.tasks.iter_enumerated() {
                self.state.responses[at] = self.state.responses[at].min(other.deadline);
                self.state.jitters[at] = self.state.jitters[at].min(other.deadline);
            }
        }
        let (jitter, cause) = self.jitter(task);
        delays.add(cause, jitter);
        let worst = worst.unwrap_or(Worst::preemptive(1, info.deadline));
        let window = worst.window(self.system, &self.state, task);
        window.work(&mut delays);
        window.blocking(&mut self.scratch, &mut delays);
        self.state = bounded;
        delays.into_parts((worst.jobs - 1).saturating_mul(info.period), most_terms)
    }
}
