//! `hemiola init`, `schema` and `completions`: help with writing a model and typing a command.

use std::path::PathBuf;

use clap::CommandFactory;
use serde::Serialize;

use super::{Document, Outcome};
use crate::cli::Arguments;
use crate::cli::authoring::{Completions, Init, Schema};
use crate::error::{Error, Result};
use crate::model;
use crate::output::{self, Kind, Standing};

const FIRST_MODEL: &str = include_str!("first_model.toml");
/// The name that the first line of [`FIRST_MODEL`] gives.
const SCHEMA_FILE: &str = "hemiola.schema.json";

#[derive(Serialize)]
pub struct Initialized {
    pub model: PathBuf,
    pub schema: PathBuf,
}

impl Outcome for Initialized {}

pub fn init(Init { path, force }: &Init) -> Result<Initialized> {
    let path = if path.is_dir() { &path.join("model.toml") } else { path };
    if path.symlink_metadata().is_ok() && !force {
        return Err(Error::new(format!("{} already exists", path.display()))
            .help("give another name: hemiola init FILE"));
    }
    let schema = path.with_file_name(SCHEMA_FILE);
    output::write_unstamped(path, FIRST_MODEL)?;
    if matches!(Kind::Schema.standing(&schema), Standing::Vacant | Standing::Untouched) {
        output::write(&schema, Kind::Schema, model::schema())?;
    }
    Ok(Initialized { model: path.clone(), schema })
}

pub fn schema(Schema { output }: &Schema) -> Result<Document> {
    let Some(path) = output else { return Ok(printed(&model::schema())) };
    output::write(path, Kind::Schema, model::schema()).map(|()| Document::default())
}

pub fn completions(Completions { shell }: &Completions) -> Document {
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut Arguments::command(), "hemiola", &mut script);
    printed(&String::from_utf8_lossy(&script))
}

fn printed(text: &str) -> Document {
    Document { text: text.trim_end().into(), notes: Vec::new() }
}
