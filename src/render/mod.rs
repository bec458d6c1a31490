//! An [`Outcome`] as text or as a page, drawn from it alone.

mod adopt;
mod analyze;
pub mod causes;
mod check;
mod compare;
pub mod console;
mod judged;
pub mod page;
mod report;
#[cfg(target_os = "linux")]
mod run;
pub mod startup;
mod steps;
pub mod system;
pub mod table;

use std::path::Path;

use crate::commands::Outcome;
use crate::error::Result;

const CUT_SHORT: &str = "The search was cut short: a longer --time-limit may do better.";

pub trait Render: Outcome {
    /// For standard output, without a final newline. If it is empty, nothing is printed.
    fn text(&self) -> String;

    /// For standard error, after the warnings.
    fn remarks(&self, _as_json: bool) -> Option<String> {
        None
    }

    /// Writes the page, if `--report` asked for one.
    fn write_page(&self) -> Result<()> {
        Ok(())
    }
}

/// Those of `blocks` that there are, with an empty line between them.
pub fn paragraphs(blocks: impl IntoIterator<Item = Option<String>>) -> String {
    blocks.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// The line of a result that says which costs it includes, given the value of `--platform`.
pub fn platform_line(platform: Option<&Path>) -> String {
    match platform {
        Some(path) => format!("Overheads are those of {}.", path.display()),
        None => "No --platform: overheads are zero, and copying takes 1ns a byte.".into(),
    }
}
