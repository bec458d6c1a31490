//! `hemiola compare`.

use std::path::PathBuf;

use super::flags::{PASSING, Report, Rule, duration, percent};
use crate::platform::Statistic;
use crate::time::Ns;

const EXAMPLES: &str = "\
Examples:
  hemiola compare old.toml new.toml                  two platforms, side by side
  hemiola compare old.toml new.toml --tolerance 25   exit with 1 if a figure is over 25% worse
  hemiola compare old.jsonl new.jsonl                the responses in two traces";

/// Set two platforms or two runs side by side
#[derive(clap::Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{PASSING}"))]
pub struct Arguments {
    /// A platform file, or a trace
    pub old: PathBuf,
    /// Another of the same kind
    pub new: PathBuf,
    /// Exit with 1 if a figure has grown by more than this, or has gone
    #[arg(long, value_name = "PERCENT", value_parser = percent::<{ u32::MAX }>)]
    pub tolerance: Option<u64>,
    /// A time that grows by no more than this is within the tolerance
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "tolerance")]
    pub noise: Option<Ns>,
    /// Only these costs, procedures or tasks, or the groups `costs` and `measured`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub only: Vec<String>,
    /// The statistic of measurements and responses to compare
    #[arg(long, value_name = "NAME", default_value = "median")]
    pub statistic: Statistic,
    #[command(flatten)]
    pub rule: Rule,
    /// Print one JSON object on one line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub report: Report,
}
