//! A task's functions, and the order that their data gives them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Access, CoreId, Model, PerResource, Resource, ResourceId, TaskId};
use crate::input::Span;
use crate::time::Ns;

/// A piece of a job. Functions are numbered within their [`Body`].
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// The position of its table among all of the file's.
    pub table: usize,
    pub wcet: Ns,
    /// As a task's. Those of private resources are among them.
    pub accesses: Vec<Access>,
    /// The functions that its `after` names.
    pub named: Vec<usize>,
    /// Those, and the ones that it follows directly by their data. Ascending, and all before it.
    pub after: Vec<usize>,
    /// The core that the model gives it.
    pub core: Option<CoreId>,
    pub phase: u32,
    /// The place of its name.
    pub span: Span,
}

/// The job of a task with functions.
#[derive(Clone, Debug)]
pub struct Body {
    pub task: TaskId,
    pub may_split: bool,
    /// Never empty, and in the order in which one core runs them.
    pub functions: Arc<[Function]>,
    /// Each comes after those that it waits for, and the last is `task` itself. Empty while the
    /// split is open.
    pub parts: Vec<Part>,
}

/// Functions that one core runs with no wait between them.
#[derive(Clone, Debug)]
pub struct Part {
    /// The task that stands for it.
    pub task: TaskId,
    pub phase: u32,
    /// Ascending. A part with none starts the parts of several cores, or joins them.
    pub functions: Vec<usize>,
}

impl Body {
    pub fn is_open(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn is_spread(&self) -> bool {
        self.parts.len() > 1
    }

    pub fn wcet(&self) -> Ns {
        self.functions.iter().map(|function| function.wcet).sum()
    }

    /// Its parts or, while the split is open, one with every function.
    pub fn parts_or_whole(&self) -> Vec<Part> {
        if self.is_open() { vec![self.whole()] } else { self.parts.clone() }
    }

    pub(super) fn whole(&self) -> Part {
        Part { task: self.task, phase: 1, functions: (0..self.functions.len()).collect() }
    }
}

impl Model {
    pub(crate) fn body_of(&self, task: TaskId) -> Option<&Body> {
        let task = self.whole_of(task);
        self.bodies.binary_search_by_key(&task, |body| body.task).ok().map(|at| &self.bodies[at])
    }

    /// The task of the model's file that `task` is, or is a part of.
    pub(crate) fn whole_of(&self, task: TaskId) -> TaskId {
        self.tasks[task].part.map_or(task, |part| part.whole)
    }

    /// All that stands for the same task of the file as `task`, the first part first.
    pub(crate) fn parts_of(&self, task: TaskId) -> impl Iterator<Item = TaskId> {
        let parts =
            self.tasks[task].part.and_then(|_| self.body_of(task)).map_or(&[][..], |body| &body.parts);
        parts.iter().map(|part| part.task).chain(parts.is_empty().then_some(task))
    }

    /// The numbers, ascending, of the functions of its body that `task` itself runs.
    pub(crate) fn functions_of(&self, task: TaskId) -> Cow<'_, [usize]> {
        let Some(body) = self.body_of(task) else { return Cow::Borrowed(&[]) };
        let part = body.parts.iter().find(|part| part.task == task);
        part.map_or_else(|| body.whole().functions.into(), |part| Cow::Borrowed(&part.functions[..]))
    }

    /// The part that the task's arrivals release.
    pub(crate) fn first_part(&self, task: TaskId) -> TaskId {
        self.parts_of(task).next().unwrap_or(task)
    }

    /// How many of the tasks are the file's own. The rest are parts of them.
    pub(crate) fn own_tasks(&self) -> usize {
        self.tasks.len() - self.bodies.iter().map(|body| body.parts.len().saturating_sub(1)).sum::<usize>()
    }
}

/// For each of `functions`, the earlier ones that it follows directly by its data, each with the place of
/// its own access. A flow gives no order, since its values go by the arrivals. Nor does one that is `ignored`.
pub fn by_data(
    functions: &[Function],
    resources: &PerResource<Resource>,
    ignored: Option<ResourceId>,
    mut follows: impl FnMut(usize, usize, &Span),
) {
    // The last writer of each resource, and its readers since.
    let mut users: HashMap<ResourceId, (Option<usize>, Vec<usize>)> = HashMap::new();
    for (at, function) in functions.iter().enumerate() {
        for access in &function.accesses {
            if resources[access.resource].flow || Some(access.resource) == ignored {
                continue;
            }
            let (writer, readers) = users.entry(access.resource).or_default();
            let others = if access.write { std::mem::take(readers) } else { Vec::new() };
            for earlier in writer.iter().copied().chain(others).filter(|&earlier| earlier != at) {
                follows(at, earlier, &access.span);
            }
            if access.write { *writer = Some(at) } else { readers.push(at) }
        }
    }
}

/// The accesses of `functions` as those of one job, without the private resources'.
pub fn accesses<'a>(
    functions: impl Iterator<Item = &'a Function> + Clone,
    resources: &PerResource<Resource>,
) -> Vec<Access> {
    // Each access of the job, with its function and its position there.
    let mut job: Vec<(Access, &Function, usize)> = Vec::new();
    for write in [false, true] {
        for function in functions.clone() {
            let outermost = function.accesses.iter().enumerate().take_while(|(_, one)| one.within.is_none());
            let shared = outermost.filter(|(_, one)| one.write == write && !resources[one.resource].private);
            job.extend(shared.map(|(at, one)| (one.clone(), function, at)));
        }
    }
    let mut outer = 0;
    while let Some(&(_, function, own)) = job.get(outer) {
        let first = function.accesses.partition_point(|one| one.within < Some(own));
        let inner =
            function.accesses.iter().enumerate().skip(first).take_while(|(_, one)| one.within == Some(own));
        job.extend(inner.map(|(at, one)| (Access { within: Some(outer), ..one.clone() }, function, at)));
        outer += 1;
    }
    job.into_iter().map(|(access, ..)| access).collect()
}
