//! First tactics for a search, and the changes that it tries.

use fastrand::Rng;

use super::adversary::Adversary;
use super::tactics::{Cue, JobRule, StepRule, Tactics, When, Whose, nth};
use crate::model::{CoreId, PerTask, TaskId};
use crate::simulate::setup::{Guard, Setup};
use crate::time::{LONGEST, Ns, UNBOUNDED};

/// Only so many jobs of a task, and steps of a job, get rules of their own.
const MOST_RULES: usize = 24;

const AMBUSH: Cue = Cue { unlock: false, whose: Whose::Home, same_lock: true, skip: 0, lead: 1 };

/// What has gone on at the victim's core when its first job comes.
#[derive(Clone, Copy)]
pub enum Prelude {
    Nothing,
    /// A less urgent job has just begun this access or, with none, its non-preemptive run.
    Blocker {
        task: TaskId,
        access: Option<usize>,
    },
    /// This more urgent task has been held up, then suspended, and is just resuming.
    Deferred(TaskId),
}

pub struct Moves<'a> {
    setup: &'a Setup<'a>,
    victim: TaskId,
    notice: Ns,
    pub rng: Rng,
    /// The tasks that can matter. The more likely to matter come more than once.
    suspects: Vec<TaskId>,
}

/// An index below `count` that is the same on every machine.
fn below(rng: &mut Rng, count: usize) -> usize {
    rng.u64(..count.max(1) as u64) as usize
}

/// Whether a task on `core` may be one that others wait for.
fn feeds(adversary: &Adversary<'_>, core: CoreId) -> bool {
    let setup = adversary.setup;
    setup.cores[core]
        .iter()
        .any(|&task| adversary.is_regular(task) || !setup.tasks[task].followers.is_empty())
}

impl<'a> Moves<'a> {
    pub fn new(adversary: &Adversary<'a>, seed: u64) -> Self {
        let (setup, victim) = (adversary.setup, adversary.victim);
        let home = setup.tasks[victim].core;
        let mut suspects = vec![victim];
        for (at, task) in setup.tasks.iter_enumerated() {
            let locks = task.accesses.iter().any(|access| access.guard != Guard::WaitFree);
            let feeds = feeds(adversary, task.core);
            let weight = usize::from(locks || feeds || task.core == home || setup.release[task.core] > 0)
                + usize::from(locks && task.core == home)
                + 2 * usize::from(adversary.on_chain[at]);
            suspects.extend(std::iter::repeat_n(at, weight));
        }
        Self { setup, victim, notice: adversary.notice, rng: Rng::with_seed(seed), suspects }
    }

    /// The textbook worst case: the victim's core releases all its urgent work at once, just after a less
    /// urgent job has begun to block, and other cores get in ahead of each request made there.
    pub fn opening(&mut self, adversary: &Adversary<'_>, prelude: Prelude) -> PerTask<Tactics> {
        let victim = &self.setup.tasks[self.victim];
        let tactics = self.setup.tasks.iter_enumerated().map(|(at, task)| {
            let step =
                StepRule { work: self.notice, cue: None, gives_up: false, access: 0, length: UNBOUNDED };
            let mut later = JobRule {
                when: When::After(0),
                steps: vec![step],
                tail: UNBOUNDED,
                zeal: 0,
                overheads: 100,
                slow_to_wake: true,
                yields: at == self.victim,
                foreign: 0,
            };
            let mut first = later.clone();

            if let Prelude::Blocker { task: blocker, access } = prelude
                && blocker == at
            {
                let work = if access.is_some() { task.plain_work.min(self.notice) } else { 0 };
                first.when = When::After(-((self.setup.startup(at) + work.max(1)) as i64));
                first.steps[0].access = access.unwrap_or(0);
            } else if at == victim.leader && at != self.victim {
                first.when = When::After(0);
            } else if adversary.is_regular(at) && at != self.victim {
                first.when = When::After(task.jitter as i64 - victim.jitter as i64);
            } else if let Prelude::Deferred(late) = prelude
                && task.core == victim.core
                && task.level >= victim.level
            {
                let resumes = Cue { unlock: true, whose: Whose::Anybody, same_lock: false, skip: 0, lead: 0 };
                if at == self.victim {
                    first.when = When::On(resumes);
                } else if task.level < self.setup.tasks[late].level {
                    first.when = When::WithVictim;
                }
            } else if task.core == victim.core || feeds(adversary, task.core) {
                first.when = When::WithVictim;
            } else {
                // A less urgent waiter counts only if it is the first to get the lock.
                let cue = Cue { lead: if task.level < victim.level { 2 } else { 1 }, ..AMBUSH };
                later.steps = vec![StepRule { work: UNBOUNDED, cue: Some(cue), gives_up: true, ..step }];
                (later.when, later.tail) = (When::On(cue), 0);
                first = later.clone();
            }
            vec![first, later]
        });
        tactics.collect()
    }

    /// Those worth trying, the longest blockers first.
    pub fn preludes(&self) -> Vec<Prelude> {
        let victim = &self.setup.tasks[self.victim];
        let mut blockers = Vec::new();
        for &at in
            self.setup.cores[victim.core].iter().filter(|&&at| self.setup.tasks[at].level < victim.level)
        {
            let task = &self.setup.tasks[at];
            blockers.extend((task.raised > Some(victim.level)).then_some((
                task.stretch.unwrap_or(task.execution),
                at,
                None,
            )));
            let sections = task.accesses.iter().enumerate().filter(|(_, access)| access.level > victim.level);
            blockers.extend(sections.map(|(access, about)| (about.length, at, Some(access))));
        }
        blockers.sort_unstable();
        let blockers = blockers.into_iter().rev().map(|(_, task, access)| Prelude::Blocker { task, access });
        let defers = |&&at: &&TaskId| {
            let task = &self.setup.tasks[at];
            at != self.victim
                && task.level >= victim.level
                && task.accesses.iter().any(|access| matches!(access.guard, Guard::Suspend | Guard::Device))
        };
        let deferred = self.setup.cores[victim.core].iter().filter(defers).map(|&at| Prelude::Deferred(at));
        blockers.chain([Prelude::Nothing]).chain(deferred).collect()
    }

    pub fn suspect(&mut self) -> TaskId {
        self.suspects[below(&mut self.rng, self.suspects.len())]
    }

    /// Changes one thing in the tactics of `task`, which had this many `jobs` in the last schedule.
    pub fn change(&mut self, task: TaskId, tactics: &mut Tactics, jobs: usize) {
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
            10 => rule.zeal = self.rng.i8(-2..=2),
            11..=13 => {
                rule.when = self.when(task, job == 0, rule.when);
                self.change_step(task, &mut rule.steps, 0);
            }
            _ => {
                let count: u64 = self.setup.tasks[task].accesses.iter().map(|access| access.count).sum();
                let step = self.rng.u64(..count.min(MOST_RULES as u64)) as usize;
                self.change_step(task, &mut rule.steps, step);
            }
        }
        set(tactics, job, rule, onwards && job > 0);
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
