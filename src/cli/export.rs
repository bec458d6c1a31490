//! `hemiola export`.

use std::path::PathBuf;

use super::flags::duration;
use crate::formats::{Options, Rows};
use crate::time::Ns;

const EXAMPLES: &str = "\
Examples:
  hemiola export planned.toml -o results.csv
  hemiola export planned.toml --trace run.jsonl -o results.csv
  hemiola export planned.toml --onto engine.amxmi -o mapped.amxmi
  hemiola export planned.toml -o workload.json && rt-app workload.json";

/// Write results as CSV, a plan as an Amalthea mapping, or a model as an rt-app workload
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A model with every choice made
    #[arg(value_name = "MODEL")]
    pub model: PathBuf,
    /// More files of an imported model, such as a table of cores
    #[arg(value_name = "MORE")]
    pub more: Vec<PathBuf>,
    /// The file to write; for an Amalthea model in several files, a folder [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The format [default: by --onto, or by the output's extension]
    #[arg(long, value_name = "FORMAT")]
    pub to: Option<Format>,
    /// What each row stands for
    #[arg(long, value_enum, default_value_t, help_heading = "For CSV")]
    pub rows: Rows,
    /// The platform's costs and limits [default: no overheads, or those of the trace]
    #[arg(long, value_name = "FILE", help_heading = "For CSV")]
    pub platform: Option<PathBuf>,
    /// Add what was observed in this run
    #[arg(long, value_name = "FILE", help_heading = "For CSV")]
    pub trace: Option<PathBuf>,
    /// The Amalthea file or folder that the model was imported from. Its copy gets the mapping
    #[arg(long, value_name = "FILE", help_heading = "For an Amalthea mapping")]
    pub onto: Vec<PathBuf>,
    /// How long it runs, in whole seconds
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = duration, help_heading = "For a workload")]
    pub duration: Ns,
    /// rt-app's pLoad, the nanoseconds of one loop [default: it spins to measure them]
    #[arg(long, value_name = "NS", value_parser = clap::value_parser!(u32).range(1..), help_heading = "For a workload")]
    pub calibration: Option<u32>,
    /// Use SCHED_OTHER in place of SCHED_FIFO
    #[arg(long, help_heading = "For a workload")]
    pub normal_priority: bool,
    #[arg(from_global)]
    pub force: bool,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Amalthea,
    RtApp,
}
