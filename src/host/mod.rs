//! Runs the C executive and the profiler on this machine. All unsafe code is here.

mod advice;
mod cpus;
mod ffi;
pub mod kernel;
mod load;
mod machine;
mod profile;
mod program;
mod rights;
mod run;
mod startup;
#[cfg(test)]
mod tests;
pub mod threads;
mod watcher;

pub use advice::{Finding, State, advise};
pub use machine::Machine;
pub use profile::{Request, procedures, profile};
pub use rights::{memory_advice, realtime_advice};
pub use run::{Report, Run};
pub use startup::{Mode, Signal, SyntheticStartup};
