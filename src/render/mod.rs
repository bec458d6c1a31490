//! An [`Outcome`] as text or as a page, drawn from it alone.

mod adopt;
mod analyze;
#[cfg(target_os = "linux")]
mod apply;
pub mod causes;
mod check;
mod compare;
pub mod console;
mod files;
mod generate;
mod judged;
pub mod page;
mod plan;
mod profile;
mod report;
mod ruling;
#[cfg(target_os = "linux")]
mod run;
mod simulate;
mod splits;
pub mod startup;
mod steps;
pub mod system;
pub mod table;
#[cfg(target_os = "linux")]
pub mod watch;

use crate::commands::{Outcome, platform_line};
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
