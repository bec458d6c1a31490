//! Hemiola plans, bounds and runs real-time tasks on multicore processors.
//!
//! The `hemiola` command does the whole job. The library gives its analysis to other programs:
//!
//! ```
//! use hemiola::{Model, Platform, analyze};
//!
//! let text = r#"
//!     format = 1
//!     cores = 1
//!     task = [
//!         { name = "control", period = "5ms", wcet = "1ms", priority = 2 },
//!         { name = "log", period = "20ms", wcet = "6ms", priority = 1 },
//!     ]
//! "#;
//! let analysis = analyze(&Model::parse("inline", text)?, &Platform::default())?;
//! assert!(analysis.schedulable());
//! assert_eq!(analysis.responses_ns(), [Some(1_000_000), Some(8_000_000)]);
//! # Ok::<(), hemiola::Error>(())
//! ```

mod adopt;
mod analysis;
mod cli;
mod commands;
mod deployment;
mod dispatch;
mod error;
#[cfg(test)]
mod evidence;
mod formats;
mod generate;
#[cfg(target_os = "linux")]
mod host;
mod input;
mod model;
mod output;
mod plan;
mod platform;
mod render;
mod simulate;
mod startup;
mod sweep;
mod tables;
mod time;
mod timeline;
mod trace;
#[cfg(target_os = "linux")]
mod watch;

pub use analysis::Bounds as Analysis;
#[doc(hidden)]
pub use dispatch::main;
pub use error::Error;
pub use model::Model;
pub use platform::Platform;

/// Bounds the responses and the memory of a model that leaves no choice open.
///
/// # Errors
///
/// If a core, priority or mechanism is not chosen, or the model exceeds a limit of the platform.
pub fn analyze(model: &Model, platform: &Platform) -> Result<Analysis, Error> {
    Ok(Analysis::of(&deployment::Deployment::of(model, platform)?))
}
