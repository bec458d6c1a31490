//! A function for each command, from its arguments to an [`Outcome`]. Nothing here prints.

pub mod adopt;
pub mod analyze;
pub mod causes;
pub mod check;
pub mod compare;
pub mod files;
pub mod judged;
pub mod open;
pub mod page;
pub mod passing;
pub mod planning;
pub mod report;
#[cfg(target_os = "linux")]
pub mod run;
pub mod startup;
pub mod steps;
pub mod system;
pub mod update;
pub mod warnings;

use indicatif::ProgressBar;
use serde::Serialize;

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
