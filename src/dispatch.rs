//! From the arguments to a command, and from its outcome to the console.

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::{self, Arguments, Command};
use crate::commands;
use crate::error::Result;
use crate::render::console::{Console, Status, fail, show_each};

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
        Command::Adopt(arguments) => cli::adopt::run(arguments),
        Command::Check(arguments) => cli::check::run(arguments),
        #[cfg(target_os = "linux")]
        Command::Run(arguments) => cli::run::run(arguments),
        Command::Compare(arguments) => cli::compare::run(arguments),
        Command::Profile(arguments) => cli::profile::run(arguments),
        Command::Sweep(arguments) => cli::sweep::run(arguments),
        Command::Simulate(arguments) => cli::simulate::run(arguments),
        Command::Report(arguments) => cli::report::run(arguments),
        Command::Import(arguments) => cli::import::run(arguments),
        Command::Export(arguments) => cli::export::run(arguments),
        Command::Init(arguments) => cli::authoring::init(arguments),
        Command::Schema(arguments) => cli::authoring::schema(arguments),
        Command::Completions(arguments) => cli::authoring::completions(arguments, Arguments::command()),
    }
}
