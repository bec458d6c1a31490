//! Follows the samples of a chain's first task down to its last, through the traced accesses.
//!
//! Tasks report at their own pace, so a job waits until the task before it has reported past its reads.

use std::collections::VecDeque;

use super::{Access, Event, Job};
use crate::model::{Chain, Communication, Model, ResourceId, TaskId};
use crate::time::Ns;

/// A stage keeps this many jobs, writes or accesses while the task beside it is silent.
const MOST_KEPT: usize = 1 << 16;

/// When the first task took the input that a value builds on. `None`: that is not known.
type Sample = Option<Ns>;

/// The longest latencies that a chain showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    pub reaction: Option<Ns>,
    pub age: Option<Ns>,
}

struct Write {
    at: Ns,
    /// Of the job that made it.
    arrival: Ns,
    sample: Sample,
}

/// A resource that carries the chain from one task to the next.
struct Link {
    resource: ResourceId,
    /// If it is a flow, by how many of the writer's jobs the next task's value lags.
    delay: Option<u64>,
    writes: VecDeque<Write>,
}

#[derive(Default)]
struct Stage {
    task: TaskId,
    period: Ns,
    offset: Ns,
    /// Under logical execution time, the deadline of each mode, or else the task's only one.
    logical: Vec<Ns>,
    outputs: Vec<Link>,
    /// The current job's accesses to the links on either side.
    accesses: Vec<Access>,
    /// Jobs with those accesses, and `None` where events were lost.
    waiting: VecDeque<Option<(Job, Vec<Access>)>>,
    /// The end of the last job that has been followed.
    reached: Ns,
    /// What its task last read. A job that reads nothing builds on that.
    sample: Sample,
}

pub(super) struct ChainWatch {
    stages: Vec<Stage>,
    /// The newest sample that has reached the end.
    delivered: Sample,
    latency: Latency,
}

impl ChainWatch {
    pub fn new(model: &Model, chain: &Chain) -> Self {
        let stages = chain.tasks.iter().enumerate().map(|(at, &task)| {
            let mut outputs: Vec<Link> = Vec::new();
            for read in chain.tasks.get(at + 1).into_iter().flat_map(|&next| model.links(task, next)) {
                match outputs.iter_mut().find(|link| link.resource == read.resource) {
                    Some(link) => link.delay = link.delay.max(read.delay),
                    None => outputs.push(Link {
                        resource: read.resource,
                        delay: read.delay,
                        writes: VecDeque::new(),
                    }),
                }
            }
            let (period, offset) = (model.tasks[task].period, model.tasks[task].offset);
            let mut logical: Vec<_> =
                model.tasks[task].pattern.modes().iter().map(|mode| mode.deadline).collect();
            logical.extend(logical.is_empty().then_some(model.tasks[task].deadline));
            logical.retain(|_| model.tasks[task].communication == Communication::Let);
            Stage { task, period, offset, logical, outputs, ..Stage::default() }
        });
        // Which of a split job's reads reach which of its writes is not in the trace.
        let stages = stages.filter(|_| !model.is_through_split(chain));
        Self { stages: stages.collect(), delivered: None, latency: Latency::default() }
    }

    pub fn add(&mut self, event: &Event) {
        let mut moved = false;
        for at in 0..self.stages.len() {
            let task = self.stages[at].task;
            let entry = match *event {
                Event::Access(access) if access.task == task => {
                    self.note(at, access);
                    continue;
                }
                Event::Job(job) if job.task == task => Some(job),
                Event::Dropped { task: lost, .. } if lost == task => None,
                Event::Garbled { .. } => None,
                _ => continue,
            };
            let stage = &mut self.stages[at];
            let accesses = std::mem::take(&mut stage.accesses);
            stage.waiting.push_back(entry.map(|job| (job, accesses)));
            moved = true;
        }
        if moved {
            self.advance(false);
        }
    }

    pub fn finish(mut self) -> Latency {
        self.advance(true);
        self.latency
    }

    fn note(&mut self, at: usize, access: Access) {
        let side = if access.write { Some(at) } else { at.checked_sub(1) };
        let mut links = side.into_iter().flat_map(|side| &self.stages[side].outputs);
        if links.any(|link| Some(link.resource) == access.resource)
            && self.stages[at].accesses.len() < MOST_KEPT
        {
            self.stages[at].accesses.push(access);
        }
    }

    fn advance(&mut self, to_the_end: bool) {
        for at in 0..self.stages.len() {
            let known = at.checked_sub(1).map_or(Ns::MAX, |before| self.stages[before].reached);
            while let Some(first) = self.stages[at].waiting.front() {
                let is_ready = first.as_ref().is_none_or(|(job, _)| job.finish <= known);
                if !is_ready && !to_the_end && self.stages[at].waiting.len() <= MOST_KEPT {
                    break;
                }
                match self.stages[at].waiting.pop_front().flatten() {
                    Some((job, accesses)) if is_ready || !to_the_end => self.follow(at, &job, &accesses),
                    // A trace that was cut may lack the writes that the last jobs read.
                    _ => self.lose_track(at),
                }
            }
        }
    }

    fn follow(&mut self, at: usize, job: &Job, accesses: &[Access]) {
        let (before, rest) = self.stages.split_at_mut(at);
        let stage = &mut rest[0];
        let deadline = stage.logical.get(job.mode.unwrap_or(0));
        let shows = deadline.map(|&deadline| job.arrival.saturating_add(deadline).max(job.finish));
        // The first task may sample anywhere in its job, and the start gives the longest latencies.
        let start = if shows.is_some() { job.arrival } else { job.start };
        stage.sample = if at == 0 { Some(start) } else { stage.sample };
        let logical = shows.map(|leave| {
            let of = |write| {
                move |link: &Link| Access {
                    resource: Some(link.resource),
                    write,
                    enter: start,
                    leave,
                    ..Access::default()
                }
            };
            let reads = before.last().into_iter().flat_map(|writer| &writer.outputs).map(of(false));
            reads.chain(stage.outputs.iter().map(of(true))).collect::<Vec<_>>()
        });
        let mut has_read = false;
        for access in logical.as_deref().unwrap_or(accesses) {
            if access.write {
                stage.write(access, job.arrival);
            } else if let Some(writer) = before.last_mut() {
                let sample = writer.read(access, job.arrival);
                stage.sample = if has_read { stage.sample.min(sample) } else { sample };
                has_read = true;
            }
        }
        stage.reached = job.finish;
        if let [last] = rest {
            let sample = last.sample;
            self.deliver(sample, shows.unwrap_or(job.finish));
        }
    }

    fn lose_track(&mut self, at: usize) {
        let stage = &mut self.stages[at];
        stage.sample = None;
        for link in &mut stage.outputs {
            link.push(Write { at: stage.reached, arrival: stage.reached, sample: None });
        }
        if at + 1 == self.stages.len() {
            self.delivered = None;
        }
    }

    fn deliver(&mut self, sample: Sample, now: Ns) {
        let since = |sample: Sample| sample.map(|sample| now.saturating_sub(sample));
        self.latency.age = self.latency.age.max(since(sample));
        if sample > self.delivered {
            // An input that changed just after the sample delivered before has waited until now.
            self.latency.reaction = self.latency.reaction.max(since(self.delivered));
        }
        self.delivered = sample.and(self.delivered.max(sample));
    }
}

impl Stage {
    fn link(&mut self, access: &Access) -> Option<&mut Link> {
        self.outputs.iter_mut().find(|link| Some(link.resource) == access.resource)
    }

    fn write(&mut self, access: &Access, arrival: Ns) {
        let sample = self.sample;
        if let Some(link) = self.link(access) {
            link.push(Write { at: access.leave, arrival, sample });
        }
    }

    /// What the next task's read builds on, if its job arrived at `arrival`.
    fn read(&mut self, access: &Access, arrival: Ns) -> Sample {
        let (period, offset) = (self.period, self.offset);
        let link = self.link(access)?;
        let due = match link.delay {
            Some(delay) => {
                Some(offset + (arrival.checked_sub(offset)? / period).checked_sub(delay)? * period)
            }
            None => None,
        };
        let is_before = |write: &Write| due.map_or(write.at <= access.enter, |due| write.arrival <= due);
        while link.writes.get(1).is_some_and(is_before) {
            link.writes.pop_front();
        }
        let write = link.writes.front().filter(|write| is_before(write))?;
        write.sample.filter(|_| due.is_none_or(|due| write.arrival == due))
    }
}

impl Link {
    fn push(&mut self, write: Write) {
        if self.writes.len() == MOST_KEPT {
            self.writes.pop_front();
        }
        self.writes.push_back(write);
    }
}
