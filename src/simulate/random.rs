//! A legal schedule by chance, with arrivals as the model declares them.

use fastrand::Rng;

use super::script::{Job, Script, Use};
use super::setup::{Guard, Setup};
use crate::model::{Arrival, PerTask, TaskId};
use crate::time::Ns;

/// The choices of one task. Each has its own generator, so they do not depend on the schedule.
struct Dice {
    for_jobs: Rng,
    for_steps: Rng,
    last: Option<Job>,
    /// Whether its reads come before its writes.
    in_chain: bool,
    /// The accesses that its oldest job has yet to make, with how often. The writes come first.
    open: Vec<(usize, u64)>,
    /// How many of those are writes.
    writes: usize,
    /// What that job has left to do outside its accesses. `None` between two jobs.
    work: Option<Ns>,
    /// Whether that job runs for its whole wcet.
    full: bool,
    /// For how long it may still wait for devices.
    suspends: Ns,
}

pub struct Random<'a> {
    setup: &'a Setup<'a>,
    dice: PerTask<Dice>,
    for_foreign: Rng,
}

impl<'a> Random<'a> {
    pub fn new(setup: &'a Setup<'a>, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let dice = setup.tasks.iter().map(|_| Dice {
            for_jobs: rng.fork(),
            for_steps: rng.fork(),
            last: None,
            in_chain: false,
            open: Vec::new(),
            writes: 0,
            work: None,
            full: false,
            suspends: 0,
        });
        let mut dice: PerTask<_> = dice.collect();
        setup.model.chains.iter().flat_map(|chain| &chain.tasks).for_each(|&task| dice[task].in_chain = true);
        Self { setup, dice, for_foreign: rng }
    }

    fn manner(&mut self, task: TaskId, arrival: Ns, release: Ns) -> Job {
        let rng = &mut self.dice[task].for_jobs;
        Job {
            arrival,
            release,
            overheads: if rng.u8(..4) > 0 { 100 } else { rng.u8(..=100) },
            wake: up_to(rng, self.setup.costs(task).wake_latency),
            yields: rng.u8(..4) == 0,
        }
    }
}

/// A time up to `most`, which is often one of the two extremes.
fn up_to(rng: &mut Rng, most: Ns) -> Ns {
    match rng.u8(..3) {
        _ if most == 0 => 0,
        0 => 0,
        1 => most,
        _ => rng.u64(..=most),
    }
}

impl Script for Random<'_> {
    fn job(&mut self, task: TaskId) -> Option<Job> {
        let (declared, dice) = (&self.setup.model.tasks[task], &mut self.dice[task]);
        let rng = &mut dice.for_jobs;
        let spread = match declared.arrival() {
            Arrival::Periodic => 0,
            Arrival::Sporadic { max_gap } => max_gap.map_or(declared.period, |gap| gap - declared.period),
        };
        let arrival = match dice.last {
            Some(last) => last.arrival.checked_add(declared.period + up_to(rng, spread))?,
            None => declared.offset,
        };
        let release = arrival.checked_add(up_to(rng, self.setup.tasks[task].jitter))?;
        let release = release.max(dice.last.map_or(0, |last| last.release));
        self.dice[task].last = Some(self.manner(task, arrival, release));
        self.dice[task].last
    }

    fn follow(&mut self, task: TaskId, arrival: Ns) -> Job {
        self.manner(task, arrival, arrival)
    }

    fn foreign(&mut self, source: usize) -> Option<Ns> {
        Some(up_to(&mut self.for_foreign, self.setup.foreign[source].period))
    }

    fn work(&mut self, task: TaskId) -> Ns {
        let (about, dice) = (&self.setup.tasks[task], &mut self.dice[task]);
        let rng = &mut dice.for_steps;
        let left = *dice.work.get_or_insert_with(|| {
            dice.open.extend(about.accesses.iter().map(|access| access.count).enumerate().rev());
            dice.open.sort_by_key(|&(access, _)| !about.accesses[access].write);
            dice.writes = about.accesses.iter().filter(|access| access.write).count();
            dice.suspends = self.setup.model.tasks[task].suspends();
            dice.full = rng.u8(..4) > 0;
            if dice.full { about.plain_work } else { rng.u64(about.plain_work.min(1)..=about.plain_work) }
        });
        match dice.open.len() as u64 {
            0 => left,
            open if rng.u64(..open) == 0 => up_to(rng, left),
            open => up_to(rng, left / open),
        }
    }

    fn access(&mut self, task: TaskId, worked: Ns) -> Option<Use> {
        let dice = &mut self.dice[task];
        let rng = &mut dice.for_steps;
        dice.work = dice.work.filter(|_| !dice.open.is_empty()).map(|left| left - worked);
        dice.work?;
        let first = if dice.in_chain && dice.writes < dice.open.len() { dice.writes } else { 0 };
        let mut at = rng.u64(first as u64..dice.open.len() as u64) as usize;
        let access = dice.open[at].0;
        dice.open[at].1 -= 1;
        let is_last = dice.open[at].1 == 0;
        if is_last {
            if at < dice.writes {
                dice.writes -= 1;
                dice.open.swap(at, dice.writes);
                at = dice.writes;
            }
            dice.open.swap_remove(at);
        }
        if self.setup.tasks[task].accesses[access].guard == Guard::Device {
            let length = if dice.full && is_last { dice.suspends } else { up_to(rng, dice.suspends) };
            dice.suspends -= length;
            return Some(Use { access, length });
        }
        let most = self.setup.tasks[task].accesses[access].length;
        Some(Use { access, length: if dice.full { most } else { up_to(rng, most).max(most.min(1)) } })
    }
}
