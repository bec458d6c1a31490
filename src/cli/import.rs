//! `hemiola import`.

use std::path::PathBuf;

use serde_json::json;

use super::common::{Status, keep_files, print, tell};
use super::open;
use crate::error::{Error, Result};
use crate::formats::{self, Account, Format, Imported, Options, Statistic};
use crate::output;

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
    files: Vec<PathBuf>,
    /// Write the model or the platform here [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print what was read, assumed and left out as one JSON object
    #[arg(long, requires = "output")]
    json: bool,
    #[command(flatten)]
    options: Options,
    /// Which of the latencies is the release latency [default: p99]
    #[arg(long, help_heading = "For cyclictest")]
    statistic: Option<Statistic>,
    /// Take all other costs and limits from this platform
    #[arg(long, value_name = "FILE", help_heading = "For cyclictest")]
    platform: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    keep_files("-o", arguments.output.as_deref(), &formats::listed(&arguments.files)?)?;
    let (text, account, is_open) = arguments.import()?;
    let Some(path) = &arguments.output else {
        tell(account.text());
        return print(text.trim_end()).map(|()| Status::Holds);
    };
    output::write(path, text)?;
    let file = path.display().to_string();
    if arguments.json {
        let [read, assumed, left_out] =
            [&account.read, &account.assumed, &account.left_out].map(|part| part.lines());
        print(json!({"file": file, "read": read, "assumed": assumed, "left_out": left_out}))?;
    } else {
        let next = match is_open {
            Some(true) => format!("hemiola plan {file} -o planned.toml"),
            Some(false) => format!("hemiola analyze {file}"),
            None => format!("hemiola analyze MODEL --platform {file}"),
        };
        print(format_args!("{}\n\nWrote {file}. Next: {next}", account.text()))?;
    }
    Ok(Status::Holds)
}

impl Arguments {
    /// The text to write and its account and, for a model, whether it leaves a choice open.
    fn import(&self) -> Result<(String, Account, Option<bool>)> {
        let inputs = formats::open(&self.files)?;
        if inputs.iter().all(|input| input.format == Format::Cyclictest) {
            let base = open::given_platform(self.platform.as_deref())?;
            let (platform, account) =
                formats::platform(inputs, base, self.statistic.unwrap_or_default(), &self.options)?;
            return Ok((platform.to_toml(), account, None));
        }
        if self.platform.is_some() || self.statistic.is_some() {
            return Err(Error::new("--platform and --statistic are for cyclictest's results")
                .help("give a model's platform to `analyze`, `plan` or `run`"));
        }
        let names: Vec<_> = self.files.iter().map(|path| path.display().to_string()).collect();
        let Imported { model, account } = formats::model(&names.join(", "), inputs, &self.options)?;
        Ok((model.source.text.clone(), account, Some(model.choices().is_err())))
    }
}
