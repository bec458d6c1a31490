//! `hemiola simulate`.

mod record;
mod show;

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use super::common::{self, Inputs, Outcome, Status, keep_files, warnings};
use super::page::{self, System};
use crate::analysis::{Analysis, Analyzer, Method};
use crate::error::{Error, Result};
use crate::input::{Source, closest, quoted};
use crate::model::{Choices, Model};
use crate::output;
use crate::plan;
use crate::platform::Platform;
use crate::render::page::Tone;
use crate::simulate::{Goal, Report, Schedule, Setup, Simulator, Storage, schedule, search};
use crate::time::{self, Ns};
use crate::trace::Header;
use record::record;
use show::Findings;

/// The longest that planning may take.
const PLANNING: Duration = Duration::from_secs(10);
/// Without --duration, the slowest task has about this many jobs.
const DEFAULT_PERIODS: u64 = 100;
/// A simulation stops after this many steps, without and with --duration.
const MOST_STEPS: [u64; 2] = [10_000_000, 500_000_000];
/// At an effort of 1, the steps that a model's searches share, and the least and most for one search.
const SEARCH_STEPS: u64 = 16_000_000;
const STEPS_FOR_A_GOAL: [u64; 2] = [100_000, 4_000_000];

const EXAMPLES: &str = "\
Examples:
  hemiola simulate examples/pedal.toml --duration 10s --trace pedal.jsonl
  hemiola simulate examples/pedal.toml --worst --save worst.toml
  hemiola simulate examples/pedal.toml --replay worst.toml --only torque --trace torque.jsonl";

/// Simulate a schedule, or search for the longest responses
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("schedules").args(["worst", "replay"]))]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// Search for each task's longest response and each chain's longest reaction
    #[arg(long)]
    worst: bool,
    /// The same seed gives the same result on every machine
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "replay")]
    seed: u64,
    /// How much time to simulate [default: 100 periods of the slowest task]
    #[arg(long, value_name = "TIME", value_parser = duration, conflicts_with = "schedules")]
    duration: Option<Ns>,
    /// How long --worst searches, as a multiple of the default
    #[arg(long, value_name = "FACTOR", value_parser = effort, requires = "worst", conflicts_with = "replay")]
    effort: Option<f64>,
    /// Write the schedules that --worst finds
    #[arg(long, value_name = "FILE", requires = "worst", conflicts_with = "replay")]
    save: Option<PathBuf>,
    /// Simulate the schedules that --save wrote
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Search or replay for only this task or chain
    #[arg(long, value_name = "NAME", requires = "schedules")]
    only: Option<String>,
    /// Write the trace. Of several schedules, that of the one closest to its deadline
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    report: page::Flag,
}

fn duration(text: &str) -> std::result::Result<Ns, String> {
    common::duration(text).and_then(|time| if time > 0 { Ok(time) } else { Err("it is zero".into()) })
}

fn effort(text: &str) -> std::result::Result<f64, String> {
    let factor = text.trim().parse().ok().filter(|&factor| factor > 0.0 && factor <= 1e6);
    factor.ok_or_else(|| "give a number above 0 and up to 1000000, such as 0.1 or 10".into())
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let inputs = &arguments.inputs;
    inputs.only_one("--trace", arguments.trace.as_deref())?;
    inputs.only_one("--save", arguments.save.as_deref())?;
    refuse_overwriting(arguments)?;
    let platform = inputs.platform()?;
    inputs.print_all(inputs.models.iter().map(|path| one(arguments, &platform, path)))
}

fn refuse_overwriting(arguments: &Arguments) -> Result<()> {
    let inputs = arguments.inputs.models.iter().chain(&arguments.inputs.platform).chain(&arguments.replay);
    let others = [&arguments.replay, &arguments.save, &arguments.trace];
    arguments.report.admit_for(&arguments.inputs, others.into_iter().flatten())?;
    keep_files("--save", arguments.save.as_deref(), inputs.clone())?;
    keep_files("--trace", arguments.trace.as_deref(), inputs.chain(&arguments.save))
}

fn one(arguments: &Arguments, platform: &Platform, path: &Path) -> Result<Outcome> {
    let model = &super::open::model(path, &arguments.inputs.import)?;
    let mut warnings = warnings(model, platform);
    let choices = &choose(model, platform, &mut warnings)?;
    let analyzer = &Analyzer::new(model, platform, Method::Tight);
    let analysis = &analyzer.analyze(choices);
    let simulator = &Simulator { setup: Setup::new(model, platform, choices), storage: storage(analysis) };
    let header = Header::new("simulate", model, choices, analysis, platform);
    let trace = arguments.trace.as_deref().map(|path| (path, &header));
    let mut shown = arguments.report.path().map(|_| crate::timeline::Schedule::new(&header, Some(model)));

    let (report, what) = if arguments.worst || arguments.replay.is_some() {
        let schedules = schedules(arguments, &simulator.setup)?;
        let reports = schedules.par_iter().map(|schedule| simulator.replay(schedule, |_, _, _| ()));
        let reports = reports.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        if let Some(path) = &arguments.save {
            output::write(path, schedule::to_toml(&simulator.setup, &schedules)?)?;
        }
        let mut what = show::origin(arguments.replay.as_deref(), schedules.len(), arguments.seed);
        let closest = schedules
            .iter()
            .zip(&reports)
            .min_by_key(|(schedule, report)| slack(model, schedule.goal, report));
        if let (Some(_), Some((schedule, _))) = (trace, closest) {
            record(trace, None, model, |sink| simulator.replay(schedule, sink))?;
            what += &format!(" The trace is of the one for {}.", quoted(schedule.goal.name(model)));
        }
        if let Some(shown) = &mut shown {
            for schedule in &schedules {
                shown.begin_part(format!("the schedule for {}", schedule.goal.name(model)));
                record(None, Some(shown), model, |sink| simulator.replay(schedule, sink))?;
            }
        }
        (Report::combined(model, &reports), what)
    } else {
        let usual = model.tasks.iter().map(|task| task.offset + task.period * DEFAULT_PERIODS).max();
        let duration = arguments.duration.or(usual).unwrap_or(0);
        let steps = MOST_STEPS[usize::from(arguments.duration.is_some())];
        let report = record(trace, shown.as_mut(), model, |sink| {
            Ok(simulator.by_chance(arguments.seed, duration, steps, sink))
        })?;
        let simulated = time::rounded_down(report.end);
        if report.end < duration && arguments.duration.is_some() {
            let file = &model.source.name;
            warnings.push(format!(
                "{file}: stopped after {simulated}, at the limit on events or on waiting jobs"
            ));
        }
        (report, format!("Simulated {simulated} with seed {}.", arguments.seed))
    };

    let findings = Findings { model, choices, analysis, report: &report };
    let about = format!("{}\n{what}", arguments.inputs.platform_line());
    if let Some(path) = arguments.report.path() {
        let (result, tone, verdict) =
            (findings.json(), Tone::of(findings.all_holds()), findings.page_verdict());
        let system =
            System { command: "simulate", analyzer, choices, result, about: about.clone(), tone, verdict };
        system.write(path, shown.as_mut(), &[])?;
    }
    let text = if arguments.inputs.json { findings.json().to_string() } else { findings.text(&about) };
    Ok(Outcome { status: Status::of(findings.all_holds()), text, warnings })
}

/// The model's choices, with those that it leaves open made as `hemiola plan` makes them.
pub fn choose(model: &Model, platform: &Platform, warnings: &mut Vec<String>) -> Result<Choices> {
    if model.choices().is_ok() {
        return platform.choices_of(model);
    }
    let file = &model.source.name;
    common::tell(format_args!("note: {file} leaves choices open, so it is planned first"));
    let plan = plan::plan(model, platform, &plan::Options::default(), &plan::Control::within(PLANNING))?;
    if plan.cut_short {
        warnings.push(format!(
            "{file}: planning ran out of time, so it may choose differently next time. Fix the choices with \
             `hemiola plan {file} -o planned.toml`"
        ));
    }
    Ok(plan.choices)
}

/// The memory that the analysis gives each resource: all that the simulator is told of it.
fn storage(analysis: &Analysis) -> Vec<Storage> {
    let each = analysis.buffers.iter();
    each.map(|buffers| Storage { buffers: buffers.count, fast_readers: buffers.fast_readers.clone() })
        .collect()
}

/// The schedules to replay, or those that a search finds.
fn schedules(arguments: &Arguments, setup: &Setup<'_>) -> Result<Vec<Schedule>> {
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
    let style = ProgressStyle::with_template("searching {bar:30} {pos}/{len}");
    let progress = ProgressBar::new(goals.len() as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let found = goals.par_iter().map(|&goal| search::worst(setup, goal, arguments.seed, steps));
    let found = found.inspect(|_| progress.inc(1)).collect();
    progress.finish_and_clear();
    Ok(found)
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
    };
    i128::from(deadline.unwrap_or(Ns::MAX)) - i128::from(time.unwrap_or(0))
}
