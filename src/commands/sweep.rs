//! `hemiola sweep`.

use std::path::PathBuf;

use clap::ValueEnum;
use serde::Serialize;

use super::files::Files;
use super::{Listener, Outcome, open};
use crate::cli::sweep::Arguments;
use crate::error::Result;
use crate::model::Model;
use crate::output::{self, Kind};
use crate::sweep::{Experiment, Sweep};

/// Those of one experiment: each one's path without an extension, and its title.
#[derive(Serialize)]
pub struct Charts(pub Vec<(PathBuf, String)>);

impl Outcome for Charts {}

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<impl Iterator<Item = Result<Charts>>> {
    let Arguments { ref experiments, output: ref folder, seed, systems, .. } = *arguments;
    let platform = open::platform(arguments.platform.as_deref(), listener)?;
    let model = arguments.model.as_deref().map(Model::read).transpose()?;
    output::make_folder(folder)?;
    let experiments = if experiments.is_empty() { Experiment::value_variants() } else { experiments };
    Ok(experiments.iter().map(move |&experiment| {
        let bar = listener.bar("");
        bar.set_prefix(format!("{experiment:?}").to_lowercase());
        let on_progress = &|done, all| {
            bar.set_length(all);
            bar.set_position(done);
        };
        let (platform, model, mut charts) = (platform.as_ref(), model.as_ref(), Vec::new());
        for chart in
            (Sweep { seed, systems: systems as usize, platform, model, on_progress }).run(experiment)?
        {
            let path = folder.join(&chart.name);
            let [csv, svg] = ["csv", "svg"].map(|extension| path.with_extension(extension));
            let files =
                Files::default().writes("-o", [&csv], Kind::Results).writes("-o", [&svg], Kind::Chart);
            files.admit(arguments.force)?;
            output::write_with(&csv, Kind::Results, |file| chart.write_csv(file))?;
            output::write(&svg, Kind::Chart, chart.svg()?)?;
            charts.push((path, chart.title));
        }
        Ok(Charts(charts))
    }))
}
