//! The steps as the searches see them: numbered so that each follows those that it waits for, and
//! timed in the largest unit that divides every time.
//!
//! A schedule read backwards is a schedule of the mirrored graph, so each search runs on both.

use super::cores::Cores;
use super::schedule::{Schedule, in_order};
use crate::model::{CoreId, PerCore, PerStep, Step, StepId};
use crate::time::{Ns, gcd};

/// The exact search is left out above this many steps.
pub const MOST_EXACT: usize = 1000;

pub struct Graph<'a> {
    pub cores: &'a Cores,
    pub time: Vec<u64>,
    pub kind: Vec<usize>,
    pub before: Vec<Vec<usize>>,
    pub after: Vec<Vec<usize>>,
}

/// When each step starts, and on which class of core. A step of no length needs no core.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    pub start: Vec<u64>,
    pub class: Vec<usize>,
    pub makespan: u64,
}

/// A set of steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Set(Box<[u64]>);

/// The way between a model's steps and a graph's.
pub struct Numbering {
    /// The model's index of each of the graph's steps.
    original: Vec<StepId>,
    pub unit: Ns,
}

impl Set {
    pub fn new(size: usize) -> Self {
        Self(vec![0; size.div_ceil(64)].into())
    }

    pub fn has(&self, step: usize) -> bool {
        self.0[step / 64] >> (step % 64) & 1 == 1
    }

    pub fn flip(&mut self, step: usize) {
        self.0[step / 64] ^= 1 << (step % 64);
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| other & !own == 0)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }

    fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }
}

impl Numbering {
    pub fn new(steps: &PerStep<Step>) -> Self {
        Self {
            original: in_order(steps, |_| 0),
            unit: steps.iter().map(|step| step.time).fold(0, gcd).max(1),
        }
    }

    pub fn graph<'a>(&self, steps: &PerStep<Step>, cores: &'a Cores, kind_of: &PerStep<usize>) -> Graph<'a> {
        let count = steps.len();
        let mut number: PerStep<_> = vec![0; count].into();
        self.original.iter().enumerate().for_each(|(at, &step)| number[step] = at);
        let mut graph = Graph {
            cores,
            time: self.original.iter().map(|&step| steps[step].time / self.unit).collect(),
            kind: self.original.iter().map(|&step| kind_of[step]).collect(),
            before: vec![Vec::new(); count],
            after: vec![Vec::new(); count],
        };
        for (at, &step) in self.original.iter().enumerate() {
            steps[step].after.iter().for_each(|&earlier| graph.after[number[earlier]].push(at));
        }
        if count <= MOST_EXACT {
            graph.drop_implied_links();
        }
        for at in 0..count {
            graph.after[at].iter().for_each(|&later| graph.before[later].push(at));
        }
        graph
    }

    pub fn timing(&self, schedule: &Schedule, cores: &Cores) -> Timing {
        Timing {
            start: self.original.iter().map(|&step| schedule.start[step] / self.unit).collect(),
            class: self.original.iter().map(|&step| cores.class_of[schedule.core[step]]).collect(),
            makespan: schedule.makespan / self.unit,
        }
    }

    /// Gives each step a core of its class: if it is free, that of the step that it waits for
    /// longest, which saves a signal.
    pub fn schedule(&self, steps: &PerStep<Step>, graph: &Graph<'_>, timing: &Timing) -> Schedule {
        let mut start = timing.start.clone();
        let last_before = |start: &[u64], step: usize| {
            graph.before[step].iter().map(|&earlier| (start[earlier] + graph.time[earlier], earlier)).max()
        };
        for step in (0..graph.len()).filter(|&step| graph.time[step] == 0) {
            start[step] = last_before(&start, step).map_or(0, |(finish, _)| finish);
        }
        let mut order: Vec<usize> = (0..graph.len()).collect();
        order.sort_by_key(|&step| (start[step], graph.time[step] > 0));
        let mut core: PerStep<_> = vec![CoreId(0); graph.len()].into();
        let mut free_at: PerCore<_> = vec![0; graph.cores.class_of.len()].into();
        for &step in &order {
            let near = last_before(&start, step).map(|(_, earlier)| core[self.original[earlier]]);
            let class = timing.class[step];
            let chosen = if graph.time[step] == 0 {
                near.unwrap_or_default()
            } else {
                let free = graph.cores.members[class].iter().copied();
                let chosen = free
                    .min_by_key(|&core| (free_at[core] > start[step], Some(core) != near))
                    .unwrap_or_default();
                free_at[chosen] = start[step] + graph.time[step];
                chosen
            };
            core[self.original[step]] = chosen;
        }
        Schedule::new(steps, order.iter().map(|&step| self.original[step]).collect(), core)
    }
}

impl<'a> Graph<'a> {
    pub fn len(&self) -> usize {
        self.time.len()
    }

    pub fn classes(&self, step: usize) -> &'a [usize] {
        &self.cores.kinds[self.kind[step]]
    }

    pub fn links(&self) -> usize {
        self.after.iter().map(Vec::len).sum()
    }

    /// The graph with every link turned round, and its steps numbered from the other end.
    pub fn mirrored(&self) -> Self {
        let turn = |lists: &[Vec<usize>]| {
            let each = lists.iter().rev();
            each.map(|list| list.iter().rev().map(|step| self.len() - 1 - step).collect()).collect()
        };
        Self {
            cores: self.cores,
            time: self.time.iter().rev().copied().collect(),
            kind: self.kind.iter().rev().copied().collect(),
            before: turn(&self.after),
            after: turn(&self.before),
        }
    }

    /// Turns a timing of this graph into one of the mirrored graph.
    pub fn mirror(&self, timing: &mut Timing) {
        for (start, time) in timing.start.iter_mut().zip(&self.time) {
            *start = timing.makespan - *start - time;
        }
        timing.start.reverse();
        timing.class.reverse();
    }

    /// For each step, all that wait for it, however indirectly.
    pub fn descendants(&self) -> Vec<Set> {
        let mut sets = vec![Set::new(self.len()); self.len()];
        for step in (0..self.len()).rev() {
            let (own, later) = sets.split_at_mut(step + 1);
            // They ascend, so a step comes after any through which it is reached.
            for &next in &self.after[step] {
                if !own[step].has(next) {
                    own[step].flip(next);
                    own[step].add_all(&later[next - step - 1]);
                }
            }
        }
        sets
    }

    /// For each step, the longest path that follows its end.
    pub fn tails(&self) -> Vec<u64> {
        let mut tails = vec![0; self.len()];
        for step in (0..self.len()).rev() {
            tails[step] = self.tail_by_path(step, &tails);
        }
        tails
    }

    pub fn tail_by_path(&self, step: usize, tails: &[u64]) -> u64 {
        self.after[step].iter().map(|&next| self.time[next] + tails[next]).max().unwrap_or(0)
    }

    fn drop_implied_links(&mut self) {
        let descendants = self.descendants();
        for after in &mut self.after {
            let mut reached = Set::new(descendants.len());
            after.retain(|&next| {
                let direct = !reached.has(next);
                reached.add_all(&descendants[next]);
                direct
            });
        }
    }
}
