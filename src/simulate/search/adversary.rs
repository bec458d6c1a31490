//! Turns tactics into the choices of one schedule, as the simulation goes.

use typed_index_collections::ti_vec;

use super::Goal;
use super::scene::Scene;
use super::steps::Progress;
use super::tactics::{Cue, JobRule, Tactics, When, nth};
use crate::model::{PerTask, TaskId};
use crate::simulate::arrivals::Arrivals;
use crate::simulate::engine::{Phase, State};
use crate::simulate::schedule::Recorder;
use crate::simulate::script::{Job, Script, Use};
use crate::simulate::setup::Setup;
use crate::time::{LONGEST, Ns, UNBOUNDED};

/// Where one task stands.
#[derive(Clone, Default)]
pub struct Actor {
    /// How many of its jobs have been given a release.
    pub offered: usize,
    arrivals: Arrivals,
    /// How many of its first jobs come too long before the origin to have rules of their own.
    unruled: usize,
    /// What its next job is waiting for, with the events still to let pass.
    pub arrives_on: Option<Cue>,
    pub awaits_victim: bool,
    /// The access that its next job was released to make.
    pub released_for: Option<usize>,
    /// How many of its jobs have ended.
    pub ended: usize,
    pub job: Progress,
    /// Whether it is in the way of a job that is to start early.
    pub is_hurried: bool,
    /// What cuts its present work short.
    pub acts_on: Option<Cue>,
    /// The access that follows its present work.
    pub next: Option<usize>,
}

impl Actor {
    /// Its latest job that has been given a release.
    pub fn last(&self) -> Option<Job> {
        self.arrivals.last
    }

    /// How many of its jobs' rules had a say in the schedule.
    pub fn rules_used(&self) -> usize {
        self.offered.saturating_sub(self.unruled)
            + usize::from(self.arrives_on.is_some() || self.offered == self.ended)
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
    /// For each task at a queue of that chain: the earliest and the latest first arrival that keep the
    /// receivers from starting later than the model says.
    pub first_arrivals: PerTask<Option<(Ns, Ns)>>,
    pub scene: Scene,
    /// The longest that a task takes to come round.
    pub reach: Ns,
    /// The instant that the engine is at.
    pub now: Ns,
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
            Goal::Reaction(chain) | Goal::Age(chain) => {
                let tasks = &setup.model.chains[chain].tasks;
                tasks.iter().for_each(|&task| on_chain[task] = true);
                tasks[tasks.len() - 1]
            }
        };
        let mut leads_chain = on_chain.clone();
        setup.tasks.iter().zip(&on_chain).for_each(|(task, &on)| leads_chain[task.leader] |= on);
        let reach = setup.tasks.iter().map(|task| task.jitter + task.period).max().unwrap_or(0);
        let notice = 3 + setup.tasks.keys().map(|task| setup.startup(task)).max().unwrap_or(0);
        let origin = (reach + 4 * notice).min(LONGEST / 4);
        let mut first_arrivals: PerTask<_> = ti_vec![None; setup.tasks.len()];
        for queue in goal.chain().into_iter().flat_map(|chain| setup.queues_of(chain)) {
            let (model, queue) = (setup.model, &setup.model.queues[queue]);
            let offsets = queue.senders.iter().map(|sender| model.tasks[sender.task].offset);
            let first_sent = offsets.min().filter(|_| model.synchronized).unwrap_or(origin);
            let senders = queue.senders.iter().map(|sender| (sender.task, first_sent, UNBOUNDED));
            let receivers = queue.receivers.iter().filter_map(|receiver| {
                Some((receiver.task, 0, first_sent + model.next_visit(queue, receiver.task)?))
            });
            for (task, from, until) in senders.chain(receivers) {
                let leader = setup.tasks[task].leader;
                let (earliest, latest) = first_arrivals[leader].unwrap_or((from, until));
                first_arrivals[leader] = Some((earliest.max(from), latest.min(until)));
                leads_chain[leader] |= until != UNBOUNDED;
            }
        }
        Self {
            setup,
            victim,
            leader: setup.tasks[victim].leader,
            leads_chain,
            tactics: PerTask::new(),
            actors: ti_vec![Actor::default(); setup.tasks.len()],
            on_chain,
            first_arrivals,
            scene: Scene { origin, ..Scene::default() },
            reach,
            now: 0,
            notice,
            recorder: None,
            steps: 0,
        }
    }

    pub fn reset(&mut self) {
        (self.steps, self.now) = (0, 0);
        for (actor, about) in self.actors.iter_mut().zip(&self.setup.tasks) {
            let ruled_from = self.scene.origin.saturating_sub(about.period + about.jitter);
            let unruled = about
                .due_from(self.scene.begin)
                .map_or(0, |first| ruled_from.saturating_sub(first) / about.period);
            let job = std::mem::take(&mut actor.job).cleared();
            *actor = Actor { job, unruled: unruled as usize, ..Actor::default() };
        }
    }

    /// Whether the task's arrivals must follow each other within a largest gap.
    pub fn is_regular(&self, task: TaskId) -> bool {
        let about = &self.setup.tasks[task];
        self.leads_chain[task] || about.in_flow || about.is_strict || about.phase.is_some()
    }

    pub fn foreign_start(&self, source: usize) -> Ns {
        let first = self.setup.cores[self.setup.foreign[source].core][0];
        self.scene.origin.saturating_add_signed(self.tactics[first][0].foreign).min(LONGEST)
    }

    fn rule(&self, task: TaskId, job: usize) -> &JobRule {
        nth(&self.tactics[task], job.checked_sub(self.actors[task].unruled).unwrap_or(usize::MAX))
    }

    /// The rule for the task's next job.
    pub fn next_rule(&self, task: TaskId) -> &JobRule {
        self.rule(task, self.actors[task].offered)
    }

    /// That for its oldest unfinished job.
    pub fn oldest_rule(&self, task: TaskId) -> &JobRule {
        self.rule(task, self.actors[task].ended)
    }

    fn max_gap(&self, task: TaskId) -> Option<Ns> {
        self.setup.model.tasks[task].max_gap().filter(|_| self.is_regular(task))
    }

    /// The earliest that the task's next job may arrive.
    pub fn earliest(&self, task: TaskId) -> Ns {
        let (about, actor) = (&self.setup.tasks[task], &self.actors[task]);
        match actor.last() {
            Some(_) => actor.arrivals.earliest(about, self.max_gap(task)),
            None => about
                .due_from(self.scene.begin)
                .or(self.first_arrivals[task].map(|(from, _)| from))
                .unwrap_or(0),
        }
    }

    /// The task's next job: released as near to `release` as is legal, having arrived as early as it can.
    pub fn job_at(&mut self, task: TaskId, release: Ns) -> Job {
        let (about, earliest, last) =
            (&self.setup.tasks[task], self.earliest(task), self.actors[task].last());
        let latest = match last {
            _ if about.phase.is_some() => Some(earliest),
            Some(last) => self.max_gap(task).map(|gap| last.arrival + gap),
            None => self.first_arrivals[task].map(|(_, until)| until),
        };
        let release = latest.map_or(release, |latest| release.min(latest.saturating_add(about.jitter)));
        let release = release.max(earliest).max(last.map_or(0, |last| last.release));
        self.give(task, earliest.max(release.saturating_sub(about.jitter)), release)
    }

    /// The release of the next job of a task whose arrivals are fixed. One that can wait for the origin does.
    fn fixed_release(&self, task: TaskId) -> Ns {
        let (arrival, origin) = (self.earliest(task), self.scene.origin);
        let usual =
            if arrival + self.setup.tasks[task].jitter >= origin { arrival.max(origin) } else { arrival };
        match self.next_rule(task).when {
            When::After(shift) => usual.saturating_add_signed(shift).min(LONGEST),
            When::WithVictim => arrival,
            When::Never | When::On(_) => LONGEST,
        }
    }

    fn give(&mut self, task: TaskId, arrival: Ns, release: Ns) -> Job {
        let rule = self.next_rule(task);
        let job = Job {
            arrival,
            release,
            overheads: rule.overheads,
            wake: if rule.slow_to_wake { self.setup.costs(task).wake_latency } else { 0 },
            yields: rule.yields,
            mode: rule.mode,
        };
        let actor = &mut self.actors[task];
        actor.offered += 1;
        actor.arrivals.add(&self.setup.tasks[task], job);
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
            _ if self.setup.tasks[self.leader].phase.is_some() => Some(self.scene.origin),
            When::After(shift) => Some(self.scene.origin.saturating_add_signed(shift)),
            When::On(_) if !self.is_regular(self.leader) => None,
            _ => Some(self.scene.origin),
        }
    }
}

impl Script for Adversary<'_> {
    fn job(&mut self, task: TaskId) -> Option<Job> {
        let first = self.actors[task].last().is_none();
        let start = if first { self.scene.origin } else { self.earliest(task) };
        let bound_to_come = self.is_regular(task) || (first && task == self.leader);
        let release = match self.next_rule(task).when {
            _ if self.setup.tasks[task].phase.is_some() => self.fixed_release(task),
            When::After(shift) => start.saturating_add_signed(shift),
            When::On(cue) if !self.is_regular(task) => {
                self.actors[task].arrives_on = Some(cue);
                return None;
            }
            When::WithVictim if first && self.victim_release().is_some() => self.victim_release()?,
            When::WithVictim if !bound_to_come && self.actors[self.leader].last().is_none() => {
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
        let (used, ends_job) = self.take_step(task, worked);
        self.recorder.iter_mut().for_each(|recorder| recorder.access(task, worked, used, ends_job));
        used
    }
}
