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
#[cfg(test)]
mod fuzz;
mod json;
mod number;
mod options;
mod rt_app;
mod table;
#[cfg(test)]
mod testing;
mod xml;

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

/// One model from `inputs`. `name` stands for them all in messages.
pub fn model(name: &str, inputs: Vec<Input>, options: &Options) -> Result<Imported> {
    let family = |input: &Input| if input.format == Format::Workbook { Format::Table } else { input.format };
    let Some(first) = inputs.first() else { return Err(Error::new("no file is given")) };
    if let Some(other) = inputs.iter().find(|input| family(input) != family(first)) {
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
            finish(name, options, &|clock, account| amalthea::draft(&index, clock, options, account))
        }
        Format::Table | Format::Workbook => {
            let tables = table::read(inputs, options)?;
            finish(name, options, &|clock, account| table::draft(&tables, clock, options, account))
        }
        Format::RtApp => {
            let sources: Vec<_> = inputs.into_iter().map(Input::into_source).collect::<Result<_>>()?;
            finish(name, options, &|_, account| rt_app::draft(&sources, options, account))
        }
    }
}
