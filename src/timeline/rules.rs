//! What must be known of the tasks and locks to tell which job had a core.

use crate::model::{Mechanism, Model};
use crate::time::Ns;
use crate::trace::Header;

pub struct Rules {
    /// Whether priorities were obeyed.
    pub realtime: bool,
    pub cores: usize,
    pub tasks: Vec<Task>,
    pub resources: Vec<Resource>,
    /// The names of the start-up steps.
    pub steps: Vec<String>,
    /// For each core, the level of its most urgent cooperative task.
    cooperative_ceilings: Vec<Option<Level>>,
}

pub struct Task {
    pub name: String,
    pub core: usize,
    pub priority: i64,
    pub deadline: Ns,
    pub interrupt: bool,
    pub preemptive: bool,
    pub cooperative: bool,
    /// The core of each worker of its pool, and the name of each stage.
    pub workers: Vec<usize>,
    pub stages: Vec<String>,
}

pub struct Resource {
    pub name: String,
    /// `None` if it is not a lock.
    pub lock: Option<Mechanism>,
    /// The tasks that are known to use it, ascending.
    users: Vec<usize>,
}

/// A job runs before those of a lower level: by the first figure, and then by the second.
pub type Level = (Class, i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Normal,
    NonPreemptive,
    Mpcp,
    Msrp,
    Interrupt,
}

impl Rules {
    /// Without a model, every task is taken to be plain and preemptive.
    pub fn new(header: &Header, model: Option<&Model>) -> Self {
        let tasks = header.tasks.iter().enumerate().map(|(at, info)| {
            let task = model.and_then(|model| model.tasks.get(at));
            let pool = task.and_then(|task| task.pool.as_ref());
            Task {
                name: info.name.clone(),
                core: info.core,
                priority: info.priority,
                deadline: info.deadline,
                interrupt: task.is_some_and(|task| task.interrupt),
                preemptive: task.is_none_or(|task| task.preemptive),
                cooperative: task.is_some_and(|task| task.cooperative.is_some()),
                workers: pool.map_or_else(Vec::new, |pool| pool.cores.clone()),
                stages: pool.iter().flat_map(|pool| &pool.stages).map(|stage| stage.name.clone()).collect(),
            }
        });
        let resources = header.resources.iter().map(|info| Resource {
            name: info.name.clone(),
            lock: Mechanism::ALL.into_iter().find(|one| one.is_lock() && one.name() == info.mechanism),
            users: Vec::new(),
        });
        let (tasks, resources) = (tasks.collect(), resources.collect());
        let steps = model.iter().flat_map(|model| &model.steps).map(|step| step.name.clone()).collect();
        let cooperative_ceilings = vec![None; header.cores];
        let mut rules = Self {
            realtime: header.realtime,
            cores: header.cores,
            tasks,
            resources,
            steps,
            cooperative_ceilings,
        };
        for task in rules.tasks.iter().filter(|task| task.cooperative) {
            let ceiling = &mut rules.cooperative_ceilings[task.core];
            *ceiling = Some((Class::Normal, task.priority)).max(*ceiling);
        }
        for (shared, resource) in
            rules.resources.iter_mut().zip(model.iter().flat_map(|model| &model.resources))
        {
            resource.users().for_each(|task| shared.add_user(task));
        }
        rules
    }

    /// The level of a job of `task` that has not started.
    pub fn urgency(&self, task: usize) -> Level {
        let task = &self.tasks[task];
        (if task.interrupt { Class::Interrupt } else { Class::Normal }, task.priority)
    }

    /// The level of one that has, outside any section.
    pub fn level(&self, task: usize) -> Level {
        let class = if self.tasks[task].preemptive { Class::Normal } else { Class::NonPreemptive };
        self.urgency(task).max((class, self.tasks[task].priority))
    }

    /// Whether a cooperative task on the core of `task` is at least as urgent as it is.
    pub fn is_under_cooperative(&self, task: usize) -> bool {
        self.cooperative_ceilings[self.tasks[task].core] >= Some(self.urgency(task))
    }

    /// The level of a job of `task` while it holds `resource`.
    pub fn ceiling(&self, task: usize, resource: usize) -> Level {
        let (resource, core) = (&self.resources[resource], self.tasks[task].core);
        let users = resource.users.iter().map(|&user| &self.tasks[user]);
        let remote = users.filter(|user| user.core != core).map(|user| user.priority).max();
        let ceiling = match (remote, resource.lock) {
            (None, _) => resource.users.iter().map(|&user| self.urgency(user)).max(),
            (Some(priority), Some(Mechanism::Mpcp)) => Some((Class::Mpcp, priority)),
            (Some(_), _) => Some((Class::Msrp, 0)),
        };
        ceiling.map_or(self.level(task), |ceiling| ceiling.max(self.level(task)))
    }
}

impl Resource {
    pub fn add_user(&mut self, task: usize) {
        if let Err(place) = self.users.binary_search(&task) {
            self.users.insert(place, task);
        }
    }
}
