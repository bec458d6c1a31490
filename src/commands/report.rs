//! `hemiola report`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::causes::Causes;
use super::judged::Judged;
use super::page::Content;
use super::passing::Ruling;
use super::planning::{self, Policy, choose};
use super::startup::Startup;
use super::system::{Detailed, System};
use super::warnings::warnings;
use super::{Listener, Outcome, assumptions, check, open};
use crate::analysis::Analyzer;
use crate::cli::flags::Rule;
use crate::cli::report::Arguments;
use crate::deployment::Urgency;
use crate::error::{Error, Result};
use crate::input::Source;
use crate::model::{Assumption, MOST_CORES, PerResource};
use crate::output;
use crate::platform::Platform;
use crate::time::{self, Ns};
use crate::timeline::{Schedule, btf, perfetto};
use crate::trace::{Header, Plain, Recording, ResourceInfo, Summary, TaskInfo, Totals};

#[derive(Serialize)]
pub struct Reported {
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(skip)]
    pub file: PathBuf,
    #[serde(skip)]
    pub platform: Option<PathBuf>,
    #[serde(skip)]
    pub page: Option<Content>,
    /// Those that were written.
    #[serde(skip)]
    pub exports: Vec<PathBuf>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Subject {
    Platform,
    Model(Box<Detailed<Causes>>),
    Trace(Box<Traced>),
    Run {
        #[serde(flatten)]
        judged: Box<Judged>,
        #[serde(skip)]
        trace: PathBuf,
        /// The command that made the trace.
        #[serde(skip)]
        source: String,
    },
}

/// A trace without its model.
#[derive(Serialize)]
pub struct Traced {
    core_count: usize,
    tasks: Vec<TracedTask>,
    resources: PerResource<ResourceInfo>,
    #[serde(flatten)]
    pub ruling: Ruling,
    pub assumptions: Vec<Assumption>,
    #[serde(skip)]
    pub source: String,
    #[serde(skip)]
    pub summary: Summary,
    #[serde(skip)]
    pub end: Ns,
    /// Of a watched program: the misses that no time outside it explains.
    #[serde(skip)]
    pub unexplained: Option<u64>,
}

#[derive(Serialize)]
struct TracedTask {
    #[serde(flatten)]
    info: TaskInfo,
    urgency: Urgency,
    jobs: u64,
    missed: u64,
    observed_ns: Option<Ns>,
}

impl Outcome for Reported {
    fn passes(&self) -> bool {
        match &self.subject {
            Subject::Platform => true,
            Subject::Model(rows) => rows.system.schedulable,
            Subject::Trace(traced) => traced.ruling.passed,
            Subject::Run { judged, .. } => judged.ruling.passed,
        }
    }
}

type Made = Result<(Subject, Option<Content>)>;

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Reported> {
    let Arguments { file, trace, platform, perfetto, btf, .. } = arguments;
    let (subject, page) = match (kind_of(file), trace) {
        (Kind::Trace, Some(_)) => {
            let cause = format!("{} is a trace, where the model should be", file.display());
            return Err(Error::new(cause).help("give the model first, and then its trace"));
        }
        (_, Some(trace)) => run_of_model(arguments, trace, listener)?,
        (Kind::Model, None) => model_alone(arguments, listener)?,
        (Kind::Trace | Kind::Platform, None) if platform.is_some() => {
            return Err(Error::new("--platform is for the bounds of a model")
                .help("give the model, or remove the flag"));
        }
        (Kind::Trace, None) => trace_alone(arguments)?,
        (Kind::Platform, None) => {
            let platform = Platform::read(file)?;
            (Subject::Platform, Some(Content::of_platform(page_without_trace(arguments)?, &platform)))
        }
    };
    let exports = perfetto.iter().chain(btf).cloned().collect();
    Ok(Reported { subject, file: file.clone(), platform: platform.clone(), page, exports })
}

pub(super) enum Kind {
    Model,
    Platform,
    Trace,
}

/// Which reader is to have the file. A pipe can be read only once, so it is taken for a model.
pub(super) fn kind_of(path: &Path) -> Kind {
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

/// Where the page goes, if no flag asks for what only a trace can give.
fn page_without_trace(arguments: &Arguments) -> Result<&Path> {
    let is_for_trace = arguments.exports() || !arguments.around.is_empty() || arguments.rule.until.is_some();
    arguments.page().filter(|_| !is_for_trace).ok_or_else(|| {
        Error::new("--perfetto, --btf, --around and --until need a trace")
            .help("make one with --trace on `hemiola simulate` or `hemiola run`, and give it after the model")
    })
}

fn model_alone(arguments: &Arguments, listener: &dyn Listener) -> Made {
    let model = &open::model(&arguments.file, &arguments.import, listener)?;
    let path = page_without_trace(arguments)?;
    let platform = &open::platform(arguments.platform.as_deref(), listener)?.unwrap_or_default();
    let model = &*planning::split(model, platform, listener)?;
    let chosen = choose(model, platform, Policy::REPEATABLE, listener)?;
    warnings(model, platform).iter().chain(&chosen.warning).for_each(|warning| listener.warn(warning));
    let deployment = &chosen.deployment;
    let analyzer = &Analyzer::of(deployment);
    let (bounds, parts) = &analyzer.explain(deployment, 1);
    let tasks = parts.iter().map(|parts| Causes::new(model, parts, false)).collect();
    let rows = Detailed { tasks, ..System::new(deployment, bounds).into() };
    let page =
        Content { startup: Startup::in_force(model), ..Content::of_system(path, analyzer, deployment, None) };
    Ok((Subject::Model(rows.into()), Some(page)))
}

fn run_of_model(arguments: &Arguments, trace: &Path, listener: &dyn Listener) -> Made {
    let model = &open::model(&arguments.file, &arguments.import, listener)?;
    let platform = open::platform(arguments.platform.as_deref(), listener)?;
    let recording = &mut Recording::open_until(trace, model, platform, arguments.rule.until)?;
    let schedule = &mut Schedule::new(&recording.header, Some(&recording.deployment()));
    let findings = recording.judge(|event| schedule.add(event))?;
    export(arguments, schedule)?;
    let (judged, warnings) = check::result(recording, findings, arguments.rule);
    warnings.iter().for_each(|warning| listener.warn(warning));
    let page = arguments.page().map(|path| check::content(path, recording, schedule, &arguments.around));
    let source = recording.header.source.clone();
    Ok((Subject::Run { judged: judged.into(), trace: trace.to_owned(), source }, page.transpose()?))
}

fn trace_alone(arguments: &Arguments) -> Made {
    let plain = Plain::open(&arguments.file, arguments.rule.until)?;
    let header = plain.header.clone();
    if header.cores > MOST_CORES {
        let (file, cores) = (arguments.file.display(), header.cores);
        return Err(Error::new(format!("{file} has {cores} cores, and the limit is {MOST_CORES}")));
    }
    let schedule = &mut Schedule::new(&header, None);
    let totals = plain.total(|event| schedule.add(event), |_| ())?;
    export(arguments, schedule)?;
    let page = arguments.page().map(|path| content(path, schedule, &arguments.around)).transpose()?;
    Ok((traced(header, totals, arguments.rule, schedule.end), page))
}

/// That of the page of a trace without its model.
pub fn content(path: &Path, schedule: &mut Schedule, around: &[Ns]) -> Result<Content> {
    Ok(Content { trace: Some(schedule.timeline(around)?), ..Content::at(path) })
}

pub fn traced(header: Header, totals: Totals, rule: Rule, end: Ns) -> Subject {
    let maxima = totals.is_summarised.then(|| assumptions::of_maxima("any task"));
    let of_watch = header.watched.into_iter().flat_map(|watched| watched.assumptions);
    let assumptions = [assumptions::without_model()].into_iter().chain(maxima).chain(of_watch).collect();
    let (ruling, Totals { summary, unexplained, .. }) = (rule.apply_to(&totals), totals);
    let tasks = header.tasks.into_iter().zip(&summary.tasks).map(|(info, totals)| TracedTask {
        urgency: info.priority,
        jobs: totals.jobs,
        missed: totals.missed,
        observed_ns: totals.observed,
        info,
    });
    let (core_count, tasks, resources, source) =
        (header.cores, tasks.collect(), header.resources, header.source);
    Subject::Trace(Box::new(Traced {
        core_count,
        ruling,
        assumptions,
        tasks,
        resources,
        source,
        summary,
        unexplained,
        end,
    }))
}

fn export(arguments: &Arguments, schedule: &mut Schedule) -> Result<()> {
    if let Some(&late) = arguments.around.iter().find(|&&at| at > schedule.end) {
        let [late, end] = [late, schedule.end].map(time::exact);
        return Err(Error::new(format!("--around is {late}, and the trace ends at {end}")));
    }
    if let Some(path) = &arguments.perfetto {
        output::write_with(path, output::Kind::Perfetto, |file| perfetto::write(schedule, file))?;
    }
    arguments
        .btf
        .as_ref()
        .map_or(Ok(()), |path| output::write_with(path, output::Kind::Btf, |file| btf::write(schedule, file)))
}
