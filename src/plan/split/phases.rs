//! Layouts with few phases. Within a phase, no function follows one on another lane.
//!
//! The estimate has all lanes meet after each phase, as in Valiant's bulk-synchronous model. That makes a move
//! cheap to judge, and the real waits, which are only those that the data needs, are never longer.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fastrand::Rng;

use super::graph::{Graph, Layout};
use crate::model::MOST_PARTS;

/// For how long the others go on once a lane has nothing to do, as a share of a job. More gives fewer phases.
const PATIENCES: [f64; 8] = [0.0, 0.005, 0.015, 0.04, 0.1, 0.25, 0.6, f64::INFINITY];
/// How many of the first layouts are improved.
const IMPROVED: usize = 3;
/// The moves that are tried for each function, and at most.
const MOVES: [usize; 2] = [400, 400_000];

/// A few good layouts. There is always one.
pub fn layouts(graph: &Graph<'_>, stop: &(dyn Fn() -> bool + Sync)) -> Vec<Layout> {
    let count = graph.functions.len();
    let mut paths = vec![0; count];
    for at in (0..count).rev() {
        paths[at] =
            graph.functions[at].wcet + graph.next[at].iter().map(|&later| paths[later]).max().unwrap_or(0);
    }
    let work: f64 = graph.functions.iter().map(|function| function.wcet as f64).sum();
    let job = work / graph.lanes.iter().map(|lane| 1.0 / lane.pace).sum::<f64>();
    let ways = PATIENCES.into_iter().flat_map(|patience| [(patience, false), (patience, true)]);
    let mut all: Vec<_> =
        ways.map(|(patience, keeps)| Table::new(graph, fill(graph, &paths, patience * job, keeps))).collect();
    all.sort_by(|a, b| (a.parts > MOST_PARTS).cmp(&(b.parts > MOST_PARTS)).then(a.cost.total_cmp(&b.cost)));
    all.dedup_by_key(|table| table.loads.len());
    let is_possible = all[0].parts <= MOST_PARTS;
    all.retain(|table| table.parts <= MOST_PARTS || !is_possible);
    all.truncate(if is_possible { IMPROVED } else { 1 });
    let heat = 0.1 * job * graph.lanes.len() as f64 / count as f64;
    all.into_iter().zip(0..).map(|(table, seed)| table.improved(heat, seed, stop)).collect()
}

/// Fills phase after phase: the lane that is free first takes the function that begins the longest of the `paths`.
/// One that `keeps` to its own first takes those that no other lane could.
fn fill(graph: &Graph<'_>, paths: &[u64], patience: f64, keeps: bool) -> Layout {
    let (count, lanes) = (paths.len(), graph.lanes.len());
    let mut awaited: Vec<_> = graph.functions.iter().map(|function| function.after.len()).collect();
    let mut freed: Vec<_> = (0..count).filter(|&at| awaited[at] == 0).collect();
    // For each lane, and then for any: the functions that it could take now.
    let mut ready = vec![BinaryHeap::new(); lanes + 1];
    let (mut layout, mut phase, mut left) = (vec![(0, 0); count], 0, count);
    while left > 0 {
        freed.extend(ready[..lanes].iter_mut().flat_map(BinaryHeap::drain).map(|(_, Reverse(at))| at));
        freed.drain(..).for_each(|at| ready[graph.pins[at].unwrap_or(lanes)].push((paths[at], Reverse(at))));
        let (mut loads, mut end, mut is_empty) = (vec![0.0f64; lanes], f64::INFINITY, true);
        let mut busy: Vec<_> = (0..lanes).collect();
        while let Some(lane) = busy.iter().copied().min_by(|&a, &b| loads[a].total_cmp(&loads[b])) {
            let is_own = !ready[lane].is_empty() && (keeps || ready[lane].peek() > ready[lanes].peek());
            let heap = if is_own { lane } else { lanes };
            let first = ready[heap].peek().map(|&(_, Reverse(at))| at);
            let Some(at) = first.filter(|&at| is_empty || loads[lane] + graph.time(at, lane) <= end) else {
                let longest = loads.iter().copied().fold(0.0, f64::max);
                end = end.min(longest.max(loads[lane] + patience));
                busy.retain(|&other| other != lane);
                continue;
            };
            ready[heap].pop();
            (layout[at], left, is_empty) = ((lane, phase), left - 1, false);
            loads[lane] += graph.time(at, lane);
            for &later in &graph.next[at] {
                awaited[later] -= 1;
                let is_near = |&earlier: &usize| layout[earlier].1 < phase || layout[earlier].0 == lane;
                if awaited[later] > 0 {
                    continue;
                } else if graph.pins[later].is_none_or(|pin| pin == lane)
                    && graph.functions[later].after.iter().all(is_near)
                {
                    ready[lane].push((paths[later], Reverse(later)));
                } else {
                    freed.push(later);
                }
            }
        }
        phase += 1;
    }
    layout
}

/// A layout with its loads.
struct Table<'a> {
    graph: &'a Graph<'a>,
    layout: Layout,
    /// By phase and lane: the time of its functions, and their number.
    loads: Vec<Vec<(f64, usize)>>,
    parts: usize,
    cost: f64,
}

impl<'a> Table<'a> {
    fn new(graph: &'a Graph<'a>, layout: Layout) -> Self {
        let phases = layout.iter().map(|&(_, phase)| phase + 1).max().unwrap_or(0);
        let mut table = Self {
            graph,
            layout,
            loads: vec![vec![(0.0, 0); graph.lanes.len()]; phases],
            parts: 0,
            cost: 0.0,
        };
        (0..table.layout.len()).for_each(|at| table.count(at, true));
        table
    }

    fn cost_of(&self, phase: usize) -> f64 {
        let used = self.loads[phase].iter().zip(&self.graph.lanes).filter(|((_, count), _)| *count > 0);
        let (longest, parts) = used.fold((0.0f64, 0.0), |(longest, parts), ((time, _), lane)| {
            (longest.max(time + lane.overhead + lane.latency), parts + 1.0)
        });
        longest + parts * self.graph.penalty
    }

    /// Adds a function to the loads, or takes it out.
    fn count(&mut self, at: usize, adds: bool) {
        let (lane, phase) = self.layout[at];
        let (before, time) = (self.cost_of(phase), self.graph.time(at, lane));
        let load = &mut self.loads[phase][lane];
        self.parts -= usize::from(load.1 > 0);
        *load = if adds { (load.0 + time, load.1 + 1) } else { (load.0 - time, load.1 - 1) };
        self.parts += usize::from(load.1 > 0);
        self.cost += self.cost_of(phase) - before;
    }

    fn put(&mut self, at: usize, slot: (usize, usize)) {
        self.count(at, false);
        self.layout[at] = slot;
        self.count(at, true);
    }

    /// A phase in which `lane` can run the function without a move of another.
    fn draw_phase(&self, at: usize, lane: usize, rng: &mut Rng) -> Option<usize> {
        let apart = |other: usize| usize::from(self.layout[other].0 != lane);
        let first = self.graph.functions[at].after.iter().map(|&one| self.layout[one].1 + apart(one)).max();
        let end = self.graph.next[at].iter().map(|&one| self.layout[one].1 + 1 - apart(one)).min();
        let phases = first.unwrap_or(0)..end.unwrap_or(self.loads.len());
        (!phases.is_empty()).then(|| rng.usize(phases))
    }

    /// Simulated annealing, from this `heat` down.
    fn improved(mut self, heat: f64, seed: u64, stop: &(dyn Fn() -> bool + Sync)) -> Layout {
        let (count, rng) = (self.layout.len(), &mut Rng::with_seed(seed));
        let (moves, mut best) = ((count * MOVES[0]).min(MOVES[1]), (self.cost, self.layout.clone()));
        for step in (0..moves).take_while(|step| step % 1024 > 0 || !stop()) {
            let at = rng.usize(..count);
            let lane = self.graph.pins[at].unwrap_or_else(|| rng.usize(..self.graph.lanes.len()));
            if let Some(phase) = self.draw_phase(at, lane, rng) {
                let (old, before) = (self.layout[at], self.cost);
                self.put(at, (lane, phase));
                let allowed = -heat * (1.0 - step as f64 / moves as f64).powi(2) * rng.f64().ln();
                if self.cost - before > allowed || self.parts > MOST_PARTS {
                    self.put(at, old);
                }
            }
            if (step + 1) % count == 0 && self.cost < best.0 {
                best = (self.cost, self.layout.clone());
            }
        }
        best.1
    }
}
