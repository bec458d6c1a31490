//! First tactics for a search: the textbook worst cases.

use super::adversary::Adversary;
use super::moves::{AMBUSH, Moves, below, feeds};
use super::tactics::{Cue, JobRule, StepRule, Tactics, When, Whose};
use crate::model::{PerTask, TaskId};
use crate::simulate::setup::{Guard, Mode, Task};
use crate::time::{LONGEST, Ns, UNBOUNDED};

/// What has gone on at the victim's core when its first job comes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prelude {
    Nothing,
    /// A less urgent job has just begun this access or, with none, its non-preemptive run.
    Blocker {
        task: TaskId,
        access: Option<usize>,
    },
    /// Each less urgent job has taken a mutex, and has been preempted by the next.
    Mutexes,
    /// This more urgent task has been held up, then suspended, and is just resuming.
    Deferred(TaskId),
    /// Each more urgent job has spent its whole wait for a device, and is just resuming.
    Waits,
    /// The line of this task has begun so much earlier that it is just being released.
    Follower(TaskId),
}

fn device(task: &Task) -> Option<usize> {
    task.accesses.len().checked_sub(1).filter(|&last| task.accesses[last].guard == Guard::Device)
}

impl Moves<'_> {
    /// The victim's core releases all its urgent work at once, just after a less urgent job has begun to block,
    /// and other cores get in ahead of each request made there.
    pub fn opening(&mut self, adversary: &Adversary<'_>, prelude: Prelude) -> PerTask<Tactics> {
        let (setup, notice) = (self.setup, self.notice);
        let victim = &setup.tasks[self.victim];
        let tactics = setup.tasks.iter_enumerated().map(|(at, task)| {
            let step = StepRule { work: notice, cue: None, gives_up: false, access: 0, length: UNBOUNDED };
            let mut later = JobRule {
                when: When::After(0),
                mode: self.mode(at),
                steps: vec![step],
                tail: UNBOUNDED,
                waits_last: prelude == Prelude::Waits || adversary.on_chain[at],
                zeal: 0,
                overheads: 100,
                slow_to_wake: true,
                yields: at == self.victim,
                foreign: 0,
            };
            let mut first = later.clone();
            let (is_home, before) = (task.core == victim.core, |lead: Ns| When::After(-(lead as i64)));
            let mutexes = || (0..task.accesses.len()).filter(|&at| task.accesses[at].is_mutex());

            if task.phase.is_some() {
                first.when = When::After(0);
            } else if let Prelude::Blocker { task: blocker, access } = prelude
                && blocker == at
            {
                let work = if access.is_some() { task.plain_work.min(notice) } else { 0 };
                first.when = before(setup.startup(at) + work.max(1));
                first.steps[0].access = access.unwrap_or(0);
            } else if prelude == Prelude::Mutexes
                && is_home
                && task.level < victim.level
                && mutexes().count() > 0
            {
                let between =
                    |&&other: &&TaskId| (task.level..victim.level).contains(&setup.tasks[other].level);
                first.when = before(setup.cores[task.core].iter().filter(between).count() as Ns * 2 * notice);
                first.steps[0].access = mutexes().nth(below(&mut self.rng, mutexes().count())).unwrap_or(0);
            } else if let Prelude::Follower(follower) = prelude
                && setup.tasks[follower].leader == at
            {
                let earlier = setup.model.line_of(follower).skip(1).map(|one| setup.tasks[one].execution);
                first.when = before(earlier.fold(0, Ns::saturating_add).min(LONGEST));
            } else if at == victim.leader && at != self.victim {
                first.when = When::After(0);
            } else if adversary.is_regular(at) && at != self.victim {
                first.when = When::After(task.jitter as i64 - victim.jitter as i64);
            } else if let Some(wait) = device(task)
                && prelude == Prelude::Waits
                && is_home
                && task.level > victim.level
            {
                (first.when, first.waits_last) =
                    (before(task.accesses[wait].length + setup.startup(at)), false);
                first.steps = vec![StepRule { work: 0, access: wait, ..step }, step];
            } else if let Prelude::Deferred(late) = prelude
                && is_home
                && task.level >= victim.level
            {
                let resumes = Cue { unlock: true, whose: Whose::Anybody, same_lock: false, skip: 0, lead: 0 };
                if at == self.victim {
                    first.when = When::On(resumes);
                } else if task.level < setup.tasks[late].level {
                    first.when = When::WithVictim;
                }
            } else if is_home || feeds(adversary, task.core) {
                first.when = When::WithVictim;
            } else if !task.accesses.iter().any(|access| access.is_lock()) && self.has_mutex(task.core) {
                // It preempts the holder of a mutex that the victim is about to wait for.
                first.when = When::On(Cue { same_lock: false, lead: 0, ..AMBUSH });
            } else {
                // A less urgent waiter counts only if it is the first to get the lock.
                let cue = Cue { lead: if task.level < victim.level { 2 } else { 1 }, ..AMBUSH };
                later.steps = vec![StepRule { work: UNBOUNDED, cue: Some(cue), gives_up: true, ..step }];
                (later.when, later.tail) = (When::On(cue), 0);
                first = later.clone();
            }
            if let Some((_, latest)) = adversary.first_arrivals[at].filter(|&(_, latest)| latest != UNBOUNDED)
            {
                first.when = When::After((latest + task.jitter) as i64 - adversary.scene.origin as i64);
            }
            vec![first, later]
        });
        tactics.collect()
    }

    /// The longest mode, or for others than the victim mostly the one with the highest load.
    fn mode(&mut self, task: TaskId) -> u8 {
        let modes = &self.setup.tasks[task].modes;
        let by_load = modes.len() > 1 && task != self.victim && self.rng.u8(..4) > 0;
        let weight = |mode: &Mode| {
            (u128::from(mode.execution) << 48) / u128::from(if by_load { mode.period } else { 1 })
        };
        (0..modes.len()).max_by_key(|&at| weight(&modes[at])).unwrap_or(0) as u8
    }

    /// Those worth trying, the longest blockers first.
    pub fn preludes(&self) -> Vec<Prelude> {
        let (tasks, victim) = (&self.setup.tasks, &self.setup.tasks[self.victim]);
        let home = || self.setup.cores[victim.core].iter().copied();
        let mut blockers = Vec::new();
        for at in home().filter(|&at| tasks[at].level < victim.level && tasks[at].phase.is_none()) {
            let task = &tasks[at];
            let run = task.stretch.unwrap_or(task.execution);
            blockers.extend((task.raised > Some(victim.level)).then_some((run, at, None)));
            let sections = task.accesses.iter().enumerate().filter(|(_, access)| {
                access.level > victim.level || access.is_mutex() || access.holds_others()
            });
            blockers.extend(sections.map(|(access, about)| (about.length, at, Some(access))));
        }
        blockers.sort_unstable();
        let blockers = blockers.into_iter().rev().map(|(_, task, access)| Prelude::Blocker { task, access });
        let defers = |&at: &TaskId| {
            let suspends = |guard| matches!(guard, Guard::Suspend | Guard::Mutex { .. } | Guard::Device);
            at != self.victim
                && tasks[at].level >= victim.level
                && tasks[at].accesses.iter().any(|access| suspends(access.guard))
        };
        let mutexes = self.has_mutex(victim.core).then_some(Prelude::Mutexes);
        let waits = home().any(|at| device(&tasks[at]).is_some()).then_some(Prelude::Waits);
        let followers = home().filter(|&at| ![at, victim.leader].contains(&tasks[at].leader));
        let deferred = home().filter(defers).map(Prelude::Deferred).chain(followers.map(Prelude::Follower));
        mutexes.into_iter().chain(waits).chain(blockers).chain([Prelude::Nothing]).chain(deferred).collect()
    }
}
