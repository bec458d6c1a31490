//! Runs the searches in rounds, from both ends of the graph, and passes on what each has found.

use super::bound::by_energy;
use super::cores::Cores;
use super::graph::{Graph, MOST_EXACT, Numbering, Timing};
use super::improve::Improver;
use super::prove::Prover;
use super::schedule::Schedule;
use super::{Limits, Plan, Stop};
use crate::model::{PerStep, Step};

/// The effort of each search in the first round, and in the longest. A unit takes about a nanosecond.
const ROUND: [u64; 2] = [200_000, 200_000_000];
/// A graph that is too large for a proof is left alone once its gap is below one in this many.
const CLOSE_ENOUGH: u64 = 10_000;
/// The same once this much effort has gained less than that.
const PATIENCE: u64 = 500_000_000;

/// The searches that work from one end.
struct Side<'a> {
    improver: Improver<'a>,
    prover: Option<Prover<'a>>,
    best: Timing,
    floor: u64,
}

impl<'a> Side<'a> {
    fn new(graphs: [&'a Graph<'a>; 2], seed: u64) -> Self {
        let prover = (graphs[0].len() <= MOST_EXACT).then(|| Prover::new(graphs[0], seed));
        Self { improver: Improver::new(graphs, seed), prover, best: Timing::default(), floor: 0 }
    }

    fn run(&mut self, effort: u64, stop: Stop<'_>) {
        self.improver.run(&mut self.best, self.floor, effort, stop);
        if let Some(prover) = self.prover.as_mut().filter(|_| self.floor < self.best.makespan) {
            prover.run(&mut self.best, &mut self.floor, effort, stop);
        }
    }
}

/// The shortest schedule on `count` cores that the limits allow it to find. None of `known` is shorter.
pub fn shortest(steps: &PerStep<Step>, count: usize, known: Option<Schedule>, limits: &Limits<'_>) -> Plan {
    let first = known.into_iter().chain([Schedule::dynamic(steps, count)]).min_by_key(|known| known.makespan);
    let first = first.unwrap_or_default();
    let (cores, kind_of) = &Cores::new(steps, count);
    let numbering = Numbering::new(steps);
    let forward = &numbering.graph(steps, cores, kind_of);
    let backward = &forward.mirrored();
    let bound = |tails: &[u64], mirrored_tails: &[u64], floor| {
        by_energy(forward, &mirrored_tails.iter().rev().copied().collect::<Vec<_>>(), tails, floor)
    };
    let mut best = numbering.timing(&first, cores);
    let mut floor = bound(&forward.tails(), &backward.tails(), 0);

    let (mut sides, mut effort, mut spent) = (None, ROUND[0], 0);
    // The makespan after the last gain that was worth having, and the effort spent by then.
    let mut gained = (best.makespan, 0);
    let settled = |best: u64, floor: u64, fruitless: u64| {
        best == floor
            || steps.len() > MOST_EXACT && (best - floor <= floor / CLOSE_ENOUGH || fruitless > PATIENCE)
    };
    while !settled(best.makespan, floor, spent - gained.1) && spent < limits.effort && !(limits.stop)() {
        (limits.on_progress)(best.makespan * numbering.unit, floor * numbering.unit);
        let [ahead, back] = sides
            .get_or_insert_with(|| [Side::new([forward, backward], 1), Side::new([backward, forward], 2)]);
        (ahead.best, ahead.floor, back.best, back.floor) = (best.clone(), floor, best, floor);
        forward.mirror(&mut back.best);
        rayon::join(|| ahead.run(effort, limits.stop), || back.run(effort, limits.stop));
        backward.mirror(&mut back.best);
        best = std::mem::take(if back.best.makespan < ahead.best.makespan {
            &mut back.best
        } else {
            &mut ahead.best
        });
        floor = ahead.floor.max(back.floor);
        if let (Some(ahead), Some(back), true) = (&ahead.prover, &back.prover, floor < best.makespan) {
            floor = bound(&ahead.tails, &back.tails, floor);
        }
        (spent, effort) = (spent.saturating_add(effort), (effort + effort / 2).min(ROUND[1]));
        if gained.0 - best.makespan > floor / CLOSE_ENOUGH {
            gained = (best.makespan, spent);
        }
    }
    let cut_short = !settled(best.makespan, floor, spent - gained.1);
    let improved = best.makespan * numbering.unit < first.makespan;
    let schedule = if improved { numbering.schedule(steps, forward, &best) } else { first };
    Plan { schedule, lower_bound: floor * numbering.unit, cut_short }
}
