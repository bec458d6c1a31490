//! `hemiola adopt`.

use std::path::PathBuf;

use serde::Serialize;

use super::import::Imported;
use super::{Outcome, files};
use crate::adopt::{self, Options};
use crate::cli::adopt::{FirstModel, Sources};
use crate::error::Result;
use crate::generate;
use crate::trace::marks::Marks;

#[derive(Serialize)]
pub struct Copied {
    pub header: PathBuf,
    pub source: PathBuf,
}

impl Outcome for Copied {}

pub fn sources(Sources { output, target }: &Sources) -> Result<Copied> {
    generate::write_measuring(target, output).map(|[header, source]| Copied { header, source })
}

pub fn model(arguments: &FirstModel) -> Result<Imported> {
    let (trace, file) = (&arguments.trace, arguments.output.as_deref());
    files::keep_files("-o", file, [trace])?;
    let options = Options {
        margin: arguments.margin,
        percentile: arguments.percentile,
        cores: arguments.cores.map(usize::from),
        is_open: arguments.drop_mapping,
        header: arguments.header.clone(),
    };
    let (model, account) = adopt::model(&trace.display().to_string(), &Marks::read(trace)?, &options)?;
    Imported::of_model(&model, account, file)
}
