//! The arguments of each command, and nothing else.

pub mod adopt;
pub mod analyze;
pub mod authoring;
pub mod check;
pub mod compare;
pub mod export;
pub mod flags;
pub mod generate;
pub mod import;
pub mod placement;
pub mod plan;
pub mod profile;
pub mod report;
#[cfg(target_os = "linux")]
pub mod run;
pub mod simulate;
pub mod sweep;
#[cfg(target_os = "linux")]
pub mod watch;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  hemiola run examples/engine.toml          measure, plan, run and compare with the bounds
  hemiola watch -- ./controller             why were the loops of an unchanged program late?
  hemiola plan model.toml -o planned.toml   choose cores, priorities and mechanisms
  hemiola analyze planned.toml --explain    see where each bound comes from
  hemiola generate planned.toml -o project  write a C program for your own functions
  hemiola check planned.toml run.jsonl      hold that program's trace against the model

Exit status:
  0  all holds
  1  a deadline or a bound is not met
  2  the input or the request is wrong";

/// Plans, bounds and runs real-time tasks on multicore processors.
#[derive(Parser)]
#[command(name = "hemiola", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Write over an input, a file of another kind, or an output that was edited
    #[arg(long, global = true, display_order = 900)]
    pub force: bool,
}

#[derive(Subcommand)]
pub enum Command {
    #[cfg(target_os = "linux")]
    Run(run::Arguments),
    #[cfg(target_os = "linux")]
    Watch(watch::Watch),
    #[cfg(target_os = "linux")]
    Apply(watch::Apply),
    Analyze(analyze::Arguments),
    Plan(plan::Arguments),
    Generate(generate::Arguments),
    Check(check::Arguments),
    Adopt(adopt::Arguments),
    Profile(profile::Arguments),
    Compare(compare::Arguments),
    Sweep(sweep::Arguments),
    Simulate(simulate::Arguments),
    Report(report::Arguments),
    Import(import::Arguments),
    Export(export::Arguments),
    Init(authoring::Init),
    Schema(authoring::Schema),
    Completions(authoring::Completions),
}
