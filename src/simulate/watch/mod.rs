//! What a simulation does to the data: the values in buffers, and the latencies of chains.

mod chain;
mod ring;
mod values;

pub use chain::{ChainWatch, Latency};
pub use values::{Faults, Storage, Values};

use typed_index_collections::ti_vec;

use super::script::{Finished, Made, Observer};
use super::setup::Setup;
use crate::model::{ChainId, PerChain, PerResource, PerTask, TaskId};
use crate::time::Ns;

/// Follows every resource and every chain, and hands each finished job to `sink`.
pub struct Watch<'a, F> {
    pub values: Values<'a>,
    pub chains: PerChain<ChainWatch<'a>>,
    /// The chains that each task is in.
    chains_of: PerTask<Vec<ChainId>>,
    /// The accesses of each task's oldest job.
    pub made: PerTask<Vec<Made>>,
    sink: F,
}

impl<'a, F> Watch<'a, F> {
    pub fn new(setup: &'a Setup<'a>, storage: &'a PerResource<Storage>, sink: F) -> Self {
        let mut chains_of: PerTask<_> = ti_vec![Vec::new(); setup.tasks.len()];
        for (at, chain) in setup.model.chains.iter_enumerated() {
            chain.tasks.iter().for_each(|&task| chains_of[task].push(at));
        }
        chains_of.iter_mut().for_each(Vec::dedup);
        let chains = setup.model.chains.keys().map(|chain| ChainWatch::new(setup, chain)).collect();
        Self {
            values: Values::new(setup, storage),
            chains,
            chains_of,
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

    fn start(&mut self, task: TaskId, arrival: Ns, now: Ns) {
        self.tell(task, |observer| observer.start(task, arrival, now));
    }

    fn begin_access(&mut self, task: TaskId, access: usize) {
        self.tell(task, |observer| observer.begin_access(task, access));
    }

    fn end_access(&mut self, task: TaskId, access: usize) {
        self.tell(task, |observer| observer.end_access(task, access));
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
