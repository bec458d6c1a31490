//! The schedule of a model's start-up steps, as part of a result.

use std::time::Duration;

use serde::Serialize;

use super::Listener;
use super::planning::with_line;
use super::system::Joined;
use crate::model::{CoreId, Model, PerStep, StepId};
use crate::startup::{self, Limits, Plan, Schedule};
use crate::time::{self, Ns};

/// `S` is what a command adds to each step.
#[derive(Clone, Serialize)]
pub struct Startup<S = ()> {
    #[serde(flatten)]
    pub overall: Overall,
    pub steps: PerStep<Joined<Step, S>>,
}

#[derive(Clone, Serialize)]
pub struct Overall {
    #[serde(flatten)]
    pub figures: Figures,
    pub sequential_ns: Ns,
    pub critical_path_ns: Ns,
    pub critical_path: Vec<String>,
    #[serde(flatten)]
    pub search: Option<Search>,
    /// What it takes if each free core starts the most urgent step that is ready.
    #[serde(skip)]
    pub dynamic_ns: Ns,
    #[serde(skip)]
    pub written: Written,
    #[serde(skip)]
    pub schedule: Schedule,
    #[serde(skip)]
    pub file: String,
}

#[derive(Clone, Serialize)]
pub struct Figures {
    pub makespan_ns: Ns,
    pub optimal: bool,
    pub lower_bound_ns: Ns,
    #[serde(skip)]
    pub cores: usize,
}

/// What only the search that the user asked for gives.
#[derive(Clone, Serialize)]
pub struct Search {
    pub cut_short: bool,
    pub more_cores: Vec<Wider>,
}

#[derive(Clone, Serialize)]
pub struct Wider {
    #[serde(flatten)]
    pub figures: Figures,
    pub cores: usize,
}

/// The plan that is in the model's file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    None,
    Valid,
    OutOfDate,
}

#[derive(Clone, Serialize)]
pub struct Step {
    pub name: String,
    pub core: CoreId,
    pub start_ns: Ns,
    pub time_ns: Ns,
    pub after: Vec<StepId>,
    #[serde(skip)]
    pub is_tied: bool,
}

impl Figures {
    fn new(plan: &Plan, cores: usize) -> Self {
        let (makespan_ns, lower_bound_ns) = (plan.schedule.makespan, plan.lower_bound);
        Self { makespan_ns, optimal: plan.is_optimal(), lower_bound_ns, cores }
    }
}

impl Startup {
    /// The schedule that the model's steps run by, if it has any.
    pub fn in_force(model: &Model) -> Option<Self> {
        (!model.steps.is_empty())
            .then(|| Self::new(model, startup::in_force(&model.steps, model.cores), None))
    }

    /// Searches for the shortest. It leaves half of `limit` to the tasks, if there are any.
    pub fn search(model: &Model, limit: Duration, listener: &dyn Listener) -> Option<Self> {
        if model.steps.is_empty() {
            return None;
        }
        let share = if model.tasks.is_empty() { limit } else { limit / 2 };
        let (steps, cores) = (&model.steps, model.cores);
        let plan = with_line("planning the start-up", share * 8 / 10, listener, |stop, show| {
            let on_progress = &|best, floor| {
                show(format!("{}, at least {}", time::rounded_up(best), time::rounded_down(floor)));
            };
            startup::plan(steps, cores, &Limits { stop, on_progress, effort: u64::MAX })
        });
        let wider = with_line("trying more cores", share / 10, listener, |stop, _| {
            startup::on_more_cores(steps, cores, &plan, stop)
        });
        let wider =
            wider.into_iter().map(|(cores, plan)| Wider { figures: Figures::new(&plan, cores), cores });
        let search = Search { cut_short: plan.cut_short, more_cores: wider.collect() };
        Some(Self::new(model, plan, Some(search)))
    }

    fn new(model: &Model, plan: Plan, search: Option<Search>) -> Self {
        let (steps, path) = (&model.steps, startup::critical_path(&model.steps));
        let rows = steps.iter_enumerated().map(|(at, step)| Step {
            name: step.name.clone(),
            core: plan.schedule.core[at],
            start_ns: plan.schedule.start[at],
            time_ns: step.time,
            after: step.after.clone(),
            is_tied: step.tied,
        });
        let written = match Schedule::written(steps) {
            Some(_) => Written::Valid,
            None if steps.iter().any(|step| step.planned.is_some()) => Written::OutOfDate,
            None => Written::None,
        };
        Self {
            steps: rows.map(|first| Joined { first, second: () }).collect(),
            overall: Overall {
                figures: Figures::new(&plan, model.cores),
                sequential_ns: steps.iter().map(|step| step.time).sum(),
                critical_path_ns: startup::length(steps, &path),
                critical_path: path.iter().map(|&step| steps[step].name.clone()).collect(),
                search,
                dynamic_ns: Schedule::dynamic(steps, model.cores).makespan,
                written,
                schedule: plan.schedule,
                file: model.source.name.clone(),
            },
        }
    }

    /// `model` with this schedule as its steps' places, so that nothing searches for one again.
    pub fn written_into(&self, model: &Model) -> Model {
        let mut model = model.clone();
        self.overall.schedule.write(&mut model.steps);
        model
    }

    pub fn with_steps<S>(self, detail: impl Fn(StepId) -> S) -> Startup<S> {
        let steps = self.steps.into_iter_enumerated();
        let steps = steps.map(|(at, step)| Joined { first: step.first, second: detail(at) });
        Startup { overall: self.overall, steps: steps.collect() }
    }
}
