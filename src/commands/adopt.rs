//! `hemiola adopt`.

use std::path::PathBuf;

use serde::Serialize;

use super::{Outcome, files};
use crate::adopt::{self, Options};
use crate::cli::adopt::{FirstModel, Sources};
use crate::error::Result;
use crate::formats::Account;
use crate::trace::marks::Marks;
use crate::{generate, output};

#[derive(Serialize)]
pub struct Copied {
    pub header: PathBuf,
    pub source: PathBuf,
}

#[derive(Serialize)]
pub struct Adopted {
    /// The model.
    pub text: String,
    /// Where that was written, if anywhere.
    pub file: Option<PathBuf>,
    pub leaves_choices_open: bool,
    #[serde(skip)]
    pub account: Account,
}

impl Outcome for Copied {}
impl Outcome for Adopted {}

pub fn sources(Sources { output, target }: &Sources) -> Result<Copied> {
    generate::write_measuring(target, output).map(|[header, source]| Copied { header, source })
}

pub fn model(arguments: &FirstModel) -> Result<Adopted> {
    let (trace, file) = (&arguments.trace, arguments.output.clone());
    files::keep_files("-o", file.as_deref(), [trace])?;
    let options = Options {
        margin: arguments.margin,
        percentile: arguments.percentile,
        cores: arguments.cores.map(usize::from),
        is_open: arguments.drop_mapping,
        header: arguments.header.clone(),
    };
    let (model, account) = adopt::model(&trace.display().to_string(), &Marks::read(trace)?, &options)?;
    if let Some(path) = &file {
        output::write(path, &model.source.text)?;
    }
    Ok(Adopted {
        text: model.source.text.clone(),
        file,
        leaves_choices_open: model.choices().is_err(),
        account,
    })
}
