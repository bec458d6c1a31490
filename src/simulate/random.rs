//! A legal schedule by chance, with arrivals as the model declares them.

use std::collections::VecDeque;

use fastrand::Rng;

use super::arrivals::Arrivals;
use super::script::{Job, Script, Use};
use super::setup::{Access, Guard, Setup, Task, Turn};
use crate::model::{PerTask, TaskId};
use crate::time::Ns;

/// What a job has left to do, at its top level or within one section.
#[derive(Default)]
struct Agenda {
    /// The accesses that it has yet to make, with how often. The writes come first.
    open: Vec<(usize, u64)>,
    /// How many of those are writes.
    writes: usize,
    work: Ns,
}

impl Agenda {
    /// One of the accesses, and whether it is made for the last time.
    fn take(&mut self, rng: &mut Rng, reads_first: bool) -> Option<(usize, bool)> {
        let Self { open, writes, .. } = self;
        let first = if reads_first && *writes < open.len() { *writes } else { 0 };
        let mut at = (!open.is_empty()).then(|| rng.u64(first as u64..open.len() as u64))? as usize;
        open[at].1 -= 1;
        let (access, left) = open[at];
        if left == 0 {
            if at < *writes {
                *writes -= 1;
                open.swap(at, *writes);
                at = *writes;
            }
            open.swap_remove(at);
        }
        Some((access, left == 0))
    }
}

/// The choices of one task. Each has its own generator, so they do not depend on the schedule.
struct Dice {
    for_jobs: Rng,
    for_steps: Rng,
    arrivals: Arrivals,
    /// Those of its jobs that have not begun, if it has several.
    modes: VecDeque<u8>,
    /// Whether its reads come before its writes.
    in_chain: bool,
    /// The first `depth` are those of its oldest job and of the sections that it is in.
    agendas: Vec<Agenda>,
    depth: usize,
    /// The copies that the job has yet to make, the next one last.
    copies: Vec<usize>,
    /// Whether that job runs for its whole wcet.
    full: bool,
    /// For how long it may still wait for devices.
    suspends: Ns,
}

impl Dice {
    /// Begins a job, or this `section` of it.
    fn enter(&mut self, task: &Task, section: Option<usize>, most_work: Ns) {
        self.depth += 1;
        self.agendas.resize_with(self.depth.max(self.agendas.len()), Agenda::default);
        let (Agenda { open, writes, work }, accesses) = (&mut self.agendas[self.depth - 1], &task.accesses);
        let near = section.map_or(0..accesses.len(), |outer| accesses[outer].inner.clone()).rev();
        let own = near.filter(|&at| accesses[at].within == section && accesses[at].turn == Turn::Any);
        open.extend(own.map(|at| (at, accesses[at].count)));
        open.sort_by_key(|&(at, _)| !accesses[at].write);
        *writes = open.partition_point(|&(at, _)| accesses[at].write);
        *work = if self.full { most_work } else { self.for_steps.u64(most_work.min(1)..=most_work) };
    }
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
            arrivals: Arrivals::default(),
            modes: VecDeque::new(),
            in_chain: false,
            agendas: Vec::new(),
            depth: 0,
            copies: Vec::new(),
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
            mode: 0,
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
        let (about, rng, last) = (&self.setup.tasks[task], &mut dice.for_jobs, dice.arrivals.last);
        let earliest = dice.arrivals.earliest(about, declared.max_gap());
        let arrival = match (last, declared.max_gap()) {
            (None, _) => declared.offset,
            // Most arrivals of a burst come as soon as they may.
            _ if about.burst.is_some() && rng.u8(..4) > 0 => earliest,
            (Some(last), Some(gap)) => {
                earliest + up_to(rng, last.arrival.checked_add(gap)?.saturating_sub(earliest))
            }
            (Some(_), None) => earliest.checked_add(up_to(rng, declared.period))?,
        };
        let release = arrival.checked_add(up_to(rng, about.jitter))?;
        let mut job = self.manner(task, arrival, release.max(last.map_or(0, |last| last.release)));
        let dice = &mut self.dice[task];
        if about.modes.len() > 1 {
            // A task mostly stays in its mode for a while.
            let kept = last.filter(|_| dice.for_jobs.bool());
            job.mode = kept.map_or_else(|| dice.for_jobs.u8(..about.modes.len() as u8), |last| last.mode);
            dice.modes.push_back(job.mode);
        }
        dice.arrivals.add(about, job);
        Some(job)
    }

    fn follow(&mut self, task: TaskId, arrival: Ns) -> Job {
        self.manner(task, arrival, arrival)
    }

    fn foreign(&mut self, source: usize) -> Option<Ns> {
        Some(up_to(&mut self.for_foreign, self.setup.foreign[source].period))
    }

    fn work(&mut self, task: TaskId) -> Ns {
        let (about, dice) = (&self.setup.tasks[task], &mut self.dice[task]);
        if dice.depth == 0 {
            dice.suspends = self.setup.model.tasks[task].suspends();
            dice.full = dice.for_steps.u8(..4) > 0;
            let mode = dice.modes.pop_front().unwrap_or(0);
            dice.enter(about, None, about.modes[usize::from(mode)].plain_work);
            let copies = (0..about.accesses.len()).rev().filter(|&at| about.accesses[at].count > 0);
            dice.copies.extend(copies.filter(|&at| about.accesses[at].turn != Turn::Any));
        }
        let (rng, Agenda { open, work, .. }) = (&mut dice.for_steps, &dice.agendas[dice.depth - 1]);
        match open.len() as u64 {
            _ if dice.copies.last().is_some_and(|&at| about.accesses[at].turn == Turn::CopyIn) => 0,
            0 => *work,
            open if rng.u64(..open) == 0 => up_to(rng, *work),
            open => up_to(rng, work / open),
        }
    }

    fn access(&mut self, task: TaskId, worked: Ns) -> Option<Use> {
        let (about, dice) = (&self.setup.tasks[task], &mut self.dice[task]);
        let (rng, agenda) = (&mut dice.for_steps, &mut dice.agendas[dice.depth - 1]);
        agenda.work -= worked;
        let copy =
            dice.copies.pop_if(|&mut at| about.accesses[at].turn == Turn::CopyIn || agenda.open.is_empty());
        let Some((access, is_last)) = copy.map(|at| (at, true)).or_else(|| agenda.take(rng, dice.in_chain))
        else {
            dice.depth -= 1;
            return None;
        };
        let Access { guard, length: most, plain_work, .. } = about.accesses[access];
        let length = if guard == Guard::Device {
            let length = if dice.full && is_last { dice.suspends } else { up_to(rng, dice.suspends) };
            dice.suspends -= length;
            length
        } else if about.accesses[access].holds_others() {
            dice.enter(about, Some(access), plain_work);
            0
        } else if dice.full {
            most
        } else {
            up_to(rng, most).max(most.min(1))
        };
        Some(Use { access, length })
    }
}
