//! `hemiola export`.

use std::fs;
use std::path::{Path, PathBuf};

use super::common::{Status, duration, keep_files, print, tell};
use super::open;
use crate::analysis::{Analyzer, Method};
use crate::error::{Error, Result};
use crate::formats::{self, Account, Options, Results, Rows, RtAppSettings};
use crate::model::Model;
use crate::output;
use crate::time::Ns;
use crate::trace::Recording;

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
    model: PathBuf,
    /// The file to write; for an Amalthea model in several files, a folder [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format [default: by --onto, or by the output's extension]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    /// What each row stands for
    #[arg(long, value_enum, default_value_t, help_heading = "For CSV")]
    rows: Rows,
    /// The platform's costs and limits [default: no overheads, or those of the trace]
    #[arg(long, value_name = "FILE", help_heading = "For CSV")]
    platform: Option<PathBuf>,
    /// Add what was observed in this run
    #[arg(long, value_name = "FILE", help_heading = "For CSV")]
    trace: Option<PathBuf>,
    /// The Amalthea file or folder that the model was imported from. Its copy gets the mapping
    #[arg(long, value_name = "FILE", help_heading = "For an Amalthea mapping")]
    onto: Vec<PathBuf>,
    /// How long it runs, in whole seconds
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = duration, help_heading = "For a workload")]
    duration: Ns,
    /// rt-app's pLoad, the nanoseconds of one loop [default: it spins to measure them]
    #[arg(long, value_name = "NS", value_parser = clap::value_parser!(u32).range(1..), help_heading = "For a workload")]
    calibration: Option<u32>,
    /// Use SCHED_OTHER in place of SCHED_FIFO
    #[arg(long, help_heading = "For a workload")]
    normal_priority: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Csv,
    Amalthea,
    RtApp,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let format = arguments.format()?;
    let mut inputs = formats::listed(&arguments.onto)?;
    inputs.extend(formats::listed(std::slice::from_ref(&arguments.model))?);
    inputs.extend(arguments.platform.iter().chain(&arguments.trace).cloned());
    keep_files("-o", arguments.output.as_deref(), &inputs)?;
    let open = if arguments.trace.is_some() { open::model } else { open::complete_model };
    let model = &open(&arguments.model, &arguments.options)?;
    let mut account = Account::default();
    let texts = match format {
        Format::Csv => vec![(String::new(), arguments.results(model)?)],
        Format::Amalthea => {
            formats::export_amalthea(formats::open(&arguments.onto)?, model, &model.choices()?, &mut account)?
        }
        Format::RtApp => {
            let Arguments { duration, calibration, .. } = *arguments;
            let settings = RtAppSettings {
                duration: duration.max(1),
                calibration,
                realtime: !arguments.normal_priority,
            };
            vec![(String::new(), formats::export_rt_app(model, &model.choices()?, &settings, &mut account)?)]
        }
    };
    match (&texts[..], &arguments.output) {
        ([(_, text)], None) => print(text.trim_end_matches('\n'))?,
        ([(_, text)], Some(path)) if !path.is_dir() || format != Format::Amalthea => {
            output::write(path, text)?
        }
        (_, Some(folder)) => write_folder(folder, &texts, &inputs)?,
        (_, None) => {
            return Err(
                Error::new("the Amalthea model has several files").help("give a folder for them with -o")
            );
        }
    }
    let wrote = arguments.output.iter().map(|path| format!("Wrote {}.", path.display()));
    [account.text()].into_iter().chain(wrote).filter(|text| !text.is_empty()).for_each(tell);
    Ok(Status::Holds)
}

impl Arguments {
    fn format(&self) -> Result<Format> {
        let extension = self
            .output
            .as_deref()
            .and_then(Path::extension)
            .map(|text| text.to_string_lossy().to_lowercase());
        let format = match (self.to, extension.as_deref()) {
            (Some(format), _) => format,
            _ if !self.onto.is_empty() => Format::Amalthea,
            (None, Some("amxmi")) => Format::Amalthea,
            (None, Some("csv")) => Format::Csv,
            (None, Some("json")) => Format::RtApp,
            _ => {
                return Err(
                    Error::new("the format is not clear").help("give --to csv, --to amalthea or --to rt-app")
                );
            }
        };
        if (format == Format::Amalthea) == self.onto.is_empty() {
            return Err(Error::new("an Amalthea mapping needs --onto, and no other format takes it")
                .help("name the Amalthea file or folder that the model was imported from"));
        }
        if format != Format::Csv && (self.trace.is_some() || self.platform.is_some()) {
            return Err(Error::new("--trace and --platform change only the results in CSV"));
        }
        Ok(format)
    }

    fn results(&self, model: &Model) -> Result<String> {
        let platform = open::given_platform(self.platform.as_deref())?;
        if let Some(trace) = &self.trace {
            let mut recording = Recording::open(trace, model, platform)?;
            let summary = Some(&recording.judge(|_| {})?.summary);
            return Results { model, choices: &recording.choices, analysis: &recording.analysis, summary }
                .csv(self.rows);
        }
        tell(super::common::platform_line(self.platform.as_deref()));
        let platform = &platform.unwrap_or_default();
        let choices = &platform.choices_of(model)?;
        let analysis = &Analyzer::new(model, platform, Method::Tight).analyze(choices);
        Results { model, choices, analysis, summary: None }.csv(self.rows)
    }
}

/// Writes each text under the name of the file that it came from.
fn write_folder(folder: &Path, texts: &[(String, String)], inputs: &[PathBuf]) -> Result<()> {
    let paths: Vec<_> =
        texts.iter().map(|(name, _)| folder.join(Path::new(name).file_name().unwrap_or_default())).collect();
    for (at, path) in paths.iter().enumerate() {
        keep_files("-o", Some(path), inputs.iter().chain(&paths[..at]))?;
    }
    fs::create_dir_all(folder)
        .map_err(|error| Error::new(format!("cannot make {}: {}", folder.display(), error.kind())))?;
    paths.iter().zip(texts).try_for_each(|(path, (_, text))| output::write(path, text))
}
