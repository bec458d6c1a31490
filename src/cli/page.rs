//! `--report`: what the commands share of writing a page.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::common::Inputs;
use super::startup::Startup;
use crate::analysis::Analyzer;
pub use crate::commands::files::admit;
use crate::commands::page::Content;
use crate::error::Result;
use crate::model::{Choices, Model};
use crate::platform::{Platform, Profile, Recipe};
use crate::render::page::{Tone, Top};
use crate::time::Ns;
use crate::timeline::Schedule;

#[derive(clap::Args)]
pub struct Flag {
    /// Also write the results as one HTML page
    #[arg(id = "report", long = "report", value_name = "FILE")]
    path: Option<PathBuf>,
}

impl Flag {
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// For a command that takes several models, and also uses the files `others`.
    pub fn admit_for<'a>(
        &self,
        inputs: &'a Inputs,
        others: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        inputs.only_one("--report", self.path())?;
        self.admit(inputs.models.iter().chain(&inputs.platform).chain(others))
    }

    /// See [`admit`].
    pub fn admit<'a>(&self, others: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        admit("--report", self.path(), others)
    }
}

/// What a command found out about a model.
pub struct System<'a> {
    pub command: &'a str,
    pub analyzer: &'a Analyzer<'a>,
    pub choices: &'a Choices,
    /// What the command prints with `--json`.
    pub result: Value,
    pub about: String,
    pub tone: Tone,
    pub verdict: String,
}

impl System<'_> {
    pub fn write(self, path: &Path, schedule: Option<&mut Schedule>, around: &[Ns]) -> Result<()> {
        let Self { command, analyzer, choices, result, about, tone, verdict } = self;
        let timeline = schedule.map(|schedule| schedule.timeline(around)).transpose()?;
        let mut content = Content::of_system(path, analyzer, choices, timeline);
        if result["startup"].is_null() {
            content.startup = crate::commands::startup::Startup::in_force(analyzer.model);
        }
        Top { about, tone, verdict }.write_system(command, &result, &content)
    }
}

/// The verdict on the tasks, if there are any, and then that on the start-up.
pub fn with_startup(model: &Model, tasks: String, startup: Option<&Startup<'_>>) -> String {
    match startup.map(Startup::verdict) {
        Some(steps) if model.tasks.is_empty() => steps,
        Some(steps) => format!("{tasks}\n{steps}"),
        None => tasks,
    }
}

/// A profile of only some procedures has no costs.
pub fn profile(path: &Path, profile: &Profile, recipe: Recipe) -> Result<()> {
    let bare =
        || Platform { measured: profile.measurements(), costs: Default::default(), ..profile.limits.clone() };
    let content = &Content::of_platform(path, &profile.platform(recipe).unwrap_or_else(|_| bare()));
    let caveats = [
        (!profile.realtime, "These are the costs of normal threads, and do not hold for a real-time run."),
        (profile.emulated, "The machine was emulated, so these times say nothing of real hardware."),
        (profile.inject > 0, "A delay was injected into the classic procedures."),
    ];
    let caveats = caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat));
    Top::of_platform(content, caveats).write_platform("hemiola profile", content)
}
