//! What one job of a task can do besides plain work: its accesses, its messages and its waits for devices.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::deployment::{Deployment, Protocol};
use crate::model::{Communication, QueueId, ResourceId, Suspension, TaskId};
use crate::simulate::levels::{Level, Levels};
use crate::time::Ns;

/// A job that may wait for a device any number of times is given this many waits by chance.
const USUAL_WAITS: u64 = 4;

/// What an access must do before it may touch the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    WaitFree,
    /// Rule 3: rise to the ceiling.
    Local,
    /// Rule 4.
    Spin,
    /// Rule 5.
    Suspend,
    /// Rule 7.
    Mutex {
        inherits: bool,
    },
    /// It touches no data: the job is suspended for its length.
    Device,
}

impl Guard {
    fn of(protocol: Protocol) -> Self {
        match protocol {
            Protocol::Local { .. } => Self::Local,
            Protocol::Msrp => Self::Spin,
            Protocol::Mpcp(_) => Self::Suspend,
            Protocol::Mutex { inherits } => Self::Mutex { inherits },
            Protocol::Channel | Protocol::Atomic => Self::WaitFree,
        }
    }
}

/// Where in its job an access comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// Before all else, in a job with implicit communication.
    CopyIn,
    Any,
    /// After all else.
    CopyOut,
}

#[derive(Clone, Debug)]
pub struct Access {
    /// For a queue or a device, a number beyond the resources.
    pub resource: ResourceId,
    /// The queue that it sends to, if `write`, or receives from. These follow those of resources.
    pub queue: Option<QueueId>,
    pub write: bool,
    /// For each section around it, or else for each job. 0 if another's copy serves it.
    pub count: u64,
    /// For each job.
    pub in_job: u64,
    pub length: Ns,
    /// The part of that outside the accesses within it.
    pub plain_work: Ns,
    /// What the mechanism adds to the length.
    pub cost: Ns,
    pub guard: Guard,
    /// The level of its section, or 0 if it has no ceiling.
    pub level: Level,
    pub flow: bool,
    pub delay: Option<u64>,
    pub turn: Turn,
    /// The positions of the access around it, and of those directly within it.
    pub within: Option<usize>,
    pub inner: Range<usize>,
}

impl Access {
    pub fn is_lock(&self) -> bool {
        matches!(self.guard, Guard::Local | Guard::Spin | Guard::Suspend | Guard::Mutex { .. })
    }

    pub fn is_mutex(&self) -> bool {
        matches!(self.guard, Guard::Mutex { .. })
    }

    pub fn holds_others(&self) -> bool {
        !self.inner.is_empty()
    }

    fn plain(resource: ResourceId, write: bool, count: u64, length: Ns) -> Self {
        Self {
            resource,
            queue: None,
            write,
            count,
            in_job: count,
            length,
            plain_work: length,
            cost: 0,
            guard: Guard::WaitFree,
            level: 0,
            flow: false,
            delay: None,
            turn: Turn::Any,
            within: None,
            inner: 0..0,
        }
    }
}

pub fn of(deployment: &Deployment<'_>, levels: &Levels, at: TaskId) -> Vec<Access> {
    let Deployment { model, platform, .. } = *deployment;
    let (task, core) = (&model.tasks[at], deployment.core(at));
    let costs = platform.costs_on(core);
    let accesses = task.accesses.iter().map(|access| {
        let (resource, write) = (&model.resources[access.resource], access.write);
        let guard = Guard::of(deployment.protocol(access.resource));
        let level = deployment.section_level(access.resource, core);
        let mechanism = deployment.mechanism(access.resource);
        Access {
            count: access.count / access.within.map_or(1, |outer| task.accesses[outer].count),
            cost: costs.access(mechanism, guard != Guard::Local, write, resource.readers.len())
                + costs.flow(resource, write),
            guard,
            level: level.map_or(0, |level| levels.raised(level)),
            flow: resource.flow,
            delay: access.delay,
            within: access.within,
            ..Access::plain(access.resource, write, access.count, platform.length(model, access, core))
        }
    });
    let mut accesses: Vec<_> = accesses.collect();
    match task.communication {
        Communication::Direct | Communication::Let => nest(&mut accesses),
        Communication::Implicit => copy(&mut accesses),
    }
    accesses.extend(task.transfers.iter().map(|one| {
        let length = platform.copying(model, model.queues[one.queue].size, core);
        let resource = ResourceId(model.resources.len() + one.queue.0);
        let access = Access::plain(resource, one.send, one.count, length);
        Access { queue: Some(one.queue), cost: costs.transfer(one.send), ..access }
    }));
    // Unless the model counts the waits, the overheads of all but one are part of the wcet.
    accesses.extend(task.suspension().map(|Suspension { time, count }| {
        let waits = count.unwrap_or(if platform.has_overheads() { 1 } else { USUAL_WAITS });
        let beyond = ResourceId(model.resources.len() + model.queues.len());
        Access { guard: Guard::Device, ..Access::plain(beyond, false, waits, time) }
    }));
    accesses
}

/// Ties each section to those within it. One that is as long as a copy is cut to what fits.
fn nest(accesses: &mut [Access]) {
    for at in 0..accesses.len() {
        let Access { within: Some(outer), length, count, .. } = accesses[at] else { continue };
        let outer = &mut accesses[outer];
        let length = length.min(outer.plain_work / count);
        outer.plain_work -= length * count;
        outer.inner = if outer.holds_others() { outer.inner.start } else { at }..at + 1;
        (accesses[at].length, accesses[at].plain_work) = (length, length);
    }
}

/// Leaves one read and one write for each value: the longest that is declared.
fn copy(accesses: &mut [Access]) {
    let mut longest = BTreeMap::new();
    for (at, access) in accesses.iter().enumerate() {
        let kept = longest.entry((access.resource, access.write, access.delay)).or_insert(at);
        *kept = if access.length > accesses[*kept].length { at } else { *kept };
    }
    for (at, access) in accesses.iter_mut().enumerate() {
        access.count = u64::from(longest[&(access.resource, access.write, access.delay)] == at);
        access.in_job = access.count;
        access.turn = if access.write { Turn::CopyOut } else { Turn::CopyIn };
    }
}
