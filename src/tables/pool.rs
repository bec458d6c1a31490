//! A task's pool in the executive's tables.

use super::{RING_EVENTS, RING_SPAN};
use crate::model::{CoreId, Model, Task};
use crate::platform::Platform;
use crate::time::Ns;

#[derive(Clone, Debug)]
pub struct PoolRow {
    pub cores: Vec<u32>,
    /// Each stage's number of items, and their time.
    pub stages: Vec<(u32, Ns)>,
    pub stage_cost: Ns,
    pub item_cost: Ns,
    pub trace_events: u32,
}

impl PoolRow {
    pub fn new(model: &Model, platform: &Platform, task: &Task, core: CoreId) -> Option<Self> {
        let pool = task.pool()?;
        let items = pool.stages.iter().map(|stage| stage.items as u32);
        // One thread may have to run all the items.
        let in_a_job: u64 = pool.stages.iter().map(|stage| stage.items + 1).sum();
        let events = in_a_job.saturating_mul(RING_SPAN.div_ceil(task.period));
        Some(Self {
            cores: pool.cores.iter().map(|&core| core.0 as u32).collect(),
            stages: items.zip(platform.item_times(model, pool, core)).collect(),
            stage_cost: platform.pool_cost(pool, core, |costs| costs.pool_stage),
            item_cost: platform.pool_cost(pool, core, |costs| costs.pool_item),
            trace_events: events.clamp(RING_EVENTS.0, RING_EVENTS.1).next_power_of_two() as u32,
        })
    }
}
