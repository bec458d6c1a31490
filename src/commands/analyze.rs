//! `hemiola analyze`.

use std::path::Path;

use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Serialize;

use super::causes::{Causes, Factor};
use super::page::Content;
use super::startup::Startup;
use super::system::{Detailed, System};
use super::{Context, Listener, Outcome, files, open};
use crate::analysis::Analyzer;
use crate::cli::analyze::Arguments;
use crate::deployment::Deployment;
use crate::error::Result;
use crate::platform::Platform;
use crate::time::Ns;

/// Margins take several analyses for each task, so a table has them unasked only up to here.
const MOST_TASKS_WITH_MARGINS: usize = 32;
/// Nor if following the jobs through their hyperperiods takes more steps than this.
const MOST_STEPS_WITH_MARGINS: u64 = 500_000;
/// How many models are analysed side by side before their results are printed.
const BATCH: usize = 64;

#[derive(Serialize)]
pub struct Analyzed {
    #[serde(flatten)]
    pub rows: Detailed<Task>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution_factor: Option<Factor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup: Option<Startup>,
    #[serde(skip)]
    pub is_explained: bool,
    #[serde(skip)]
    pub context: Context,
}

#[derive(Serialize)]
pub struct Task {
    #[serde(flatten)]
    pub causes: Causes,
    /// Absent without margins and for a split task, and null if no wcet would do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest_wcet_ns: Option<Option<Ns>>,
}

impl Outcome for Analyzed {
    fn passes(&self) -> bool {
        self.rows.system.schedulable
    }

    fn warnings(&self) -> &[String] {
        &self.context.warnings
    }
}

/// A result for each model, made as it is asked for.
pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<impl Iterator<Item = Result<Analyzed>>> {
    let (inputs, page) = (&arguments.inputs, arguments.report.path());
    files::only_one(&[("--report", page)], &inputs.models)?;
    let platform = open::platform(inputs.platform.as_deref(), listener)?.unwrap_or_default();
    Ok(inputs.models.chunks(BATCH).flat_map(move |batch| {
        batch.par_iter().map(|path| one(arguments, &platform, path, listener)).collect::<Vec<_>>()
    }))
}

fn one(arguments: &Arguments, platform: &Platform, path: &Path, listener: &dyn Listener) -> Result<Analyzed> {
    let model = &open::complete_model(path, &arguments.inputs.import, listener)?;
    let deployment = &Deployment::of(model, platform)?;
    let analyzer = Analyzer::new(model, platform, arguments.method);
    let (bounds, parts) = &analyzer.explain(deployment, if arguments.explain { usize::MAX } else { 1 });
    let unasked = !arguments.inputs.json
        && model.tasks.len() <= MOST_TASKS_WITH_MARGINS
        && bounds.steps <= MOST_STEPS_WITH_MARGINS;
    let margins = (arguments.margins || unasked).then(|| {
        let bar = if unasked { ProgressBar::hidden() } else { listener.bar("margins") };
        bar.set_length(model.tasks.len() as u64);
        analyzer.margins(deployment, || bar.inc(1))
    });
    let tasks = parts.iter_enumerated().map(|(at, parts)| Task {
        causes: Causes::new(model, parts, arguments.explain),
        largest_wcet_ns: margins
            .as_ref()
            .filter(|_| model.tasks[at].part.is_none())
            .map(|margins| margins.largest_wcets[at]),
    });
    let page = arguments.report.path().map(|path| Content::of_system(path, &analyzer, deployment, None));
    Ok(Analyzed {
        rows: Detailed { tasks: tasks.collect(), ..System::new(deployment, bounds).into() },
        execution_factor: margins.map(|margins| Factor(margins.factor)),
        startup: Startup::in_force(model),
        is_explained: arguments.explain,
        context: Context { page, ..Context::new(model, platform, &arguments.inputs.platform) },
    })
}
