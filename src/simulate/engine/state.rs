//! Where every job, core and lock stands at one instant.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use typed_index_collections::ti_vec;

use super::queue::{Progress, Queue};
use crate::model::{CoreId, PerCore, PerQueue, PerResource, PerTask, TaskId};
use crate::simulate::levels::Level;
use crate::simulate::script::{Finished, Job, Made};
use crate::simulate::setup::{Access, Setup};
use crate::time::{Ns, UNBOUNDED};

/// A rank holds a level above this many bits of order within the level.
const ORDER_BITS: u32 = 44;
const MIDDLE: u64 = 1 << (ORDER_BITS - 1);

/// What a task's oldest job is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// The task has no job.
    #[default]
    Idle,
    /// A value of a flow is not yet written, or a split task's job before has not ended.
    Starved,
    /// It has not yet had its core.
    Fresh,
    /// The overheads before its work, or after a wait for a device.
    Opening,
    Work,
    /// It has reached an access, and makes it when it next runs.
    Request,
    Spin,
    /// In the queue of an MPCP lock or a mutex.
    Suspended,
    /// Waiting for a device.
    Asleep,
    Access,
    /// Turning preemption back on, and signalling its followers.
    Closing,
}

/// A task's oldest job.
#[derive(Clone, Copy, Debug, Default)]
pub struct Current {
    pub job: Job,
    pub phase: Phase,
    /// What is left of the phase.
    pub left: Ns,
    /// The whole length of the `Work` phase, or of the access with its cost.
    pub span: Ns,
    pub access: usize,
    pub made: Made,
    /// Whether it is at its task's raised level.
    pub is_raised: bool,
    /// The highest level that waiters for its mutexes lend it.
    pub inherited: Level,
    /// How long it may execute before it must yield. [`UNBOUNDED`] unless it is cooperative.
    pub until_yield: Ns,
    /// Whether it has just run to the end of its phase.
    pub due: bool,
    /// Whether the end of this phase has been foretold.
    pub foretold: bool,
    pub record: Finished,
}

/// A section that holds other accesses, while a job is in it.
#[derive(Clone, Copy, Debug)]
pub struct Section {
    pub made: Made,
    /// What the job had executed when it began.
    pub executed: Ns,
}

/// What the jobs of one task have come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The jobs that finished.
    pub jobs: u64,
    pub missed: u64,
    pub longest: Option<Ns>,
    /// The longest is of a job that was still unfinished at the end, so its response is longer yet.
    pub unfinished: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Core {
    /// What is left of the releases and the foreign load, which outrank every job.
    pub handler: Ns,
    /// What is left of the switch to the running job.
    pub switch: Ns,
    pub running: Option<TaskId>,
    /// Whether it must choose again.
    pub stale: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Lock {
    pub holder: Option<TaskId>,
    /// In the order of their requests.
    pub waiters: Vec<TaskId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    Wake(TaskId),
    Device(TaskId),
    Release(TaskId),
    /// With the number of its source.
    Foreign(usize),
}

pub struct State<'a> {
    pub setup: &'a Setup<'a>,
    pub now: Ns,
    pub current: PerTask<Current>,
    /// Those of each task's oldest job, the outermost first.
    pub sections: PerTask<Vec<Section>>,
    /// The released jobs of each task that wait for the oldest.
    pub backlog: PerTask<VecDeque<Job>>,
    /// How many those are in all.
    pub backlogged: usize,
    /// Each task's next job, if it has a timer.
    pub upcoming: PerTask<Job>,
    /// Each task's first arrival.
    pub offsets: PerTask<Ns>,
    /// The job with the largest rank runs. 0: not ready.
    pub ranks: PerTask<u64>,
    pub tallies: PerTask<Tally>,
    pub cores: PerCore<Core>,
    pub locks: PerResource<Lock>,
    pub queues: PerQueue<Queue>,
    /// For each task, and each of its transfers.
    pub transfers: PerTask<Vec<Progress>>,
    /// How many values of each flow are written.
    pub written: PerResource<u64>,
    /// For each source of foreign load: when it first ran, and how often it has.
    pub foreign: Vec<(Ns, u64)>,
    pub timers: BinaryHeap<Reverse<(Ns, Timer)>>,
    /// Counts the changes of rank, to order the jobs of one level.
    changes: u64,
    /// The work done on this simulation, roughly in events. It does not depend on the machine.
    pub steps: u64,
}

impl<'a> State<'a> {
    pub fn new(setup: &'a Setup<'a>) -> Self {
        let (tasks, resources) = (setup.tasks.len(), setup.model.resources.len());
        Self {
            setup,
            now: 0,
            current: ti_vec![Current::default(); tasks],
            sections: ti_vec![Vec::new(); tasks],
            backlog: ti_vec![VecDeque::new(); tasks],
            backlogged: 0,
            upcoming: ti_vec![Job::default(); tasks],
            offsets: ti_vec![UNBOUNDED; tasks],
            ranks: ti_vec![0; tasks],
            tallies: ti_vec![Tally::default(); tasks],
            cores: ti_vec![Core::default(); setup.cores.len()],
            locks: ti_vec![Lock::default(); resources + setup.model.queues.len() + 1],
            queues: ti_vec![Queue::default(); setup.model.queues.len()],
            transfers: setup
                .model
                .tasks
                .iter()
                .map(|task| vec![Progress::default(); task.transfers.len()])
                .collect(),
            written: ti_vec![0; resources],
            foreign: vec![(0, 0); setup.foreign.len()],
            timers: BinaryHeap::new(),
            changes: 0,
            steps: 0,
        }
    }

    /// Goes back to time zero, and keeps the memory.
    pub fn clear(&mut self) {
        (self.now, self.backlogged, self.changes) = (0, 0, 0);
        self.steps = (self.current.len() / 2 + self.locks.len() / 16) as u64;
        self.current.fill(Current::default());
        self.sections.iter_mut().for_each(Vec::clear);
        self.backlog.iter_mut().for_each(VecDeque::clear);
        self.offsets.fill(UNBOUNDED);
        self.ranks.fill(0);
        self.tallies.fill(Tally::default());
        self.cores.fill(Core::default());
        for lock in &mut self.locks {
            lock.holder = None;
            lock.waiters.clear();
        }
        self.queues.fill(Queue::default());
        self.transfers.iter_mut().for_each(|each| each.fill(Progress::default()));
        self.written.fill(0);
        self.timers.clear();
    }

    /// Sets the next job of a task that has none to come.
    pub fn offer(&mut self, task: TaskId, job: Job) {
        self.upcoming[task] = job;
        self.offsets[task] = self.offsets[task].min(job.arrival);
        self.timers.push(Reverse((job.release, Timer::Release(task))));
    }

    /// The job that is getting on with its own phase on `core`.
    pub fn progressing(&self, core: CoreId) -> Option<TaskId> {
        let core = &self.cores[core];
        core.running.filter(|_| core.handler == 0 && core.switch == 0)
    }

    /// Ends the work of a running job at `time`, which is in the future, if it would last longer.
    pub fn cut_work(&mut self, task: TaskId, time: Ns) {
        let current = &mut self.current[task];
        let saved = current.left.saturating_sub(time - self.now);
        current.left -= saved;
        current.span -= saved;
    }

    /// When something next happens.
    pub fn next_event(&self) -> Ns {
        let timer = self.timers.peek().map_or(UNBOUNDED, |Reverse((time, ..))| *time);
        let busy = self.cores.iter().map(|core| match core.running {
            _ if core.handler > 0 => core.handler,
            Some(_) if core.switch > 0 => core.switch,
            Some(task) => match &self.current[task] {
                Current { phase: Phase::Spin, .. } => UNBOUNDED,
                Current { phase: Phase::Work, left, until_yield, .. } => *left.min(until_yield),
                current => current.left,
            },
            None => UNBOUNDED,
        });
        timer.min(self.now.saturating_add(busy.min().unwrap_or(UNBOUNDED)))
    }

    /// The level at which a task's oldest job was released.
    pub fn released_level(&self, task: TaskId) -> Level {
        self.setup.tasks[task].level + Level::from(!self.current[task].job.yields)
    }

    /// The accesses that it is in, or spins for.
    pub fn held(&self, task: TaskId) -> impl Iterator<Item = &'a Access> {
        let (accesses, current) = (&self.setup.tasks[task].accesses, &self.current[task]);
        let innermost = matches!(current.phase, Phase::Access | Phase::Spin).then_some(current.access);
        self.sections[task].iter().map(|section| section.made.access).chain(innermost).map(|at| &accesses[at])
    }

    /// Rule 8: the highest level that anything gives it.
    pub fn level(&self, task: TaskId) -> Level {
        let current = &self.current[task];
        let raised = self.setup.tasks[task].raised.filter(|_| current.is_raised);
        let own = raised.unwrap_or(self.released_level(task)).max(current.inherited);
        self.held(task).fold(own, |level, access| level.max(access.level))
    }

    /// Puts a job behind the others of `level`.
    pub fn queue_last(&mut self, task: TaskId, level: Level) {
        self.changes += 1;
        self.rank(task, level << ORDER_BITS | (MIDDLE - self.changes));
    }

    /// Puts a job before the others of `level`, as Linux does with a thread whose priority drops.
    pub fn queue_first(&mut self, task: TaskId, level: Level) {
        self.changes += 1;
        self.rank(task, level << ORDER_BITS | (MIDDLE + self.changes));
    }

    pub fn dequeue(&mut self, task: TaskId) {
        self.rank(task, 0);
    }

    fn rank(&mut self, task: TaskId, rank: u64) {
        self.ranks[task] = rank;
        self.cores[self.setup.tasks[task].core].stale = true;
    }

    /// The jobs of `task` that are released and not finished, the oldest first.
    pub fn pending(&self, task: TaskId) -> impl Iterator<Item = &Job> {
        let current = &self.current[task];
        (current.phase != Phase::Idle).then_some(&current.job).into_iter().chain(&self.backlog[task])
    }

    /// When the task's oldest job started, if it has.
    pub fn start(&self, task: TaskId) -> Option<Ns> {
        let current = &self.current[task];
        (!matches!(current.phase, Phase::Idle | Phase::Starved | Phase::Fresh))
            .then_some(current.record.start)
    }

    /// The accesses that the task's oldest job is in or waits for, as if they ended now with no work done.
    pub fn open_accesses(&self, task: TaskId) -> impl Iterator<Item = Made> {
        let Current { phase, made, .. } = self.current[task];
        let enter = if phase == Phase::Access { made.enter } else { self.now };
        let is_open = matches!(phase, Phase::Access | Phase::Spin | Phase::Suspended);
        let around = self.sections[task].iter().rev().map(|section| section.made);
        let open = is_open.then_some(Made { enter, ..made }).into_iter().chain(around);
        open.map(|made| Made { leave: self.now, length: 0, ..made })
    }

    /// The task's tally, in which a job that is unfinished counts with the time that it has taken so far.
    pub fn tally(&self, task: TaskId) -> Tally {
        let mut tally = self.tallies[task];
        let ages = || self.pending(task).map(|job| self.now - job.arrival);
        if tally.longest < ages().next() {
            (tally.longest, tally.unfinished) = (ages().next(), true);
        }
        let is_late = |job: &&Job| self.now - job.arrival > self.setup.tasks[task].mode(job).deadline;
        tally.missed += self.pending(task).filter(is_late).count() as u64;
        tally
    }
}
