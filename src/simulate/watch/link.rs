//! What carries a chain's samples from one task to the next.

use std::collections::VecDeque;

use super::stamped::Stamped;
use crate::model::{ResourceId, TaskId};
use crate::simulate::setup::{Access, Setup};
use crate::time::Ns;

/// When the first task took the inputs that a value builds on. `None`: it builds on an initial value.
///
/// The two differ after a job has taken several messages from a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    pub oldest: Option<Ns>,
    pub newest: Option<Ns>,
}

/// That of a value from a task outside the chain, and of a job that has read nothing yet.
pub const UNRELATED: Sample = Sample::at(Ns::MAX);

impl Sample {
    pub const fn at(time: Ns) -> Self {
        Self { oldest: Some(time), newest: Some(time) }
    }

    /// That of a job with both inputs. It reflects a sample only once all its inputs do.
    pub fn and(self, other: Self) -> Self {
        Self { oldest: self.oldest.min(other.oldest), newest: self.newest.min(other.newest) }
    }
}

pub struct Link {
    /// As [`Access::resource`].
    pub resource: ResourceId,
    pub carrier: Carrier,
}

pub enum Carrier {
    Latest(Sample),
    /// The values from that of the writer's job number `first` on.
    Flow {
        samples: VecDeque<Sample>,
        first: u64,
    },
    Timed(Stamped<Sample>),
    /// The messages that wait, the last of the chain's that the next task has taken, and all that its
    /// present job has.
    Queue {
        waiting: VecDeque<Sample>,
        last: Sample,
        taken: Option<Sample>,
    },
}

impl Link {
    /// The one that `reader` makes this access to.
    pub fn new(setup: &Setup<'_>, reader: TaskId, access: &Access) -> Self {
        let carrier = match setup.model.resources.get(access.resource) {
            None => Carrier::Queue { waiting: VecDeque::new(), last: Sample::default(), taken: None },
            Some(about) if about.flow => Carrier::Flow { samples: VecDeque::new(), first: 0 },
            Some(about) if about.timed => {
                Carrier::Timed(Stamped::new(setup, access.resource).only_for(reader))
            }
            Some(_) => Carrier::Latest(Sample::default()),
        };
        Self { resource: access.resource, carrier }
    }

    /// A write has ended, or a message has got into the queue. The value shows from `stamp` on.
    pub fn write(&mut self, setup: &Setup<'_>, writer: TaskId, sample: Sample, stamp: Ns, now: Ns) {
        match &mut self.carrier {
            Carrier::Latest(latest) => *latest = sample,
            Carrier::Flow { samples, .. } | Carrier::Queue { waiting: samples, .. } => {
                samples.push_back(sample);
            }
            Carrier::Timed(values) => {
                values.push(setup.writer_number(self.resource, writer), stamp, sample, now, |_| true);
            }
        }
    }

    /// What a read for `time` builds on. `source` is the writer's job, if this is a flow.
    pub fn read(&mut self, reader: TaskId, time: Ns, source: Option<u64>) -> Sample {
        match &mut self.carrier {
            Carrier::Latest(sample) => *sample,
            Carrier::Queue { last, taken, .. } => taken.take().unwrap_or(*last),
            Carrier::Flow { samples, first } => {
                // Later reads go back by one job of the writer at most.
                while source.is_some_and(|job| *first + 1 < job) && samples.pop_front().is_some() {
                    *first += 1;
                }
                source
                    .and_then(|job| samples.get(job.checked_sub(*first)? as usize).copied())
                    .unwrap_or_default()
            }
            Carrier::Timed(values) => {
                values.read(reader, time).map(|(by, at)| values.writers[by][at].1).unwrap_or_default()
            }
        }
    }

    /// Takes `count` messages from a queue. They go to the chain's next task, or else are lost to it.
    pub fn take(&mut self, count: u64, by_next: bool) {
        let Carrier::Queue { waiting, last, taken } = &mut self.carrier else { return };
        for sample in waiting.drain(..count as usize).filter(|&sample| by_next && sample != UNRELATED) {
            *taken = Some(Sample { oldest: taken.unwrap_or(sample).oldest, ..sample });
            *last = sample;
        }
    }
}
