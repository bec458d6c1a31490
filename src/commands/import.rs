//! `hemiola import`.

use serde::Serialize;

use super::{Listener, Outcome, files, open};
use crate::cli::import::Arguments;
use crate::error::{Error, Result};
use crate::formats::{self, Account, Format};
use crate::output;

#[derive(Serialize)]
pub struct Imported {
    /// `None` for standard output.
    pub file: Option<String>,
    read: Vec<String>,
    assumed: Vec<String>,
    left_out: Vec<String>,
    #[serde(skip)]
    pub made: (Kind, String, Account),
}

pub enum Kind {
    OpenModel,
    CompleteModel,
    Platform,
}

impl Outcome for Imported {}

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Imported> {
    files::keep_files("-o", arguments.output.as_deref(), &formats::listed(&arguments.files)?)?;
    let (kind, text, account) = import(arguments, listener)?;
    match &arguments.output {
        Some(path) => output::write(path, &text)?,
        None => listener.tell(&account.text()),
    }
    let [read, assumed, left_out] =
        [&account.read, &account.assumed, &account.left_out].map(|part| part.lines());
    let file = arguments.output.as_ref().map(|path| path.display().to_string());
    Ok(Imported { file, read, assumed, left_out, made: (kind, text, account) })
}

fn import(arguments: &Arguments, listener: &dyn Listener) -> Result<(Kind, String, Account)> {
    let Arguments { files, options, statistic, platform, .. } = arguments;
    let inputs = formats::open(files)?;
    if inputs.iter().all(|input| input.format == Format::Cyclictest) {
        let base = open::platform(platform.as_deref(), listener)?;
        let (platform, account) = formats::platform(inputs, base, statistic.unwrap_or_default(), options)?;
        return Ok((Kind::Platform, platform.to_toml(), account));
    }
    if platform.is_some() || statistic.is_some() {
        return Err(Error::new("--platform and --statistic are for cyclictest's results")
            .help("give a model's platform to `analyze`, `plan` or `run`"));
    }
    let names: Vec<_> = files.iter().map(|path| path.display().to_string()).collect();
    let formats::Imported { model, account } = formats::model(&names.join(", "), inputs, options)?;
    let kind = if model.choices().is_ok() { Kind::CompleteModel } else { Kind::OpenModel };
    Ok((kind, model.source.text.clone(), account))
}
