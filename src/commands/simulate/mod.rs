//! `hemiola simulate`.

mod record;
mod result;

use std::path::Path;

use rayon::prelude::*;

use super::page::Content;
use super::planning::{self, Policy, choose};
use super::startup::Startup;
use super::system::System;
use super::{Context, Listener, files, open};
use crate::analysis::Analyzer;
use crate::cli::simulate::Arguments;
use crate::error::{Error, Result};
use crate::input::{Source, closest, quoted};
use crate::model::Model;
use crate::platform::Platform;
use crate::simulate::{Goal, Report, Schedule, Setup, Simulator, Storage, schedule, search};
use crate::time::{self, Ns};
use crate::trace::Header;
use crate::{output, timeline};
use record::record;
pub use result::{Origin, Simulated};

/// Without --duration, the slowest task has about this many jobs.
const DEFAULT_PERIODS: u64 = 100;
/// A simulation stops after this many steps, without and with --duration.
const MOST_STEPS: [u64; 2] = [10_000_000, 500_000_000];
/// At an effort of 1, the steps that a model's searches share, and the least and most for one search.
const SEARCH_STEPS: u64 = 16_000_000;
const STEPS_FOR_A_GOAL: [u64; 2] = [100_000, 4_000_000];

pub fn run(
    arguments: &Arguments,
    listener: &dyn Listener,
) -> Result<impl Iterator<Item = Result<Simulated>>> {
    let (inputs, page) = (&arguments.inputs, arguments.report.path());
    let (trace, save) = (arguments.trace.as_deref(), arguments.save.as_deref());
    files::only_one(&[("--trace", trace), ("--save", save), ("--report", page)], &inputs.models)?;
    let platform = open::platform(inputs.platform.as_deref(), listener)?.unwrap_or_default();
    Ok(inputs.models.iter().map(move |path| one(arguments, &platform, path, listener)))
}

fn one(
    arguments: &Arguments,
    platform: &Platform,
    path: &Path,
    listener: &dyn Listener,
) -> Result<Simulated> {
    let (model, seed) = (&open::model(path, &arguments.inputs.import, listener)?, arguments.seed);
    let model = &*planning::split(model, platform, listener)?;
    let mut context = Context::new(model, platform, &arguments.inputs.platform);
    let chosen = choose(model, platform, Policy::REPEATABLE, listener)?;
    context.warnings.extend(chosen.warning);
    let (deployment, analyzer) = (&chosen.deployment, &Analyzer::of(&chosen.deployment));
    let bounds = &analyzer.analyze(deployment);
    // The memory of each resource is all that the simulator is told of the analysis.
    let storage = bounds.buffers.iter().map(|one| Storage {
        buffers: one.count,
        fast_readers: one.fast_readers.clone(),
        per_writer: one.per_writer.clone(),
    });
    let simulator = &Simulator { setup: Setup::new(deployment), storage: storage.collect() };
    let header = Header::new("simulate", deployment, bounds);
    let trace = arguments.trace.as_deref().map(|path| (path, &header));
    let mut shown = arguments.report.path().map(|_| timeline::Schedule::new(&header, Some(deployment)));

    let (report, origin) = if arguments.worst || arguments.replay.is_some() {
        let schedules = schedules(arguments, &simulator.setup, listener)?;
        let reports = schedules.par_iter().map(|schedule| simulator.replay(schedule, |_, _, _| ()));
        let reports = reports.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        if let Some(path) = &arguments.save {
            output::write(path, output::Kind::Schedules, schedule::to_toml(&simulator.setup, &schedules)?)?;
        }
        let left = |&(schedule, report): &(&Schedule, &Report)| slack(model, schedule.goal, report);
        let traced = trace.and(schedules.iter().zip(&reports).min_by_key(left)).map(|(schedule, _)| schedule);
        if let Some(schedule) = traced {
            record(trace, None, model, |sink| simulator.replay(schedule, sink))?;
        }
        if let Some(shown) = &mut shown {
            for schedule in &schedules {
                shown.begin_part(format!("the schedule for {}", schedule.goal.name(model)));
                record(None, Some(shown), model, |sink| simulator.replay(schedule, sink))?;
            }
        }
        let traced = traced.map(|schedule| schedule.goal.name(model).to_owned());
        let origin =
            Origin::Schedules { count: schedules.len(), file: arguments.replay.clone(), seed, traced };
        (Report::combined(model, &reports), origin)
    } else {
        let usual = model.tasks.iter().map(|task| task.offset + task.period * DEFAULT_PERIODS).max();
        let duration = arguments.duration.or(usual).unwrap_or(0);
        let steps = MOST_STEPS[usize::from(arguments.duration.is_some())];
        let report =
            record(
                trace,
                shown.as_mut(),
                model,
                |sink| Ok(simulator.by_chance(seed, duration, steps, sink)),
            )?;
        let (file, end) = (&model.source.name, report.end);
        if end < duration && arguments.duration.is_some() {
            let end = time::rounded_down(end);
            context
                .warnings
                .push(format!("{file}: stopped after {end}, at the limit on events or on waiting jobs"));
        }
        (report, Origin::Random { end, seed })
    };
    if let Some((path, mut shown)) = arguments.report.path().zip(shown) {
        let content = Content::of_system(path, analyzer, deployment, Some(shown.timeline(&[])?));
        context.page = Some(Content { startup: Startup::in_force(model), ..content });
    }
    Ok(Simulated::new(System::new(deployment, bounds), &report, origin, context))
}

/// The schedules to replay, or those that a search finds.
fn schedules(arguments: &Arguments, setup: &Setup<'_>, listener: &dyn Listener) -> Result<Vec<Schedule>> {
    let goals = goals(setup.model, arguments.only.as_deref())?;
    if let Some(path) = &arguments.replay {
        let mut schedules = schedule::read(&Source::read(path)?, setup)?;
        schedules.retain(|schedule| goals.contains(&schedule.goal));
        if let (Some(name), true) = (&arguments.only, schedules.is_empty()) {
            let cause = format!("{} has no schedule for {}", path.display(), quoted(name));
            return Err(Error::new(cause).help("leave out --only, or search again with --worst --save FILE"));
        }
        return Ok(schedules);
    }
    let [least, most] = STEPS_FOR_A_GOAL;
    let usual = (SEARCH_STEPS / Goal::all(setup.model).count().max(1) as u64).clamp(least, most);
    let steps = (usual as f64 * arguments.effort.unwrap_or(1.0)) as u64;
    let bar = listener.bar("searching");
    bar.set_length(goals.len() as u64);
    let found = goals.par_iter().map(|&goal| search::worst(setup, goal, arguments.seed, steps));
    Ok(found.inspect(|_| bar.inc(1)).collect())
}

fn goals(model: &Model, only: Option<&str>) -> Result<Vec<Goal>> {
    let goals: Vec<_> =
        Goal::all(model).filter(|goal| only.is_none_or(|name| name == goal.name(model))).collect();
    let Some(name) = only.filter(|_| goals.is_empty()) else { return Ok(goals) };
    let error = Error::new(format!("{} has no task or chain {}", model.source.name, quoted(name)));
    Err(match closest(name, Goal::all(model).map(|goal| goal.name(model))) {
        Some(meant) => error.help(format_args!("did you mean `{meant}`?")),
        None => error.help("give --only the name of a task or a chain"),
    })
}

/// What a schedule leaves of its goal's deadline.
fn slack(model: &Model, goal: Goal, report: &Report) -> i128 {
    let (deadline, time) = match goal {
        Goal::Response(task) => (Some(model.tasks[task].deadline), report.tasks[task].longest),
        Goal::Reaction(chain) => (model.chains[chain].deadline, report.chains[chain].reaction),
        Goal::Age(chain) => (model.chains[chain].age, report.chains[chain].age),
    };
    i128::from(deadline.unwrap_or(Ns::MAX)) - i128::from(time.unwrap_or(0))
}
