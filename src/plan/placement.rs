//! Where tasks may go, and a first place for each.

use std::cmp::Reverse;

use super::judge::Judge;
use crate::error::{Error, Result};
use crate::model::{CoreId, PerCore, PerTask, TaskId};

/// After this many dead ends, the search for any legal placement gives up.
const MOST_DEAD_ENDS: u32 = 50_000;

/// Tasks that must share a core.
pub struct Group {
    pub tasks: Vec<TaskId>,
    pub cores: Vec<CoreId>,
    /// On whichever core it is least.
    pub load: u128,
    pub loads: PerCore<u128>,
    /// The tasks that must be elsewhere.
    apart: Vec<TaskId>,
}

/// The model's rules for cores.
pub struct Rules {
    /// Those with the least freedom first, then the heaviest.
    pub groups: Vec<Group>,
    pub group_of: PerTask<usize>,
    /// For each core, the first that is the same to every task.
    pub twin: PerCore<CoreId>,
}

/// The core of a task that has none yet.
pub const UNPLACED: CoreId = CoreId(usize::MAX);

impl Rules {
    pub fn new(judge: &Judge<'_>) -> Self {
        let model = judge.model();
        let mut apart: PerTask<_> = model.tasks.iter().map(|task| task.apart_from.clone()).collect();
        for (at, task) in model.tasks.iter_enumerated() {
            task.apart_from.iter().for_each(|&other| apart[other].push(at));
            for other in model.tasks.keys().filter(|&other| task.own_core && other != at) {
                apart[at].push(other);
                apart[other].push(at);
            }
        }
        let group = |tasks: Vec<TaskId>| Group {
            cores: model.common_cores(&tasks),
            load: tasks.iter().map(|&task| judge.analyzer.load(task)).sum(),
            loads: CoreId::all(model.cores)
                .map(|core| tasks.iter().map(|&task| judge.analyzer.load_on(task, core)).sum())
                .collect(),
            apart: tasks.iter().flat_map(|&task| &apart[task]).copied().collect(),
            tasks,
        };
        let mut groups: Vec<Group> = model.groups().into_iter().map(group).collect();
        groups.sort_by_key(|group| (group.cores.len(), Reverse(group.apart.len()), Reverse(group.load)));
        let mut group_of: PerTask<_> = vec![0; model.tasks.len()].into();
        for (at, group) in groups.iter().enumerate() {
            group.tasks.iter().for_each(|&task| group_of[task] = at);
        }
        let alike = |one, other| {
            let allows = |group: &Group, core| group.cores.binary_search(&core).is_ok();
            judge.analyzer.platform.are_alike(one, other)
                && groups.iter().all(|group| allows(group, one) == allows(group, other))
                && model.tasks.iter().all(|task| task.wcet_on(one) == task.wcet_on(other))
        };
        let twin = CoreId::all(model.cores)
            .map(|core| CoreId::all(core.0).find(|&other| alike(other, core)).unwrap_or(core))
            .collect();
        Self { groups, group_of, twin }
    }

    pub fn is_fixed(&self) -> bool {
        self.groups.iter().all(|group| group.cores.len() == 1)
    }

    /// Whether `group` may be on `core`, given the `cores` of the other tasks.
    pub fn allows(&self, cores: &PerTask<CoreId>, group: usize, core: CoreId) -> bool {
        let group = &self.groups[group];
        group.cores.binary_search(&core).is_ok() && group.apart.iter().all(|&other| cores[other] != core)
    }

    pub fn put(&self, cores: &mut PerTask<CoreId>, group: usize, core: CoreId) {
        self.groups[group].tasks.iter().for_each(|&task| cores[task] = core);
    }

    /// The cores worth trying for `group`, the one that it would load least first. Of empty twins, one is enough.
    pub fn options(&self, cores: &PerTask<CoreId>, loads: &PerCore<u128>, group: usize) -> Vec<CoreId> {
        let is_spare = |core: CoreId| {
            loads[core] == 0
                && CoreId::all(core.0).any(|other| self.twin[other] == self.twin[core] && loads[other] == 0)
        };
        let allowed = self.groups[group].cores.iter().copied();
        let mut options: Vec<CoreId> =
            allowed.filter(|&core| !is_spare(core) && self.allows(cores, group, core)).collect();
        options.sort_by_key(|&core| loads[core] + self.groups[group].loads[core]);
        options
    }

    /// Each group on the least loaded core that the rules allow, going back at a dead end.
    pub fn spread(&self, judge: &Judge<'_>) -> Result<PerTask<CoreId>> {
        let mut cores: PerTask<_> = vec![UNPLACED; self.group_of.len()].into();
        let mut loads: PerCore<_> = vec![0; self.twin.len()].into();
        let mut tried = vec![0; self.groups.len()];
        let (mut at, mut dead_ends) = (0, 0);
        while at < self.groups.len() {
            if let Some(&core) = self.options(&cores, &loads, at).get(tried[at]) {
                tried[at] += 1;
                self.put(&mut cores, at, core);
                loads[core] += self.groups[at].loads[core];
                at += 1;
                continue;
            }
            dead_ends += 1;
            if at == 0 || dead_ends == MOST_DEAD_ENDS {
                let (model, verb) = (judge.model(), if at == 0 { "there is" } else { "the search found" });
                return Err(Error::new(format!(
                    "{}: {verb} no way to keep the tasks apart on their cores",
                    model.source.name
                ))
                .help("raise `cores`, or loosen `core`, `same_core_as`, `apart_from` or `own_core`"));
            }
            tried[at] = 0;
            at -= 1;
            let core = cores[self.groups[at].tasks[0]];
            loads[core] -= self.groups[at].loads[core];
            self.put(&mut cores, at, UNPLACED);
        }
        Ok(cores)
    }
}
