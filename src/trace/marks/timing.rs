//! When a marked program's jobs arrived, and whether its model allows that.

use std::collections::BTreeMap;

use super::{Marked, Marks};
use crate::input::quoted;
use crate::model::{Arrival, Pattern, Release, Task};
use crate::time::{self, Ns};
use crate::trace::arrivals::{Arrivals, DRIFT};
use crate::trace::findings::TaskFindings;
use crate::trace::tolerance::is_over;

/// A CPU that ran no marked job for less than this was switching between two.
const SWITCHING: Ns = 100_000;
/// An arrival that the program gives may be off by this part of the period.
const IMPRECISION: Ns = 100;

/// For each CPU, the stretches in which it ran a job or was stalled: their ends by their starts.
pub struct Busy(BTreeMap<usize, BTreeMap<Ns, Ns>>);

impl Busy {
    pub fn new(marks: &Marks) -> Self {
        let jobs =
            marks.tasks.iter().flat_map(|task| &task.jobs).map(|job| (job.cpu.into(), job.from, job.until));
        let head = marks.header.resolution;
        let stalls =
            marks.stalls.gaps.iter().map(|(gap, _)| (gap.core.0, gap.from.saturating_sub(head), gap.until));
        let mut all: Vec<_> = jobs.chain(stalls).collect();
        all.sort_unstable();
        let mut cpus = BTreeMap::<usize, BTreeMap<Ns, Ns>>::new();
        for (cpu, from, until) in all {
            let stretches = cpus.entry(cpu).or_default();
            match stretches.values_mut().next_back().filter(|end| from <= end.saturating_add(SWITCHING)) {
                Some(end) => *end = until.max(*end),
                None => _ = stretches.insert(from, until),
            }
        }
        Self(cpus)
    }

    /// The soonest that a job which started then can have arrived.
    fn since(&self, cpu: u16, start: Ns) -> Ns {
        let last = self.0.get(&cpu.into()).and_then(|stretches| stretches.range(..=start).next_back());
        last.map_or(start, |(&from, _)| from).saturating_sub(SWITCHING)
    }
}

#[derive(Default)]
pub struct Timing {
    /// For each job.
    pub arrivals: Vec<Ns>,
    /// Only the arrivals that came too soon.
    pub found: TaskFindings,
    /// How it differs from the model in another way.
    pub unlike: Option<String>,
    /// Whether it is a periodic loop that keeps the model's period.
    pub keeps_period: bool,
}

impl Timing {
    /// For a task that follows no other.
    pub fn new(task: &Task, marked: &Marked, busy: &Busy) -> Self {
        let (name, is_periodic) = (quoted(&task.name), task.release == Release::Clock(Arrival::Periodic));
        let (least, most) = (task.period - task.period / DRIFT, task.period + task.period / DRIFT);
        let grid = marked.grid.as_ref().filter(|_| task.pattern == Pattern::Even);
        let mut timing = Self { arrivals: marked.arrivals(grid), ..Self::default() };
        match grid {
            Some(grid) if grid.period < least => {
                timing.found.too_soon = marked.jobs.len() as u64 - 1;
                timing.found.longest_lead = task.period - grid.period;
                return timing;
            }
            Some(grid) if is_periodic && grid.period > most => {
                timing.unlike = Some(format!("{name} keeps a period of {}", time::exact(grid.period)));
            }
            None if is_periodic && marked.jobs.len() > 2 => {
                timing.unlike = Some(format!("the jobs of {name} keep to no period"));
            }
            _ => timing.keeps_period = is_periodic,
        }
        let mut arrivals = Arrivals::new(task);
        for job in &marked.jobs {
            // One from before measuring began is given as 0.
            let (earliest, latest) = match job.arrival {
                Some(arrival) if arrival > 0 => (arrival.saturating_sub(task.period / IMPRECISION), arrival),
                None if grid.is_none() => (busy.since(job.cpu, job.from), job.from),
                _ => continue,
            };
            let modes = task.pattern.modes();
            let fitting = (0..modes.len()).filter(|&at| !is_over(job.own, modes[at].wcet, 0));
            let mode = fitting.min_by_key(|&at| modes[at].period);
            timing.found.note_arrival(arrivals.add(earliest.saturating_sub(task.jitter), latest, mode));
        }
        timing
    }

    /// For a task whose line begins with `first`. Each job has the arrival of the same job of that.
    pub fn following(marked: &Marked, first: &Marked, of_first: &Self) -> Self {
        // Measuring may have begun in the middle of a line.
        let began = first.jobs.first().filter(|job| job.number == 1).map_or(0, |job| job.from);
        let orphans = marked.jobs.partition_point(|job| job.from < began) as u64;
        let arrival = |job: &super::Job| {
            let same = first.jobs.binary_search_by_key(&job.number.saturating_sub(orphans), |job| job.number);
            same.map_or(job.from, |at| of_first.arrivals[at].min(job.from))
        };
        Self { arrivals: marked.jobs.iter().map(arrival).collect(), ..Self::default() }
    }
}
