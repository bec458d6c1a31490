//! What a pool's work takes on the slowest of its cores.

use super::{Costs, Platform};
use crate::model::{CoreId, Model, Pool};
use crate::time::Ns;

impl Platform {
    /// The longest that an item of each stage executes, if the pool's task is on `core`.
    pub(crate) fn item_times(&self, model: &Model, pool: &Pool, core: CoreId) -> Vec<Ns> {
        let time = |time| pool.slowest(core, |core| self.slowed(model, time, core));
        pool.stages.iter().map(|stage| time(stage.time)).collect()
    }

    /// The most that this cost is for any of the pool's threads.
    pub(crate) fn pool_cost(&self, pool: &Pool, core: CoreId, cost: fn(&Costs) -> Ns) -> Ns {
        pool.slowest(core, |core| cost(self.costs_on(core)))
    }
}

impl Pool {
    pub(super) fn slowest(&self, own: CoreId, time: impl Fn(CoreId) -> Ns) -> Ns {
        self.cores.iter().map(|&core| time(core)).fold(time(own), Ns::max)
    }
}
