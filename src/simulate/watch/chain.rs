//! Follows the samples of a chain's first task down to its last.

use std::collections::VecDeque;

use crate::model::{ChainId, PerTask, ResourceId, TaskId};
use crate::simulate::script::{Finished, Observer};
use crate::simulate::setup::Setup;
use crate::time::Ns;

/// When the first task took the input that a value builds on. `None`: it builds on an initial value.
type Sample = Option<Ns>;

/// The longest latencies that a chain showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    pub reaction: Option<Ns>,
    pub age: Option<Ns>,
}

/// A resource that carries the chain from one task to the next.
struct Link {
    resource: ResourceId,
    /// What its values build on, from the value of write number `first` on. Only a flow keeps several.
    samples: VecDeque<Sample>,
    first: u64,
}

/// One task of the chain.
struct Stage {
    task: TaskId,
    /// The links to the next stage.
    outputs: Vec<Link>,
    /// How many reads and writes each job makes on the chain.
    due: (u64, u64),
    /// How many its oldest job has made.
    made: (u64, u64),
    arrival: Ns,
    /// The oldest input of that job.
    sample: Sample,
}

pub struct ChainWatch<'a> {
    setup: &'a Setup<'a>,
    stages: Vec<Stage>,
    offsets: PerTask<Ns>,
    /// The newest sample that has reached the end.
    delivered: Sample,
    latency: Latency,
    /// A job left out an access on the chain or wrote before it read, so the chain's bounds do not apply.
    broken: bool,
}

impl<'a> ChainWatch<'a> {
    pub fn new(setup: &'a Setup<'a>, chain: ChainId) -> Self {
        let (model, mut stages, mut broken) = (setup.model, Vec::new(), false);
        let tasks = &model.chains[chain].tasks;
        let mut reads = 0;
        for (at, &task) in tasks.iter().enumerate() {
            let links = || tasks.get(at + 1).into_iter().flat_map(|&next| model.links(task, next));
            let mut resources: Vec<_> = links().map(|read| read.resource).collect();
            resources.sort_unstable();
            resources.dedup();
            broken |= resources.is_empty() && at + 1 < tasks.len();
            let writes = resources.iter().map(|&resource| model.tasks[task].writes_of(resource)).sum();
            let outputs =
                resources.iter().map(|&resource| Link { resource, samples: VecDeque::new(), first: 0 });
            let outputs = outputs.collect();
            stages.push(Stage {
                task,
                outputs,
                due: (reads, writes),
                made: (0, 0),
                arrival: 0,
                sample: None,
            });
            reads = links().map(|read| read.count).sum();
        }
        Self { setup, stages, offsets: PerTask::new(), delivered: None, latency: Latency::default(), broken }
    }

    pub fn latency(&self) -> Latency {
        if self.broken { Latency::default() } else { self.latency }
    }

    /// The last task has finished a job that builds on `sample`.
    fn deliver(&mut self, sample: Ns, now: Ns) {
        self.latency.age = self.latency.age.max(Some(now - sample));
        if self.delivered < Some(sample) {
            // An input that changed just after the sample delivered before has waited until now.
            let missed = self.delivered.replace(sample);
            self.latency.reaction = self.latency.reaction.max(missed.map(|missed| now - missed));
        }
    }
}

impl Observer for ChainWatch<'_> {
    fn prepare(&mut self, offsets: &PerTask<Ns>) {
        self.offsets = offsets.clone();
    }

    fn start(&mut self, task: TaskId, arrival: Ns, now: Ns) {
        // The first task may sample anywhere in its job, and the start gives the longest latencies.
        for (at, stage) in self.stages.iter_mut().enumerate().filter(|(_, stage)| stage.task == task) {
            (stage.made, stage.arrival, stage.sample) =
                ((0, 0), arrival, Some(if at == 0 { now } else { Ns::MAX }));
        }
    }

    fn begin_access(&mut self, task: TaskId, access: usize) {
        let access = &self.setup.tasks[task].accesses[access];
        for at in 1..self.stages.len() {
            let [before, stage] = &mut self.stages[at - 1..=at] else { continue };
            if stage.task != task || access.write {
                continue;
            }
            let Some(link) = before.outputs.iter_mut().find(|link| link.resource == access.resource) else {
                continue;
            };
            let sample = match access.delay {
                None => link.samples.back().copied().flatten(),
                Some(delay) => {
                    let source = self.setup.flow_source(&self.offsets, link.resource, delay, stage.arrival);
                    // Later reads go back by one job of the writer at most.
                    while source.is_some_and(|job| link.first + 1 < job) && link.samples.pop_front().is_some()
                    {
                        link.first += 1;
                    }
                    source.and_then(|job| *link.samples.get(job.checked_sub(link.first)? as usize)?)
                }
            };
            stage.sample = stage.sample.min(sample);
            stage.made.0 += 1;
        }
    }

    fn end_access(&mut self, task: TaskId, access: usize) {
        let access = &self.setup.tasks[task].accesses[access];
        for stage in self.stages.iter_mut().filter(|stage| stage.task == task && access.write) {
            if let Some(link) = stage.outputs.iter_mut().find(|link| link.resource == access.resource) {
                if !access.flow {
                    link.samples.clear();
                }
                let informed = stage.made.0 == stage.due.0;
                link.samples.push_back(stage.sample.filter(|_| informed));
                self.broken |= !informed;
                stage.made.1 += 1;
            }
        }
    }

    fn finish(&mut self, job: &Finished) {
        self.broken |= self.stages.iter().any(|stage| stage.task == job.task && stage.made != stage.due);
        if let Some(&Stage { task, sample: Some(sample), .. }) = self.stages.last()
            && task == job.task
            && !self.broken
        {
            self.deliver(sample, job.finish);
        }
    }
}
