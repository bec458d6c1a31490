//! Which executive a plan gets.

use std::borrow::Cow;

use crate::deployment::{Deployment, Protocol};
use crate::error::{Error, Result};
use crate::generate::Target;
use crate::input::{Problems, Span, quoted};
use crate::model::{Communication, Mechanism, Model, Pattern};

/// The tables number most things in 16 bits, and a core's levels in 7.
const MOST_ROWS: usize = 60_000;
const MOST_LEVELS: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Executive {
    /// Constant tables and no heap, for jobs that run to completion
    Static,
    /// The one of `hemiola run`, with a thread for each task
    General,
}

/// What kind of program is generated.
#[derive(Clone, Debug, Default)]
pub struct Form {
    pub is_static: bool,
    /// Whether each core gets an image of its own.
    pub has_images: bool,
    /// Whether it is for another's build, and has no `main`.
    pub is_library: bool,
    /// Why a board gets the general executive, though nobody asked for that.
    pub why_general: Option<String>,
}

/// Something that the static executive cannot run, with its key, and the way out.
struct Obstacle<'a> {
    span: Option<&'a Span>,
    what: String,
    help: &'static str,
}

impl Form {
    /// The static executive wherever it can run the plan. Refuses a plan that needs it and cannot have it.
    pub fn choose(
        deployment: &Deployment<'_>,
        target: &Target,
        wanted: Option<Executive>,
        has_images: bool,
        is_library: bool,
    ) -> Result<Self> {
        let general = Self { is_library, ..Self::default() };
        let needer = match (target.has_threads, has_images, wanted) {
            (false, ..) => Some("`--target bare-metal`"),
            (_, true, _) => Some("`--images`"),
            (.., Some(Executive::Static)) => Some("`--executive static`"),
            (.., Some(Executive::General) | None) => None,
        };
        match (needer, wanted) {
            (Some(needer), _) if !target.has_boards => {
                return Err(Error::new(format!("{needer} is for a board"))
                    .help("add `--target freertos` or `--target bare-metal`"));
            }
            (Some(needer), Some(Executive::General)) => {
                return Err(
                    Error::new(format!("{needer} needs the static executive")).help("remove `--executive`")
                );
            }
            (None, _) if !target.has_boards || wanted.is_some() => return Ok(general),
            _ => {}
        }
        let obstacles = obstacles(deployment);
        let Some(first) = obstacles.first() else {
            return Ok(Self {
                is_static: true,
                has_images: has_images && deployment.model.cores > 1,
                ..general
            });
        };
        let Some(needer) = needer else {
            return Ok(Self { why_general: Some(first.what.clone()), ..general });
        };
        let mut problems = Problems::default();
        for Obstacle { span, what, help } in &obstacles {
            let cause = format!("{needer} cannot run {what}");
            match span {
                Some(span) => problems.add(span, cause).help(help),
                None => return Err(Error::new(cause).help(*help)),
            }
        }
        Err(problems.error(&deployment.model.source))
    }
}

fn obstacles<'a>(deployment: &Deployment<'a>) -> Vec<Obstacle<'a>> {
    const ELSEWHERE: &str = "use `--target freertos` with one image, which has the general executive";
    let model = deployment.model;
    let mut found = Vec::new();
    let mut add = |span, what: String, help| found.push(Obstacle { span, what, help });
    for task in &model.tasks {
        let is_bursty = matches!(task.pattern, Pattern::Burst { .. });
        let keys = [
            (
                task.suspension().is_some(),
                "`suspends`",
                "end the job there, and give the rest to a task with `event`",
            ),
            (task.pool().is_some(), "`pool`", ELSEWHERE),
            (
                task.communication == Communication::Let,
                "`communication = \"let\"`",
                "use resources with `flow`",
            ),
            (task.after().len() > 1, "`after` with several tasks", ELSEWHERE),
            (task.is_event() && is_bursty, "`burst` with `event`", ELSEWHERE),
        ];
        for (_, key, help) in keys.into_iter().filter(|(is_used, ..)| *is_used) {
            add(Some(&task.span), format!("the {key} of {}", quoted(&task.name)), help);
        }
    }
    for (at, resource) in model.resources.iter_enumerated() {
        if Protocol::suspends(deployment.protocol(at)) {
            let what = format!(
                "the `mechanism = \"{}\"` of {}",
                deployment.mechanism(at).name(),
                quoted(&resource.name)
            );
            add(Some(&resource.span), what, "its waiters suspend: use msrp or a wait-free `mechanism`");
        }
    }
    if let Some(step) = model.steps.first() {
        add(Some(&step.span), "a start-up `step`".into(), "call the steps from app_on_start()");
    }
    if !model.bodies.is_empty() {
        add(None, "a model with a `function`".into(), ELSEWHERE);
    }
    let accesses: usize = model.tasks.iter().map(|task| task.accesses.len() + task.transfers.len()).sum();
    let modes = model.tasks.iter().map(|task| task.pattern.modes().len()).max().unwrap_or(0);
    let rows = [model.tasks.len(), accesses, modes, model.resources.len() + model.queues.len()];
    if model.tasks.is_empty() {
        add(None, "a model with no `task`".into(), ELSEWHERE);
    } else if rows.into_iter().any(|count| count > MOST_ROWS) {
        add(None, format!("more than {MOST_ROWS} tasks, accesses, modes or resources"), ELSEWHERE);
    } else if deployment.levels().needed().max(model.cores) > MOST_LEVELS {
        add(None, format!("more than {MOST_LEVELS} `cores`, or values of `priority` on one"), ELSEWHERE);
    }
    found
}

/// `model`, with no mechanism that suspends among the choices of a resource that has another.
pub fn without_suspension(model: &Model) -> Cow<'_, Model> {
    let suspends = |one: &Mechanism| matches!(one, Mechanism::Mpcp | Mechanism::Inherit | Mechanism::Plain);
    let mut narrowed = Cow::Borrowed(model);
    for (at, resource) in model.resources.iter_enumerated() {
        if resource.mechanisms.iter().any(suspends) && !resource.mechanisms.iter().all(suspends) {
            narrowed.to_mut().resources[at].mechanisms.retain(|one| !suspends(one));
        }
    }
    narrowed
}
