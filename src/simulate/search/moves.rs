//! The changes that a search tries.

use fastrand::Rng;

use super::adversary::Adversary;
use super::tactics::{Cue, JobRule, StepRule, Tactics, When, Whose, nth};
use crate::model::{CoreId, TaskId};
use crate::simulate::setup::{Access, Guard, Setup};
use crate::time::{LONGEST, Ns, UNBOUNDED};

/// Only so many jobs of a task, and steps of a job, get rules of their own.
const MOST_RULES: usize = 24;

/// But the modes of so many jobs are chosen one by one.
const MOST_MODES: usize = 256;

pub const AMBUSH: Cue = Cue { unlock: false, whose: Whose::Home, same_lock: true, skip: 0, lead: 1 };

pub struct Moves<'a> {
    pub setup: &'a Setup<'a>,
    pub victim: TaskId,
    pub notice: Ns,
    pub rng: Rng,
    /// The tasks that can matter. The more likely to matter come more than once.
    suspects: Vec<TaskId>,
}

/// An index below `count` that is the same on every machine.
pub fn below(rng: &mut Rng, count: usize) -> usize {
    rng.u64(..count.max(1) as u64) as usize
}

/// Whether a task on `core` may be one that others wait for.
pub fn feeds(adversary: &Adversary<'_>, core: CoreId) -> bool {
    let setup = adversary.setup;
    setup.cores[core]
        .iter()
        .any(|&task| adversary.is_regular(task) || !setup.tasks[task].followers.is_empty())
}

fn has_mutex(setup: &Setup<'_>, core: CoreId) -> bool {
    setup.cores[core].iter().any(|&task| setup.tasks[task].accesses.iter().any(Access::is_mutex))
}

impl<'a> Moves<'a> {
    pub fn new(adversary: &Adversary<'a>, seed: u64) -> Self {
        let (setup, victim) = (adversary.setup, adversary.victim);
        let home = setup.tasks[victim].core;
        let mut suspects = vec![victim];
        let matters = |core| {
            core == home || setup.release[core] > 0 || feeds(adversary, core) || has_mutex(setup, core)
        };
        let matters: Vec<_> = setup.cores.keys().map(matters).collect();
        for (at, task) in setup.tasks.iter_enumerated() {
            let locks = task.accesses.iter().any(|access| access.guard != Guard::WaitFree);
            let weight = usize::from(locks || matters[task.core.0])
                + 3 * usize::from(task.modes.len() > 1 && matters[task.core.0])
                + usize::from(locks && task.core == home)
                + 2 * usize::from(adversary.on_chain[at]);
            suspects.extend(std::iter::repeat_n(at, weight));
        }
        Self { setup, victim, notice: adversary.notice, rng: Rng::with_seed(seed), suspects }
    }

    pub fn has_mutex(&self, core: CoreId) -> bool {
        has_mutex(self.setup, core)
    }

    pub fn suspect(&mut self) -> TaskId {
        self.suspects[below(&mut self.rng, self.suspects.len())]
    }

    /// Changes one thing in the tactics of `task`, which had this many `jobs` in the last schedule.
    pub fn change(&mut self, task: TaskId, tactics: &mut Tactics, jobs: usize) {
        if self.setup.tasks[task].modes.len() > 1 && self.rng.u8(..4) > 0 {
            return self.change_mode(task, tactics, jobs.min(MOST_MODES));
        }
        let job = below(&mut self.rng, jobs.min(MOST_RULES));
        let job = if self.rng.u8(..4) == 0 { 0 } else { job };
        let onwards = self.rng.u8(..5) == 0;
        let mut rule = nth(tactics, job).clone();
        let has_accesses = !self.setup.tasks[task].accesses.is_empty();
        match self.rng.u8(..if has_accesses { 24 } else { 10 }) {
            0..=6 => rule.when = self.when(task, job == 0, rule.when),
            7 => rule.tail = [0, UNBOUNDED, UNBOUNDED, self.time(task)][below(&mut self.rng, 4)],
            8 if !self.setup.foreign.is_empty() => {
                let first = &mut tactics[0].foreign;
                *first =
                    (*first * self.rng.i64(0..2) + self.shift(task)).clamp(-(LONGEST as i64), LONGEST as i64);
                return;
            }
            8 | 9 => self.change_manner(&mut rule),
            10 if self.setup.tasks[task].most_waits > 0 && self.rng.bool() => rule.waits_last ^= true,
            10 => rule.zeal = self.rng.i8(-2..=2),
            11..=13 => {
                rule.when = self.when(task, job == 0, rule.when);
                self.change_step(task, &mut rule.steps, 0);
            }
            _ => {
                let count: u64 = self.setup.tasks[task].accesses.iter().map(|access| access.in_job).sum();
                let step = self.rng.u64(..count.min(MOST_RULES as u64)) as usize;
                self.change_step(task, &mut rule.steps, step);
            }
        }
        set(tactics, job, rule, onwards && job > 0);
    }

    /// The last jobs matter most: the one that closes a busy window does best in its longest mode.
    fn change_mode(&mut self, task: TaskId, tactics: &mut Tactics, jobs: usize) {
        let among = if self.rng.bool() { jobs } else { jobs.min(4) };
        let job = jobs.saturating_sub(1 + below(&mut self.rng, among));
        let mode = below(&mut self.rng, self.setup.tasks[task].modes.len()) as u8;
        set(tactics, job, JobRule { mode, ..nth(tactics, job).clone() }, false);
        let changed = match self.rng.u8(..4) {
            0 => job..tactics.len(),
            1 => 0..job,
            _ => job..job,
        };
        tactics[changed].iter_mut().for_each(|rule| rule.mode = mode);
    }

    fn change_manner(&mut self, rule: &mut JobRule) {
        match self.rng.u8(..4) {
            0 => rule.overheads = [0, 100, 100, self.rng.u8(..100)][below(&mut self.rng, 4)],
            1 => rule.slow_to_wake ^= true,
            2 => rule.yields ^= true,
            _ => rule.tail = UNBOUNDED,
        }
    }

    fn change_step(&mut self, task: TaskId, steps: &mut Vec<StepRule>, at: usize) {
        let mut step = *nth(steps, at);
        match self.rng.u8(..16) {
            0..=3 => step.access = below(&mut self.rng, self.setup.tasks[task].accesses.len()),
            4 | 5 => (step.work, step.cue, step.gives_up) = (self.notice * self.rng.u64(..2), None, false),
            6 => (step.work, step.cue, step.gives_up) = (UNBOUNDED, None, false),
            7 | 8 => (step.work, step.gives_up) = (self.time(task), false),
            9 => {
                step.work =
                    step.work.min(self.setup.tasks[task].plain_work).saturating_add_signed(self.shift(task))
            }
            10..=13 => (step.work, step.cue) = (UNBOUNDED, Some(self.cue(step.cue))),
            14 => (step.gives_up, step.work) = (!step.gives_up, [0, step.work][below(&mut self.rng, 2)]),
            _ => step.length = [UNBOUNDED, UNBOUNDED, 1, self.time(task)][below(&mut self.rng, 4)],
        }
        set(steps, at, step, self.rng.u8(..4) == 0);
    }

    fn when(&mut self, task: TaskId, first: bool, old: When) -> When {
        let old_cue = if let When::On(cue) = old { Some(cue) } else { None };
        match (self.rng.u8(..16), old) {
            (0, _) => When::Never,
            (1, _) => When::WithVictim,
            (2, _) => When::After(0),
            (3 | 4, _) if first => {
                let lead = self.setup.startup(task) + self.notice;
                When::After(-((lead * self.rng.u64(1..=4) + self.rng.u64(..2)).min(LONGEST) as i64))
            }
            (5 | 6, _) => When::After(if first { self.shift(task) } else { self.time(task) as i64 }),
            (3..=9, When::After(shift)) => When::After(
                (shift + self.shift(task)).clamp(if first { -(LONGEST as i64) } else { 0 }, LONGEST as i64),
            ),
            _ => When::On(self.cue(old_cue)),
        }
    }

    fn cue(&mut self, old: Option<Cue>) -> Cue {
        let other = Whose::Task(self.suspect());
        let rng = &mut self.rng;
        let fresh = Cue {
            unlock: rng.u8(..3) == 0,
            whose: [Whose::Home, Whose::Anybody, Whose::Task(self.victim), other][below(rng, 4)],
            same_lock: rng.bool(),
            skip: if rng.bool() { 0 } else { rng.u32(..4) },
            lead: rng.i8(-1..=2),
        };
        match (rng.u8(..8), old) {
            (0, Some(old)) => Cue { skip: old.skip + 1, ..old },
            (1, Some(old)) => Cue { skip: fresh.skip, ..old },
            (2, Some(old)) => Cue { whose: fresh.whose, ..old },
            (3, Some(old)) => Cue { lead: fresh.lead, ..old },
            (4, _) => Cue { whose: fresh.whose, ..AMBUSH },
            _ => fresh,
        }
    }

    /// A time that is likely to matter: one from the model, or any fraction of one.
    fn time(&mut self, task: TaskId) -> Ns {
        let task = if self.rng.bool() { task } else { self.suspect() };
        let (about, rng) = (&self.setup.tasks[task], &mut self.rng);
        let section = about.accesses.get(below(rng, about.accesses.len())).map_or(1, |access| access.length);
        let times = [section, section, about.plain_work, about.execution, about.period, about.jitter.max(1)];
        let time = times[below(rng, times.len())].min(LONGEST);
        match rng.u8(..4) {
            0 => time,
            1 => (rng.u64(..=time) >> rng.u32(..12)).max(1),
            _ => rng.u64(..=time),
        }
    }

    fn shift(&mut self, task: TaskId) -> i64 {
        self.time(task) as i64 * if self.rng.bool() { 1 } else { -1 }
    }
}

/// Sets the rule at `at` in a list whose last rule repeats, and with `onwards` all later ones.
fn set<T: Clone>(rules: &mut Vec<T>, at: usize, rule: T, onwards: bool) {
    let length = if onwards { at + 1 } else { rules.len().max(at + 2) };
    rules.resize(length, rules[rules.len() - 1].clone());
    rules[at] = rule;
}
