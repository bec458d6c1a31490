//! What a reader of another format makes of it, and the steps from there to a model, which all formats share.

mod finish;
mod mapping;
mod sharing;
mod tasks;

use std::collections::BTreeMap;

pub use finish::finish;
pub use tasks::too_many;

use super::options::Urgent;
use crate::model::{CoreId, Mechanism, PerCore};
use crate::time::Ns;

#[derive(Debug, Default)]
pub struct Draft {
    /// The name of each core. None if the file does not say how many there are.
    pub cores: PerCore<String>,
    pub processes: Vec<Process>,
    pub labels: Vec<Label>,
    pub chains: Vec<Chain>,
    /// The protocol of each lock that has one. The others are plain mutexes.
    pub protocols: BTreeMap<String, Mechanism>,
    pub direction: Direction,
    /// Whether any time comes from a count of cycles.
    pub clocked: bool,
}

/// What is known of which end of the priorities is the most urgent.
#[derive(Clone, Debug, Default)]
pub enum Direction {
    /// With the reason.
    Stated(Urgent, String),
    /// Larger by custom, though tools differ.
    Customary,
    #[default]
    Unknown,
}

/// Code that is scheduled. It becomes one task for each of its releases.
#[derive(Clone, Debug, Default)]
pub struct Process {
    /// What triggers and chains know it by.
    pub id: usize,
    pub name: String,
    pub releases: Vec<Release>,
    /// One for all cores, or one for each.
    pub wcets: PerCore<Ns>,
    pub deadline: Option<Ns>,
    pub suspends: Ns,
    pub suspensions: Option<u64>,
    pub non_preemptive: bool,
    pub cooperative: Option<Ns>,
    pub interrupt: bool,
    /// Where the file puts it. Empty if it does not.
    pub cores: Vec<CoreId>,
    /// The cores that have an execution time for it. Empty if all have.
    pub able: Vec<CoreId>,
    /// As the file gives it.
    pub priority: Option<i64>,
    /// How often a job reads (false) or writes (true) each of [`Draft::labels`].
    pub accesses: BTreeMap<(usize, bool), u64>,
    /// Each critical section of a job: its lock's name, and its length.
    pub sections: Vec<(String, Ns)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Release {
    Clock(Arrivals),
    /// At most once in each job of the process `by`.
    Trigger {
        by: usize,
        at_end: bool,
        always: bool,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Arrivals {
    /// The least gap.
    pub period: Ns,
    /// The largest. It equals the period if they are periodic.
    pub max_gap: Option<Ns>,
    pub offset: Ns,
    pub jitter: Ns,
    /// How long after an arrival the file's deadline may start to count.
    pub lag: Ns,
}

impl Arrivals {
    pub fn periodic(period: Ns) -> Self {
        Self { period, max_gap: Some(period), ..Self::default() }
    }

    pub fn sporadic(period: Ns) -> Self {
        Self { period, ..Self::default() }
    }
}

/// A variable.
#[derive(Debug)]
pub struct Label {
    pub name: String,
    pub bytes: Option<u64>,
}

#[derive(Debug)]
pub struct Chain {
    pub name: String,
    /// Each [`Process::id`], from the cause to the effect.
    pub processes: Vec<usize>,
    pub deadline: Option<Ns>,
    pub age: Option<Ns>,
}

impl Process {
    pub fn longest_wcet(&self) -> Ns {
        self.wcets.iter().copied().max().unwrap_or(0)
    }
}

/// Orders names as people do: `core2` before `core10`.
pub fn natural(name: &str) -> (String, u64) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.to_lowercase(), name[stem.len()..].parse().unwrap_or(0))
}
