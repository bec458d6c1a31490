//! `hemiola report`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::common::{Status, duration, platform_line, print, tell, warn, warnings};
use super::page::{self, Checked, System};
use super::startup::Startup;
use super::{check, explain, json, simulate, summary};
use crate::analysis::{Analyzer, Method};
use crate::error::{Error, Result};
use crate::input::{Source, counted};
use crate::model::MOST_CORES;
use crate::output;
use crate::platform::Platform;
use crate::report::{Page, Schedule, Tone, btf, content, perfetto};
use crate::time::{self, Ns};
use crate::trace::{Reader, Recording, Summary, Verdict};

const DEFAULT_PAGE: &str = "report.html";

const EXAMPLES: &str = "\
Examples:
  hemiola report model.toml run.jsonl -o run.html         a run against the bounds
  hemiola report model.toml                               the bounds alone, in report.html
  hemiola report platform.toml -o platform.html           what `hemiola profile` measured
  hemiola report model.toml run.jsonl --perfetto run.json --btf run.btf";

/// Write a model, a trace or a platform as an HTML page, or export a trace
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A model, a trace or a platform
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// A trace of that model
    #[arg(value_name = "TRACE")]
    trace: Option<PathBuf>,
    /// Write the page here [default: report.html, unless there is an export]
    #[arg(short, long, value_name = "FILE", alias = "report")]
    output: Option<PathBuf>,
    /// The costs and limits for the bounds [default: the trace's, or no overheads]
    #[arg(long, value_name = "FILE")]
    platform: Option<PathBuf>,
    /// Of a long trace, keep this instant on the timeline, in place of the start. May be repeated
    #[arg(long, value_name = "TIME", value_parser = duration)]
    around: Vec<Ns>,
    /// Export the trace as JSON for Perfetto
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
    /// Export the trace in the Best Trace Format
    #[arg(long, value_name = "FILE")]
    btf: Option<PathBuf>,
    #[command(flatten)]
    import: crate::formats::Options,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut used: Vec<_> =
        [&arguments.file].into_iter().chain(&arguments.trace).chain(&arguments.platform).cloned().collect();
    let outputs = [
        ("-o", arguments.page()),
        ("--perfetto", arguments.perfetto.as_deref()),
        ("--btf", arguments.btf.as_deref()),
    ];
    for (flag, path) in outputs {
        page::admit(flag, path, &used)?;
        used.extend(path.map(Path::to_owned));
    }
    let (status, verdict) = match (kind_of(&arguments.file), &arguments.trace) {
        (Kind::Trace, Some(_)) => {
            let cause = format!("{} is a trace, where the model should be", arguments.file.display());
            return Err(Error::new(cause).help("give the model first, and then its trace"));
        }
        (_, Some(trace)) => arguments.run_of_model(trace)?,
        (Kind::Trace, None) => arguments.trace_alone()?,
        (Kind::Platform, None) => arguments.platform_alone()?,
        (Kind::Model, None) => arguments.model_alone()?,
    };
    outputs
        .iter()
        .filter_map(|(_, path)| *path)
        .for_each(|path| tell(format_args!("Wrote {}.", path.display())));
    // An export may be going to standard output, so the verdict goes there only with a page alone.
    if arguments.exports() {
        tell(verdict)
    } else {
        print(verdict)?
    }
    Ok(status)
}

enum Kind {
    Model,
    Platform,
    Trace,
}

/// Which reader is to have the file. A pipe can be read only once, so it is taken for a model.
fn kind_of(path: &Path) -> Kind {
    const MARK: &str = "\"hemiola_trace\"";
    let mut start = Vec::new();
    if !path.is_file()
        || File::open(path).and_then(|file| file.take(1 << 16).read_to_end(&mut start)).is_err()
    {
        return Kind::Model;
    }
    if String::from_utf8_lossy(&start).contains(MARK) {
        return Kind::Trace;
    }
    let Ok(source) = Source::read(path) else { return Kind::Model };
    // A serial log may be in UTF-16, or have much else before its trace.
    if source.text.contains(MARK) {
        return Kind::Trace;
    }
    let keys = source
        .text
        .lines()
        .filter_map(|line| line.trim_start_matches([' ', '\t', '[']).split([' ', '=', ']', '.']).next());
    let mut kinds = keys.filter_map(|key| match key {
        "cores" | "task" | "step" => Some(Kind::Model),
        "cpus" | "costs" | "core_costs" | "foreign" | "tick" => Some(Kind::Platform),
        _ => None,
    });
    kinds.next().unwrap_or(Kind::Model)
}

impl Arguments {
    fn exports(&self) -> bool {
        self.perfetto.is_some() || self.btf.is_some()
    }

    fn page(&self) -> Option<&Path> {
        self.output.as_deref().or((!self.exports()).then_some(Path::new(DEFAULT_PAGE)))
    }

    /// Where the page goes, if no flag asks for what only a trace can give.
    fn page_without_trace(&self) -> Result<&Path> {
        self.page().filter(|_| !self.exports() && self.around.is_empty()).ok_or_else(|| {
            Error::new("--perfetto, --btf and --around need a trace").help(
                "make one with --trace on `hemiola simulate` or `hemiola run`, and give it after the model",
            )
        })
    }

    fn refuse_platform(&self) -> Result<()> {
        let needless = || {
            Error::new("--platform is for the bounds of a model").help("give the model, or remove the flag")
        };
        if self.platform.is_some() { Err(needless()) } else { Ok(()) }
    }

    fn platform_alone(&self) -> Result<(Status, String)> {
        self.refuse_platform()?;
        let page = page::platform(&self.file.display().to_string(), &Platform::read(&self.file)?);
        let verdict = format!("{}\n{}", page.verdict, page.about);
        page.write(self.page_without_trace()?).map(|()| (Status::Holds, verdict))
    }

    fn model_alone(&self) -> Result<(Status, String)> {
        let model = &super::open::model(&self.file, &self.import)?;
        let path = self.page_without_trace()?;
        let platform = &super::open::given_platform(self.platform.as_deref())?.unwrap_or_default();
        let mut warnings = warnings(model, platform);
        let choices = &simulate::choose(model, platform, &mut warnings)?;
        warn(&warnings);
        let analyzer = &Analyzer::new(model, platform, Method::Tight);
        let (analysis, parts) = &analyzer.explain(choices, 1);
        let lines = [
            vec![summary::verdict(model, analysis)],
            explain::misses(model, analysis, parts),
            Vec::from_iter(summary::measured(model)),
        ]
        .concat();
        let startup = Startup::in_force(model);
        let verdict = page::with_startup(model, lines.join("\n"), startup.as_ref());
        let mut result = json::result(model, choices, analysis);
        result["startup"] = startup.as_ref().map(Startup::json).into();
        let system = System {
            command: "report",
            analyzer,
            choices,
            result,
            about: platform_line(self.platform.as_deref()),
            tone: Tone::of(analysis.schedulable),
            verdict: verdict.clone(),
        };
        system.write(path, None, &[]).map(|()| (Status::of(analysis.schedulable), verdict))
    }

    fn run_of_model(&self, trace: &Path) -> Result<(Status, String)> {
        let model = &super::open::model(&self.file, &self.import)?;
        let mut recording =
            Recording::open(trace, model, super::open::given_platform(self.platform.as_deref())?)?;
        let schedule = &mut Schedule::new(&recording.header, Some(model));
        let findings = recording.judge(|event| schedule.add(event))?;
        self.export(schedule, &model.steps.iter().map(|step| step.name.as_str()).collect::<Vec<_>>())?;

        let (recording, findings) = (&recording, &findings);
        warn(check::warnings(recording, findings));
        if let Some(path) = self.page() {
            let costs = match &self.platform {
                None => "Overheads are those that the trace gives.".into(),
                given => platform_line(given.as_deref()),
            };
            let about =
                format!("The trace is {}, from `{}`.\n{costs}", trace.display(), recording.header.source);
            Checked { command: "report", recording, findings, about }.write(path, schedule, &self.around)?;
        }
        let (analysis, (_, verdict)) =
            (&recording.analysis, page::run_verdict(model, &recording.analysis, findings));
        Ok((Status::of(analysis.schedulable && findings.verdict() != Verdict::Violated), verdict))
    }

    fn trace_alone(&self) -> Result<(Status, String)> {
        self.refuse_platform()?;
        let name = self.file.display().to_string();
        let reader = Reader::open(&self.file)?;
        let header = reader.header().clone();
        if header.cores > MOST_CORES {
            return Err(Error::new(format!(
                "{name} has {} cores, and the limit is {MOST_CORES}",
                header.cores
            )));
        }
        let (schedule, summary) = (&mut Schedule::new(&header, None), &mut Summary::new(&header));
        for event in reader {
            let event = &event?;
            schedule.add(event);
            summary.add(event);
        }
        self.export(schedule, &[])?;

        let missed = summary.tasks.iter().fold(0u64, |sum, task| sum.saturating_add(task.missed));
        let mut lines =
            vec![format!("{} in {}.", counted(missed, "missed deadline"), time::rounded_down(schedule.end))];
        lines.extend(summary.end.is_none().then(|| "The trace was cut short.".into()));
        lines
            .extend((summary.dropped > 0).then(|| format!("It lost {}.", counted(summary.dropped, "event"))));
        lines.push(
            "Without the model there are no bounds, and every task is taken to be plain and preemptive."
                .into(),
        );
        let verdict = lines.join("\n");
        if let Some(path) = self.page() {
            let mut content = json!({"system": content::traced_system(&header, summary)});
            content["trace"] = content::trace(schedule, &self.around)?;
            let about = format!("The trace is from `{}`.", header.source);
            let tone = if missed > 0 { Tone::Bad } else { Tone::Plain };
            Page { title: name, about, tone, verdict: verdict.clone(), content }.write(path)?;
        }
        Ok((Status::of(missed == 0), verdict))
    }

    /// `steps` names the start-up steps.
    fn export(&self, schedule: &mut Schedule, steps: &[&str]) -> Result<()> {
        if let Some(&late) = self.around.iter().find(|&&at| at > schedule.end) {
            let [late, end] = [late, schedule.end].map(time::exact);
            return Err(Error::new(format!("--around is {late}, and the trace ends at {end}")));
        }
        if let Some(path) = &self.perfetto {
            output::write_with(path, |file| perfetto::write(schedule, steps, file))?;
        }
        self.btf.as_ref().map_or(Ok(()), |path| output::write_with(path, |file| btf::write(schedule, file)))
    }
}
