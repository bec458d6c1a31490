//! Writing choices and measured times into a model's own file.

use super::file::{self, Entry, File, Key};
use super::{Access, Choices, CoreId, Model, PerTask, Task, Transfer};
use crate::error::Result;
use crate::time::Ns;

/// What a run says of one task.
pub struct TaskTimes {
    /// The core that it ran on.
    pub core: CoreId,
    pub wcet: Ns,
    /// What the wcet rests on, for a comment.
    pub evidence: String,
    pub cooperative: Option<Ns>,
    pub suspends: Option<Ns>,
    pub suspensions: Option<u64>,
    /// These three are in the task's order.
    pub accesses: Vec<Access>,
    pub transfers: Vec<Transfer>,
    pub items: Vec<Option<Ns>>,
}

impl Model {
    /// The model's file with every choice made, in its own encoding. All else stays as it is.
    pub(crate) fn text_with(&self, choices: &Choices) -> Result<Vec<u8>> {
        let task = self.tasks.iter_enumerated().map(|(at, task)| file::Task {
            core: Key::choice([choices.core[at]]),
            priority: Key::new(choices.priority[at]),
            offset: Key::maybe((self.has_open_offset(at) && task.offset > 0).then_some(task.offset)),
            ..Default::default()
        });
        let resource = (choices.mechanism.iter())
            .map(|&mechanism| file::Resource { mechanism: Key::choice([mechanism]), ..Default::default() });
        let place = |at: super::Place| file::Place { core: Key::new(at.core.0), start: Key::new(at.start) };
        let step = (self.steps.iter())
            .map(|step| file::Step { planned: Key::maybe(step.planned.map(place)), ..Default::default() });
        let changes = || File {
            task: Key::list(task),
            resource: Key::list(resource),
            step: Key::list(step),
            ..File::default()
        };
        Ok(self.source.encode(File::edit(&self.source, changes)?))
    }

    /// The model with these times, of which each task has one or none, and its file in its own encoding.
    pub(crate) fn with_times(&self, times: &PerTask<Option<TaskTimes>>) -> Result<(Self, Vec<u8>)> {
        let tasks = (self.tasks.iter().zip(times))
            .map(|(task, times)| times.as_ref().map(|times| self.changes(task, times)).unwrap_or_default());
        let text = File::edit(&self.source, || File { task: Key::list(tasks), ..File::default() })?;
        let updated = Self::parse(&self.source.name, &text).map_err(|error| {
            error.help("that is the model with the measured times, which was not written")
        })?;
        Ok((updated, self.source.encode(text)))
    }

    fn changes(&self, task: &Task, times: &TaskTimes) -> file::Task {
        let [reads, writes] = [false, true].map(|write| {
            let pairs = task
                .accesses
                .iter()
                .zip(&times.accesses)
                .filter(|(old, _)| old.write == write && old.within.is_none());
            Key::list(pairs.map(|(old, new)| {
                let count = Some(new.count).filter(|&count| count != old.count);
                let length = new.length.filter(|_| new.length != old.length);
                // A bare name that changes becomes a table, which needs the name.
                let name = count.or(length).map(|_| &self.resources[old.resource].name);
                let (resource, count, length) = (Key::maybe(name), Key::maybe(count), Key::maybe(length));
                Entry::from(file::Access { resource, count, length, ..Default::default() })
            }))
        });
        let [receives, sends] = [false, true].map(|send| {
            let pairs = task.transfers.iter().zip(&times.transfers).filter(|(old, _)| old.send == send);
            Key::list(pairs.map(|(old, new)| {
                let count = Some(new.count).filter(|&count| count != old.count);
                let queue = Key::maybe(count.map(|_| &self.queues[old.queue].name));
                Entry::from(file::Transfer { queue, count: Key::maybe(count) })
            }))
        });
        let stages =
            times.items.iter().map(|&time| file::Stage { time: Key::maybe(time), ..Default::default() });
        let wcets = task
            .wcets
            .iter_enumerated()
            .map(|(core, &old)| if core == times.core { times.wcet } else { old });
        file::Task {
            wcet: if task.wcets.is_empty() { Key::choice([times.wcet]) } else { Key::list(wcets) },
            suspends: Key::maybe(times.suspends),
            suspensions: Key::maybe(times.suspensions),
            measured: Key::new(true).beside(&format!("not proved; {}", times.evidence)),
            cooperative: Key::maybe(times.cooperative),
            pool: Key::maybe(
                task.pool().map(|_| file::Pool { stages: Key::list(stages), ..Default::default() }),
            ),
            reads,
            writes,
            receives,
            sends,
            ..Default::default()
        }
    }
}
