//! `hemiola profile`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::flags::{Report, duration};
use crate::platform::Statistic;
use crate::time::Ns;

const EXAMPLES: &str = "\
Examples:
  hemiola profile                                 measure everything, in under 30 seconds
  hemiola profile -o platform.toml                keep the costs for analyze, plan and run
  hemiola profile classic timer_latency --load    some procedures, on a busy machine
  hemiola profile --advise                        what to change for real-time work
  hemiola profile --from serial.log -o board.toml from a target's output";

/// The longest delay that can be injected. It is spent spinning at real-time priority.
const LONGEST_DELAY: Ns = 5_000_000;
const MEASURING: [&str; 4] = ["procedures", "samples", "load", "inject"];
const WRITING: [&str; 6] = ["output", "csv", "mat", "report", "statistic", "working_set"];

/// Measure what scheduling and sharing cost on this machine
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Procedures to run, or the groups `classic` and `costs`. -o adds those that it needs [default: all]
    #[arg(value_name = "PROCEDURE", value_delimiter = ',')]
    pub procedures: Vec<String>,
    /// Write the platform file here
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The statistic that becomes each cost in the platform file
    #[arg(long, value_name = "NAME", default_value = "undisturbed")]
    pub statistic: Statistic,
    /// The data that a job uses, for the platform's cache_refill and interference_percent
    #[arg(long, value_name = "KIB", default_value = "16",
          value_parser = PossibleValuesParser::new(["4", "16", "64", "256", "1024", "4096"]).try_map(|kib| kib.parse::<u64>()))]
    pub working_set: u64,
    /// Write every sample here, as CSV
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Write every sample here, as a MAT-file for MATLAB or Octave
    #[arg(long, value_name = "FILE")]
    pub mat: Option<PathBuf>,
    /// The most samples of each case. The time is in proportion
    #[arg(long, value_name = "N", default_value = "1000", value_parser = clap::value_parser!(u32).range(10..=1_000_000))]
    pub samples: u32,
    #[command(flatten)]
    pub placement: super::placement::Placement,
    /// Keep every CPU and the memory busy meanwhile
    #[arg(long)]
    pub load: bool,
    /// Check the classic procedures: add this delay to the operation that each times
    #[arg(long, value_name = "TIME", value_parser = delay, conflicts_with = "output")]
    pub inject: Option<Ns>,
    /// Measure nothing, and read the results that a target printed
    #[arg(long, value_name = "LOG", conflicts_with_all = MEASURING)]
    pub from: Option<PathBuf>,
    /// Measure and change nothing, and say how to set this machine up for real-time work
    #[arg(long, conflicts_with_all = MEASURING, conflicts_with_all = WRITING, conflicts_with = "from")]
    pub advise: bool,
    /// List the procedures
    #[arg(long, exclusive = true)]
    pub list: bool,
    /// Print one JSON object on one line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub report: Report,
}

fn delay(text: &str) -> Result<Ns, String> {
    Some(duration(text)?).filter(|&time| time <= LONGEST_DELAY).ok_or("the limit is 5ms".into())
}
