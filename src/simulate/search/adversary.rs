//! Turns tactics into the choices of one schedule, as the simulation goes.

use typed_index_collections::ti_vec;

use super::Goal;
use super::tactics::{Cue, JobRule, StepRule, Tactics, When, nth};
use crate::model::{PerTask, TaskId};
use crate::simulate::engine::{Phase, State};
use crate::simulate::schedule::Recorder;
use crate::simulate::script::{Job, Script, Use};
use crate::simulate::setup::{Access, Guard, Setup};
use crate::time::{LONGEST, Ns};

/// Where one task stands.
#[derive(Clone, Default)]
pub struct Actor {
    /// How many of its jobs have been given a release.
    pub offered: usize,
    pub last: Option<Job>,
    /// What its next job is waiting for, with the events still to let pass.
    pub arrives_on: Option<Cue>,
    pub awaits_victim: bool,
    /// The access that its next job was released to make.
    pub released_for: Option<usize>,
    /// How many of its jobs have ended.
    pub ended: usize,
    /// Whether the oldest job has begun, so that the fields below are its own.
    begun: bool,
    pub step: usize,
    /// How often it may still make each access.
    pub left: Vec<u64>,
    pub left_in_all: u64,
    plain_work: Ns,
    /// For how long it may still wait for devices.
    suspends: Ns,
    /// What cuts its present work short.
    pub acts_on: Option<Cue>,
    /// The access that follows its present work.
    pub next: Option<usize>,
}

impl Actor {
    /// How many of its jobs' rules had a say in the schedule.
    pub fn rules_used(&self) -> usize {
        self.offered + usize::from(self.arrives_on.is_some() || self.offered == self.ended)
    }
}

pub struct Adversary<'a> {
    pub setup: &'a Setup<'a>,
    pub victim: TaskId,
    /// The task whose arrivals the victim shares.
    pub leader: TaskId,
    pub tactics: PerTask<Tactics>,
    pub actors: PerTask<Actor>,
    /// Whether each task is on the chain that is the goal, and so must keep its gaps and its accesses.
    pub on_chain: PerTask<bool>,
    /// Whether each task leads one that is on it.
    leads_chain: PerTask<bool>,
    /// The moment that first releases are counted from.
    pub origin: Ns,
    /// How long others need to get a request in before one that they see coming.
    pub notice: Ns,
    pub recorder: Option<Recorder>,
    /// Work of its own, in the engine's steps.
    pub steps: u64,
}

impl<'a> Adversary<'a> {
    pub fn new(setup: &'a Setup<'a>, goal: Goal) -> Self {
        let mut on_chain: PerTask<_> = ti_vec![false; setup.tasks.len()];
        let victim = match goal {
            Goal::Response(task) => task,
            Goal::Reaction(chain) => {
                let tasks = &setup.model.chains[chain].tasks;
                tasks.iter().for_each(|&task| on_chain[task] = true);
                tasks[tasks.len() - 1]
            }
        };
        let mut leads_chain = on_chain.clone();
        setup.tasks.iter().zip(&on_chain).for_each(|(task, &on)| leads_chain[task.leader] |= on);
        let reach = setup.tasks.iter().map(|task| task.jitter + task.period).max().unwrap_or(0);
        let notice = 3 + setup.tasks.keys().map(|task| setup.startup(task)).max().unwrap_or(0);
        Self {
            setup,
            victim,
            leader: setup.tasks[victim].leader,
            leads_chain,
            tactics: PerTask::new(),
            actors: ti_vec![Actor::default(); setup.tasks.len()],
            on_chain,
            origin: (reach + 4 * notice).min(LONGEST / 4),
            notice,
            recorder: None,
            steps: 0,
        }
    }

    pub fn reset(&mut self) {
        self.steps = 0;
        for actor in &mut self.actors {
            *actor = Actor { left: std::mem::take(&mut actor.left), ..Actor::default() };
        }
    }

    /// Whether the task's arrivals must follow each other within a largest gap.
    pub fn is_regular(&self, task: TaskId) -> bool {
        let about = &self.setup.tasks[task];
        self.leads_chain[task] || about.in_flow || about.is_strict
    }

    pub fn foreign_start(&self, source: usize) -> Ns {
        let first = self.setup.cores[self.setup.foreign[source].core][0];
        self.origin.saturating_add_signed(self.tactics[first][0].foreign).min(LONGEST)
    }

    /// The rule for the task's next job.
    pub fn next_rule(&self, task: TaskId) -> &JobRule {
        nth(&self.tactics[task], self.actors[task].offered)
    }

    pub fn step_rule(&self, task: TaskId) -> StepRule {
        let actor = &self.actors[task];
        *nth(&nth(&self.tactics[task], actor.ended).steps, actor.step)
    }

    /// The earliest that the task's next job may arrive.
    pub fn earliest(&self, task: TaskId) -> Ns {
        self.actors[task].last.map_or(0, |last| last.arrival.saturating_add(self.setup.tasks[task].period))
    }

    /// The task's next job: released as near to `release` as is legal, having arrived as early as it can.
    pub fn job_at(&mut self, task: TaskId, release: Ns) -> Job {
        let (about, earliest) = (&self.setup.tasks[task], self.earliest(task));
        let mut release = release.max(earliest);
        if let Some(last) = self.actors[task].last {
            if let Some(gap) = self.setup.model.tasks[task].max_gap().filter(|_| self.is_regular(task)) {
                release = release.min(last.arrival + gap + about.jitter);
            }
            release = release.max(last.release);
        }
        self.give(task, earliest.max(release.saturating_sub(about.jitter)), release)
    }

    fn give(&mut self, task: TaskId, arrival: Ns, release: Ns) -> Job {
        let rule = self.next_rule(task);
        let job = Job {
            arrival,
            release,
            overheads: rule.overheads,
            wake: if rule.slow_to_wake { self.setup.costs(task).wake_latency } else { 0 },
            yields: rule.yields,
        };
        let actor = &mut self.actors[task];
        (actor.offered, actor.last) = (actor.offered + 1, Some(job));
        (actor.arrives_on, actor.awaits_victim) = (None, false);
        self.recorder.iter_mut().for_each(|recorder| recorder.job(task, job));
        job
    }

    /// Whether the victim's core still has work as urgent as the victim. A job of the victim may have held
    /// it up, so that the next one fares worse.
    pub fn stays_busy(&self, state: &State<'_>) -> bool {
        let victim = &self.setup.tasks[self.victim];
        let pending = |&task: &TaskId| {
            self.setup.tasks[task].level >= victim.level && state.current[task].phase != Phase::Idle
        };
        self.actors[self.leader].arrives_on.is_none() && self.setup.cores[victim.core].iter().any(pending)
    }

    /// The release of the victim's first job, if that is fixed.
    fn victim_release(&self) -> Option<Ns> {
        match self.tactics[self.leader][0].when {
            When::After(shift) => Some(self.origin.saturating_add_signed(shift)),
            When::On(_) if !self.is_regular(self.leader) => None,
            _ => Some(self.origin),
        }
    }

    /// Whether the task's oldest job may make `access` now.
    pub fn may_make(&self, task: TaskId, access: usize) -> bool {
        let (accesses, left) = (&self.setup.tasks[task].accesses, &self.actors[task].left);
        let reads_done = || accesses.iter().zip(left).all(|(other, &left)| other.write || left == 0);
        left[access] > 0 && (!self.on_chain[task] || !accesses[access].write || reads_done())
    }

    /// The first access from `from` on, going round, that the task's oldest job may make and is `wanted`.
    fn pick(&mut self, task: TaskId, from: usize, wanted: impl Fn(&Access) -> bool) -> Option<usize> {
        let accesses = &self.setup.tasks[task].accesses;
        self.steps += accesses.len() as u64 / 32;
        (from..accesses.len()).chain(0..from).find(|&at| wanted(&accesses[at]) && self.may_make(task, at))
    }

    fn begin(&mut self, task: TaskId) {
        let (about, actor) = (&self.setup.tasks[task], &mut self.actors[task]);
        actor.left.clear();
        actor.left.extend(about.accesses.iter().map(|access| access.count));
        actor.left_in_all = actor.left.iter().sum();
        (actor.begun, actor.step, actor.plain_work) = (true, 0, about.plain_work);
        actor.suspends = self.setup.model.tasks[task].suspends();
    }

    fn plan_step(&mut self, task: TaskId) -> Ns {
        if !self.actors[task].begun {
            self.begin(task);
        }
        if let Some(access) = self.actors[task].released_for.take().filter(|&at| self.may_make(task, at)) {
            (self.actors[task].next, self.actors[task].acts_on) = (Some(access), None);
            return 0;
        }
        let rule = self.step_rule(task);
        let may_give_up = rule.gives_up && !self.on_chain[task];
        let next = match self.actors[task].left_in_all {
            0 => None,
            _ => self.pick(task, rule.access, |access| !may_give_up || (access.flow && access.write)),
        };
        let actor = &mut self.actors[task];
        (actor.next, actor.acts_on) = (next, rule.cue.filter(|_| actor.left_in_all > 0));
        if actor.left_in_all == 0 {
            return actor.plain_work.min(nth(&self.tactics[task], actor.ended).tail);
        }
        // Enough is kept back for each later request to be seen coming.
        let spare = actor.plain_work.saturating_sub(self.notice.saturating_mul(actor.left_in_all - 1));
        rule.work.min(spare.max(self.notice)).min(actor.plain_work)
    }
}

impl Script for Adversary<'_> {
    fn job(&mut self, task: TaskId) -> Option<Job> {
        let first = self.actors[task].last.is_none();
        let start = if first { self.origin } else { self.earliest(task) };
        let bound_to_come = self.is_regular(task) || (first && task == self.leader);
        let release = match self.next_rule(task).when {
            When::After(shift) => start.saturating_add_signed(shift),
            When::On(cue) if !self.is_regular(task) => {
                self.actors[task].arrives_on = Some(cue);
                return None;
            }
            When::WithVictim if first && self.victim_release().is_some() => self.victim_release()?,
            When::WithVictim if !bound_to_come && self.actors[self.leader].last.is_none() => {
                self.actors[task].awaits_victim = true;
                return None;
            }
            When::Never if !bound_to_come => return None,
            _ => start,
        };
        // A saved schedule cannot hold a later time.
        (release.max(self.earliest(task)) <= LONGEST).then(|| self.job_at(task, release))
    }

    fn follow(&mut self, task: TaskId, arrival: Ns) -> Job {
        self.give(task, arrival, arrival)
    }

    fn foreign(&mut self, source: usize) -> Option<Ns> {
        Some(self.foreign_start(source))
    }

    fn work(&mut self, task: TaskId) -> Ns {
        let work = self.plan_step(task);
        self.recorder.iter_mut().for_each(|recorder| recorder.work(task, work));
        work
    }

    fn access(&mut self, task: TaskId, worked: Ns) -> Option<Use> {
        let longest = self.step_rule(task).length;
        let actor = &mut self.actors[task];
        let accesses = &self.setup.tasks[task].accesses;
        let is_device = actor.next.is_some_and(|access| accesses[access].guard == Guard::Device);
        let most = |access: usize| if is_device { actor.suspends } else { accesses[access].length };
        let used = actor.next.map(|access| Use { access, length: most(access).min(longest.max(1)) });
        actor.acts_on = None;
        if let Some(used) = used {
            actor.plain_work -= worked;
            if is_device {
                actor.suspends -= used.length;
            } else {
                actor.plain_work += accesses[used.access].length - used.length;
            }
            actor.left[used.access] -= 1;
            (actor.left_in_all, actor.step) = (actor.left_in_all - 1, actor.step + 1);
        } else {
            (actor.begun, actor.ended) = (false, actor.ended + 1);
        }
        self.recorder.iter_mut().for_each(|recorder| recorder.access(task, worked, used));
        used
    }
}
