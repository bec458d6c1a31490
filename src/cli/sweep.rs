//! `hemiola sweep`.

use std::path::PathBuf;

use crate::sweep::Experiment;

const EXAMPLES: &str = "\
Examples:
  hemiola sweep
  hemiola sweep schedulability --systems 1000 -o charts
  hemiola sweep load --model mine.toml --platform board.toml";

/// Compare the mechanisms on random systems, and write CSV files and SVG charts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// [default: all]
    #[arg(value_enum, value_name = "EXPERIMENT")]
    pub experiments: Vec<Experiment>,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR", default_value = "sweep")]
    pub output: PathBuf,
    /// How many random systems each point is drawn from
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub systems: u32,
    /// The same seed gives the same systems
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// The costs to use [default: those of examples/mpc5668g.toml]
    #[arg(long, value_name = "FILE")]
    pub platform: Option<PathBuf>,
    /// The model of the load experiment [default: examples/engine-800mhz.toml]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    #[arg(from_global)]
    pub force: bool,
}
