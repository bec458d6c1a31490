//! A simulator of the scheduling rules. It is the independent check of the analysis, so it uses nothing from there.
//!
//! The [`engine`] obeys the rules, a [`Script`] makes the choices that they leave open, and the
//! observers in [`watch`] follow the data.

mod arrivals;
pub mod engine;
mod levels;
mod random;
pub mod schedule;
pub mod script;
pub mod search;
mod setup;
pub mod watch;

pub use engine::{Backlog, Tally};
pub use random::Random;
pub use schedule::Schedule;
pub use script::{Finished, Made};
pub use search::Goal;
pub use setup::Setup;
pub use watch::{Faults, Latency, Storage};

use typed_index_collections::ti_vec;

use crate::error::{Error, Result};
use crate::input::quoted;
use crate::model::{Model, PerChain, PerQueue, PerResource, PerTask, QueueId, TaskId};
use crate::time::{self, Ns};
use engine::Engine;
use schedule::Player;
use script::Script;
use watch::Watch;

/// What a simulation showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// When it stopped.
    pub end: Ns,
    pub tasks: PerTask<Tally>,
    /// Each job that was released and did not finish.
    pub unfinished: Vec<Pending>,
    pub queues: PerQueue<Backlog>,
    pub chains: PerChain<Latency>,
    pub faults: Faults,
}

/// A job that the end of a simulation cut off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    pub task: TaskId,
    pub arrival: Ns,
    pub start: Option<Ns>,
    /// Its accesses so far. The last may be cut off too.
    pub made: Vec<Made>,
}

/// A system and the memory that its resources are given.
pub struct Simulator<'a> {
    pub setup: Setup<'a>,
    pub storage: PerResource<Storage>,
}

impl Simulator<'_> {
    /// Simulates a schedule chosen by chance for `duration`, or until it has taken `most_steps` or is
    /// hopelessly behind. `sink` gets each job as it finishes, with its accesses and the faults in what it read.
    pub fn by_chance(
        &self,
        seed: u64,
        duration: Ns,
        most_steps: u64,
        sink: impl FnMut(&Finished, &[Made], Faults),
    ) -> Report {
        self.observe(Random::new(&self.setup, seed), duration, most_steps, sink).0
    }

    /// Simulates a schedule, after checking that it is legal.
    ///
    /// A queue gets figures only if its receivers keep within their largest gaps, and a chain only if its
    /// tasks and those of its queues do.
    pub fn replay(
        &self,
        schedule: &Schedule,
        sink: impl FnMut(&Finished, &[Made], Faults),
    ) -> Result<Report> {
        let model = self.setup.model;
        let refuse = |cause: String| {
            Error::new(format!(
                "the schedule for {} is not legal: {cause}",
                quoted(schedule.goal.name(model))
            ))
        };
        if let Some(breach) = schedule.breach(&self.setup) {
            return Err(refuse(breach.cause));
        }
        let (mut report, skipped_write) =
            self.observe(Player::new(&self.setup, schedule), schedule.end, u64::MAX, sink);
        if let Some(job) = skipped_write {
            let (name, arrival) = (quoted(&model.tasks[job.task].name), time::exact(job.arrival));
            return Err(refuse(format!(
                "the job of {name} that arrives at {arrival} ends without writing its flow"
            ))
            .help("add the write to the job's steps"));
        }
        for ((at, chain), latency) in model.chains.iter_enumerated().zip(&mut report.chains) {
            let is_attended = |queue: QueueId| schedule.attends_to(&self.setup, &model.queues[queue]);
            if !chain.tasks.iter().all(|&task| schedule.keeps_coming(&self.setup, task))
                || !self.setup.queues_of(at).all(is_attended)
            {
                *latency = Latency::default();
            }
        }
        for (queue, backlog) in model.queues.iter().zip(&mut report.queues) {
            if !schedule.attends_to(&self.setup, queue) {
                *backlog = Backlog { retries: backlog.retries, ..Backlog::default() };
            }
        }
        Ok(report)
    }

    /// Also gives the first job that left out the write of a flow.
    fn observe(
        &self,
        script: impl Script,
        end: Ns,
        most_steps: u64,
        sink: impl FnMut(&Finished, &[Made], Faults),
    ) -> (Report, Option<Finished>) {
        let mut engine = Engine::new(&self.setup, script, Watch::new(&self.setup, &self.storage, sink));
        engine.run(end, most_steps);
        let (state, watch) = (&engine.state, &engine.observer);
        let tasks = self.setup.tasks.keys();
        let unfinished = tasks.clone().flat_map(|task| {
            state.pending(task).enumerate().map(move |(position, job)| {
                let start = state.start(task).filter(|_| position == 0);
                let made =
                    watch.made[task].iter().map(|&made| Made { leave: made.leave.min(state.now), ..made });
                let made = made.chain(state.open_accesses(task));
                Pending {
                    task,
                    arrival: job.arrival,
                    start,
                    made: made.filter(|_| start.is_some()).collect(),
                }
            })
        });
        let report = Report {
            end: state.now,
            tasks: tasks.map(|task| state.tally(task)).collect(),
            unfinished: unfinished.collect(),
            queues: state.queues.iter().map(|queue| queue.backlog).collect(),
            chains: watch.chains.iter().map(watch::ChainWatch::latency).collect(),
            faults: watch.values.faults,
        };
        (report, watch.values.skipped_write)
    }
}

impl Report {
    /// What several schedules of `model` showed between them.
    pub fn combined(model: &Model, reports: &[Self]) -> Self {
        let mut all = Self {
            end: reports.iter().map(|report| report.end).max().unwrap_or(0),
            tasks: ti_vec![Tally::default(); model.tasks.len()],
            unfinished: Vec::new(),
            queues: ti_vec![Backlog::default(); model.queues.len()],
            chains: ti_vec![Latency::default(); model.chains.len()],
            faults: Faults::default(),
        };
        reports.iter().for_each(|report| all.absorb(report));
        all
    }

    fn absorb(&mut self, other: &Self) {
        for (ours, theirs) in self.tasks.iter_mut().zip(&other.tasks) {
            let rank = |tally: &Tally| (tally.longest, !tally.unfinished);
            let longest = if rank(theirs) > rank(ours) { *theirs } else { *ours };
            *ours = Tally { jobs: ours.jobs + theirs.jobs, missed: ours.missed + theirs.missed, ..longest };
        }
        for (ours, theirs) in self.chains.iter_mut().zip(&other.chains) {
            *ours = Latency { reaction: ours.reaction.max(theirs.reaction), age: ours.age.max(theirs.age) };
        }
        self.queues.iter_mut().zip(&other.queues).for_each(|(ours, theirs)| ours.absorb(theirs));
        self.faults.torn += other.faults.torn;
        self.faults.wrong += other.faults.wrong;
    }
}
