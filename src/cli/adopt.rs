//! `hemiola adopt`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::flags::{percent, target_parser};
use crate::adopt::ALL;
use crate::generate::{TARGETS, Target};
use crate::model::Mechanism;

const EXAMPLES: &str = "\
Examples:
  hemiola adopt sources -o src                 write hemiola_measure.h and hemiola_measure.c
  hemiola adopt model run.jsonl -o model.toml  the program as it is
  hemiola adopt model serial.log --cores 2 --drop-mapping -o model.toml
  hemiola check model.toml later.jsonl";

/// Measure a program that has its own threads and handlers, and make its first model
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub step: Step,
}

#[derive(clap::Subcommand)]
pub enum Step {
    Sources(Sources),
    Model(FirstModel),
}

/// Write the one header and the one source file with which a program marks its jobs
#[derive(clap::Args)]
pub struct Sources {
    /// The folder for the two files
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    pub output: PathBuf,
    /// The system that the program runs on
    #[arg(long, default_value = TARGETS[0].name, value_parser = target_parser(|target| target.has_threads))]
    pub target: &'static Target,
    #[arg(from_global)]
    pub force: bool,
}

/// Make a model from the trace of such a program, or of one that was watched
#[derive(clap::Args)]
pub struct FirstModel {
    /// What `watch -o` wrote, a marked program's trace, or a log of its serial line
    #[arg(value_name = "TRACE")]
    pub trace: PathBuf,
    /// Write the model here [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// What is added to the measured times, and taken off the least gaps
    #[arg(long, value_name = "PERCENT", default_value = "25", value_parser = percent::<10_000>)]
    pub margin: u64,
    /// Start from this percentile of the times, if the machine's noise is in the longest
    #[arg(long, value_name = "P", default_value = "100", value_parser = percentile)]
    pub percentile: u64,
    /// The number of cores [default: as many as the jobs ran on]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub cores: Option<u16>,
    /// Leave the cores, priorities and mechanisms to `plan`. A watched program keeps its mutexes
    #[arg(long)]
    pub drop_mapping: bool,
    /// The protocol of the program's locks between threads [default: the one that was watched, or plain]
    #[arg(long, value_name = "NAME", value_parser = lock(), conflicts_with = "drop_mapping")]
    pub mutex: Option<Mechanism>,
    /// The C header that declares the marked types, for `generate`
    #[arg(long, value_name = "FILE")]
    pub header: Option<String>,
}

fn lock() -> impl TypedValueParser<Value = Mechanism> {
    let locks = || Mechanism::ALL.into_iter().filter(|mechanism| mechanism.is_lock());
    PossibleValuesParser::new(locks().map(Mechanism::name))
        .map(move |name| locks().find(|lock| lock.name() == name).unwrap_or(Mechanism::Plain))
}

fn percentile(text: &str) -> Result<u64, &'static str> {
    let number: Option<f64> = text.trim_end_matches('%').parse().ok();
    let hundredths =
        number.filter(|number| (50.0..=100.0).contains(number)).map(|number| (number * 100.0).round());
    hundredths
        .map(|hundredths| (hundredths as u64).min(ALL))
        .ok_or("give a number from 50 to 100, such as 99.9")
}
