//! `hemiola sweep`.

use std::path::PathBuf;

use clap::ValueEnum;
use serde::Serialize;

use super::{Listener, Outcome, open};
use crate::cli::sweep::Arguments;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::output;
use crate::sweep::{Experiment, Sweep};

/// Those of one experiment: each one's path without an extension, and its title.
#[derive(Serialize)]
pub struct Charts(pub Vec<(PathBuf, String)>);

impl Outcome for Charts {}

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<impl Iterator<Item = Result<Charts>>> {
    let Arguments { ref experiments, output: ref folder, seed, systems, .. } = *arguments;
    let platform = open::platform(arguments.platform.as_deref(), listener)?;
    let model = arguments.model.as_deref().map(Model::read).transpose()?;
    std::fs::create_dir_all(folder).map_err(|error| {
        Error::new(format!("cannot make the folder {}: {}", folder.display(), error.kind()))
    })?;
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
            output::write_with(&path.with_extension("csv"), |file| chart.write_csv(file))?;
            output::write(&path.with_extension("svg"), chart.svg()?)?;
            charts.push((path, chart.title));
        }
        Ok(Charts(charts))
    }))
}
