//! `hemiola compare`.

use std::path::Path;

use serde::Serialize;

use super::page::{Content, Distributions, Spread};
use super::passing::{Facts, Ruling};
use super::report;
use super::{Listener, Outcome, assumptions};
use crate::cli::compare::Arguments;
use crate::error::{Error, Result};
use crate::input::{closest, quoted};
use crate::model::{Assumption, PerTask};
use crate::platform::compare::{Figures, Key, Pair, Tolerance, Unit, pair_up};
use crate::platform::{Distribution, Platform, RANKS, Statistic};
use crate::trace::{Event, LackKind, Plain, Totals, Verdict};

#[derive(Serialize)]
pub struct Compared {
    pub old: Label,
    pub new: Label,
    pub statistic: &'static str,
    pub regressions: usize,
    pub rows: Vec<Row>,
    /// Of two traces, that on the new one, given that both are complete. A regression violates it.
    #[serde(flatten)]
    pub ruling: Ruling,
    pub assumptions: Vec<Assumption>,
    #[serde(skip)]
    pub is_of_runs: bool,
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
        self.ruling.passed
    }
}

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Compared> {
    let (statistic, page) = (arguments.statistic, arguments.report.path());
    let old = Side::read(&arguments.old, arguments)?;
    let new = Side::read(&arguments.new, arguments)?;
    let tolerance =
        arguments.tolerance.map(|percent| Tolerance { percent, noise: arguments.noise.unwrap_or(0) });
    let row = |pair: Pair| Row {
        change_percent: pair.change_percent(),
        regressed: tolerance.is_some_and(|tolerance| pair.regressed(tolerance)),
        pair,
    };
    let rows: Vec<_> =
        chosen(pairs(&old, &new, statistic, listener)?, &arguments.only)?.into_iter().map(row).collect();
    let ruling = ruling(arguments, &old, &new, &rows);
    let (is_of_runs, assumptions) = (matches!(new.kind, Kind::Run(..)), assumptions_of(&old, &new));
    let distributions = Some(Distributions { old: old.spreads, new: new.spreads, ranks: &RANKS });
    Ok(Compared {
        old: old.label,
        new: new.label,
        statistic: statistic.name(),
        regressions: rows.iter().filter(|row| row.regressed).count(),
        rows,
        ruling,
        assumptions,
        is_of_runs,
        tolerance: arguments.tolerance,
        page: page.map(|path| Content { distributions, ..Content::at(path) }),
    })
}

fn ruling(arguments: &Arguments, old: &Side, new: &Side, rows: &[Row]) -> Ruling {
    let mut facts = Facts { verdict: Verdict::Held, missed: 0, realtime: true, schedulable: true };
    let mut lacks = Vec::new();
    for side in [old, new] {
        let Kind::Run(_, totals) = &side.kind else { continue };
        let of_file = |kind: LackKind, text| kind.because(format!("{}: {text}", side.label.file));
        lacks.extend(totals.lacks.iter().map(|lack| of_file(lack.kind, &lack.text)));
        facts =
            Facts { realtime: facts.realtime && totals.realtime, ..arguments.rule.apply_to(totals).facts };
    }
    let is_shared = |row: &Row| row.pair.old.is_some() && row.pair.new.is_some();
    let has_nothing = !rows.iter().any(is_shared);
    lacks.extend(
        has_nothing.then(|| LackKind::NothingToCompare.because("The two files have no figure in common.")),
    );
    // Figures of a trace that is not complete may differ for that reason alone.
    let has_regressed = lacks.is_empty() && rows.iter().any(|row| row.regressed);
    facts.verdict = facts.verdict.min(Verdict::of(has_regressed, !lacks.is_empty(), !facts.realtime));
    arguments.rule.apply(facts, lacks)
}

fn assumptions_of(old: &Side, new: &Side) -> Vec<Assumption> {
    let runs = [old, new].into_iter().filter_map(|side| match &side.kind {
        Kind::Run(_, totals) => Some((&side.label.file, totals)),
        Kind::Platform(_) => None,
    });
    let maxima =
        runs.clone().filter(|(_, totals)| totals.is_summarised).map(|(file, _)| assumptions::of_maxima(file));
    runs.take(1).map(|_| assumptions::without_model()).chain(maxima).collect()
}

struct Side {
    label: Label,
    kind: Kind,
    spreads: Vec<Spread>,
}

enum Kind {
    Platform(Box<Platform>),
    Run(Figures, Box<Totals>),
}

impl Side {
    fn read(path: &Path, arguments: &Arguments) -> Result<Self> {
        let file = path.display().to_string();
        if matches!(report::kind_of(path), report::Kind::Trace) {
            return Self::run(file, Plain::open(path, arguments.rule.until)?, arguments.statistic);
        } else if arguments.rule.until.is_some() {
            return Err(Error::new(format!("--until needs traces, and {file} is none")));
        }
        let platform = Platform::read(path)?;
        Ok(Self {
            label: Label { file, description: platform.description.clone() },
            spreads: platform.measured.iter().map(Spread::measured).collect(),
            kind: Kind::Platform(platform.into()),
        })
    }

    fn run(file: String, plain: Plain<'_>, statistic: Statistic) -> Result<Self> {
        let header = plain.header.clone();
        let mut responses = PerTask::from(vec![Vec::new(); header.tasks.len()]);
        let all = plain.total(
            |_| (),
            |event| {
                if let Event::Job(job) = event {
                    responses[job.task].push(job.response());
                }
            },
        )?;
        let (mut figures, mut spreads) = (Figures::new(), Vec::new());
        for ((task, totals), responses) in header.tasks.iter().zip(&all.summary.tasks).zip(&responses) {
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
        Ok(Self {
            label: Label { file, description: header.source },
            kind: Kind::Run(figures, all.into()),
            spreads,
        })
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
        (Kind::Run(old, _), Kind::Run(new, _)) => Ok(pair_up(old.clone(), new.clone())),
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
