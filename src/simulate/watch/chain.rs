//! Follows the samples of a chain's first task down to its last.

use std::collections::VecDeque;

use super::link::{Carrier, Link, Sample, UNRELATED};
use crate::model::{ChainId, PerTask, QueueId, ResourceId, TaskId};
use crate::simulate::script::{Finished, Job, Observer};
use crate::simulate::setup::{Access, Setup};
use crate::time::Ns;

/// The longest latencies that a chain showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    pub reaction: Option<Ns>,
    pub age: Option<Ns>,
}

/// What a search can learn from one schedule.
#[derive(Clone, Default)]
pub struct Hints {
    /// Each sample that reached the end, with its latencies.
    pub samples: Vec<(Ns, Latency)>,
    /// The task and the arrival of each job that started late and got a new sample. An earlier start may
    /// have missed that.
    pub late_starts: Vec<(TaskId, Ns)>,
}

/// How the next stage gets a job's sample.
enum Handover {
    Links,
    /// It is the same task, whose next job finds it in its own memory.
    Memory,
    /// It follows this task. These are the samples of the jobs that it has yet to follow.
    Release(VecDeque<Sample>),
}

/// One task of the chain.
struct Stage {
    task: TaskId,
    handover: Handover,
    /// The links to the next stage, by resource.
    outputs: Vec<Link>,
    /// How many reads each job makes on the chain, and how many its oldest has yet to make.
    reads: u64,
    unread: u64,
    /// For each output, how many writes that job has yet to make. One message is enough for a queue.
    unwritten: Vec<u64>,
    job: Job,
    /// What that job builds on, and the one before.
    sample: Sample,
    memory: Sample,
}

pub struct ChainWatch<'a> {
    setup: &'a Setup<'a>,
    stages: Vec<Stage>,
    offsets: PerTask<Ns>,
    /// The newest sample that has reached the end.
    pub delivered: Option<Ns>,
    latency: Latency,
    /// A job left out an access on the chain or wrote before it read, so the chain's bounds do not apply.
    broken: bool,
    pub hints: Option<Hints>,
}

impl<'a> ChainWatch<'a> {
    pub fn new(setup: &'a Setup<'a>, chain: ChainId) -> Self {
        let (tasks, mut stages, mut broken) = (&setup.model.chains[chain].tasks, Vec::new(), false);
        broken |= setup.model.is_through_split(&setup.model.chains[chain]);
        let mut reads = 0;
        for (at, &task) in tasks.iter().enumerate() {
            let next = tasks.get(at + 1).copied().unwrap_or(task);
            let links = setup.carriers(task, next);
            let handover = if next == task {
                Handover::Memory
            } else if links.is_empty() && setup.follows(next, task) {
                Handover::Release(VecDeque::new())
            } else {
                broken |= links.is_empty();
                Handover::Links
            };
            let mut outputs: Vec<_> = links.iter().map(|read| Link::new(setup, next, read)).collect();
            outputs.sort_by_key(|link| link.resource);
            outputs.dedup_by_key(|link| link.resource);
            let (job, unwritten, sample) = (Job::default(), vec![0; outputs.len()], Sample::default());
            stages.push(Stage {
                task,
                handover,
                outputs,
                reads,
                unread: 0,
                unwritten,
                job,
                sample,
                memory: sample,
            });
            reads = links.iter().map(|read| read.in_job).sum();
        }
        let (offsets, latency) = (PerTask::new(), Latency::default());
        Self { setup, stages, offsets, delivered: None, latency, broken, hints: None }
    }

    /// The tasks whose doings it must be told of: its own, and all that write to its links.
    pub fn concerned(&self) -> impl Iterator<Item = TaskId> {
        let links = self.stages.iter().flat_map(|stage| &stage.outputs);
        let resources = links.filter_map(|link| self.setup.model.resources.get(link.resource));
        let writers = resources.flat_map(|resource| resource.writers.iter().copied());
        self.stages.iter().map(|stage| stage.task).chain(writers)
    }

    pub fn latency(&self) -> Latency {
        if self.broken { Latency::default() } else { self.latency }
    }

    /// A job of the last task that builds on `sample` ends at `end`.
    fn deliver(&mut self, Sample { oldest, newest }: Sample, end: Ns) {
        let Some(sample) = newest else { return };
        let age = oldest.map(|oldest| end - oldest);
        self.latency.age = self.latency.age.max(age);
        if self.delivered < Some(sample) {
            // An input that changed just after the sample delivered before has waited until now.
            let reaction = self.delivered.replace(sample).map(|missed| end - missed);
            self.latency.reaction = self.latency.reaction.max(reaction);
            if let Some(Hints { samples, .. }) = &mut self.hints {
                samples.last_mut().into_iter().for_each(|(_, missed)| missed.reaction = reaction);
                samples.push((sample, Latency::default()));
            }
        }
        if let Some((_, latency)) = self.hints.as_mut().and_then(|hints| hints.samples.last_mut()) {
            latency.age = latency.age.max(age);
        }
    }

    /// `task` reads a resource, or has tried to take a message.
    fn read(&mut self, task: TaskId, access: &Access, now: Ns) {
        for at in 1..self.stages.len() {
            let [before, stage] = &mut self.stages[at - 1..=at] else { continue };
            let Some(link) = before.output(access.resource).filter(|_| stage.task == task) else { continue };
            stage.unread = stage.unread.saturating_sub(1);
            // What a job has of a queue is known only when it has taken all that it will.
            if access.queue.is_none() {
                let arrival = stage.job.arrival;
                let source = access
                    .delay
                    .and_then(|delay| self.setup.flow_source(&self.offsets, access.resource, delay, arrival));
                let time = self.setup.tasks[task].reads_at(&stage.job, now);
                stage.sample = stage.sample.and(before.outputs[link].read(task, time, source));
            }
            if stage.unread == 0 {
                let queues =
                    before.outputs.iter_mut().filter(|link| matches!(link.carrier, Carrier::Queue { .. }));
                stage.sample = queues.fold(stage.sample, |all, link| all.and(link.read(task, now, None)));
            }
        }
    }

    /// `task` has written a resource, or has got a message into a queue.
    fn write(&mut self, task: TaskId, resource: ResourceId, stamp: Ns, now: Ns) {
        for stage in &mut self.stages {
            let Some(link) = stage.output(resource) else { continue };
            let sample = if stage.task == task { stage.sample } else { UNRELATED };
            stage.outputs[link].write(self.setup, task, sample, stamp, now);
        }
    }
}

impl Stage {
    fn output(&self, resource: ResourceId) -> Option<usize> {
        self.outputs.binary_search_by_key(&resource, |link| link.resource).ok()
    }
}

impl Observer for ChainWatch<'_> {
    fn prepare(&mut self, offsets: &PerTask<Ns>) {
        self.offsets = offsets.clone();
    }

    fn start(&mut self, task: TaskId, job: &Job, now: Ns) {
        let about = &self.setup.tasks[task];
        // The first task may sample anywhere in its job, and the start gives the longest latencies.
        let mut input = Sample::at(about.reads_at(job, now));
        for at in 0..self.stages.len() {
            if self.stages[at].task == task {
                input = match at.checked_sub(1).map(|before| &mut self.stages[before]) {
                    None => input,
                    Some(Stage { handover: Handover::Links, .. }) => UNRELATED,
                    Some(Stage { handover: Handover::Memory, memory, .. }) => *memory,
                    Some(Stage { handover: Handover::Release(ended), .. }) => {
                        ended.pop_front().unwrap_or_default()
                    }
                };
                let stage = &mut self.stages[at];
                (stage.job, stage.unread, stage.sample) = (*job, stage.reads, input);
                stage.unwritten.fill(0);
                for write in about.accesses.iter().filter(|access| access.write) {
                    if let Some(link) = stage.output(write.resource) {
                        stage.unwritten[link] += if write.queue.is_some() { 1 } else { write.in_job };
                    }
                }
            }
        }
    }

    fn begin_access(&mut self, task: TaskId, access: usize, now: Ns) {
        let access = &self.setup.tasks[task].accesses[access];
        if !access.write {
            self.read(task, access, now);
        }
    }

    fn end_access(&mut self, task: TaskId, access: usize, job: &Job, now: Ns) {
        let about = &self.setup.tasks[task];
        let access = &about.accesses[access];
        if !access.write {
            if access.queue.is_some() {
                self.read(task, access, now);
            }
            return;
        }
        for stage in self.stages.iter_mut().filter(|stage| stage.task == task) {
            if let Some(link) = stage.output(access.resource) {
                self.broken |= stage.unread > 0;
                stage.unwritten[link] = stage.unwritten[link].saturating_sub(1);
            }
        }
        if access.queue.is_none() {
            self.write(task, access.resource, about.shows_at(job, now), now);
        }
    }

    fn sent(&mut self, task: TaskId, queue: QueueId) {
        self.write(task, self.setup.as_resource(queue), 0, 0);
    }

    fn taken(&mut self, task: Option<TaskId>, queue: QueueId, count: u64) {
        for at in 1..self.stages.len() {
            let [before, stage] = &mut self.stages[at - 1..=at] else { continue };
            if let Some(link) = before.output(self.setup.as_resource(queue)) {
                before.outputs[link].take(count, task == Some(stage.task));
            }
        }
    }

    fn finish(&mut self, job: &Finished) {
        for stage in self.stages.iter_mut().filter(|stage| stage.task == job.task) {
            self.broken |= stage.unread > 0 || stage.unwritten.iter().any(|&left| left > 0);
            if let Some(hints) = &mut self.hints
                && stage.sample != stage.memory
                && job.start > stage.job.release
            {
                hints.late_starts.push((job.task, job.arrival));
            }
            stage.memory = stage.sample;
            if let Handover::Release(ended) = &mut stage.handover {
                ended.push_back(stage.sample);
            }
        }
        if let Some(&Stage { task, sample, job: last, .. }) = self.stages.last()
            && task == job.task
            && sample != UNRELATED
            && !self.broken
        {
            self.deliver(sample, self.setup.tasks[task].shows_at(&last, job.finish).max(job.finish));
        }
    }
}
