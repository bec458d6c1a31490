//! The shortest static schedule of a model's start-up steps, with a proof or a gap.
//!
//! The searches are steered by counts and seeds, and the clock can only stop them. So one that
//! finishes gives the same schedule every time, on any number of CPUs.

mod bound;
mod branch;
mod cores;
mod graph;
mod improve;
mod list;
mod memo;
mod prove;
mod schedule;
mod search;
#[cfg(test)]
mod tests;

pub use schedule::{Schedule, by_urgency, critical_path};

use crate::model::{MOST_CORES, PerStep, Step, StepId};
use crate::time::Ns;

/// The effort for each other number of cores.
const GLANCE: u64 = 10_000_000;
/// The effort of a search that the user did not ask for.
const UNASKED: u64 = 50_000_000;

/// Whether a search must end now.
type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// When a search must stop, and whom it tells how far it is.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub stop: Stop<'a>,
    /// Gets the best makespan, and the lower bound.
    pub on_progress: &'a dyn Fn(Ns, Ns),
    /// It stops after this much work on any machine. A unit takes about a nanosecond.
    pub effort: u64,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub schedule: Schedule,
    /// No schedule is shorter.
    pub lower_bound: Ns,
    /// Whether the limits ended the search.
    pub cut_short: bool,
}

impl Limits<'static> {
    /// Limits that give the same result on every machine.
    pub fn of_effort(effort: u64) -> Self {
        Self { stop: &|| false, on_progress: &|_, _| (), effort }
    }
}

impl Plan {
    pub fn is_optimal(&self) -> bool {
        self.schedule.makespan == self.lower_bound
    }
}

/// The shortest schedule on `cores` cores. One that is written in the model is kept unless it is beaten.
pub fn plan(steps: &PerStep<Step>, cores: usize, limits: &Limits<'_>) -> Plan {
    search::shortest(steps, cores, Schedule::written(steps), limits)
}

/// The schedule that the steps run by: the one that is written in the model, or else what a short
/// search finds, which is the same on every machine.
pub fn in_force(steps: &PerStep<Step>, cores: usize) -> Plan {
    let found = plan(steps, cores, &Limits::of_effort(UNASKED));
    Plan { schedule: Schedule::written(steps).unwrap_or(found.schedule), ..found }
}

/// What a short search finds on more and more cores, until one more can buy nothing. Tied steps
/// stay on their cores.
pub fn on_more_cores(steps: &PerStep<Step>, cores: usize, plan: &Plan, stop: Stop<'_>) -> Vec<(usize, Plan)> {
    let limits = Limits { stop, ..Limits::of_effort(GLANCE) };
    let shortest = length(steps, &critical_path(steps));
    let mut counts = vec![cores + 1, cores + 2, 2 * cores, 4 * cores, 8 * cores];
    counts.retain(|&count| count <= MOST_CORES);
    counts.sort_unstable();
    counts.dedup();
    let mut found: Vec<(usize, Plan)> = Vec::new();
    for count in counts {
        let last = &found.last().map_or(plan, |(_, plan)| plan).schedule;
        if last.makespan == shortest || stop() {
            break;
        }
        found.push((count, search::shortest(steps, count, Some(last.clone()), &limits)));
    }
    found
}

/// How long the steps `those` take, one after the other.
pub fn length(steps: &PerStep<Step>, those: &[StepId]) -> Ns {
    those.iter().map(|&step| steps[step].time).sum()
}
