//! One task's functions on some cores, and the parts that they are grouped into.
//!
//! Times here are estimates that steer the search. The analysis judges what comes of it.

use std::collections::{BTreeMap, BTreeSet};

use super::phases;
use crate::model::{Body, CoreId, Function, MOST_PARTS, Model, PerStep, Slot, Step, StepId};
use crate::platform::Platform;
use crate::startup;

/// Up to this many functions, the search for start-up schedules is tried too, with this effort.
const EXACT: (usize, u64) = (MOST_PARTS, 60_000_000);

/// A core that a task may use.
pub struct Lane {
    core: CoreId,
    /// How long a nanosecond of wcet takes, with the other tasks' work in between.
    pub pace: f64,
    /// What each part costs it.
    pub overhead: f64,
    /// From the end of a part elsewhere until one here can start.
    pub latency: f64,
}

impl Lane {
    /// The task can count on this `share` of the core.
    pub fn new(model: &Model, platform: &Platform, core: CoreId, share: f64) -> Self {
        let (costs, unit) = (platform.costs_on(core), 1_000_000);
        let each = [costs.job, costs.arrival(true), costs.cache_refill, 2 * costs.lend, 2 * costs.flow_wake];
        Self {
            core,
            pace: platform.slowed(model, unit, core) as f64 / unit as f64 / share,
            overhead: (each.iter().sum::<u64>() + 6 * costs.context_switch) as f64,
            latency: costs.wake_latency as f64,
        }
    }
}

/// The lane and the phase of each function.
pub type Layout = Vec<(usize, usize)>;

pub struct Graph<'a> {
    pub functions: &'a [Function],
    /// The functions that follow each directly.
    pub next: Vec<Vec<usize>>,
    /// The lane of each that the model gives a core.
    pub pins: Vec<Option<usize>>,
    pub lanes: Vec<Lane>,
    /// What a part counts for, beside the time that it costs.
    pub penalty: f64,
}

/// Functions of one lane with no wait between them.
#[derive(Clone)]
struct Part {
    lane: usize,
    time: f64,
    /// With the part before it on its lane.
    after: BTreeSet<usize>,
    /// The part that has taken its functions.
    merged: Option<usize>,
}

impl<'a> Graph<'a> {
    pub fn new(body: &'a Body, lanes: Vec<Lane>, penalty: f64) -> Self {
        let (functions, mut next) = (&body.functions[..], vec![Vec::new(); body.functions.len()]);
        for (at, function) in functions.iter().enumerate() {
            function.after.iter().for_each(|&earlier| next[earlier].push(at));
        }
        let pins =
            functions.iter().map(|one| lanes.iter().position(|lane| Some(lane.core) == one.core)).collect();
        Self { functions, next, pins, lanes, penalty }
    }

    pub fn time(&self, function: usize, lane: usize) -> f64 {
        self.functions[function].wcet as f64 * self.lanes[lane].pace
    }

    /// A slot for each function, so that the last ends early and few waits cross cores.
    pub fn place(&self, is_thorough: bool, stop: &(dyn Fn() -> bool + Sync)) -> Vec<Slot> {
        let exact = (is_thorough && self.functions.len() <= EXACT.0).then(|| self.exact(stop));
        let each = phases::layouts(self, stop).into_iter().chain(exact).map(|layout| self.merged(&layout));
        let best = each.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, layout)| layout).unwrap_or_default();
        best.into_iter()
            .map(|(lane, phase)| Slot { phase: phase as u32, core: self.lanes[lane].core })
            .collect()
    }

    /// The shortest schedule that is found if waits cost nothing, with a phase for each function.
    fn exact(&self, stop: &(dyn Fn() -> bool + Sync)) -> Layout {
        let steps = self.functions.iter().zip(&self.pins).map(|(function, &pin)| Step {
            name: String::new(),
            time: function.wcet,
            after: function.after.iter().copied().map(StepId).collect(),
            cores: pin.map_or_else(|| CoreId::all(self.lanes.len()).collect(), |lane| vec![CoreId(lane)]),
            tied: pin.is_some(),
            planned: None,
            span: 0..0,
        });
        let (steps, limits) =
            (steps.collect::<PerStep<_>>(), startup::Limits { stop, ..startup::Limits::of_effort(EXACT.1) });
        let schedule = startup::plan(&steps, self.lanes.len(), &limits).schedule;
        let mut layout = vec![(0, 0); steps.len()];
        for (phase, &step) in schedule.sequence.iter().enumerate() {
            layout[step.0] = (schedule.core[step].0, phase);
        }
        layout
    }

    /// `layout` with each two parts joined that gain nothing by being apart, and what it then costs.
    fn merged(&self, layout: &Layout) -> (f64, Layout) {
        let mut numbers: BTreeMap<_, _> = layout.iter().map(|&slot| (slot, 0)).collect();
        let mut parts: Vec<Part> = Vec::new();
        for (&(lane, _), number) in &mut numbers {
            let before = parts.len().checked_sub(1).filter(|&before| parts[before].lane == lane);
            *number = parts.len();
            parts.push(Part { lane, time: 0.0, after: before.into_iter().collect(), merged: None });
        }
        let part_of: Vec<_> = layout.iter().map(|slot| numbers[slot]).collect();
        for (at, &part) in part_of.iter().enumerate() {
            parts[part].time += self.time(at, layout[at].0);
            parts[part].after.extend(self.functions[at].after.iter().map(|&earlier| part_of[earlier]));
        }
        let root = |parts: &[Part], part: usize| parts[part].merged.unwrap_or(part);
        let (mut cost, mut depths) = self.cost(&parts).expect("a layout keeps the functions' order");
        for part in 1..parts.len() {
            if parts[part].lane == parts[part - 1].lane {
                parts[part].merged = Some(root(&parts, part - 1));
                match self.cost(&parts).filter(|found| found.0 <= cost) {
                    Some(found) => (cost, depths) = found,
                    None => parts[part].merged = None,
                }
            }
        }
        (cost, part_of.iter().map(|&part| (parts[part].lane, depths[root(&parts, part)])).collect())
    }

    /// When the last of `parts` ends, with their penalties, and how many parts lead up to each, itself
    /// included. `None` if they wait for each other.
    fn cost(&self, parts: &[Part]) -> Option<(f64, Vec<usize>)> {
        let root = |part: usize| parts[part].merged.unwrap_or(part);
        let (mut next, mut awaited) = (vec![Vec::new(); parts.len()], vec![0; parts.len()]);
        let mut times = vec![0.0; parts.len()];
        for (at, part) in parts.iter().enumerate() {
            times[root(at)] += part.time;
            for earlier in part.after.iter().map(|&earlier| root(earlier)).filter(|&one| one != root(at)) {
                next[earlier].push(root(at));
                awaited[root(at)] += 1;
            }
        }
        let mut ready: Vec<_> = (0..parts.len()).filter(|&at| root(at) == at && awaited[at] == 0).collect();
        let (mut starts, mut depths) = (vec![0.0; parts.len()], vec![1; parts.len()]);
        // Several first parts need one more to start them, and several last ones another to join them.
        let ends = (0..parts.len()).filter(|&at| root(at) == at && next[at].is_empty());
        let empty = f64::from(u8::from(ready.len() > 1) + u8::from(ends.count() > 1));
        let (mut last, mut count) = (0.0f64, empty);
        while let Some(at) = ready.pop() {
            let end = starts[at] + times[at] + self.lanes[parts[at].lane].overhead;
            (last, count) = (last.max(end), count + 1.0);
            for &later in &next[at] {
                let lane = parts[later].lane;
                let wake = if lane == parts[at].lane { 0.0 } else { self.lanes[lane].latency };
                (starts[later], depths[later]) =
                    ((end + wake).max(starts[later]), depths[later].max(depths[at] + 1));
                awaited[later] -= 1;
                ready.extend((awaited[later] == 0).then_some(later));
            }
        }
        awaited
            .iter()
            .all(|&left| left == 0)
            .then_some((last + empty * self.lanes[0].overhead + count * self.penalty, depths))
    }
}
