//! `hemiola run`.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::common::{self, Status, paragraphs, print, tell, warn, warnings};
use super::page::{self, Spool, System};
use super::planning::{interrupted, with_progress};
use super::startup::Startup;
use super::startup_trials::{Trials, rehearse_failure};
use super::{json, profile, progress, run_report, summary};
use crate::analysis::{Analyzer, Method};
use crate::error::{Error, Result};
use crate::host::{Machine, Report, Run, memory_advice, realtime_advice};
use crate::model::{Choices, Model};
use crate::output;
use crate::plan::{self, Options};
use crate::platform::Platform;
use crate::time::{self, Ns};
use crate::trace::{Ending, LONGEST_BUSY, Verdict};

const EXAMPLES: &str = "\
Examples:
  hemiola run examples/engine.toml
  hemiola run planned.toml --platform platform.toml --duration 60s --trace run.jsonl

Verdicts:
  held       every response was within its bound
  disturbed  some were not, by no more than the time that the host or the kernel was measured
             to take; or real-time scheduling was refused
  violated   a torn read, a job over its wcet, or a response above its bound with no such cause";

/// The longest that planning may delay the first job.
const PLANNING: Duration = Duration::from_millis(900);

/// Measure this machine, plan what is open, run the tasks, and compare with the bounds
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The model file
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// How long jobs keep arriving. Ctrl-C ends the run early
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = positive_duration)]
    duration: Ns,
    /// The costs and limits, as `hemiola profile` writes them [default: measure them first]
    #[arg(long, value_name = "FILE")]
    platform: Option<PathBuf>,
    /// Write every job, and all time taken from the cores, to this file
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Only run the start-up, with this step failing, and show what that stops
    #[arg(long, value_name = "STEP", conflicts_with_all = ["trace", "report"])]
    fail: Option<String>,
    /// End the run if a core stays busy for this long [default: twice the longest bound, 2s to 10s]
    #[arg(long, value_name = "TIME", value_parser = watchdog)]
    watchdog: Option<Ns>,
    #[command(flatten)]
    placement: super::placement::Placement,
    /// Exit with 1 if the run was disturbed
    #[arg(long)]
    strict: bool,
    /// Print one JSON object on one line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    report: page::Flag,
    #[command(flatten)]
    import: crate::formats::Options,
}

fn positive_duration(text: &str) -> std::result::Result<Ns, String> {
    common::duration(text).and_then(|time| if time > 0 { Ok(time) } else { Err("it is zero".into()) })
}

fn watchdog(text: &str) -> std::result::Result<Ns, String> {
    Some(common::duration(text)?)
        .filter(|time| (1_000_000..=LONGEST_BUSY.1).contains(time))
        .ok_or("give 1ms to 10s".into())
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let model = &super::open::model(&arguments.model, &arguments.import)?;
    let given = super::open::given_platform(arguments.platform.as_deref())?;
    common::keep_files(
        "--trace",
        arguments.trace.as_deref(),
        arguments.platform.iter().chain([&arguments.model]),
    )?;
    arguments.report.admit(arguments.platform.iter().chain(&arguments.trace).chain([&arguments.model]))?;
    let cpus = arguments.placement.cpus();
    if (1..model.cores).contains(&cpus.len()) {
        return Err(Error::new(format!(
            "{} needs {} cores, and --cpus names {}",
            model.source.name,
            model.cores,
            cpus.len()
        ))
        .help("name a CPU for each core"));
    }
    let machine = &Machine::probe_within(cpus, arguments.placement.priorities)?;
    machine.admit(model).map_err(|error| {
        super::open::advise_fewer_cores(error, &arguments.model, model, machine.cpus.len())
    })?;
    if let Some(step) = &arguments.fail {
        return rehearse_failure(machine, model, step, arguments.json);
    }

    if !machine.realtime && !model.tasks.is_empty() {
        tell(format_args!("warning: {}", realtime_advice()));
    }
    let platform = &match given {
        Some(platform) => machine.narrow(platform),
        None if model.tasks.is_empty() => machine.narrow(Platform::default()),
        None => profile::quick(machine)?,
    };
    warn(warnings(model, platform));
    let analyzer = &Analyzer::new(model, platform, Method::Tight);
    let (choices, only_without_overheads) = &choose(model, platform, machine)?;
    let analysis = &analyzer.analyze(choices);
    let mut spool = arguments.report.path().map(|_| Spool::new()).transpose()?;
    let run = &mut Run::new(machine, analyzer, choices, analysis, arguments.duration)?
        .with_accesses(spool.is_some());
    if let Some(limit) = arguments.watchdog {
        run.set_watchdog(limit);
    }
    let startup = Startup::in_force(model);
    let trials = Trials::run(machine, startup.as_ref(), arguments.duration)?;
    let report = &arguments.execute(run, spool.as_mut())?;
    if machine.realtime && !report.memory_locked {
        tell(format_args!("warning: {}", memory_advice()));
    }

    let result = || {
        let mut result = json::result(model, choices, analysis);
        run_report::add_json(&mut result, &report.findings);
        for (core, &cpu) in machine.cpus[..model.cores].iter().enumerate() {
            result["cores"][core]["cpu"] = cpu.into();
        }
        result["memory_locked"] = report.memory_locked.into();
        super::pools::add_json(&mut result, model, &report.findings);
        if let Some(startup) = &startup {
            result["startup"] = startup.json();
        }
        super::steps::add_json(&mut result, model, &report.findings.summary.steps);
        trials.add_json(&mut result);
        result
    };
    if arguments.json {
        print(result())?;
    } else {
        let caveat = if *only_without_overheads {
            "\nThis plan would meet every deadline without the overheads."
        } else {
            ""
        };
        let blocks = [
            Some(format!("{}\n{}", summary::heading(model), arguments.setting(model, machine, report))),
            Some(run_report::tasks(model, choices, analysis, &report.findings)),
            super::pools::text(model, &report.findings),
            summary::resources(model, choices, analysis, false),
            run_report::queues(model, analysis, &report.findings),
            Some(format!(
                "{}{caveat}\n{}",
                summary::verdict(model, analysis),
                run_report::facts(model, &report.findings)
            )),
            Some(run_report::verdict(model, analysis, &report.findings, report.watchdog)),
        ];
        let of_steps = [
            startup.as_ref().map(|startup| format!("{}\n{}", startup.heading(), startup.verdict())),
            trials.text(),
            super::steps::text(model, &report.findings.summary.steps),
        ];
        let blocks = of_steps.into_iter().chain(blocks.into_iter().filter(|_| !model.tasks.is_empty()));
        print(paragraphs(blocks))?;
    }
    if let Some((path, spool)) = arguments.report.path().zip(spool) {
        let about = arguments.setting(model, machine, report);
        let (tone, verdict) = page::run_verdict(model, analysis, &report.findings);
        let system = System { command: "run", analyzer, choices, result: result(), about, tone, verdict };
        system.write(path, Some(&mut spool.into_schedule(model)?), &[])?;
    }
    // Costs that were measured without real-time rights say nothing against the model.
    let schedulable =
        analysis.schedulable || !machine.realtime && arguments.platform.is_none() && *only_without_overheads;
    Ok(Status::of(schedulable && arguments.passes(report)))
}

/// Makes the open choices, as `hemiola plan` would in the time that a run can spare. Also says
/// whether they are a second best: a plan that meets the deadlines only without overheads.
///
/// That one is worth running when there is no better, since the closest may overload a core.
fn choose(model: &Model, platform: &Platform, machine: &Machine) -> Result<(Choices, bool)> {
    if let Ok(choices) = model.choices() {
        machine.admit_choices(model, &choices)?;
    }
    let plan = |platform: &Platform, limit| {
        with_progress("planning", limit, |control| plan::plan(model, platform, &Options::default(), control))
    };
    let first = plan(platform, PLANNING)?;
    if first.analysis.schedulable {
        return Ok((first.choices, false));
    }
    let second = plan(&Platform { costs: Platform::default().costs, ..platform.clone() }, PLANNING / 3)?;
    Ok(if second.analysis.schedulable { (second.choices, true) } else { (first.choices, false) })
}

impl Arguments {
    fn execute(&self, run: &Run<'_>, spool: Option<&mut Spool>) -> Result<Report> {
        if interrupted().load(Ordering::Relaxed) {
            return Err(Error::new("interrupted before the first job"));
        }
        let bar = progress::bar("running").with_message("(Ctrl-C stops)");
        bar.set_length(self.duration);
        let watch = |elapsed: Ns| {
            bar.set_position(elapsed.min(self.duration));
            if interrupted().load(Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let mut started = run.start()?;
        let follow = |file: Option<&mut dyn Write>| match spool {
            Some(spool) => started.follow(Some(&mut spool.before(file)), watch),
            None => started.follow(file, watch),
        };
        let Some(path) = &self.trace else { return follow(None).map_err(Error::new) };
        output::write_with(path, |file| follow(Some(file)))
    }

    /// Which costs the bounds include, and how the tasks ran.
    fn setting(&self, model: &Model, machine: &Machine, report: &Report) -> String {
        let costs = match &self.platform {
            Some(path) => format!("Overheads are those of {}.", path.display()),
            None if machine.realtime => "Overheads are the 99th percentiles measured just now.".into(),
            None => "Overheads are the 99th percentiles measured just now, for normal threads.".into(),
        };
        let cpus: Vec<_> = machine.cpus[..model.cores].iter().map(u32::to_string).collect();
        let (length, how) = match report.findings.summary.end {
            Some((at, Ending::Stopped)) => (at.min(self.duration), ", until interrupted"),
            Some((at, Ending::Watchdog)) => (at, ", until the watchdog ended it"),
            _ => (self.duration, ""),
        };
        format!(
            "{costs}\nRan for {} on CPU{} {} {}{how}.",
            time::rounded_down(length),
            if cpus.len() == 1 { "" } else { "s" },
            cpus.join(", "),
            if machine.realtime { "under SCHED_FIFO" } else { "at normal priority" },
        )
    }

    fn passes(&self, report: &Report) -> bool {
        let findings = &report.findings;
        let runaway = findings.realtime && matches!(findings.summary.end, Some((_, Ending::Watchdog)));
        !runaway
            && match findings.verdict() {
                Verdict::Held => true,
                Verdict::Disturbed => !self.strict,
                Verdict::Violated => false,
            }
    }
}
