//! `hemiola report`.

use std::path::{Path, PathBuf};

use super::flags::{PASSING, Rule, duration};
use crate::time::Ns;

const EXAMPLES: &str = "\
Examples:
  hemiola report model.toml run.jsonl -o run.html         a run against the bounds
  hemiola report model.toml                               the bounds alone, in report.html
  hemiola report platform.toml -o platform.html           what `hemiola profile` measured
  hemiola report model.toml run.jsonl --perfetto run.json --btf run.btf";

/// Write a model, a trace or a platform as an HTML page, or export a trace
#[derive(clap::Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{PASSING}"))]
pub struct Arguments {
    /// A model, a trace or a platform
    #[arg(value_name = "FILE")]
    pub file: PathBuf,
    /// A trace of that model
    #[arg(value_name = "TRACE")]
    pub trace: Option<PathBuf>,
    /// For an imported model in several files, give them all, and the trace last
    #[arg(value_name = "MORE")]
    pub more: Vec<PathBuf>,
    /// Write the page here [default: report.html, unless there is an export]
    #[arg(short, long, value_name = "FILE", alias = "report")]
    pub output: Option<PathBuf>,
    /// The costs and limits for the bounds [default: the trace's, or no overheads]
    #[arg(long, value_name = "FILE")]
    pub platform: Option<PathBuf>,
    /// Of a long trace, keep this instant on the timeline, in place of the start. May be repeated
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub around: Vec<Ns>,
    /// Export the trace as JSON for Perfetto
    #[arg(long, value_name = "FILE")]
    pub perfetto: Option<PathBuf>,
    /// Export the trace in the Best Trace Format
    #[arg(long, value_name = "FILE")]
    pub btf: Option<PathBuf>,
    #[command(flatten)]
    pub rule: Rule,
    /// Print one JSON object on one line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub import: crate::formats::Options,
}

impl Arguments {
    pub fn exports(&self) -> bool {
        self.perfetto.is_some() || self.btf.is_some()
    }

    pub fn page(&self) -> Option<&Path> {
        self.output.as_deref().or((!self.exports()).then_some(Path::new("report.html")))
    }
}
