//! Other tools' files to a model or a platform, and a plan back to theirs.
//!
//! Each reader makes a [`draft::Draft`], and [`finish`] turns that into the text of a model, which
//! the model's own reader then checks. So an imported model is exactly what `import` would write.

mod account;
mod amalthea;
mod archive;
mod cyclictest;
mod draft;
mod files;
mod foreign;
#[cfg(test)]
mod fuzz;
mod json;
mod number;
mod options;
#[cfg(test)]
mod round_trip;
mod rt_app;
mod simso;
#[cfg(test)]
mod split_tests;
mod table;
#[cfg(test)]
mod testing;
mod xml;
mod yaml;

use std::path::Path;

pub use account::Account;
pub use amalthea::export as export_amalthea;
pub use cyclictest::{Statistic, platform};
pub use files::{Format, Input, listed, open};
pub use options::Options;
pub use rt_app::{Settings as RtAppSettings, export as export_rt_app};
pub use table::{Results, Rows};

use crate::error::{Error, Result};
use crate::model::Model;
use draft::finish;

pub struct Imported {
    pub model: Model,
    pub account: Account,
}

/// Whether the file at `path` has no tasks, and only goes with a file that has: a table of cores, budgets or
/// chains, or a part of an Amalthea model.
pub fn is_companion(path: &Path, options: &Options) -> bool {
    let is_companion = |input: Input| match input.format {
        Format::Amalthea => !amalthea::has_processes(&input),
        _ => table::is_companion(input, options),
    };
    let may_be = [Format::Amalthea, Format::Table, Format::Workbook, Format::Json, Format::Yaml];
    path.is_file()
        && may_be.contains(&Format::of_path(path))
        && open(&[path.to_owned()]).is_ok_and(|inputs| inputs.into_iter().all(is_companion))
}

/// One model from `inputs`. `name` stands for them all in messages.
pub fn model(name: &str, inputs: Vec<Input>, options: &Options) -> Result<Imported> {
    let has_workload = inputs.iter().any(|input| input.format == Format::Json && rt_app::is_workload(input));
    let family = |input: &Input| match input.format {
        Format::Json if has_workload => Format::Json,
        Format::Workbook | Format::Json | Format::Yaml => Format::Table,
        other => other,
    };
    let Some(first) = inputs.first() else { return Err(Error::new("no file is given")) };
    let first = inputs.iter().find(|input| matches!(input.format, Format::Foreign(_))).unwrap_or(first);
    if let Format::Foreign(format) = first.format {
        return Err(format.refusal(&first.name));
    } else if let Some(other) = inputs.iter().find(|input| family(input) != family(first)) {
        return Err(Error::new(format!("{} and {} have different formats", first.name, other.name))
            .help("import them one at a time"));
    }
    match family(first) {
        Format::Toml if first.bytes.is_empty() => Err(Error::new(format!("{} is empty", first.name))),
        Format::Toml => Err(Error::new(format!("{} is in Hemiola's own format", first.name))
            .help("give it to `analyze`, `plan` or `run` as it is")),
        Format::Trace => Err(Error::new(format!("{} is a trace, and not a model", first.name))
            .help("hold it against its model: hemiola check MODEL TRACE")),
        Format::Cyclictest => Err(Error::new(format!("{} is from cyclictest, and has no tasks", first.name))
            .help("give it as --platform")),
        Format::Amalthea => {
            let sources = amalthea::sources(inputs)?;
            let documents = amalthea::documents(&sources)?;
            let index = amalthea::Index::new(&documents);
            finish(name, options, &|options, clock, account| amalthea::draft(&index, clock, options, account))
        }
        Format::Table | Format::Workbook | Format::Yaml | Format::Foreign(_) => {
            let tables = table::read(inputs, options)?;
            finish(name, options, &|options, clock, account| table::draft(&tables, clock, options, account))
        }
        Format::Simso => {
            let [input] = inputs.try_into().map_err(|_| {
                Error::new("each SimSo file is a whole system").help("import them one at a time")
            })?;
            let source = Input::into_source(input)?;
            let document = xml::Document::parse(&source, &mut { xml::MOST_PARTS })?;
            finish(name, options, &|_, _, account| simso::draft(document.root(), account))
        }
        Format::Json => {
            let sources: Vec<_> = inputs.into_iter().map(Input::into_source).collect::<Result<_>>()?;
            finish(name, options, &|options, _, account| rt_app::draft(&sources, options, account))
        }
    }
}
