//! Opening a model or a platform, in Hemiola's format or in another that is imported on the way.

use std::path::Path;

use super::Listener;
use crate::error::{Error, Result};
use crate::formats::{self, Format, Imported, Options, Statistic};
use crate::input::listed;
use crate::model::{Model, Task};
use crate::platform::Platform;

pub fn is_imported(path: &Path) -> bool {
    Format::of_path(path) != Format::Toml
}

/// For a command that makes the open choices. The mechanisms of an imported file's data are among them.
pub fn model(path: &Path, options: &Options, listener: &dyn Listener) -> Result<Model> {
    if !is_imported(path) {
        return own(path, options, listener);
    }
    imported(path, &Options { plans: true, ..options.clone() }, listener)
}

/// For a command that needs every choice made.
pub fn complete_model(path: &Path, options: &Options, listener: &dyn Listener) -> Result<Model> {
    if !is_imported(path) {
        return own(path, options, listener);
    }
    let model = imported(path, options, listener)?;
    // The usual message would point into a text that the user has not seen.
    let names = |is_open: fn(&Task) -> bool| {
        listed(model.tasks.iter().filter(|task| is_open(task)).map(|task| task.name.as_str()))
    };
    let resources = model.resources.iter().filter(|resource| resource.mechanisms.len() > 1);
    let open = [
        ("core", names(|task| task.cores.len() > 1)),
        ("priority", names(|task| task.priority.is_none())),
        ("mechanism", listed(resources.map(|resource| resource.name.as_str()))),
    ];
    match open.into_iter().find(|(_, names)| !names.is_empty()) {
        None => Ok(model),
        Some((what, names)) => {
            Err(Error::new(format!("{}: no {what} is chosen for {names}", path.display())).help(
                format_args!("run `hemiola plan {} -o planned.toml`, with the same options", path.display()),
            ))
        }
    }
}

fn own(path: &Path, options: &Options, listener: &dyn Listener) -> Result<Model> {
    if let Some(other) = options.companions.first() {
        return Err(Error::new(format!(
            "{} is a whole model, so {} cannot go with it",
            path.display(),
            other.display()
        ))
        .help("give one model, or only the files of one import"));
    } else if *options != Options::default() {
        listener.warn(&format!(
            "{} is not imported, so the options for imports do not change it",
            path.display()
        ));
    }
    Model::read(path)
}

fn imported(path: &Path, options: &Options, listener: &dyn Listener) -> Result<Model> {
    let name = path.display().to_string();
    let paths = [&[path.to_owned()], &options.companions[..]].concat();
    let Imported { model, account } = formats::model(&name, formats::open(&paths)?, options)?;
    listener.tell(&format!("Imported {name}.\n{}\n", account.text()));
    Ok(model)
}

/// Adds the options that fit an imported model on fewer `cpus` than it has cores.
#[cfg(target_os = "linux")]
pub fn advise_fewer_cores(error: Error, path: &Path, model: &Model, cpus: usize) -> Error {
    if model.cores <= cpus || !is_imported(path) {
        return error;
    }
    let clock = if Format::of_path(path) == Format::Amalthea { " --clock fit" } else { "" };
    error.help(format_args!("to plan it for this machine, add --cores {cpus}{clock}"))
}

/// That of `--platform`, if the flag is given: a platform file, or cyclictest's results.
pub fn platform(path: Option<&Path>, listener: &dyn Listener) -> Result<Option<Platform>> {
    let Some(path) = path else { return Ok(None) };
    if Format::of_path(path) != Format::Cyclictest {
        return Platform::read(path).map(Some);
    }
    let inputs = formats::open(&[path.to_owned()])?;
    let (platform, account) = formats::platform(inputs, None, Statistic::default(), &Options::default())?;
    listener.tell(&format!("Imported {}.\n{}\n", path.display(), account.text()));
    Ok(Some(platform))
}
