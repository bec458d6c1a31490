//! The calls of the functions, of which a long schedule keeps its first and those of its worst jobs.

use serde::Serialize;

use crate::deployment::Deployment;
use crate::model::{PerTask, TaskId};
use crate::time::Ns;
use crate::trace::Call;

/// How many of the first calls are kept, and how many of those a page gets.
const MOST_KEPT: [usize; 2] = [1_000_000, 20_000];

#[derive(Default)]
pub struct Calls {
    /// For each task, the names of all its whole task's functions. Empty with no model.
    names: PerTask<std::sync::Arc<[String]>>,
    first: Vec<Call>,
    /// Those of each task's current job, and of its worst.
    current: PerTask<Vec<Call>>,
    worst: PerTask<Vec<Call>>,
}

/// A call as a page has it: its task, its function's name, its start and its end.
#[derive(Serialize)]
pub struct Shown(TaskId, String, Ns, Ns);

impl Calls {
    pub fn new(deployment: &Deployment<'_>) -> Self {
        let (model, count) = (deployment.model, deployment.model.tasks.len());
        let mut names = PerTask::from(vec![std::sync::Arc::default(); count]);
        for body in &model.bodies {
            let own: std::sync::Arc<[_]> =
                body.functions.iter().map(|function| function.name.clone()).collect();
            model.parts_of(body.task).for_each(|part| names[part] = own.clone());
        }
        Self {
            names,
            first: Vec::new(),
            current: vec![Vec::new(); count].into(),
            worst: vec![Vec::new(); count].into(),
        }
    }

    pub fn add(&mut self, call: Call) {
        let count = self.names.get(call.task).map_or(0, |names| names.len());
        if call.function < count {
            self.first.extend((self.first.len() < MOST_KEPT[0]).then_some(call));
            // If a job's event was lost, this is already of the next.
            let current = &mut self.current[call.task];
            if current.last().is_some_and(|last| last.function >= call.function) {
                current.clear();
            }
            current.push(call);
        }
    }

    pub fn end_job(&mut self, task: TaskId, is_worst: bool) {
        let Some(current) = self.current.get_mut(task) else { return };
        if is_worst {
            std::mem::swap(current, &mut self.worst[task]);
        }
        current.clear();
    }

    /// The first so many, and the worst jobs', by task and time.
    fn first_and_worst(&self, most: usize) -> Vec<(Call, &str)> {
        let mut calls: Vec<_> =
            self.first.iter().take(most).chain(self.worst.iter().flatten()).copied().collect();
        calls.sort_by_key(|call| (call.task, call.from, call.function));
        calls.dedup();
        calls.into_iter().map(|call| (call, self.names[call.task][call.function].as_str())).collect()
    }

    pub fn all(&self) -> Vec<(Call, &str)> {
        self.first_and_worst(MOST_KEPT[0])
    }

    pub fn shown(&self) -> Vec<Shown> {
        let calls = self.first_and_worst(MOST_KEPT[1]).into_iter();
        calls.map(|(call, name)| Shown(call.task, name.into(), call.from, call.until)).collect()
    }
}
