//! What a reader of another format makes of it, and the steps from there to a model, which all formats share.

mod doubts;
mod finish;
mod functions;
mod locks;
mod mapping;
mod sections;
mod sharing;
mod tasks;

use std::collections::{BTreeMap, HashMap};

pub use doubts::{Doubt, finish};
pub use functions::Function;
pub use sections::{Holding, Section, Sections};
pub use sharing::WORD;
pub use tasks::too_many;

use super::options::Urgent;
use crate::model::{Communication, CoreId, Mechanism, PerCore};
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
    /// Whether the format counts all offsets from one zero.
    pub has_one_clock: bool,
}

/// What is known of which end of the priorities is the most urgent.
#[derive(Clone, Debug, Default)]
pub enum Direction {
    /// With the reason.
    Stated(Urgent, String),
    /// The file gives an order and no numbers, so larger is more urgent whatever the options say.
    Fixed,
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
    /// The least gap after each kind of job, and its wcet. The release and `wcets` cover them all.
    pub modes: Vec<(Ns, Ns)>,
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
    /// The rule by which its scheduler ranks it, in place of a priority.
    pub monotonic: Option<Monotonic>,
    pub communication: Option<Communication>,
    /// How often a job reads (false) or writes (true) each of [`Draft::labels`].
    pub accesses: BTreeMap<(usize, bool), u64>,
    pub sections: Sections,
    /// If it has any, they take the place of its `accesses`, and their sum that of its `wcets`.
    pub functions: Vec<Function>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Monotonic {
    Rate,
    Deadline,
}

#[derive(Clone, Debug)]
pub enum Release {
    Clock(Arrivals),
    /// At most once in each job of the process `by`.
    Trigger {
        by: usize,
        at_end: bool,
        always: bool,
    },
    /// When the same job of each of these processes has ended.
    Join(Vec<usize>),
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
    /// How many may come in one period, if several may, and how far apart they are at least.
    pub burst: Option<(u64, Ns)>,
}

impl Arrivals {
    /// What stands for a single arrival: another may come after 1000 s.
    pub const ONCE: Self =
        Self { period: 1_000_000_000_000, max_gap: None, offset: 0, jitter: 0, lag: 0, burst: None };

    pub fn periodic(period: Ns) -> Self {
        Self { period, max_gap: Some(period), ..Self::default() }
    }

    pub fn sporadic(period: Ns) -> Self {
        Self { period, ..Self::default() }
    }

    /// With up to `count` in each period, which are `gap` apart or else evenly spread.
    pub fn in_bursts(self, count: u64, gap: Ns) -> Self {
        Self { burst: (count > 1).then(|| (count, gap.min(self.period / count))), ..self }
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

impl Release {
    /// The processes that cause it.
    pub fn causes(&self) -> &[usize] {
        match self {
            Self::Clock(_) => &[],
            Self::Trigger { by, .. } => std::slice::from_ref(by),
            Self::Join(all) => all,
        }
    }
}

/// The process with one clock from which all of `ids` follow, each job at the end of the one before.
pub fn first_of(ids: &[usize], processes: &HashMap<usize, &Process>) -> Option<usize> {
    /// More steps than this are taken for a cycle.
    const LONGEST_LINE: usize = 256;
    let first = |mut id: usize| {
        for _ in 0..LONGEST_LINE {
            let process = processes.get(&id)?;
            id = match &process.releases[..] {
                [Release::Clock(_)] => return Some(id),
                [Release::Trigger { by, at_end: true, always: true }] if !process.interrupt => *by,
                [Release::Join(all)] => *all.first()?,
                _ => return None,
            };
        }
        None
    };
    first(*ids.first()?).filter(|&found| ids.iter().all(|&id| first(id) == Some(found)))
}

/// Orders names as people do: `core2` before `core10`.
pub fn natural(name: &str) -> (String, u64) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.to_lowercase(), name[stem.len()..].parse().unwrap_or(0))
}
