//! A simulation's results beside the bounds.

use std::path::PathBuf;

use serde::Serialize;

use crate::commands::system::{Detailed, System};
use crate::commands::{Context, Outcome};
use crate::simulate::Report;
use crate::time::Ns;

#[derive(Serialize)]
pub struct Simulated {
    #[serde(flatten)]
    pub rows: Detailed<Task, (), Queue, Chain>,
    pub torn_reads: u64,
    pub wrong_reads: u64,
    #[serde(skip)]
    pub origin: Origin,
    #[serde(skip)]
    pub context: Context,
}

pub enum Origin {
    Random {
        end: Ns,
        seed: u64,
    },
    /// From `file`, or else from a search. `traced` names the goal of the one that the trace holds.
    Schedules {
        count: usize,
        file: Option<PathBuf>,
        seed: u64,
        traced: Option<String>,
    },
}

#[derive(Serialize)]
pub struct Task {
    pub jobs: u64,
    pub missed: u64,
    pub observed_ns: Option<Ns>,
    /// Whether the job with that response had yet to end.
    #[serde(skip)]
    pub is_unfinished: bool,
}

#[derive(Serialize)]
pub struct Queue {
    pub observed_backlog: u64,
    observed_retries: u64,
    pub dropped: u64,
}

#[derive(Serialize)]
pub struct Chain {
    pub observed_reaction_ns: Option<Ns>,
    pub observed_age_ns: Option<Ns>,
}

impl Outcome for Simulated {
    fn passes(&self) -> bool {
        self.rows.system.schedulable && self.late().is_empty() && self.is_sound()
    }

    fn warnings(&self) -> &[String] {
        &self.context.warnings
    }
}

impl Simulated {
    pub fn new(system: System, report: &Report, origin: Origin, context: Context) -> Self {
        let tasks = report.tasks.iter().map(|seen| Task {
            jobs: seen.jobs,
            missed: seen.missed,
            observed_ns: seen.longest,
            is_unfinished: seen.unfinished,
        });
        let queues = report.queues.iter().map(|seen| Queue {
            observed_backlog: seen.peak,
            observed_retries: seen.retries,
            dropped: seen.dropped,
        });
        let chains = report
            .chains
            .iter()
            .map(|seen| Chain { observed_reaction_ns: seen.reaction, observed_age_ns: seen.age });
        let (tasks, queues, chains) = (tasks.collect(), queues.collect(), chains.collect());
        let rows = Detailed { tasks, queues, chains, ..system.into() };
        Self { rows, torn_reads: report.faults.torn, wrong_reads: report.faults.wrong, origin, context }
    }

    /// Whether all that the analysis promised was kept.
    pub fn is_sound(&self) -> bool {
        self.above_bounds().is_empty() && (self.torn_reads, self.wrong_reads) == (0, 0)
    }

    /// The tasks and chains that missed a deadline.
    pub fn late(&self) -> Vec<&str> {
        let Detailed { system, tasks, chains, .. } = &self.rows;
        let tasks = system.tasks.iter().zip(tasks).map(|(task, seen)| (&task.name, seen.missed > 0));
        let chains = system.chains.iter().zip(chains);
        let chains = chains.map(|(one, seen)| {
            let is_old = exceeds(seen.observed_age_ns, one.age_limit_ns);
            (&one.name, is_old || exceeds(seen.observed_reaction_ns, one.deadline_ns))
        });
        those(tasks.chain(chains))
    }

    pub fn above_bounds(&self) -> Vec<&str> {
        let Detailed { system, tasks, chains, queues, .. } = &self.rows;
        let tasks = system
            .tasks
            .iter()
            .zip(tasks)
            .map(|(one, seen)| (&one.name, exceeds(seen.observed_ns, one.response_ns)));
        let chains = system.chains.iter().zip(chains).map(|(one, seen)| {
            let is_old = exceeds(seen.observed_age_ns, one.age_ns);
            (&one.name, is_old || exceeds(seen.observed_reaction_ns, one.reaction_ns))
        });
        let queues = system.queues.iter().zip(queues).map(|(one, seen)| {
            let is_full = exceeds(Some(seen.observed_backlog), one.needed_capacity);
            (&one.name, is_full || exceeds(Some(seen.observed_retries), one.retries))
        });
        those(tasks.chain(chains).chain(queues))
    }
}

fn those<'a>(names: impl Iterator<Item = (&'a String, bool)>) -> Vec<&'a str> {
    names.filter(|&(_, holds)| holds).map(|(name, _)| name.as_str()).collect()
}

fn exceeds(observed: Option<Ns>, limit: Option<Ns>) -> bool {
    limit.is_some() && observed > limit
}
