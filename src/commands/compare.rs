//! `hemiola compare`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Serialize;

use super::page::{Content, Distributions, Spread};
use super::{Listener, Outcome};
use crate::cli::compare::Arguments;
use crate::error::{Error, Result};
use crate::input::{closest, quoted};
use crate::model::PerTask;
use crate::platform::compare::{Figures, Key, Pair, Tolerance, Unit, pair_up};
use crate::platform::{Distribution, Platform, RANKS, Statistic};
use crate::trace::{Event, Reader, Summary};

#[derive(Serialize)]
pub struct Compared {
    pub old: Label,
    pub new: Label,
    pub statistic: &'static str,
    pub regressions: usize,
    pub rows: Vec<Row>,
    /// In percent. Without one, no row is judged.
    #[serde(skip)]
    pub tolerance: Option<u64>,
    #[serde(skip)]
    pub page: Option<Content>,
}

#[derive(Serialize)]
pub struct Label {
    pub file: String,
    pub description: String,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub pair: Pair,
    pub change_percent: Option<f64>,
    pub regressed: bool,
}

impl Outcome for Compared {
    fn passes(&self) -> bool {
        self.regressions == 0
    }
}

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Compared> {
    let (statistic, page) = (arguments.statistic, arguments.report.path());
    let old = Side::read(&arguments.old, statistic, listener)?;
    let new = Side::read(&arguments.new, statistic, listener)?;
    let tolerance =
        arguments.tolerance.map(|percent| Tolerance { percent, noise: arguments.noise.unwrap_or(0) });
    let row = |pair: Pair| Row {
        change_percent: pair.change_percent(),
        regressed: tolerance.is_some_and(|tolerance| pair.regressed(tolerance)),
        pair,
    };
    let rows: Vec<_> =
        chosen(pairs(&old, &new, statistic, listener)?, &arguments.only)?.into_iter().map(row).collect();
    let distributions = Some(Distributions { old: old.spreads, new: new.spreads, ranks: &RANKS });
    Ok(Compared {
        old: old.label,
        new: new.label,
        statistic: statistic.name(),
        regressions: rows.iter().filter(|row| row.regressed).count(),
        rows,
        tolerance: arguments.tolerance,
        page: page.map(|path| Content { distributions, ..Content::at(path) }),
    })
}

struct Side {
    label: Label,
    kind: Kind,
    spreads: Vec<Spread>,
}

enum Kind {
    Platform(Box<Platform>),
    Run(Figures),
}

impl Side {
    fn read(path: &Path, statistic: Statistic, listener: &dyn Listener) -> Result<Self> {
        let file = path.display().to_string();
        // A platform may come through a pipe, which can be read only once.
        let mut input = File::open(path).ok().filter(|_| path.is_file()).map(BufReader::new);
        if let Some(input) =
            input.take_if(|input| input.fill_buf().is_ok_and(|start| start.starts_with(b"{")))
        {
            return Self::run(file, input, statistic, listener);
        }
        let platform = Platform::read(path)?;
        Ok(Self {
            label: Label { file, description: platform.description.clone() },
            spreads: platform.measured.iter().map(Spread::measured).collect(),
            kind: Kind::Platform(platform.into()),
        })
    }

    fn run(file: String, input: impl BufRead, statistic: Statistic, listener: &dyn Listener) -> Result<Self> {
        let reader = Reader::new(&file, input)?;
        let header = reader.header().clone();
        let mut summary = Summary::new(&header);
        let mut responses = PerTask::from(vec![Vec::new(); header.tasks.len()]);
        for event in reader {
            let event = event?;
            summary.add(&event);
            if let Event::Job(job) = event {
                responses[job.task].push(job.response());
            }
        }
        if summary.end.is_none() || summary.dropped > 0 {
            listener.warn(&format!("{file} was cut short or has dropped events, so it lacks some jobs"));
        }
        let (mut figures, mut spreads) = (Figures::new(), Vec::new());
        for ((task, totals), responses) in header.tasks.iter().zip(&summary.tasks).zip(&responses) {
            let key = |detail: &str, unit| Key {
                group: "tasks",
                name: task.name.clone(),
                detail: detail.into(),
                unit,
            };
            let spread = Distribution::new(responses);
            spreads.extend(spread.iter().map(|spread| Spread::new(&task.name, spread)));
            let chosen = spread.filter(|_| statistic != Statistic::Max);
            figures.extend(chosen.map(|spread| {
                (key(&format!("{} response", statistic.name()), Unit::Time), statistic.of(&spread))
            }));
            figures.extend(totals.observed.map(|longest| (key("longest response", Unit::Time), longest)));
            figures.push((key("missed deadlines", Unit::Count), totals.missed));
        }
        Ok(Self { label: Label { file, description: header.source }, kind: Kind::Run(figures), spreads })
    }
}

fn pairs(old: &Side, new: &Side, statistic: Statistic, listener: &dyn Listener) -> Result<Vec<Pair>> {
    match (&old.kind, &new.kind) {
        (Kind::Platform(old), Kind::Platform(new)) => {
            if old.statistic != new.statistic && !old.statistic.is_empty() && !new.statistic.is_empty() {
                let [old, new] = [old, new].map(|platform| quoted(&platform.statistic));
                listener.warn(&format!("the old costs are each {old}, and the new ones each {new}"));
            }
            if old.measured.is_empty() != new.measured.is_empty() {
                listener.warn("only one of the platforms has measurements, so only the costs are compared");
            }
            Ok(pair_up(old.figures(new, statistic), new.figures(old, statistic)))
        }
        (Kind::Run(old), Kind::Run(new)) => Ok(pair_up(old.clone(), new.clone())),
        _ => Err(Error::new("cannot compare a platform with a trace").help("give two of the same kind")),
    }
}

fn chosen(mut pairs: Vec<Pair>, only: &[String]) -> Result<Vec<Pair>> {
    let names = || pairs.iter().flat_map(|pair| [pair.key.group, &pair.key.name]);
    if let Some(unknown) = only.iter().find(|name| !names().any(|known| known == *name)) {
        let error = Error::new(format!("neither file has {}", quoted(unknown)));
        return Err(match closest(unknown, names()) {
            Some(near) => error.help(format!("did you mean {}?", quoted(near))),
            None => error.help("without --only, the table shows their names"),
        });
    }
    let is_named = |key: &Key| only.iter().any(|name| name == key.group || *name == key.name);
    let is_free = |pair: &Pair| pair.key.group == "costs" && [pair.old, pair.new] == [Some(0); 2];
    pairs.retain(|pair| if only.is_empty() { !is_free(pair) } else { is_named(&pair.key) });
    Ok(pairs)
}
