//! The start-up steps in the executive's tables.

use crate::model::{Model, PerStep};
use crate::startup::{self, Schedule};
use crate::time::Ns;

#[derive(Clone, Debug)]
pub struct StartupRows {
    pub steps: PerStep<StepRow>,
    /// The plan's order of starts.
    pub sequence: Vec<u32>,
    /// The order in which a dynamic start-up prefers the steps.
    pub by_urgency: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct StepRow {
    pub time: Ns,
    pub after: Vec<u32>,
    /// Empty unless it is tied.
    pub cores: Vec<u32>,
    /// Its core in the plan.
    pub core: u32,
}

impl StartupRows {
    /// `None` if the model has no steps.
    pub fn new(model: &Model) -> Option<Self> {
        let steps = &model.steps;
        if steps.is_empty() {
            return None;
        }
        let schedule =
            Schedule::written(steps).unwrap_or_else(|| startup::in_force(steps, model.cores).schedule);
        let rows = steps.iter().zip(&schedule.core).map(|(step, &core)| StepRow {
            time: step.time,
            after: narrow(&step.after),
            cores: if step.tied { narrow(&step.cores) } else { Vec::new() },
            core: core.0 as u32,
        });
        Some(Self {
            steps: rows.collect(),
            sequence: narrow(&schedule.sequence),
            by_urgency: narrow(&startup::by_urgency(steps)),
        })
    }
}

fn narrow(ids: &[impl Copy + Into<usize>]) -> Vec<u32> {
    ids.iter().map(|&id| id.into() as u32).collect()
}
