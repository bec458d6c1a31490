//! From the arguments to a command, and from its outcome to the console.

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::{self, Arguments, Command};
use crate::commands;
use crate::error::Result;
use crate::render::console::{Console, Status, fail, show, show_each, show_then_page};

/// Runs the `hemiola` command with this process's arguments.
pub fn main() -> ExitCode {
    ExitCode::from(dispatch(&Arguments::parse().command).unwrap_or_else(|error| fail(&error)) as u8)
}

fn dispatch(command: &Command) -> Result<Status> {
    match command {
        Command::Analyze(arguments) => {
            show_each(commands::analyze::run(arguments, &Console)?, &arguments.inputs)
        }
        Command::Plan(arguments) => cli::plan::run(arguments),
        Command::Generate(arguments) => cli::generate::run(arguments),
        Command::Adopt(arguments) => match &arguments.step {
            cli::adopt::Step::Sources(arguments) => show(&commands::adopt::sources(arguments)?, false),
            cli::adopt::Step::Model(arguments) => show(&commands::adopt::model(arguments)?, false),
        },
        Command::Check(arguments) => {
            show_then_page(&commands::check::run(arguments, &Console)?, arguments.json)
        }
        #[cfg(target_os = "linux")]
        Command::Run(arguments) => match &arguments.fail {
            Some(step) => {
                show(&commands::run::startup::rehearse_failure(arguments, step, &Console)?, arguments.json)
            }
            None => show_then_page(&commands::run::run(arguments, &Console)?, arguments.json),
        },
        Command::Compare(arguments) => show(&commands::compare::run(arguments, &Console)?, arguments.json),
        Command::Profile(arguments) => cli::profile::run(arguments),
        Command::Sweep(arguments) => cli::sweep::run(arguments),
        Command::Simulate(arguments) => cli::simulate::run(arguments),
        Command::Report(arguments) => show(&commands::report::run(arguments, &Console)?, false),
        Command::Import(arguments) => cli::import::run(arguments),
        Command::Export(arguments) => cli::export::run(arguments),
        Command::Init(arguments) => cli::authoring::init(arguments),
        Command::Schema(arguments) => cli::authoring::schema(arguments),
        Command::Completions(arguments) => cli::authoring::completions(arguments, Arguments::command()),
    }
}
