//! `hemiola plan`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::causes::{Causes, Factor};
use super::files::{self, is_same_file};
use super::page::Content;
use super::planning::{Slack, with_progress};
use super::startup::Startup;
use super::system::{Detailed, System};
use super::{Context, Listener, Outcome, open};
use crate::analysis::{Analyzer, Late};
use crate::cli::plan::Arguments;
use crate::deployment::Deployment;
use crate::error::{Error, Result};
use crate::input::quoted;
use crate::model::{Model, PerResource, PerTask};
use crate::output::{self, Kind, Standing};
use crate::plan::{self, Control, Method, Objective, Obstacle, Options, Plan, Reason, Score};
use crate::platform::Platform;

/// Only a model with thousands of resources needs this long.
const TIME_FOR_REASONS: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub struct Planned {
    #[serde(flatten)]
    pub rows: Detailed<(), Option<Buffered>>,
    /// For the tasks and the start-up together.
    optimal: bool,
    lower_bound_bytes: Option<u64>,
    search: &'static str,
    cut_short: bool,
    pub cores_used: usize,
    least_slack: Option<Slack>,
    #[serde(flatten)]
    pub failure: Option<Failure>,
    #[serde(flatten)]
    pub trade_off: Option<TradeOff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup: Option<Startup>,
    #[serde(skip)]
    pub options: Options,
    #[serde(skip)]
    pub plan: Plan,
    #[serde(skip)]
    pub context: Context,
}

/// A resource that takes more memory than a lock would.
#[derive(Clone, Serialize)]
pub struct Buffered {
    pub why_not_a_lock: String,
    #[serde(skip)]
    pub extra_bytes: u64,
}

/// What would have to change for the closest plan to hold.
#[derive(Serialize)]
pub struct Failure {
    pub execution_factor: Factor,
    #[serde(skip)]
    pub causes: PerTask<Causes>,
    #[serde(skip)]
    pub cores_for_load: usize,
}

#[derive(Serialize)]
pub struct TradeOff {
    pub trade_off: Vec<Point>,
    /// `None` if no task could move to it.
    pub one_more_core: Option<Vec<Point>>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Point {
    pub memory_bytes: u64,
    pub least_slack: Slack,
}

impl Outcome for Planned {
    fn passes(&self) -> bool {
        self.failure.is_none()
    }

    fn warnings(&self) -> &[String] {
        &self.context.warnings
    }
}

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<impl Iterator<Item = Result<Planned>>> {
    let Arguments { ref inputs, method, objective, memory_budget, .. } = *arguments;
    let (output, page) = (arguments.output.as_deref(), arguments.report.path());
    files::only_one(&[("-o", output), ("--report", page)], &inputs.models)?;
    let platform = open::platform(inputs.platform.as_deref(), listener)?.unwrap_or_default();
    if method == Method::Greedy && objective == Objective::Slack {
        return Err(Error::new("the greedy method only saves memory").help("remove --method or --objective"));
    }
    let options = Options { method, objective, memory_budget };
    Ok(inputs.models.iter().map(move |path| one(arguments, &platform, options, path, listener)))
}

/// Whether `output` is the model itself, into which the choices are then written.
pub fn is_in_place(output: &Path, models: &[PathBuf]) -> bool {
    models.iter().any(|model| is_same_file(output, model) && !open::is_imported(model))
}

fn one(
    arguments: &Arguments,
    platform: &Platform,
    options: Options,
    path: &Path,
    listener: &dyn Listener,
) -> Result<Planned> {
    let model = &open::model(path, &arguments.inputs.import, listener)?;
    let (limit, began) = (Duration::from_nanos(arguments.time_limit), Instant::now());
    let startup = Startup::search(model, limit, listener);
    let left = limit.saturating_sub(began.elapsed()).max(limit / 2);
    let plan =
        with_progress("planning", left, listener, |control| plan::plan(model, platform, &options, control))?;
    let weigh = |control: &Control<'_>| plan::trade_off(model, platform, &plan, control);
    let weighed = arguments
        .trade_off
        .then(|| with_progress("weighing memory, slack and cores", limit, listener, weigh));

    let mut context = Context::new(model, platform, &arguments.inputs.platform);
    if let Some(file) = &arguments.output {
        let name = file.display();
        if plan.score.is_none() && is_same_file(file, path) {
            context
                .warnings
                .push(format!("{name} is left as it was, since there is no plan to put in its place"));
        } else {
            let with_steps = startup.as_ref().map(|startup| startup.written_into(model));
            let text = with_steps.as_ref().unwrap_or(model).text_with(&plan.choices)?;
            if is_same_file(file, path) && Kind::Plan.standing(file) != Standing::Untouched {
                output::write_unstamped(file, text)?;
            } else {
                output::write(file, Kind::Plan, text)?;
            }
            context
                .warnings
                .extend(plan.score.is_none().then(|| format!("{name} holds only the closest plan")));
        }
    }
    let (mut resources, control) =
        (PerResource::from(vec![None; model.resources.len()]), Control::within(TIME_FOR_REASONS));
    for reason in plan::reasons(model, platform, &plan, options.objective == Objective::Slack, &control) {
        resources[reason.resource] =
            Some(Buffered { why_not_a_lock: why(model, &reason), extra_bytes: reason.extra_bytes });
    }
    let deployment = &Deployment::new(model, platform, plan.choices.clone());
    let analyzer = Analyzer::of(deployment);
    context.page = arguments.report.path().map(|path| Content::of_system(path, &analyzer, deployment, None));
    let point = |score: &Score| Point { memory_bytes: score.memory, least_slack: Slack(score.slack) };
    Ok(Planned {
        rows: Detailed { resources, ..System::new(deployment, &plan.bounds).into() },
        optimal: plan.is_optimal() && startup.iter().all(|startup| startup.overall.figures.optimal),
        lower_bound_bytes: (plan.lower_bound < u64::MAX).then_some(plan.lower_bound),
        search: match (plan.score, plan.proved) {
            (Some(_), _) => "found",
            (None, true) => "none_exists",
            (None, false) => "none_found",
        },
        cut_short: plan.cut_short,
        cores_used: plan.cores_used(),
        least_slack: plan.score.map(|score| Slack(score.slack)),
        failure: plan.score.is_none().then(|| Failure {
            execution_factor: Factor(analyzer.factor(deployment)),
            causes: analyzer
                .explain(deployment, 1)
                .1
                .iter()
                .map(|parts| Causes::new(model, parts, false))
                .collect(),
            cores_for_load: plan::cores_for_load(model, platform),
        }),
        trade_off: weighed.map(|weighed| TradeOff {
            trade_off: weighed.curve.iter().map(point).collect(),
            one_more_core: weighed.one_more_core.map(|scores| scores.iter().flatten().map(point).collect()),
        }),
        startup,
        options,
        plan,
        context,
    })
}

fn why(model: &Model, reason: &Reason) -> String {
    let consequence = |obstacle| match obstacle {
        Obstacle::Late(Late::Task(task)) => {
            format!("would make {} late", quoted(&model.tasks[task].name))
        }
        Obstacle::Late(Late::Chain(chain)) => {
            format!("would make the chain {} late", quoted(&model.chains[chain].name))
        }
        Obstacle::Late(Late::Queue(queue)) => {
            format!("could make {} overflow", quoted(&model.queues[queue].name))
        }
        Obstacle::TooManyLevels => "would need more priority levels than the platform has".into(),
        Obstacle::MoreBuffers => "would cost as much in other resources' buffers".into(),
        Obstacle::LessSlack => "would leave less slack".into(),
        Obstacle::Unexamined => "may work, but the time ran out".into(),
        Obstacle::Untried => "would work, but the search did not get to it".into(),
    };
    match reason.obstacles[..] {
        [] if model.resources[reason.resource].flow => "a flow cannot be one".into(),
        [] => "the model allows it none".into(),
        [(_, one), (_, other)] if one == other => format!("either lock {}", consequence(one)),
        ref each => each
            .iter()
            .map(|&(lock, obstacle)| format!("{lock} {}", consequence(obstacle)))
            .collect::<Vec<_>>()
            .join(", and "),
    }
}
