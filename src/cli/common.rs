//! What every command shares: flags, exit status, and the two output streams.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::input::{listed, quoted};
use crate::model::{Model, Task};
use crate::platform::Platform;
use crate::time::{self, Ns};

/// The exit status. With several models it is the worst of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Holds = 0,
    NotMet = 1,
    Wrong = 2,
}

impl Status {
    pub fn of(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::NotMet }
    }
}

/// What a command made of one model.
pub struct Outcome {
    pub status: Status,
    /// The result, for standard output, without a final newline.
    pub text: String,
    /// For standard error.
    pub warnings: Vec<String>,
}

/// The models of a command that takes several, and the flags that go with them.
#[derive(clap::Args)]
pub struct Inputs {
    /// Model files, or files that `import` reads
    #[arg(required = true, value_name = "MODEL")]
    pub models: Vec<PathBuf>,
    /// The platform's costs and limits, as `hemiola profile` writes them [default: no overheads]
    #[arg(long, value_name = "FILE")]
    pub platform: Option<PathBuf>,
    /// Print one JSON object on one line for each model
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub import: crate::formats::Options,
}

impl Inputs {
    pub fn platform(&self) -> Result<Platform> {
        self.platform.as_deref().map_or_else(|| Ok(Platform::default()), super::open::platform)
    }

    /// The line of a result that says which costs it includes.
    pub fn platform_line(&self) -> String {
        platform_line(self.platform.as_deref())
    }

    /// Prints each model's outcome or error as it comes, and gives the worst status.
    pub fn print_all(&self, outcomes: impl Iterator<Item = Result<Outcome>>) -> Result<Status> {
        let (mut worst, mut printed) = (Status::Holds, false);
        for outcome in outcomes {
            match outcome {
                Ok(Outcome { status, text, warnings }) => {
                    warn(&warnings);
                    print(format_args!("{}{text}", if printed && !self.json { "\n" } else { "" }))?;
                    (worst, printed) = (worst.max(status), true);
                }
                Err(error) => {
                    tell(error);
                    worst = Status::Wrong;
                }
            }
        }
        if printed && self.json && self.platform.is_none() {
            tell(format_args!("note: {}", self.platform_line()));
        }
        Ok(worst)
    }

    /// Refuses a flag that names one output file when there are several models.
    pub fn only_one(&self, flag: &str, output: Option<&Path>) -> Result<()> {
        if output.is_some() && self.models.len() > 1 {
            return Err(Error::new(format!(
                "{flag} writes one file, but {} models are given",
                self.models.len()
            ))
            .help("give one model at a time"));
        }
        Ok(())
    }
}

/// The line of a result that says which costs it includes, given the value of `--platform`.
pub fn platform_line(platform: Option<&Path>) -> String {
    match platform {
        Some(path) => format!("Overheads are those of {}.", path.display()),
        None => "No --platform: overheads are zero, and copying takes 1ns a byte.".into(),
    }
}

/// Whether two paths name the same file, which need not exist.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    place(one).is_some_and(|one| Some(one) == place(other))
}

/// Refuses an `output`, named by `flag`, that is one of the `others` that the command uses.
pub fn keep_files<'a>(
    flag: &str,
    output: Option<&Path>,
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    match output.filter(|output| others.into_iter().any(|other| is_same_file(output, other))) {
        Some(output) => Err(Error::new(format!(
            "{flag} would overwrite {}, which this command also uses",
            output.display()
        ))
        .help("give another file")),
        None => Ok(()),
    }
}

/// Prints a line of results. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<()> {
    match io::stdout().lock().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the results: {}", error.kind())))
        }
        _ => Ok(()),
    }
}

/// Prints a line that is not a result.
pub fn tell(text: impl Display) {
    _ = writeln!(io::stderr(), "{text}");
}

pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| tell(format_args!("warning: {warning}")));
}

/// Those of `blocks` that there are, with an empty line between them.
pub fn paragraphs(blocks: impl IntoIterator<Item = Option<String>>) -> String {
    blocks.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// Reads the value of a flag such as `--time-limit 10s`.
pub fn duration(text: &str) -> std::result::Result<Ns, String> {
    time::parse(text).map_err(|bad| format!("it {}: {}", bad.cause, bad.help))
}

/// What is legal in `model` but probably not meant.
pub fn warnings(model: &Model, platform: &Platform) -> Vec<String> {
    let mut warnings = Vec::new();
    let file = &model.source.name;
    let copies_longer = |task: &Task, core| {
        platform.access_time(model, task, core) > platform.slowed(model, task.wcet_on(core), core)
    };
    let longer: Vec<_> =
        model.tasks.iter().filter(|task| task.cores.iter().any(|&core| copies_longer(task, core))).collect();
    if !longer.is_empty() {
        let names = listed(longer.iter().map(|task| task.name.as_str()));
        warnings.push(format!(
            "{file}: copying takes longer than the wcet of {names}, so the bounds use the copying time"
        ));
    }
    let uncounted: Vec<_> =
        model.tasks.iter().filter(|task| task.suspends > 0 && task.suspensions.is_none()).collect();
    if !uncounted.is_empty() && platform.has_overheads() {
        let names = listed(uncounted.iter().map(|task| task.name.as_str()));
        warnings.push(format!("{file}: the overheads of one wait a job are counted for {names}: give `suspensions` if there are more"));
    }
    for chain in &model.chains {
        for pair in chain.tasks.windows(2).filter(|pair| model.links(pair[0], pair[1]).next().is_none()) {
            let [writer, reader] = [pair[0], pair[1]].map(|task| quoted(&model.tasks[task].name));
            warnings.push(format!(
                "{file}: in the chain {}, {reader} reads nothing that {writer} writes",
                quoted(&chain.name)
            ));
        }
    }
    warnings
}
