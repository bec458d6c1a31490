//! `hemiola adopt`.

use std::path::PathBuf;

use serde::Serialize;

use super::Outcome;
use super::files::Files;
use super::import::Imported;
use crate::adopt::{self, Options};
use crate::cli::adopt::{FirstModel, Sources};
use crate::error::Result;
use crate::generate;
use crate::output::{self, Kind};
use crate::trace::marks::Marks;

#[derive(Serialize)]
pub struct Copied {
    pub header: PathBuf,
    pub source: PathBuf,
}

impl Outcome for Copied {}

pub fn sources(Sources { output: folder, target, force }: &Sources) -> Result<Copied> {
    let texts = generate::measuring(target).map(|(name, text)| (folder.join(name), text));
    output::make_folder(folder)?;
    Files::default().writes("-o", texts.iter().map(|(path, _)| path), Kind::Source).admit(*force)?;
    texts.iter().try_for_each(|(path, text)| output::write(path, Kind::Source, text))?;
    let [header, source] = texts.map(|(path, _)| path);
    Ok(Copied { header, source })
}

pub fn model(arguments: &FirstModel) -> Result<Imported> {
    let (trace, file) = (&arguments.trace, arguments.output.as_deref());
    let options = Options {
        margin: arguments.margin,
        percentile: arguments.percentile,
        cores: arguments.cores.map(usize::from),
        is_open: arguments.drop_mapping,
        mutex: arguments.mutex,
        header: arguments.header.clone(),
    };
    let (model, account) = adopt::model(&trace.display().to_string(), &Marks::read(trace)?, &options)?;
    Imported::of_model(&model, account, (file, Kind::FirstModel))
}
