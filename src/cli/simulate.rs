//! `hemiola simulate`.

use std::path::PathBuf;

use super::flags::{Inputs, Report, positive_duration};
use crate::time::Ns;

const EXAMPLES: &str = "\
Examples:
  hemiola simulate examples/pedal.toml --duration 10s --trace pedal.jsonl
  hemiola simulate examples/pedal.toml --worst --save worst.toml
  hemiola simulate examples/pedal.toml --replay worst.toml --only torque --trace torque.jsonl";

/// Simulate a schedule, or search for the longest responses
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("schedules").args(["worst", "replay"]))]
pub struct Arguments {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Search for each task's longest response and each chain's longest reaction
    #[arg(long)]
    pub worst: bool,
    /// The same seed gives the same result on every machine
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "replay")]
    pub seed: u64,
    /// How much time to simulate [default: 100 periods of the slowest task]
    #[arg(long, value_name = "TIME", value_parser = positive_duration, conflicts_with = "schedules")]
    pub duration: Option<Ns>,
    /// How long --worst searches, as a multiple of the default
    #[arg(long, value_name = "FACTOR", value_parser = effort, requires = "worst", conflicts_with = "replay")]
    pub effort: Option<f64>,
    /// Write the schedules that --worst finds
    #[arg(long, value_name = "FILE", requires = "worst", conflicts_with = "replay")]
    pub save: Option<PathBuf>,
    /// Simulate the schedules that --save wrote
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
    /// Search or replay for only this task or chain
    #[arg(long, value_name = "NAME", requires = "schedules")]
    pub only: Option<String>,
    /// Write the trace. Of several schedules, that of the one closest to its deadline
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub report: Report,
}

fn effort(text: &str) -> Result<f64, String> {
    let factor = text.trim().parse().ok().filter(|&factor| factor > 0.0 && factor <= 1e6);
    factor.ok_or_else(|| "give a number above 0 and up to 1000000, such as 0.1 or 10".into())
}
