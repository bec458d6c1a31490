//! A function for each command, from its arguments to an [`Outcome`]. Nothing here prints.

pub mod adopt;
pub mod analyze;
#[cfg(target_os = "linux")]
pub mod apply;
pub mod assumptions;
pub mod authoring;
pub mod causes;
pub mod check;
pub mod companions;
pub mod compare;
pub mod export;
pub mod files;
pub mod generate;
pub mod import;
pub mod inversions;
pub mod judged;
pub mod open;
pub mod page;
pub mod passing;
pub mod plan;
pub mod planning;
pub mod profile;
pub mod report;
#[cfg(target_os = "linux")]
pub mod run;
pub mod simulate;
pub mod splits;
pub mod startup;
pub mod steps;
pub mod sweep;
pub mod system;
pub mod update;
pub mod warnings;
#[cfg(target_os = "linux")]
pub mod watch;

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use serde::Serialize;

use crate::model::Model;
use crate::platform::Platform;

/// A command's result. Serializing it gives what `--json` prints, and fields that only text or a
/// page shows are skipped.
pub trait Outcome: Serialize {
    /// Whether the exit status is 0. A command that judges nothing passes if it ends.
    fn passes(&self) -> bool {
        true
    }

    /// What is printed on standard error, just before the result.
    fn warnings(&self) -> &[String] {
        &[]
    }
}

/// Takes what cannot wait for a command's result.
pub trait Listener: Sync {
    fn tell(&self, line: &str);

    fn warn(&self, warning: &str) {
        self.tell(&format!("warning: {warning}"));
    }

    /// For work of a known length. It goes when it is dropped.
    fn bar(&self, label: &'static str) -> ProgressBar;

    /// For work of an unknown length. It goes when it is dropped.
    fn spinner(&self, label: &'static str) -> ProgressBar;
}

/// What a result about a model has beside its figures.
pub struct Context {
    /// The value of `--platform`.
    pub platform: Option<PathBuf>,
    pub warnings: Vec<String>,
    pub page: Option<page::Content>,
}

impl Context {
    fn new(model: &Model, platform: &Platform, file: &Option<PathBuf>) -> Self {
        Self { platform: file.clone(), warnings: warnings::warnings(model, platform), page: None }
    }
}

/// The result of a command that makes one file, in a format of its own.
#[derive(Default, Serialize)]
pub struct Document {
    /// Empty unless it goes to standard output.
    pub text: String,
    /// What it rests on, what it leaves out, and where it went.
    pub notes: Vec<String>,
}

impl Outcome for Document {}

/// The line of a result that says which costs it includes, given the value of `--platform`.
pub fn platform_line(platform: Option<&Path>) -> String {
    match platform {
        Some(path) => format!("Overheads are those of {}.", path.display()),
        None => "No --platform: overheads are zero, and copying takes 1ns a byte.".into(),
    }
}
