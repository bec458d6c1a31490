//! What the user can say about a file that the file does not say itself.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::ValueEnum;

use super::number::{parse_hertz, time_unit};
use super::table::{Role, parse_column};
use crate::model::Communication;
use crate::time::{self, Ns};

const HEADING: &str = "For imported files";

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[group(id = "importing")]
pub struct Options {
    /// The unit of times that carry none: ns, us, ms or s
    #[arg(long, value_name = "UNIT", value_parser = unit, help_heading = HEADING)]
    pub unit: Option<i32>,
    /// Run every core at this rate, such as 300MHz. `fit` finds the one that half loads them
    #[arg(long, value_name = "RATE", value_parser = clock, help_heading = HEADING)]
    pub clock: Option<Clock>,
    /// The number of cores. A mapping that needs more is dropped
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256), help_heading = HEADING)]
    pub cores: Option<u16>,
    /// Leave these choices to `plan`; with no list, all three
    #[arg(
        long, value_name = "CHOICES", value_delimiter = ',', num_args = 0.., require_equals = true,
        default_missing_values = ["cores", "priorities", "mechanisms"], help_heading = HEADING
    )]
    pub drop_mapping: Vec<Choice>,
    /// Which end of the file's priorities is the most urgent [default: as the file suggests]
    #[arg(long, value_name = "END", help_heading = HEADING)]
    pub most_urgent: Option<Urgent>,
    /// Go on without these things, which cannot be analysed
    #[arg(long, value_name = "KINDS", value_delimiter = ',', help_heading = HEADING)]
    pub without: Vec<Obstacle>,
    /// The longest that one wait for an event lasts, which these formats do not say
    #[arg(long, value_name = "TIME", value_parser = wait, help_heading = HEADING)]
    pub longest_wait: Option<Ns>,
    /// When each job reads and writes shared data
    #[arg(long, value_name = "KIND", help_heading = HEADING)]
    pub communication: Option<Communication>,
    /// Periodic tasks start from one time zero, so bounds may use their offsets
    #[arg(long, help_heading = HEADING)]
    pub synchronized: bool,
    /// Keep this task's runnables as its functions, which `plan` may spread over cores. It may be repeated
    #[arg(long, value_name = "TASK", help_heading = HEADING)]
    pub split: Vec<String>,
    /// Make each shared Amalthea label a resource of its own
    #[arg(long, help_heading = HEADING)]
    pub separate_labels: bool,
    /// What a table's column holds, such as wcet="Max load", period=3 or ignore=Stack
    #[arg(long, value_name = "KEY=HEADER", value_parser = parse_column, help_heading = HEADING)]
    pub column: Vec<(Role, String)>,
    /// A table's decimal mark, where a number such as 1,250 leaves it in doubt
    #[arg(long, value_name = "MARK", help_heading = HEADING)]
    pub decimal: Option<Mark>,
    /// The sheet of a workbook, or the list of a YAML or JSON file, that holds the tasks. It may be repeated
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub sheet: Vec<String>,
    /// What to do with a table's rows that start with # or // and have a task's times
    #[arg(long, value_name = "ACTION", help_heading = HEADING)]
    pub commented: Option<Commented>,
    /// The other files of the same model, such as a table of cores.
    #[arg(skip)]
    pub companions: Vec<PathBuf>,
    /// Whether the command goes on to plan, and so to choose how data with no lock is protected.
    #[arg(skip)]
    pub plans: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Hertz(u64),
    Fit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Choice {
    Cores,
    Priorities,
    Mechanisms,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Urgent {
    Largest,
    Smallest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Mark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Commented {
    Keep,
    Drop,
}

/// A kind of thing that cannot be analysed safely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Obstacle {
    Gpu,
    Unbounded,
    Schedulers,
    Waits,
    Locks,
    Memory,
    Overheads,
    Unknown,
    All,
}

impl Obstacle {
    /// What going on without it does.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Gpu | Self::Unbounded | Self::All => "leaves these tasks out",
            Self::Schedulers => "schedules these tasks by fixed priorities",
            Self::Waits => "keeps these tasks, and leaves their waits out",
            Self::Locks => "keeps these tasks, and leaves this blocking out",
            Self::Memory => "leaves the time of memory accesses out",
            Self::Overheads => "leaves these costs out, for --platform to give",
            Self::Unknown => "passes over these",
        }
    }

    /// The option that goes on without all of `kinds`.
    pub fn option(kinds: &BTreeSet<Self>) -> String {
        let names: Vec<_> = kinds.iter().filter_map(ValueEnum::to_possible_value).collect();
        format!("--without {}", names.iter().map(|name| name.get_name()).collect::<Vec<_>>().join(","))
    }
}

impl Options {
    pub fn drops(&self, choice: Choice) -> bool {
        self.drop_mapping.contains(&choice)
    }

    pub fn allows(&self, kind: Obstacle) -> bool {
        self.without.contains(&kind) || self.without.contains(&Obstacle::All)
    }
}

fn unit(text: &str) -> Result<i32, &'static str> {
    time_unit(text.trim()).ok_or("give ns, us, ms or s")
}

fn clock(text: &str) -> Result<Clock, &'static str> {
    if text.eq_ignore_ascii_case("fit") {
        return Ok(Clock::Fit);
    }
    parse_hertz(text).map(Clock::Hertz).ok_or("give a rate such as 300MHz or 1.2GHz, or `fit`")
}

fn wait(text: &str) -> Result<Ns, String> {
    time::parse(text).map_err(|bad| format!("it {}: {}", bad.cause, bad.help))
}
