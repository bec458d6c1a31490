//! What a simulation does to the data: the values in buffers, and the latencies of chains.

mod chain;
mod lifetimes;
mod link;
mod ring;
mod stamped;
mod values;

pub use chain::{ChainWatch, Hints, Latency};
pub use values::{Faults, Storage, Values};

use typed_index_collections::ti_vec;

use super::script::{Finished, Job, Made, Observer};
use super::setup::Setup;
use crate::model::{ChainId, PerChain, PerQueue, PerResource, PerTask, QueueId, TaskId};
use crate::time::Ns;

/// Follows every resource and every chain, and hands each finished job to `sink`.
pub struct Watch<'a, F> {
    pub values: Values<'a>,
    pub chains: PerChain<ChainWatch<'a>>,
    /// The chains that each task bears on.
    chains_of: PerTask<Vec<ChainId>>,
    chains_through: PerQueue<Vec<ChainId>>,
    /// The accesses of each task's oldest job.
    pub made: PerTask<Vec<Made>>,
    sink: F,
}

impl<'a, F> Watch<'a, F> {
    pub fn new(setup: &'a Setup<'a>, storage: &'a PerResource<Storage>, sink: F) -> Self {
        let mut chains_of: PerTask<_> = ti_vec![Vec::new(); setup.tasks.len()];
        let chains: PerChain<_> =
            setup.model.chains.keys().map(|chain| ChainWatch::new(setup, chain)).collect();
        for (at, chain) in chains.iter_enumerated() {
            chain.concerned().for_each(|task| chains_of[task].push(at));
        }
        chains_of.iter_mut().for_each(Vec::dedup);
        let mut chains_through: PerQueue<_> = ti_vec![Vec::new(); setup.model.queues.len()];
        for at in chains.keys() {
            setup.queues_of(at).for_each(|queue| chains_through[queue].push(at));
        }
        chains_through.iter_mut().for_each(Vec::dedup);
        Self {
            values: Values::new(setup, storage),
            chains,
            chains_of,
            chains_through,
            made: ti_vec![Vec::new(); setup.tasks.len()],
            sink,
        }
    }

    fn tell(&mut self, task: TaskId, event: impl Fn(&mut dyn Observer)) {
        event(&mut self.values);
        self.chains_of[task].iter().for_each(|&chain| event(&mut self.chains[chain]));
    }
}

impl<F: FnMut(&Finished, &[Made], Faults)> Observer for Watch<'_, F> {
    fn prepare(&mut self, offsets: &PerTask<Ns>) {
        self.values.prepare(offsets);
        self.chains.iter_mut().for_each(|chain| chain.prepare(offsets));
    }

    fn pass(&mut self, time: Ns) {
        self.values.pass(time);
    }

    fn start(&mut self, task: TaskId, job: &Job, now: Ns) {
        self.tell(task, |observer| observer.start(task, job, now));
    }

    fn begin_access(&mut self, task: TaskId, access: usize, now: Ns) {
        self.tell(task, |observer| observer.begin_access(task, access, now));
    }

    fn end_access(&mut self, task: TaskId, access: usize, job: &Job, now: Ns) {
        self.tell(task, |observer| observer.end_access(task, access, job, now));
    }

    fn sent(&mut self, task: TaskId, queue: QueueId) {
        self.chains_through[queue].iter().for_each(|&chain| self.chains[chain].sent(task, queue));
    }

    fn taken(&mut self, task: Option<TaskId>, queue: QueueId, count: u64) {
        self.chains_through[queue].iter().for_each(|&chain| self.chains[chain].taken(task, queue, count));
    }

    fn made(&mut self, task: TaskId, access: &Made) {
        self.made[task].push(*access);
    }

    fn finish(&mut self, job: &Finished) {
        self.tell(job.task, |observer| observer.finish(job));
        (self.sink)(job, &self.made[job.task], self.values.faults_of(job.task));
        self.made[job.task].clear();
    }
}
