//! A split task as tasks that follow each other: one for each part.
//!
//! The analysis, the simulator and the executive then need only one more rule: a job's first part waits
//! until the job before has ended. The last part keeps the task's number and name, so its response is the task's.

use std::collections::{BTreeMap, BTreeSet};

use super::function::{self, Function, Part};
use super::{CoreId, Model, PartOf, Release, Task, TaskId, check};
use crate::error::Result;
use crate::input::{Problems, quoted};

/// The most parts of one task.
pub const MOST_PARTS: usize = 256;

/// Where and when a function runs. A core runs its phases in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub phase: u32,
    pub core: CoreId,
}

/// A part, before it has a task.
struct Group {
    slot: Slot,
    functions: Vec<usize>,
    /// The groups that it waits for, none of which waits for another of them.
    after: Vec<usize>,
}

impl Model {
    /// The model with these `slots` for the functions of the open split of each task.
    ///
    /// Fails if there are too many parts, or if they break a rule that the whole task kept.
    pub(crate) fn with_splits(&self, splits: &[(TaskId, Vec<Slot>)]) -> Result<Self> {
        let (mut model, mut problems) = (self.clone(), Problems::default());
        model.split_all(splits, &mut problems);
        problems.finish(&self.source).map(|()| model)
    }

    /// Splits the tasks that leave no function's core open.
    pub(super) fn split_as_written(&mut self, problems: &mut Problems) {
        let mut splits = Vec::new();
        for body in &mut self.bodies {
            let cores = &self.tasks[body.task].cores;
            let slot = |function: &Function| {
                let core = function.core.or((cores.len() == 1).then(|| cores[0]))?;
                Some(Slot { phase: function.phase, core })
            };
            if !body.may_split {
                body.parts = vec![body.whole()];
            } else if let Some(slots) = body.functions.iter().map(slot).collect() {
                splits.push((body.task, slots));
            }
        }
        self.split_all(&splits, problems);
    }

    fn split_all(&mut self, splits: &[(TaskId, Vec<Slot>)], problems: &mut Problems) {
        for (task, slots) in splits {
            self.split(*task, slots, problems);
        }
        if !splits.is_empty() {
            self.find_users();
            check::whole(self, &vec![true; self.resources.len()].into(), problems);
        }
    }

    fn split(&mut self, whole: TaskId, slots: &[Slot], problems: &mut Problems) {
        let Ok(body) = self.bodies.binary_search_by_key(&whole, |body| body.task) else { return };
        let (functions, mut task) = (self.bodies[body].functions.clone(), self.tasks[whole].clone());
        if slots.iter().all(|slot| slot.core == slots[0].core) {
            self.tasks[whole].cores = vec![slots[0].core];
            self.bodies[body].parts = vec![self.bodies[body].whole()];
            return;
        }
        let groups = match groups(&functions, slots) {
            Ok(groups) => groups,
            Err(count) => {
                return problems
                    .add(
                        &task.span,
                        format_args!(
                            "the cores and phases of its functions cut this task into {count} parts"
                        ),
                    )
                    .note(format_args!("the limit is {MOST_PARTS}"))
                    .help("remove the functions' `core` and `phase`, and run `hemiola plan`");
            }
        };
        let added = self.tasks.len()..self.tasks.len() + groups.len() - 1;
        let ids: Vec<_> = added.clone().map(TaskId).chain([whole]).collect();
        if std::mem::take(&mut task.own_core) {
            task.apart_from = self.tasks.keys().filter(|&other| other != whole).collect();
        }
        for other in self.tasks.iter_mut().filter(|other| other.apart_from.contains(&whole)) {
            other.apart_from.extend(added.clone().map(TaskId));
        }
        task.accesses.clear();
        for (at, (group, &id)) in groups.iter().zip(&ids).enumerate() {
            let own = group.functions.iter().map(|&function| &functions[function]);
            let mut part = Task {
                part: Some(PartOf { whole, is_first: at == 0 }),
                wcet: own.clone().map(|function| function.wcet).sum::<u64>().max(1),
                accesses: function::accesses(own, &self.resources),
                cores: vec![group.slot.core],
                ..task.clone()
            };
            if at > 0 {
                let mut tasks: Vec<_> = group.after.iter().map(|&earlier| ids[earlier]).collect();
                tasks.sort_unstable();
                (part.release, part.jitter) = (Release::After { tasks, arrival: task.arrival() }, 0);
            }
            if id == whole {
                self.tasks[id] = part;
                continue;
            }
            part.name = format!("{}/{}", task.name, at + 1);
            if let Some(other) = self.tasks.iter().find(|other| other.name == part.name) {
                let cause = format!("a part of the split task {} has this name", quoted(&task.name));
                problems.add(&other.span, cause).help("rename one of the tasks");
            }
            self.tasks.push(part);
        }
        // A chain enters the job at its first part, and leaves it at its last.
        for chain in &mut self.chains {
            let ends = |&task: &TaskId| (task == whole).then_some(ids[0]).into_iter().chain([task]);
            chain.tasks = chain.tasks.iter().flat_map(ends).collect();
        }
        let parts = groups.into_iter().zip(ids);
        self.bodies[body].parts = parts
            .map(|(group, task)| Part { task, phase: group.slot.phase, functions: group.functions })
            .collect();
    }
}

/// The parts that `slots` make, with one first and one last. Fails with their number if that is too large.
///
/// A function whose phase is too early for one that it follows moves to a later one. So any slots keep the order.
fn groups(functions: &[Function], slots: &[Slot]) -> std::result::Result<Vec<Group>, usize> {
    let (mut slots, mut members) = (slots.to_vec(), BTreeMap::<Slot, Vec<usize>>::new());
    for (at, function) in functions.iter().enumerate() {
        let least =
            |&earlier: &usize| slots[earlier].phase + u32::from(slots[earlier].core != slots[at].core);
        slots[at].phase = function.after.iter().map(least).fold(slots[at].phase, u32::max);
        members.entry(slots[at]).or_default().push(at);
    }
    if members.len() > MOST_PARTS {
        return Err(members.len());
    }
    let order: Vec<Slot> = members.keys().copied().collect();
    // Position 0 is kept for a part that starts several.
    let mut groups = vec![Group { slot: order[0], functions: Vec::new(), after: Vec::new() }];
    let mut ancestors = vec![BTreeSet::new()];
    for (slot, own) in members {
        let earlier = own.iter().flat_map(|&at| &functions[at].after).map(|&at| slots[at]);
        let before = order.iter().copied().rfind(|other| other.core == slot.core && *other < slot);
        let others = earlier.chain(before).filter(|&other| other != slot);
        let direct: BTreeSet<_> = others.map(|other| order.partition_point(|&one| one <= other)).collect();
        let implied: BTreeSet<usize> = direct.iter().flat_map(|&at| &ancestors[at]).copied().collect();
        groups.push(Group { slot, functions: own, after: direct.difference(&implied).copied().collect() });
        ancestors.push(&direct | &implied);
    }
    let is_awaited = |at: &usize| groups.iter().any(|group| group.after.contains(at));
    let last: Vec<_> = (1..groups.len()).filter(|at| !is_awaited(at)).collect();
    if last.len() > 1 {
        groups.push(Group { slot: groups[groups.len() - 1].slot, functions: Vec::new(), after: last });
    }
    if groups[2..].iter().any(|group| group.after.is_empty()) {
        groups[1..].iter_mut().filter(|group| group.after.is_empty()).for_each(|group| group.after.push(0));
    } else {
        groups.remove(0);
        groups.iter_mut().flat_map(|group| &mut group.after).for_each(|earlier| *earlier -= 1);
    }
    Ok(groups)
}
