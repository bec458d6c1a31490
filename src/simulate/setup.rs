//! A complete model on a platform, as the tables that a simulation looks things up in.

use typed_index_collections::ti_vec;

use super::levels::{Level, Levels};
use crate::deployment::{Deployment, Protocol};
use crate::model::{CoreId, Model, PerCore, PerTask, Preemption, QueueId, ResourceId, Suspension, TaskId};
use crate::platform::{Costs, Platform};
use crate::time::Ns;

/// A job that may wait for a device any number of times is simulated with up to this many waits.
const MOST_WAITS: u64 = 4;

/// A job's release is simulated up to this many periods late, which limits the jobs in between.
const MOST_PERIODS_LATE: u64 = 10_000;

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
    /// It touches no data: the job is suspended for its length.
    Device,
}

impl Guard {
    fn of(protocol: Protocol) -> Self {
        match protocol {
            Protocol::Local { .. } => Self::Local,
            Protocol::Msrp => Self::Spin,
            // PENDING(sim): mutexes have rules of their own.
            Protocol::Mpcp(_) | Protocol::Mutex { .. } => Self::Suspend,
            Protocol::Channel | Protocol::Atomic => Self::WaitFree,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Access {
    /// For a queue or a device, a number beyond the resources.
    pub resource: ResourceId,
    /// The queue that it sends to, if `write`, or receives from. These follow those of resources.
    pub queue: Option<QueueId>,
    pub write: bool,
    pub count: u64,
    pub length: Ns,
    /// What the mechanism adds to the length.
    pub cost: Ns,
    pub guard: Guard,
    /// The level of its section, or 0 if it is wait-free.
    pub level: Level,
    pub flow: bool,
    pub delay: Option<u64>,
}

impl Access {
    pub fn is_lock(&self) -> bool {
        matches!(self.guard, Guard::Local | Guard::Spin | Guard::Suspend)
    }
}

/// One source of foreign load on one core.
#[derive(Clone, Debug)]
pub struct Foreign {
    pub core: CoreId,
    pub time: Ns,
    pub period: Ns,
    pub jitter: Ns,
}

#[derive(Clone, Debug)]
pub struct Task {
    pub core: CoreId,
    /// The lowest of its priority's levels.
    pub level: Level,
    pub period: Ns,
    pub deadline: Ns,
    /// The longest from an arrival to its release.
    pub jitter: Ns,
    /// The longest that a job executes.
    pub execution: Ns,
    /// The part of that outside its accesses.
    pub plain_work: Ns,
    /// The part of that which its pool's stages take.
    pub in_pool: Ns,
    /// The level that a job rises to when it runs, if it is cooperative or not preemptive.
    pub raised: Option<Level>,
    /// If it is cooperative, the longest that it executes between two yield points.
    pub stretch: Option<Ns>,
    /// A wait for a device is the last.
    pub accesses: Vec<Access>,
    /// The tasks that get a job when one of its own ends.
    pub followers: Vec<TaskId>,
    /// The task whose arrivals it shares: itself, unless it follows another.
    pub leader: TaskId,
    /// Each flow that it reads, with the delay. No pair comes twice.
    pub flow_reads: Vec<(ResourceId, u64)>,
    /// Whether it reads or writes a flow.
    pub in_flow: bool,
    /// Whether it must be strictly periodic: it is in a flow, or leads a task that is.
    pub is_strict: bool,
}

/// A system that is ready to be simulated.
#[derive(Clone)]
pub struct Setup<'a> {
    pub model: &'a Model,
    pub platform: &'a Platform,
    pub deployment: Deployment<'a>,
    pub tasks: PerTask<Task>,
    /// The tasks of each core.
    pub cores: PerCore<Vec<TaskId>>,
    /// What each arrival costs each core.
    pub release: PerCore<Ns>,
    /// By core, and then in the platform's order. A core with no task has none.
    pub foreign: Vec<Foreign>,
    /// Whether a non-preemptive job that had to suspend stays on its core after its section. Under
    /// rule 1 it does not, but some kernels work that way.
    pub keeps_core: bool,
}

impl<'a> Setup<'a> {
    pub fn new(deployment: &Deployment<'a>) -> Self {
        let Deployment { model, platform, .. } = *deployment;
        let builder = Builder { deployment, levels: Levels::new(deployment) };
        let followers = model.followers().into_iter_enumerated();
        let mut tasks: PerTask<_> = followers.map(|(at, followers)| builder.task(at, followers)).collect();
        let mut cores: PerCore<_> = ti_vec![Vec::new(); model.cores];
        for at in tasks.keys() {
            let Task { core, leader, in_flow, .. } = tasks[at];
            cores[core].push(at);
            tasks[leader].is_strict |= in_flow;
        }
        let (mut release, mut foreign) = (PerCore::new(), Vec::new());
        for (core, own) in cores.iter_enumerated() {
            let has_sections =
                |&at: &TaskId| tasks[at].raised.is_some() || tasks[at].accesses.iter().any(Access::is_lock);
            release.push(platform.costs_on(core).arrival(own.iter().any(has_sections)));
            let sources = platform.foreign_on(core).filter(|_| !own.is_empty());
            foreign.extend(sources.map(|one| Foreign {
                core,
                time: one.time,
                period: one.period,
                jitter: one.jitter,
            }));
        }
        let deployment = deployment.clone();
        Self { model, platform, deployment, tasks, cores, release, foreign, keeps_core: false }
    }

    /// Those of the core of `task`.
    pub fn costs(&self, task: TaskId) -> &'a Costs {
        self.platform.costs_on(self.tasks[task].core)
    }

    /// What it costs a job of `task` to rise to its raised level, if it has one.
    pub fn raising(&self, task: TaskId) -> Ns {
        self.tasks[task].raised.map_or(0, |_| self.costs(task).local_lock)
    }

    /// Rule 6: which job of the writer, from 0, a reader of `flow` that arrives at `arrival` must get.
    /// `None` is the initial value. `offsets` holds each task's first arrival.
    pub fn flow_source(
        &self,
        offsets: &PerTask<Ns>,
        flow: ResourceId,
        delay: u64,
        arrival: Ns,
    ) -> Option<u64> {
        let writer = self.model.resources[flow].writers[0];
        (arrival.checked_sub(offsets[writer])? / self.tasks[writer].period).checked_sub(delay)
    }

    /// The longest from the release of a job of `task` on an idle core until its own work begins.
    pub fn startup(&self, task: TaskId) -> Ns {
        let costs = self.costs(task);
        self.release[self.tasks[task].core] + costs.context_switch + costs.job + self.raising(task)
    }
}

struct Builder<'a> {
    deployment: &'a Deployment<'a>,
    levels: Levels,
}

impl Builder<'_> {
    fn task(&self, at: TaskId, followers: Vec<TaskId>) -> Task {
        let Self { deployment, levels } = self;
        let Deployment { model, platform, .. } = deployment;
        let (task, core) = (&model.tasks[at], deployment.core(at));
        let accesses = self.accesses(at);
        let mut flow_reads: Vec<_> =
            accesses.iter().filter_map(|access| Some((access.resource, access.delay?))).collect();
        flow_reads.sort_unstable();
        flow_reads.dedup();
        let in_pool = platform.pool_time(model, task, core);
        let execution = platform.execution(model, task, core).saturating_add(in_pool);
        Task {
            core,
            level: levels.normal(deployment.level(at)),
            period: task.period,
            deadline: task.deadline,
            jitter: platform.release_jitter(task, core).min(task.period.saturating_mul(MOST_PERIODS_LATE)),
            execution,
            plain_work: execution - platform.access_time(model, task, core),
            in_pool,
            raised: (task.preemption() != Preemption::Always)
                .then(|| levels.raised(deployment.running_level(at))),
            stretch: platform.stretch(model, task, core),
            in_flow: accesses.iter().any(|access| access.flow),
            is_strict: false,
            accesses,
            followers,
            leader: model.first_of(at),
            flow_reads,
        }
    }

    fn accesses(&self, at: TaskId) -> Vec<Access> {
        let deployment @ Deployment { model, platform, .. } = self.deployment;
        let (task, core) = (&model.tasks[at], deployment.core(at));
        let costs = platform.costs_on(core);
        let plain = |resource, write, count, length| Access {
            resource,
            queue: None,
            write,
            count,
            length,
            cost: 0,
            guard: Guard::WaitFree,
            level: 0,
            flow: false,
            delay: None,
        };
        let accesses = task.accesses.iter().map(|access| {
            let (resource, write) = (&model.resources[access.resource], access.write);
            let guard = Guard::of(deployment.protocol(access.resource));
            let level = deployment.section_level(access.resource, core);
            let mechanism = deployment.mechanism(access.resource);
            Access {
                cost: costs.access(mechanism, guard != Guard::Local, write, resource.readers.len())
                    + costs.flow(resource, write),
                guard,
                level: level.map_or(0, |level| self.levels.raised(level)),
                flow: resource.flow,
                delay: access.delay,
                ..plain(access.resource, write, access.count, platform.length(model, access, core))
            }
        });
        let transfers = task.transfers.iter().map(|one| {
            let length = platform.copying(model, model.queues[one.queue].size, core);
            let access = plain(ResourceId(model.resources.len() + one.queue.0), one.send, one.count, length);
            Access { queue: Some(one.queue), cost: costs.transfer(one.send), ..access }
        });
        // Unless the model counts the waits, the overheads of all but one are part of the wcet.
        let device = task.suspension().map(|Suspension { time, count }| {
            let waits = count.unwrap_or(if platform.has_overheads() { 1 } else { MOST_WAITS });
            let beyond = ResourceId(model.resources.len() + model.queues.len());
            Access { guard: Guard::Device, ..plain(beyond, false, waits, time) }
        });
        accesses.chain(transfers).chain(device).collect()
    }
}
