//! What every command shares: flags, exit status, and the two output streams.

use std::fmt::Display;
use std::path::Path;

pub use super::flags::{Inputs, duration};
pub use crate::commands::files::{is_same_file, keep_files};
pub use crate::commands::warnings::warnings;
use crate::error::{Error, Result};
use crate::platform::Platform;
pub use crate::render::console::{Status, print, tell};
pub use crate::render::{paragraphs, platform_line};

/// What a command made of one model.
pub struct Outcome {
    pub status: Status,
    /// The result, for standard output, without a final newline.
    pub text: String,
    /// For standard error.
    pub warnings: Vec<String>,
}

impl Inputs {
    pub fn platform(&self) -> Result<Platform> {
        self.platform.as_deref().map_or_else(|| Ok(Platform::default()), super::open::platform)
    }

    /// The line of a result that says which costs it includes.
    pub fn platform_line(&self) -> String {
        platform_line(self.platform.as_deref())
    }

    /// Prints each model's outcome or error as it comes, and gives the worst status.
    pub fn print_all(&self, outcomes: impl Iterator<Item = Result<Outcome>>) -> Result<Status> {
        let (mut worst, mut printed) = (Status::Holds, false);
        for outcome in outcomes {
            match outcome {
                Ok(Outcome { status, text, warnings }) => {
                    warn(&warnings);
                    print(format_args!("{}{text}", if printed && !self.json { "\n" } else { "" }))?;
                    (worst, printed) = (worst.max(status), true);
                }
                Err(error) => {
                    tell(error);
                    worst = Status::Wrong;
                }
            }
        }
        if printed && self.json && self.platform.is_none() {
            tell(format_args!("note: {}", self.platform_line()));
        }
        Ok(worst)
    }

    /// Refuses a flag that names one output file when there are several models.
    pub fn only_one(&self, flag: &str, output: Option<&Path>) -> Result<()> {
        if output.is_some() && self.models.len() > 1 {
            return Err(Error::new(format!(
                "{flag} writes one file, but {} models are given",
                self.models.len()
            ))
            .help("give one model at a time"));
        }
        Ok(())
    }
}

pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| tell(format_args!("warning: {warning}")));
}
