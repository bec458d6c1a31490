//! `hemiola analyze`.

use super::flags::{Inputs, Report};
use crate::analysis::Method;

const EXAMPLES: &str = "\
Examples:
  hemiola analyze examples/pedal.toml
  hemiola analyze planned.toml --platform board.toml --explain
  hemiola analyze models/*.toml --json";

/// Bound every response, and say where each bound comes from
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    pub inputs: Inputs,
    /// List every cause in each task's bound, and every resource
    #[arg(long)]
    pub explain: bool,
    /// Find how far execution times may grow. A table of up to 32 tasks always shows this
    #[arg(long)]
    pub margins: bool,
    /// How blocking is bounded
    #[arg(long, value_enum, default_value = "tight")]
    pub method: Method,
    #[command(flatten)]
    pub report: Report,
}
