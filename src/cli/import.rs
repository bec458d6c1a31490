//! `hemiola import`.

use std::path::PathBuf;

use crate::formats::{Options, Statistic};

const EXAMPLES: &str = "\
Examples:
  hemiola import engine.amxmi -o engine.toml
  hemiola import amalthea/ --cores 2 --clock 600MHz --drop-mapping -o engine.toml
  hemiola import tasks.xlsx --unit us -o model.toml
  hemiola import workload.json -o model.toml
  hemiola import cyclictest.json -o platform.toml

The other commands take these files directly too, with the same options.";

/// Make a model from Amalthea, a table or rt-app, or a platform from cyclictest
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The files of one model, or a folder of Amalthea files
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Write the model or the platform here [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Print what was read, assumed and left out as one JSON object
    #[arg(long, requires = "output")]
    pub json: bool,
    #[command(flatten)]
    pub options: Options,
    /// Which of the latencies is the release latency [default: max]
    #[arg(long, help_heading = "For cyclictest")]
    pub statistic: Option<Statistic>,
    /// Take all other costs and limits from this platform
    #[arg(long, value_name = "FILE", help_heading = "For cyclictest")]
    pub platform: Option<PathBuf>,
}
