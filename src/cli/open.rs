//! To be removed: `commands::open` for the commands that do not take a listener yet.

use std::path::Path;

pub use crate::commands::open::keep_imported;
use crate::error::Result;
use crate::{commands::open, formats::Options, model::Model, platform::Platform, render::console::Console};

pub fn model(path: &Path, options: &Options) -> Result<Model> {
    open::model(path, options, &Console)
}

pub fn complete_model(path: &Path, options: &Options) -> Result<Model> {
    open::complete_model(path, options, &Console)
}

pub fn platform(path: &Path) -> Result<Platform> {
    given_platform(Some(path)).map(Option::unwrap_or_default)
}

pub fn given_platform(path: Option<&Path>) -> Result<Option<Platform>> {
    open::platform(path, &Console)
}
