//! What each job did, against what its task declares: its accesses, its waits and its stretches.

use std::collections::HashMap;

use super::Event;
use super::limit::Limit;
use super::waits::Waits;
use crate::deployment::Deployment;
use crate::model::{PerTask, QueueId, ResourceId, TaskId};
use crate::time::Ns;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shared {
    Resource(ResourceId),
    Queue(QueueId),
}

/// All of a task's reads, or all of its writes, of one resource or queue.
#[derive(Clone, Debug)]
pub struct Use {
    pub shared: Shared,
    pub write: bool,
    /// How many the model gives a job.
    pub count: u64,
    /// The most that a job made.
    pub most: u64,
    /// How many jobs made more than `count`.
    pub too_many: u64,
    pub length: Limit,
    /// Only then does another task's bound rest on its length.
    pub is_lock: bool,
    in_this_job: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub uses: Vec<Use>,
    /// For a cooperative task, each job's longest execution between two yield points.
    pub stretch: Option<Limit>,
    pub waits: Waits,
    places: HashMap<(Shared, bool), usize>,
    /// The uses that the current job has made.
    touched: Vec<usize>,
}

impl Use {
    pub fn too_long(&self) -> u64 {
        if self.is_lock { self.length.over() } else { 0 }
    }
}

impl Usage {
    pub(super) fn new(deployment: &Deployment<'_>, at: TaskId, doubt: Ns) -> Self {
        let Deployment { model, platform, .. } = deployment;
        let (task, core) = (&model.tasks[at], deployment.core(at));
        let stretch = platform.stretch(model, task, core).map(|stretch| Limit::new(stretch, doubt));
        let mut usage = Self { stretch, waits: Waits::new(task), ..Self::default() };
        let accesses = task.accesses.iter().map(|access| {
            let length = platform.length(model, access, core);
            let is_lock = deployment.mechanism(access.resource).is_lock();
            (Shared::Resource(access.resource), access.write, access.count, length, is_lock)
        });
        let transfers = task.transfers.iter().map(|transfer| {
            let length = platform.copying(model, model.queues[transfer.queue].size, core);
            (Shared::Queue(transfer.queue), transfer.send, transfer.count, length, false)
        });
        for (shared, write, count, length, is_lock) in accesses.chain(transfers) {
            let place = usage.place(shared, write);
            let one = &mut usage.uses[place];
            one.count += count;
            one.length = Limit::new(one.length.allowed.max(length), doubt);
            one.is_lock = is_lock;
        }
        usage
    }

    fn place(&mut self, shared: Shared, write: bool) -> usize {
        *self.places.entry((shared, write)).or_insert_with(|| {
            let length = Limit::default();
            self.uses.push(Use {
                shared,
                write,
                count: 0,
                most: 0,
                too_many: 0,
                length,
                is_lock: false,
                in_this_job: 0,
            });
            self.uses.len() - 1
        })
    }

    /// Forgets the current job's accesses. After a loss, the next ones may be another job's.
    fn end_job(&mut self) {
        self.waits.end_job();
        self.touched.drain(..).for_each(|place| self.uses[place].in_this_job = 0);
    }

    fn add_access(&mut self, shared: Shared, write: bool, length: Option<Ns>) {
        let place = self.place(shared, write);
        let one = &mut self.uses[place];
        self.touched.extend((one.in_this_job == 0).then_some(place));
        one.too_many += u64::from(one.in_this_job == one.count);
        one.in_this_job += 1;
        one.most = one.most.max(one.in_this_job);
        if let Some(length) = length {
            one.length.add(length);
        }
    }

    pub fn stretches_too_long(&self) -> u64 {
        self.stretch.as_ref().map_or(0, Limit::over)
    }
}

pub(super) fn add(tasks: &mut PerTask<Usage>, event: &Event) {
    match *event {
        Event::Access(access) => {
            if let Some(shared) = access.resource.map(Shared::Resource).or(access.queue.map(Shared::Queue)) {
                tasks[access.task].add_access(shared, access.write, access.length);
            }
        }
        Event::Stretch { task, length } => tasks[task].stretch.iter_mut().for_each(|limit| limit.add(length)),
        Event::Wait { task, from, until } => tasks[task].waits.add(until - from),
        Event::Waited { task, length } => tasks[task].waits.add_sure(length),
        Event::Job(job) => tasks[job.task].end_job(),
        Event::Dropped { task, .. } => tasks[task].end_job(),
        Event::Garbled { .. } => tasks.iter_mut().for_each(Usage::end_job),
        _ => {}
    }
}
