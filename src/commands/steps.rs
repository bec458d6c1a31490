//! What became of the start-up steps in a run.

use serde::Serialize;

use super::startup::Startup;
use crate::model::{Model, PerStep};
use crate::time::Ns;
use crate::trace::Steps;

/// The schedule in force, beside what ran.
#[derive(Serialize)]
pub struct Started {
    #[serde(flatten)]
    pub schedule: Startup<End>,
    observed_ns: Option<Ns>,
    /// Only `run` makes these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Trial>,
    #[serde(skip)]
    pub observed: Observed,
}

/// What ran, alone.
#[derive(Serialize)]
pub struct Observed {
    /// When the last step ended, if any ran.
    pub observed_ns: Option<Ns>,
    pub steps: PerStep<Step>,
}

#[derive(Serialize)]
pub struct Step {
    pub name: String,
    pub time_ns: Ns,
    #[serde(flatten)]
    pub end: End,
}

#[derive(Clone, Copy, Serialize)]
pub struct End {
    pub outcome: Progress,
    pub observed_ns: Option<Ns>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Done,
    Failed,
    NotRun,
}

/// What one way of starting took, over all rounds.
#[derive(Serialize)]
pub struct Trial {
    pub order: &'static str,
    pub signal: Option<&'static str>,
    /// Without overheads.
    pub ideal_ns: Ns,
    pub rounds: usize,
    pub min_ns: Option<Ns>,
    pub median_ns: Option<Ns>,
    pub max_ns: Option<Ns>,
    pub handovers: usize,
    pub handover_ns: Option<Ns>,
}

impl Started {
    pub fn new(model: &Model, schedule: Startup, steps: &Steps) -> Self {
        let observed = Observed::new(model, steps);
        let schedule = schedule.with_steps(|at| observed.steps[at].end);
        Self { schedule, observed_ns: observed.observed_ns, runs: Vec::new(), observed }
    }
}

impl Observed {
    pub fn new(model: &Model, steps: &Steps) -> Self {
        let rows = model.steps.iter_enumerated().map(|(at, step)| {
            let ran = steps.get(at);
            let outcome =
                ran.map_or(Progress::NotRun, |ran| if ran.ok { Progress::Done } else { Progress::Failed });
            let end = End { outcome, observed_ns: ran.map(|ran| ran.finish - ran.start) };
            Step { name: step.name.clone(), time_ns: step.time, end }
        });
        Self { observed_ns: steps.length(), steps: rows.collect() }
    }
}
