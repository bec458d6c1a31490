//! What must be known of the tasks and locks to tell which job had a core.

use std::collections::BTreeSet;

use crate::deployment::{Deployment, Level, Protocol, Scope};
use crate::model::{CoreId, Mechanism, PerResource, PerStep, PerTask, ResourceId, TaskId};
use crate::trace::{Header, TaskInfo};

pub struct Rules {
    /// Whether priorities were obeyed.
    pub realtime: bool,
    pub cores: usize,
    pub tasks: PerTask<Task>,
    pub resources: PerResource<Resource>,
    /// The names of the start-up steps.
    pub steps: PerStep<String>,
}

pub struct Task {
    pub info: TaskInfo,
    pub is_handler: bool,
    /// The level of a job that has not started.
    pub released: Level,
    /// The level of one that has, outside any section. A trace does not show where a cooperative job
    /// yields, so this is its level there.
    pub started: Level,
    /// The level of a cooperative job everywhere else.
    pub between_yields: Option<Level>,
    /// The core of each worker of its pool, and the name of each stage.
    pub workers: Vec<CoreId>,
    pub stages: Vec<String>,
}

pub struct Resource {
    pub name: String,
    pub lock: Option<Lock>,
}

pub struct Lock {
    mechanism: Mechanism,
    /// `None` if only the trace tells who uses it, until [`Rules::resolve`].
    protocol: Option<Protocol>,
    pub seen_users: BTreeSet<TaskId>,
}

impl Rules {
    /// Without a deployment, every task is taken to be plain and preemptive.
    pub fn new(header: &Header, deployment: Option<&Deployment<'_>>) -> Self {
        let tasks = header.tasks.iter_enumerated().map(|(at, info)| {
            let task = deployment.map(|deployment| &deployment.model.tasks[at]);
            let pool = task.and_then(|task| task.pool());
            let plain = Level::Thread { priority: info.priority, above: false };
            let (released, running) =
                deployment.map_or((plain, plain), |known| (known.level(at), known.running_level(at)));
            let between_yields = task.and_then(|task| task.stretch()).map(|_| running);
            Task {
                info: info.clone(),
                is_handler: task.is_some_and(|task| task.is_handler()),
                released,
                started: between_yields.map_or(running, |_| released),
                between_yields,
                workers: pool.map_or_else(Vec::new, |pool| pool.cores.clone()),
                stages: pool.iter().flat_map(|pool| &pool.stages).map(|stage| stage.name.clone()).collect(),
            }
        });
        let resources = header.resources.iter_enumerated().map(|(at, info)| {
            let mechanism =
                Mechanism::ALL.into_iter().find(|one| one.is_lock() && one.name() == info.mechanism);
            let protocol = deployment.map(|deployment| deployment.protocol(at));
            let lock = mechanism.map(|mechanism| Lock { mechanism, protocol, seen_users: BTreeSet::new() });
            Resource { name: info.name.clone(), lock }
        });
        let steps = deployment.iter().flat_map(|deployment| &deployment.model.steps);
        Self {
            realtime: header.realtime,
            cores: header.cores,
            tasks: tasks.collect(),
            resources: resources.collect(),
            steps: steps.map(|step| step.name.clone()).collect(),
        }
    }

    /// Gives each lock that lacks a protocol the one that follows from the users that were seen.
    pub fn resolve(&mut self) {
        for lock in self.resources.iter_mut().flat_map(|resource| &mut resource.lock) {
            let users = lock.seen_users.iter().map(|&user| &self.tasks[user].info);
            let scope = Scope::of(users.map(|user| (user.priority, user.core)));
            lock.protocol.get_or_insert(lock.mechanism.protocol(scope));
        }
    }

    pub fn core(&self, task: TaskId) -> CoreId {
        self.tasks[task].info.core
    }

    /// The level of a job of `task` while it holds `lock`.
    pub fn section_level(&self, task: TaskId, lock: ResourceId) -> Level {
        let started = self.tasks[task].started;
        let lock = self.resources[lock].lock.as_ref();
        let section = lock.and_then(|lock| lock.protocol?.section_level(self.core(task), false));
        section.map_or(started, |section| section.max(started))
    }

    /// Whether a job leaves its core if it finds `lock` held, which no job should on the holder's own core.
    pub fn suspends_on(&self, lock: ResourceId) -> bool {
        self.resources[lock].lock.iter().any(|lock| lock.mechanism.protocol(Scope::GLOBAL).suspends())
    }
}
