//! `hemiola check`.

use std::path::PathBuf;

use super::flags::{Report, percent};

const EXAMPLES: &str = "\
Examples:
  hemiola check model.toml run.jsonl
  hemiola check model.toml serial.log --update --margin 50

Exit status:
  0  nothing was violated, and no deadline was missed
  1  something was, or the model is not schedulable
  2  the input or the request is wrong";

/// Hold the trace of a program against its model, and write the measured times into that
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The model file
    #[arg(value_name = "MODEL")]
    pub model: PathBuf,
    /// What `app --trace` wrote, or a log of a target's serial line
    #[arg(value_name = "TRACE")]
    pub trace: PathBuf,
    /// The costs and limits [default: those that the program was built with]
    #[arg(long, value_name = "FILE")]
    pub platform: Option<PathBuf>,
    /// First write the measured times into the model, marked as measured
    #[arg(long)]
    pub update: bool,
    /// What --update adds to the longest times that were seen
    #[arg(long, value_name = "PERCENT", default_value = "25", requires = "update", value_parser = percent::<10_000>)]
    pub margin: u64,
    /// Let deadlines be missed if the time that the host or the kernel took explains it
    #[arg(long)]
    pub allow_disturbed: bool,
    /// Print one JSON object on one line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub report: Report,
    #[command(flatten)]
    pub import: crate::formats::Options,
}
