//! `hemiola check`.

use std::path::PathBuf;

use serde_json::Value;

use super::common::{self, Status, paragraphs, print, tell, warn};
use super::page::{self, Checked};
use super::{conduct, json, pools, run_report, summary};
use crate::error::{Error, Result};
use crate::input::listed;
use crate::model::Model;
use crate::output;
use crate::platform::Platform;
use crate::report::Schedule;
use crate::time;
use crate::trace::{Cause, Ending, Findings, Recording, Verdict, longest_busy, measured_times};

const EXAMPLES: &str = "\
Examples:
  hemiola check model.toml run.jsonl
  hemiola check model.toml serial.log --update --margin 50

Exit status:
  0  nothing was violated, and no deadline was missed
  1  something was, or the model is not schedulable
  2  the input or the request is wrong";

/// Hold the trace of a program against its model, and write the measured times into that
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The model file
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// What `app --trace` wrote, or a log of a target's serial line
    #[arg(value_name = "TRACE")]
    trace: PathBuf,
    /// The costs and limits [default: those that the program was built with]
    #[arg(long, value_name = "FILE")]
    platform: Option<PathBuf>,
    /// First write the measured times into the model, marked as measured
    #[arg(long)]
    update: bool,
    /// What --update adds to the longest times that were seen
    #[arg(long, value_name = "PERCENT", default_value = "25", requires = "update", value_parser = percent)]
    margin: u64,
    /// Let deadlines be missed if the time that the host or the kernel took explains it
    #[arg(long)]
    allow_disturbed: bool,
    /// Print one JSON object on one line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    report: page::Flag,
    #[command(flatten)]
    import: crate::formats::Options,
}

pub fn percent(text: &str) -> std::result::Result<u64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).trim().parse().ok();
    number.filter(|&percent| percent <= 10_000).ok_or("give a whole number from 0 to 10000")
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    arguments.report.admit(arguments.platform.iter().chain([&arguments.model, &arguments.trace]))?;
    let mut model = super::open::model(&arguments.model, &arguments.import)?;
    let platform = super::open::given_platform(arguments.platform.as_deref())?;
    let mut changes = None;
    if arguments.update {
        let updated = arguments.update(&model, platform.clone())?;
        changes = Some(conduct::changes(&model, &updated, arguments.margin));
        model = updated;
    }
    let model = &model;
    let recording = &mut Recording::open(&arguments.trace, model, platform)?;
    let mut schedule = arguments.report.path().map(|_| Schedule::new(&recording.header, Some(model)));
    let findings = &arguments.judge(recording, schedule.as_mut())?;
    let recording = &*recording;
    let Recording { choices, analysis, .. } = recording;
    warn(warnings(recording, findings));

    if arguments.json {
        changes.iter().for_each(tell);
        print(result(recording, findings))?;
    } else {
        let blocks = [
            changes,
            Some(format!("{}\n{}", summary::heading(model), arguments.setting(recording, findings))),
            Some(run_report::tasks(model, choices, analysis, findings)),
            Some(conduct::executions(model, choices, findings)),
            pools::text(model, findings),
            conduct::sections(model, findings),
            run_report::queues(model, analysis, findings),
            conduct::chains(model, analysis, findings),
            Some(format!("{}\n{}", summary::verdict(model, analysis), run_report::facts(model, findings))),
            Some(run_report::verdict(model, analysis, findings, longest_busy(model, analysis))),
            arguments.advice(model, findings),
        ];
        let steps = &findings.summary.steps;
        let of_steps = [super::steps::text(model, steps), super::steps::slow(model, steps)];
        let of_tasks = blocks.into_iter().filter(|_| !model.tasks.is_empty() && steps.failures() == 0);
        print(paragraphs(of_steps.into_iter().chain(of_tasks)))?;
    }
    if let Some((path, schedule)) = arguments.report.path().zip(schedule.as_mut()) {
        Checked { command: "check", recording, findings, about: arguments.setting(recording, findings) }
            .write(path, schedule, &[])?;
    }
    Ok(Status::of(analysis.schedulable && arguments.passes(model, findings)))
}

pub fn result(recording: &Recording<'_>, findings: &Findings) -> Value {
    let Recording { model, choices, analysis, .. } = recording;
    let mut result = json::result(model, choices, analysis);
    run_report::add_json(&mut result, findings);
    pools::add_json(&mut result, model, findings);
    conduct::add_json(&mut result, model, findings);
    if let Some(startup) = super::startup::Startup::in_force(model) {
        result["startup"] = startup.json();
    }
    super::steps::add_json(&mut result, model, &findings.summary.steps);
    result
}

impl Arguments {
    fn judge(&self, recording: &mut Recording<'_>, mut schedule: Option<&mut Schedule>) -> Result<Findings> {
        let findings =
            recording.judge(|event| schedule.iter_mut().for_each(|schedule| schedule.add(event)))?;
        if !recording.model.tasks.is_empty()
            && findings.summary.steps.failures() == 0
            && findings.summary.tasks.iter().all(|task| task.observed.is_none())
        {
            return Err(Error::new(format!("{} holds no job", self.trace.display()))
                .help("run the program for longer"));
        }
        Ok(findings)
    }

    fn update(&self, model: &Model, platform: Option<Platform>) -> Result<Model> {
        super::open::keep_imported("--update", Some(&self.model), std::slice::from_ref(&self.model))?;
        common::keep_files("--update", Some(&self.model), self.platform.iter().chain([&self.trace]))?;
        if self.trace.exists() && !self.trace.is_file() {
            return Err(
                Error::new("--update reads the trace twice, so it needs a file").help("save the trace first")
            );
        }
        let mut recording = Recording::open(&self.trace, model, platform)?;
        let findings = self.judge(&mut recording, None)?;
        let times = measured_times(model, &recording.choices, &findings, self.margin);
        if times.iter().all(Option::is_none) {
            return Err(Error::new("no job in the trace ran your own code, so there is nothing to write")
                .help("fill in the files in user/tasks, then build and run the program again"));
        }
        let text = model.text_with_times(&times)?;
        let updated = Model::parse(&model.source.name, &text).map_err(|error| {
            error.help("that is the model with the measured times, which was not written")
        })?;
        output::write(&self.model, text)?;
        Ok(updated)
    }

    fn setting(&self, recording: &Recording<'_>, findings: &Findings) -> String {
        let costs = match &self.platform {
            Some(path) => format!("those of {}", path.display()),
            None if recording.is_of_marks() => "zero, since no --platform is given".into(),
            None if recording.platform.costs == Platform::default().costs => {
                "zero, since the program was built with no --platform".into()
            }
            None => "those that the program was built with".into(),
        };
        let length = match findings.summary.end {
            Some((at, _)) => format!("covers {}", time::rounded_down(at)),
            None => format!("was cut short after {}", time::rounded_down(findings.summary.last_finish())),
        };
        let how = if findings.realtime { "under real-time scheduling" } else { "at normal priority" };
        format!("Overheads are {costs}.\n{} {length}, {how}.", self.trace.display())
    }

    fn advice(&self, model: &Model, findings: &Findings) -> Option<String> {
        if findings.jobs_over_wcet() + findings.breaches() > 0 && !self.update {
            Some("If the program is right and the model is not, add --update.".into())
        } else if findings.count(Cause::Unexplained) > 0 {
            Some(
                "Look for a job that blocks, on I/O or a mutex, and for overheads that the platform lacks."
                    .into(),
            )
        } else if findings.verdict() == Verdict::Disturbed
            && findings.has_missed(model)
            && !self.allow_disturbed
        {
            Some(
                "A missed deadline fails the check. To let a disturbed run pass, add --allow-disturbed."
                    .into(),
            )
        } else {
            None
        }
    }

    fn passes(&self, model: &Model, findings: &Findings) -> bool {
        let is_excused = self.allow_disturbed && findings.verdict() == Verdict::Disturbed;
        findings.verdict() != Verdict::Violated
            && !matches!(findings.summary.end, Some((_, Ending::Watchdog)))
            && (is_excused || !findings.has_missed(model))
    }
}

pub fn warnings(recording: &Recording<'_>, findings: &Findings) -> Vec<String> {
    let mut warnings = common::warnings(recording.model, &recording.platform);
    if findings.summary.end.is_none() {
        warnings.push("the trace has no end: the program crashed, was killed or is still running".into());
    }
    let resources = recording.header.resources.iter().zip(&recording.analysis.buffers);
    let short =
        resources.filter(|(built, needed)| built.buffers.is_some_and(|built| Some(built) < needed.count));
    let short = listed(short.map(|(built, _)| built.name.as_str()));
    if !short.is_empty() {
        warnings.push(format!(
            "these bounds need more buffers for {short} than the program has: generate it again"
        ));
    }
    warnings
}
