//! What a machine and its operating system cost, and what they limit.

pub mod compare;
mod cores;
mod costs;
mod file;
mod log;
mod measured;
mod measured_file;

mod pool;
mod profile;
mod samples_file;
mod stalls;
mod times;

use std::collections::BTreeMap;
use std::path::Path;

pub use cores::Foreign;
pub use costs::Costs;
pub use log::Log;
pub use measured::{Distribution, Measurement, RANKS};
pub use profile::{CACHE_PROCEDURES, Profile, Recipe, Samples, Statistic};
pub use stalls::Stalls;

use crate::error::{Error, Result};
use crate::input::{Problems, Source, quoted};
use crate::model::{Assumption, CoreId, Mechanism, MechanismSet, Model, ResourceId};
use crate::time::Ns;
use crate::trace::Throttle;

/// The `statistic` of costs that nobody measured.
const STATED: &str = "stated";

/// The costs and limits of the machine that a model runs on.
///
/// The default has no overheads and no limits, and copies a byte in a nanosecond.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform {
    /// The machine, in words.
    pub(crate) description: String,
    /// Which statistic of the measurements the costs are, such as "p99". Empty if not measured.
    pub(crate) statistic: String,
    pub(crate) cpus: Option<usize>,
    /// How many distinct real-time priorities a model may use on each core.
    pub(crate) priority_levels: Option<usize>,
    /// Releases happen only at multiples of this.
    pub(crate) tick: Ns,
    /// The largest resource that a plain load or store moves whole.
    pub(crate) atomic_bytes: u64,
    /// Those of every core that has none of its own.
    pub(crate) costs: Costs,
    pub(crate) core_costs: BTreeMap<CoreId, Costs>,
    pub(crate) foreign: Vec<Foreign>,
    /// The most that real-time threads may use of each core.
    pub(crate) throttle: Option<Throttle>,
    /// What the profiler saw while it measured the costs, if it looked.
    pub(crate) stalls: Option<Stalls>,
    /// What the profiler found, if it made this platform. No bound depends on it.
    pub(crate) measured: Vec<Measurement>,
}

impl Default for Platform {
    fn default() -> Self {
        Self {
            description: String::new(),
            statistic: String::new(),
            cpus: None,
            priority_levels: None,
            tick: 1,
            atomic_bytes: 4,
            costs: Costs { copy_per_kib: 1024, ..Costs::default() },
            core_costs: BTreeMap::new(),
            foreign: Vec::new(),
            throttle: None,
            stalls: None,
            measured: Vec::new(),
        }
    }
}

impl Platform {
    /// Reads a platform from TOML text. `name` stands for the file in messages.
    ///
    /// # Errors
    ///
    /// The error shows every fault found, each at its line.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        file::read(&Source::new(name, text))
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        file::read(&Source::read(path)?)
    }

    /// Cautious costs, for a target that cannot be measured from here.
    pub(crate) fn stated() -> Self {
        Self::parse("stated.toml", include_str!("stated.toml")).expect("a test reads it")
    }

    pub(crate) fn is_stated(&self) -> bool {
        self.statistic == STATED
    }

    /// Which of its samples each cost is, as it reads after "the". Empty if they were not measured.
    pub(crate) fn statistic_in_words(&self) -> &str {
        match self.statistic.as_str() {
            STATED => "",
            name if name == Statistic::Undisturbed.name() => "longest undisturbed",
            name => name,
        }
    }

    /// What bounds with these costs rest on.
    pub(crate) fn assumptions(&self) -> Vec<Assumption> {
        if !self.has_overheads() {
            return vec![Assumption::new("zero_overheads", "Scheduling and locking take no time.")];
        }
        if self.is_stated() {
            let text = "No operation takes longer than its stated cost: the target was not measured.";
            return vec![Assumption::new("stated_costs", text)];
        }
        let words = self.statistic_in_words();
        let text = format!("No operation takes longer than its measured cost ({words}).");
        let costs = (!words.is_empty()).then(|| Assumption::new("measured_costs", text));
        let stalls = self.stalls.filter(|stalls| stalls.count > 0);
        let stalls = stalls
            .map(|stalls| Assumption::new("no_stalls", format!("No CPU stalls. {}", stalls.sentence())));
        costs.into_iter().chain(stalls).collect()
    }

    /// The mechanisms that `resource` can use here.
    pub(crate) fn mechanisms(&self, model: &Model, resource: ResourceId) -> MechanismSet {
        let resource = &model.resources[resource];
        let fits =
            |mechanism: &Mechanism| *mechanism != Mechanism::Atomic || resource.size <= self.atomic_bytes;
        resource.mechanisms.iter().copied().filter(fits).collect()
    }

    /// Refuses a model that no choices could fit on this platform.
    pub(crate) fn admit(&self, model: &Model) -> Result<()> {
        if let Some(cpus) = self.cpus.filter(|&cpus| cpus < model.cores) {
            return Err(Error::new(format!(
                "{} needs {} cores, and the platform has {cpus}",
                model.source.name, model.cores
            ))
            .help(format!("set cores = {cpus} and run `hemiola plan`, or use a machine with more CPUs")));
        }
        let mut problems = Problems::default();
        for (at, resource) in model.resources.iter_enumerated() {
            if resource.mechanisms == [Mechanism::Atomic] && self.mechanisms(model, at).is_empty() {
                problems
                    .add(
                        &resource.span,
                        format_args!(
                            "{} has {} bytes, so it cannot use atomic",
                            quoted(&resource.name),
                            resource.size
                        ),
                    )
                    .note(format_args!("the platform's lock-free word has {} bytes", self.atomic_bytes))
                    .help("use another mechanism, or remove the line and run `hemiola plan`");
            }
        }
        problems.finish(&model.source)
    }
}
