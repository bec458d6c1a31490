//! `hemiola import`.

use std::path::Path;

use serde::Serialize;

use super::{Listener, Outcome, open};
use crate::cli::import::Arguments;
use crate::error::{Error, Result};
use crate::formats::{self, Account, Format};
use crate::model::Model;
use crate::output;

#[derive(Serialize)]
pub struct Imported {
    /// `None` for standard output.
    pub file: Option<String>,
    read: Vec<String>,
    assumed: Vec<String>,
    left_out: Vec<String>,
    #[serde(skip)]
    pub kind: Kind,
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    pub account: Account,
}

pub enum Kind {
    OpenModel,
    CompleteModel,
    Platform,
}

impl Outcome for Imported {}

impl Imported {
    /// Writes `model` to `output`, if there is one.
    pub fn of_model(
        model: &Model,
        account: Account,
        (output, stamp): (Option<&Path>, output::Kind),
    ) -> Result<Self> {
        let kind = if model.choices().is_ok() { Kind::CompleteModel } else { Kind::OpenModel };
        Self::write(kind, model.source.text.clone(), account, (output, stamp))
    }

    fn write(
        kind: Kind,
        text: String,
        account: Account,
        (output, stamp): (Option<&Path>, output::Kind),
    ) -> Result<Self> {
        output.map(|path| output::write(path, stamp, &text)).transpose()?;
        let text = stamp.on(&text);
        let [read, assumed, left_out] =
            [&account.read, &account.assumed, &account.left_out].map(|part| part.lines());
        let file = output.map(|path| path.display().to_string());
        Ok(Self { file, read, assumed, left_out, kind, text, account })
    }
}

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Imported> {
    let Arguments { files, output, options, statistic, platform, .. } = arguments;
    let output = (output.as_deref(), output::Kind::Import);
    let inputs = formats::open(files)?;
    if inputs.iter().all(|input| input.format == Format::Cyclictest) {
        let base = open::platform(platform.as_deref(), listener)?;
        let (platform, account) = formats::platform(inputs, base, statistic.unwrap_or_default(), options)?;
        return Imported::write(Kind::Platform, platform.to_toml(), account, output);
    }
    if platform.is_some() || statistic.is_some() {
        return Err(Error::new("--platform and --statistic are for cyclictest's results")
            .help("give a model's platform to `analyze`, `plan` or `run`"));
    }
    let names: Vec<_> = files.iter().map(|path| path.display().to_string()).collect();
    let formats::Imported { model, account } = formats::model(&names.join(", "), inputs, options)?;
    Imported::of_model(&model, account, output)
}
