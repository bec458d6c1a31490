//! The values of a resource that a task with logical execution time uses. Each shows from its stamp on.

use std::collections::VecDeque;

use crate::model::{Communication, ResourceId, TaskId};
use crate::simulate::setup::Setup;
use crate::time::Ns;

/// A writer's history is cut at this many values while a reader stays away.
const MOST_KEPT: usize = 1 << 18;

pub struct Stamped<T> {
    /// By position among the resource's writers, the oldest first.
    pub writers: Vec<VecDeque<(Ns, T)>>,
    /// Each reader with logical execution time, and the arrival of its latest job that has read.
    readers: Vec<(TaskId, Ns)>,
}

impl<T> Stamped<T> {
    pub fn new(setup: &Setup<'_>, resource: ResourceId) -> Self {
        let (model, resource) = (setup.model, &setup.model.resources[resource]);
        let logical =
            resource.readers.iter().filter(|&&at| model.tasks[at].communication == Communication::Let);
        Self {
            writers: resource.writers.iter().map(|_| VecDeque::new()).collect(),
            readers: logical.map(|&reader| (reader, 0)).collect(),
        }
    }

    /// Stops keeping old values for the readers other than this one.
    pub fn only_for(mut self, reader: TaskId) -> Self {
        self.readers.retain(|&(other, _)| other == reader);
        self
    }

    /// Adds a value, and forgets those that no later read can get and that `is_free` lets go.
    pub fn push(&mut self, writer: usize, stamp: Ns, value: T, now: Ns, is_free: impl Fn(&T) -> bool) {
        let oldest_read = self.readers.iter().fold(now, |oldest, &(_, arrival)| oldest.min(arrival));
        let values = &mut self.writers[writer];
        values.push_back((stamp, value));
        while values.len() > MOST_KEPT
            || (values.get(1).is_some_and(|&(next, _)| next <= oldest_read) && is_free(&values[0].1))
        {
            values.pop_front();
        }
    }

    /// The writer and the position of the value that `reader` gets for `time`. `None` is the initial one.
    /// Of equal stamps, the later task's wins.
    pub fn read(&mut self, reader: TaskId, time: Ns) -> Option<(usize, usize)> {
        self.readers.iter_mut().filter(|(other, _)| *other == reader).for_each(|(_, last)| *last = time);
        let shown = self.writers.iter().enumerate().filter_map(|(writer, values)| {
            let at = values.partition_point(|&(stamp, _)| stamp <= time).checked_sub(1)?;
            Some((values[at].0, writer, at))
        });
        shown.max().map(|(_, writer, at)| (writer, at))
    }
}
