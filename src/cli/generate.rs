//! `hemiola generate`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::common::{Status, paragraphs, platform_line, print, tell, warn, warnings};
use super::planning::with_progress;
use super::{json, summary};
use crate::analysis::{Analyzer, Method};
use crate::error::Result;
use crate::generate::{self, Design, Place, TARGETS, Target};
use crate::input::{counted, listed};
use crate::model::{Choices, Model};
use crate::plan::{self, Options};
use crate::platform::Platform;

const EXAMPLES: &str = "\
Examples:
  hemiola generate planned.toml -o project --platform platform.toml
  cmake -S project -B project/build && cmake --build project/build
  project/build/app --duration 5s --trace run.jsonl
  hemiola check planned.toml run.jsonl";

const LIBRARY_NEXT: &str = "\
compile {}/generated/*.c and your files, with both folders on the include path
call app_run(), which {}/generated/app/run.h declares";

/// How long the search for the choices that a model leaves open may take.
const PLANNING: Duration = Duration::from_secs(2);

/// Write a CMake project that runs the model with your own C functions
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The model file. What it leaves open is planned first
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// The project's folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The folder of your own code. Missing files are added to it [default: user/ in the project]
    #[arg(long, value_name = "DIR")]
    user: Option<PathBuf>,
    /// The system that the program runs on
    #[arg(long, default_value = TARGETS[0].name, value_parser = target_parser())]
    target: &'static Target,
    /// Write a few C files with no `main`, for a build of your own
    #[arg(long)]
    library: bool,
    /// The target's costs and limits, as `hemiola profile` writes them [default: no overheads]
    #[arg(long, value_name = "FILE")]
    platform: Option<PathBuf>,
    /// Print one JSON object on one line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    import: crate::formats::Options,
}

pub fn target_parser() -> impl TypedValueParser<Value = &'static Target> {
    PossibleValuesParser::new(TARGETS.iter().map(|target| target.name))
        .map(|name| TARGETS.iter().find(|target| target.name == name).unwrap_or(&TARGETS[0]))
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (model, target) = (&super::open::model(&arguments.model, &arguments.import)?, arguments.target);
    let given = super::open::given_platform(arguments.platform.as_deref())?;
    let platform = &target.narrow(given.unwrap_or_default());

    let place = &Place::new(&arguments.output, arguments.user.as_deref(), &arguments.model)?;
    let choices = &choose(model, platform)?;
    let analysis = &Analyzer::new(model, platform, Method::Tight).analyze(choices);
    let written = generate::files(Design {
        model,
        choices,
        analysis,
        platform,
        target,
        place,
        is_library: arguments.library,
    })?
    .write(place)?;

    warn(warnings(model, platform));
    let (project, user) = (place.project.display().to_string(), place.user.display());
    if !written.unused.is_empty() {
        let unused = listed(written.unused.iter().map(String::as_str));
        tell(format_args!(
            "note: the model has no task or step for {unused} in {user}, which the project leaves out"
        ));
    }
    if arguments.json {
        let mut result = json::result(model, choices, analysis);
        result["created"] = written.created.into();
        result["stack_bytes"] = target.stacks(model).into();
        print(result)?;
    } else {
        let (kind, next) =
            if arguments.library { ("library", LIBRARY_NEXT) } else { ("project", target.next) };
        let ram = format!(
            "The stacks take {}. `hemiola check` gives their use, and the program's whole RAM.",
            counted(target.stacks(model), "byte")
        );
        let files = format!(
            "Wrote the {kind} {project}. In {user}, added {} for you to fill in, and kept {}.\nNext:\n  {}",
            counted(written.created.len(), "file"),
            written.kept,
            next.replace('\n', "\n  ").replace("{}", &shell_word(project.trim_end_matches('/'))),
        );
        let blocks = [
            Some(format!("{}\n{}", summary::heading(model), platform_line(arguments.platform.as_deref()))),
            Some(summary::tasks(model, choices, analysis, &[], |_| Vec::new())),
            summary::resources(model, choices, analysis, false),
            super::queues::text(model, analysis),
            Some(format!("{}\n{}", summary::verdict(model, analysis), ram)),
            super::startup::Startup::in_force(model).map(|startup| startup.verdict()),
            Some(files),
        ];
        print(paragraphs(blocks))?;
    }
    Ok(Status::of(analysis.schedulable))
}

fn choose(model: &Model, platform: &Platform) -> Result<Choices> {
    if model.choices().is_ok() {
        return platform.choices_of(model);
    }
    let search = |control: &plan::Control<'_>| plan::plan(model, platform, &Options::default(), control);
    let choices = with_progress("planning", PLANNING, search)?.choices;
    platform.admit_choices(model, &choices)?;
    tell(
        "note: the open choices were planned just now; `hemiola plan -o` searches for longer, and keeps its plan",
    );
    Ok(choices)
}

/// `text`, in quotes if a shell would need them.
fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "_-+./:,@".contains(letter));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
