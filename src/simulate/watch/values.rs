//! Runs each resource's algorithm, and judges every value that is read.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::lifetimes::{Held, Lifetimes};
use super::ring::{INITIAL, Reading, Ring};
use crate::deployment::Protocol;
use crate::model::{PerResource, PerTask, ResourceId, TaskId};
use crate::simulate::script::{Finished, Job, Observer};
use crate::simulate::setup::{Access, Guard, Setup};
use crate::time::Ns;

/// The memory that a resource is given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Storage {
    /// `None` if no count is known. Every reader then pins, and there are as many as that takes.
    pub buffers: Option<u64>,
    /// The readers that pin nothing and rely on the ring to outlast their reads, ascending.
    pub fast_readers: Vec<TaskId>,
    /// With logical execution time: the buffers of each writer, if the counts are known.
    pub per_writer: Vec<u64>,
}

/// What went wrong with data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// Reads that a write overlapped, and sections that another section on their lock overlapped.
    pub torn: u64,
    /// Reads of a whole value that is not the one due: the latest, or for a flow the one of rule 6.
    /// With logical execution time, each value for which its writer has no buffer left.
    pub wrong: u64,
}

/// A flow that a task reads or writes.
struct Port {
    flow: ResourceId,
    /// `None` for the write.
    delay: Option<u64>,
    /// The buffer that each unfinished job was given at its arrival, the oldest first.
    slots: VecDeque<usize>,
}

/// What a task is doing with data.
#[derive(Default)]
struct User {
    job: Job,
    reading: Reading,
    held: Option<Held>,
    expected: u64,
    /// By resource and delay, ascending.
    ports: Vec<Port>,
    /// Flows that its oldest job has written.
    flow_writes: usize,
    faults: Faults,
}

struct Channel {
    ring: Ring,
    /// In place of the ring, if a task with logical execution time uses it.
    timed: Option<Box<Lifetimes>>,
    /// For a flow: the buffer of the writer's job before the latest.
    previous: usize,
    /// For a flow: whether anybody reads that one.
    delayed: bool,
    /// By position among the resource's readers: the buffer that a slow reader read last. Its pin stays
    /// until its next read, as in the runtime.
    pins: Vec<Option<usize>>,
    /// For a lock: how many jobs are in a section.
    inside: u32,
}

pub struct Values<'a> {
    setup: &'a Setup<'a>,
    storage: &'a PerResource<Storage>,
    channels: PerResource<Channel>,
    users: PerTask<User>,
    offsets: PerTask<Ns>,
    /// The next arrival of each task in a flow. At one instant the writers come before the readers.
    arrivals: BinaryHeap<Reverse<(Ns, bool, TaskId)>>,
    pub faults: Faults,
    /// The first job that ended without writing a flow of its task.
    pub skipped_write: Option<Finished>,
    /// The value that the last read got, unless it was torn.
    pub last_read: Option<u64>,
}

impl<'a> Values<'a> {
    pub fn new(setup: &'a Setup<'a>, storage: &'a PerResource<Storage>) -> Self {
        let channels =
            storage.iter_enumerated().zip(&setup.model.resources).map(|((at, storage), resource)| Channel {
                timed: resource.timed.then(|| Box::new(Lifetimes::new(setup, at, &storage.per_writer))),
                ring: Ring::new(storage.buffers),
                previous: 0,
                delayed: false,
                pins: vec![None; resource.readers.len()],
                inside: 0,
            });
        let mut channels: PerResource<_> = channels.collect();
        let users = setup.tasks.iter().map(|task| {
            let flows = task.accesses.iter().filter(|access| access.flow);
            let mut ports: Vec<_> = flows.map(|access| (access.resource, access.delay)).collect();
            ports.sort_unstable();
            ports.dedup();
            ports.iter().for_each(|&(flow, delay)| channels[flow].delayed |= delay == Some(1));
            let ports = ports.into_iter().map(|(flow, delay)| Port { flow, delay, slots: VecDeque::new() });
            User { ports: ports.collect(), ..User::default() }
        });
        let users = users.collect();
        Self {
            setup,
            storage,
            channels,
            users,
            offsets: PerTask::new(),
            arrivals: BinaryHeap::new(),
            faults: Faults::default(),
            skipped_write: None,
            last_read: None,
        }
    }

    /// The faults of the task's oldest job, or of the one that has just finished.
    pub fn faults_of(&self, task: TaskId) -> Faults {
        self.users[task].faults
    }

    /// Algorithms 3 and 4 of Han et al.: a flow's buffers are handed out when jobs arrive.
    fn arrive(&mut self, task: TaskId, reads: bool) {
        for port in self.users[task].ports.iter_mut().filter(|port| port.delay.is_some() == reads) {
            let channel = &mut self.channels[port.flow];
            if !reads {
                channel.previous = channel.ring.latest;
                channel.ring.latest = channel.ring.take(channel.delayed);
            }
            let slot = if port.delay == Some(1) { channel.previous } else { channel.ring.latest };
            if reads && pins(&self.storage[port.flow], task) {
                channel.ring.pin(slot);
            }
            port.slots.push_back(slot);
        }
    }

    /// The buffer that the task's oldest job uses for an access to a flow.
    fn flow_slot(&self, task: TaskId, access: &Access) -> usize {
        let ports = &self.users[task].ports;
        let at = ports.partition_point(|port| (port.flow, port.delay) < (access.resource, access.delay));
        ports[at].slots[0]
    }

    fn begin_read(&mut self, task: TaskId, access: &Access) {
        let resource = access.resource;
        let (slot, expected) = if let Some(delay) = access.delay {
            let source = self.setup.flow_source(&self.offsets, resource, delay, self.users[task].job.arrival);
            (self.flow_slot(task, access), source.map_or(INITIAL, |job| job + 1))
        } else {
            let Channel { ring, pins: pinned, .. } = &mut self.channels[resource];
            if pins(&self.storage[resource], task) {
                let reader =
                    self.setup.model.resources[resource].readers.partition_point(|&other| other < task);
                pinned[reader].replace(ring.latest).into_iter().for_each(|old| ring.unpin(old));
                ring.pin(ring.latest);
            }
            (ring.latest, ring.newest())
        };
        let user = &mut self.users[task];
        (user.reading, user.expected) = (self.channels[resource].ring.begin_read(slot), expected);
    }

    fn count(&mut self, task: TaskId, torn: bool, wrong: bool) {
        for faults in [&mut self.faults, &mut self.users[task].faults] {
            faults.torn += u64::from(torn);
            faults.wrong += u64::from(wrong);
        }
    }

    /// The access, if it goes to a ring. An atomic one is whole by definition.
    fn buffered(&self, task: TaskId, access: usize) -> Option<&'a Access> {
        let access = &self.setup.tasks[task].accesses[access];
        (self.setup.deployment.protocol(access.resource) == Protocol::Channel).then_some(access)
    }
}

fn pins(storage: &Storage, reader: TaskId) -> bool {
    storage.buffers.is_none() || storage.fast_readers.binary_search(&reader).is_err()
}

impl Observer for Values<'_> {
    fn prepare(&mut self, offsets: &PerTask<Ns>) {
        self.offsets = offsets.clone();
        for task in offsets.keys().filter(|&task| self.setup.tasks[task].in_flow) {
            self.arrivals.extend([false, true].map(|reads| Reverse((offsets[task], reads, task))));
        }
    }

    fn pass(&mut self, time: Ns) {
        while let Some(&Reverse((due, reads, task))) = self.arrivals.peek()
            && due < time
        {
            self.arrivals.pop();
            self.arrivals.push(Reverse((due.saturating_add(self.setup.tasks[task].period), reads, task)));
            self.arrive(task, reads);
        }
    }

    fn start(&mut self, task: TaskId, job: &Job, _now: Ns) {
        let user = &mut self.users[task];
        (user.job, user.flow_writes, user.faults) = (*job, 0, Faults::default());
    }

    fn begin_access(&mut self, task: TaskId, access: usize, now: Ns) {
        let about = &self.setup.tasks[task].accesses[access];
        if about.guard != Guard::WaitFree {
            self.channels[about.resource].inside += 1;
            return self.count(task, self.channels[about.resource].inside > 1, false);
        }
        let Some(access) = self.buffered(task, access) else { return };
        if let Some(timed) = &mut self.channels[access.resource].timed {
            let (about, user) = (&self.setup.tasks[task], &mut self.users[task]);
            let is_kept;
            if access.write {
                let writer = self.setup.writer_number(access.resource, task);
                is_kept = timed.begin_write(writer, about.logical_end(&user.job), now);
            } else {
                (user.held, is_kept) = timed.begin_read(task, about.reads_at(&user.job, now));
            }
            return self.count(task, false, !is_kept);
        }
        if !access.write {
            return self.begin_read(task, access);
        }
        let slot = if access.flow {
            self.flow_slot(task, access)
        } else {
            self.channels[access.resource].ring.take(true)
        };
        self.channels[access.resource].ring.begin_write(slot);
    }

    fn end_access(&mut self, task: TaskId, access: usize, job: &Job, now: Ns) {
        let about = &self.setup.tasks[task].accesses[access];
        if about.queue.is_some() {
            return;
        }
        if about.guard != Guard::WaitFree {
            self.channels[about.resource].inside -= 1;
        }
        let Some(access) = self.buffered(task, access) else { return };
        if let Some(timed) = &mut self.channels[access.resource].timed {
            if access.write {
                let stamp = self.setup.tasks[task].shows_at(job, now);
                timed.end_write(self.setup.writer_number(access.resource, task), stamp, now);
            } else {
                let held = self.users[task].held.take();
                self.last_read = Some(held.map_or(INITIAL, Held::value));
                held.into_iter().for_each(|held| timed.end_read(held, now));
            }
        } else if !access.write {
            let User { reading, expected, .. } = self.users[task];
            self.last_read = self.channels[access.resource].ring.end_read(reading);
            self.count(task, self.last_read.is_none(), self.last_read.is_some_and(|value| value != expected));
        } else if access.flow {
            let slot = self.flow_slot(task, access);
            self.channels[access.resource].ring.end_write(slot);
            self.users[task].flow_writes += 1;
        } else {
            let ring = &mut self.channels[access.resource].ring;
            ring.end_write(ring.taken);
            ring.latest = ring.taken;
        }
    }

    fn finish(&mut self, job: &Finished) {
        let user = &mut self.users[job.task];
        if user.flow_writes < user.ports.iter().filter(|port| port.delay.is_none()).count() {
            self.skipped_write.get_or_insert(*job);
        }
        for port in &mut user.ports {
            if let Some(slot) = port.slots.pop_front()
                && port.delay.is_some()
                && pins(&self.storage[port.flow], job.task)
            {
                self.channels[port.flow].ring.unpin(slot);
            }
        }
    }
}
