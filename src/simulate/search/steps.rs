//! Turns tactics into the steps of each job.

use super::adversary::Adversary;
use super::tactics::{StepRule, nth};
use crate::model::{Communication, TaskId};
use crate::simulate::script::Use;
use crate::simulate::setup::{Access, Guard, Turn};
use crate::time::Ns;

/// A job that may wait for a device any number of times does so at most this often.
const MOST_WAITS: u64 = 256;

/// What a job has left to do, at its top level or within one section.
#[derive(Clone, Copy, Default)]
pub struct Agenda {
    pub section: Option<usize>,
    /// How many accesses, by [`Adversary::rank`].
    accesses: [u64; 4],
    plain_work: Ns,
}

impl Agenda {
    fn open(&self) -> u64 {
        self.accesses.iter().sum()
    }
}

/// Where a task's oldest job stands.
#[derive(Clone, Default)]
pub struct Progress {
    /// Whether it has begun, so that the other fields are its own.
    begun: bool,
    step: usize,
    /// How often it may still make each access.
    left: Vec<u64>,
    pub agenda: Agenda,
    /// The agendas around that one.
    outer: Vec<Agenda>,
    /// For how long it may still wait for devices, and how often it has.
    suspends: Ns,
    waits: u64,
    /// When its last wait ends.
    resumes: Ns,
    is_copying_out: bool,
}

impl Progress {
    /// Forgets the job, and keeps the memory.
    pub fn cleared(mut self) -> Self {
        self.outer.clear();
        Self { left: self.left, outer: self.outer, ..Self::default() }
    }
}

impl Adversary<'_> {
    fn step_rule(&self, task: TaskId) -> StepRule {
        *nth(&self.oldest_rule(task).steps, self.actors[task].job.step)
    }

    /// A job makes the accesses of one rank before any of the next. On the chain, it reads before it writes.
    fn rank(&self, task: TaskId, access: &Access) -> usize {
        match access.turn {
            Turn::CopyIn => 0,
            Turn::Any => 1 + usize::from(access.write && self.on_chain[task]),
            Turn::CopyOut => 3,
        }
    }

    /// Whether the access takes no time, so that a chain reads at the very start and writes at the very end.
    fn is_instant(&self, task: TaskId, access: &Access) -> bool {
        self.on_chain[task] && access.turn != Turn::Any && access.guard == Guard::WaitFree
    }

    /// Whether the task's oldest job may make this access now.
    pub fn may_make(&self, task: TaskId, at: usize) -> bool {
        let (access, job) = (&self.setup.tasks[task].accesses[at], &self.actors[task].job);
        job.left[at] > 0
            && access.within == job.agenda.section
            && job.agenda.accesses[..self.rank(task, access)].iter().all(|&left| left == 0)
    }

    /// The first access from `from` on, going round, that the task's oldest job may make and is `wanted`.
    fn pick(&mut self, task: TaskId, from: usize, wanted: impl Fn(&Access) -> bool) -> Option<usize> {
        let accesses = &self.setup.tasks[task].accesses;
        self.steps += accesses.len() as u64 / 32;
        (from..accesses.len()).chain(0..from).find(|&at| wanted(&accesses[at]) && self.may_make(task, at))
    }

    /// Begins a job, or this `section` of it.
    fn enter(&mut self, task: TaskId, section: Option<usize>, plain_work: Ns) {
        let accesses = &self.setup.tasks[task].accesses;
        let mut agenda = Agenda { section, accesses: [0; 4], plain_work };
        for at in section.map_or(0..accesses.len(), |outer| accesses[outer].inner.clone()) {
            let access = &accesses[at];
            // Waiting for a device stays open until its time or its count is used up.
            let count = if access.guard == Guard::Device { 1 } else { access.count };
            self.actors[task].job.left[at] = count;
            agenda.accesses[self.rank(task, access)] += if access.within == section { count } else { 0 };
            agenda.plain_work += if self.is_instant(task, access) { access.length * count } else { 0 };
        }
        let job = &mut self.actors[task].job;
        let outer = std::mem::replace(&mut job.agenda, agenda);
        job.outer.extend(section.map(|_| outer));
    }

    fn begin(&mut self, task: TaskId) {
        let about = &self.setup.tasks[task];
        let plain_work = about.modes[usize::from(self.oldest_rule(task).mode)].plain_work;
        let job = &mut self.actors[task].job;
        job.left.resize(about.accesses.len(), 0);
        (job.begun, job.suspends) = (true, self.setup.model.tasks[task].suspends());
        self.enter(task, None, plain_work);
    }

    /// Chooses the job's next access, and gives the work before it.
    pub fn plan_step(&mut self, task: TaskId) -> Ns {
        if !self.actors[task].job.begun {
            self.begin(task);
        }
        if let Some(access) = self.actors[task].released_for.take().filter(|&at| self.may_make(task, at)) {
            (self.actors[task].next, self.actors[task].acts_on) = (Some(access), None);
            return 0;
        }
        let (about, rule, whole) = (&self.setup.tasks[task], self.step_rule(task), self.oldest_rule(task));
        let (tail, waits_last, agenda) = (whole.tail, whole.waits_last, self.actors[task].job.agenda);
        let hides_write = |access: &Access| access.flow && access.within.is_some();
        let may_give_up = rule.gives_up
            && !self.on_chain[task]
            && about.communication != Communication::Implicit
            && !(about.in_flow && about.accesses.iter().any(hides_write));
        let wanted = |access: &Access| !may_give_up || (access.flow && access.write);
        let next = match agenda.open() {
            0 => None,
            2.. if waits_last => self
                .pick(task, rule.access, |access| wanted(access) && access.guard != Guard::Device)
                .or_else(|| self.pick(task, rule.access, wanted)),
            _ => self.pick(task, rule.access, wanted),
        };
        let (actor, access) = (&mut self.actors[task], next.map(|at| &about.accesses[at]));
        (actor.next, actor.acts_on) = (next, rule.cue.filter(|_| agenda.open() > 0));
        let most = match access {
            _ if actor.is_hurried || actor.job.is_copying_out => 0,
            Some(Access { turn: Turn::CopyIn, .. }) => 0,
            Some(Access { turn: Turn::CopyOut, .. }) => tail,
            Some(Access { guard: Guard::Device, .. }) if waits_last => tail,
            None if agenda.open() == 0 && agenda.section.is_none() => tail,
            None if agenda.open() == 0 => Ns::MAX,
            _ => {
                // Enough is kept back for each later request to be seen coming.
                let spare = agenda.plain_work.saturating_sub(self.notice.saturating_mul(agenda.open() - 1));
                rule.work.min(spare.max(self.notice))
            }
        };
        most.min(agenda.plain_work)
    }

    /// Makes the access that was planned, after `worked`. Also says whether the job ends.
    pub fn take_step(&mut self, task: TaskId, worked: Ns) -> (Option<Use>, bool) {
        let (longest, actor) = (self.step_rule(task).length.max(1), &mut self.actors[task]);
        let job = &mut actor.job;
        (actor.acts_on, job.step) = (None, job.step + 1);
        job.agenda.plain_work -= worked;
        let Some(at) = actor.next else {
            let Some(outer) = job.outer.pop() else {
                (actor.job, actor.ended) = (std::mem::take(job).cleared(), actor.ended + 1);
                return (None, true);
            };
            job.agenda = Agenda { plain_work: outer.plain_work + job.agenda.plain_work, ..outer };
            return (None, false);
        };
        let access = &self.setup.tasks[task].accesses[at];
        if access.guard == Guard::Device {
            return (Some(Use { access: at, length: self.wait(task, at, longest) }), false);
        }
        let longest = if actor.is_hurried { access.is_lock().into() } else { longest };
        let (is_instant, rank) = (self.is_instant(task, access), self.rank(task, access));
        let most = if is_instant { 0 } else { access.plain_work };
        let (length, job) = (most.min(longest), &mut self.actors[task].job);
        job.agenda.plain_work += most - length;
        job.agenda.accesses[rank] -= 1;
        job.left[at] -= 1;
        job.is_copying_out = access.turn == Turn::CopyOut;
        if access.holds_others() {
            self.enter(task, Some(at), length);
        }
        (Some(Use { access: at, length: if access.holds_others() { 0 } else { length } }), false)
    }

    /// How long the job now waits for its device.
    fn wait(&mut self, task: TaskId, at: usize, longest: Ns) -> Ns {
        let (about, job) = (&self.setup.tasks[task], &self.actors[task].job);
        let (mut length, mut most_waits) = (job.suspends.min(longest), about.accesses[at].count);
        if self.oldest_rule(task).waits_last {
            // A wait adds nothing to a response while more urgent jobs run.
            most_waits = about.most_waits.min(MOST_WAITS);
            let above = self.setup.cores[about.core]
                .iter()
                .filter(|&&other| self.setup.tasks[other].level > about.level);
            let comings = above.flat_map(|&other| {
                let actor = &self.actors[other];
                actor.last().map(|job| job.release).into_iter().chain([actor.job.resumes])
            });
            let next = comings.filter(|&time| time > self.now).min().filter(|_| job.waits + 1 < most_waits);
            length = next.map_or(length, |next| length.min(next - self.now));
        }
        let job = &mut self.actors[task].job;
        (job.suspends, job.waits, job.resumes) = (job.suspends - length, job.waits + 1, self.now + length);
        if job.suspends == 0 || job.waits >= most_waits {
            job.left[at] = 0;
            job.agenda.accesses[1] -= 1;
        }
        length
    }
}
