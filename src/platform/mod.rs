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
mod times;

use std::collections::BTreeMap;
use std::path::Path;

pub use cores::Foreign;
pub use costs::Costs;
pub use log::Log;
pub use measured::{Distribution, Measurement, RANKS};
pub use profile::{CACHE_PROCEDURES, Profile, Recipe, Samples, Statistic};

use crate::error::{Error, Result};
use crate::input::{Problems, Source, quoted};
use crate::model::{Assumption, CoreId, Mechanism, MechanismSet, Model, ResourceId};
use crate::time::Ns;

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

    /// What bounds with these costs rest on.
    pub(crate) fn assumptions(&self) -> Vec<Assumption> {
        if !self.has_overheads() {
            return vec![Assumption::new("zero_overheads", "Scheduling and locking take no time.")];
        }
        let text = format!("No operation takes longer than its measured cost ({}).", self.statistic);
        Vec::from_iter((!self.statistic.is_empty()).then(|| Assumption::new("measured_costs", text)))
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
